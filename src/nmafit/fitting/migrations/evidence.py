"""From version 1 of the saved format: baselines, the evidence that is used, and default priors."""

from dataclasses import replace

from nmafit.fitting.migrations.stored import StoredFit


def from_version_1(stored: StoredFit) -> StoredFit:
    if stored.spec.bridge.baseline == "unrelated" and not stored.spec.regression.baseline_risk:
        return replace(stored, spec=stored.spec.replace(baseline=None))
    return stored
