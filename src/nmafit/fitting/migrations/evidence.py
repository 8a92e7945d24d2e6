"""From version 1 of the saved format: baselines, the evidence that is used, and default priors."""

from dataclasses import replace
from typing import Any

import numpy as np

from nmafit.fitting.migrations.stored import StoredFit
from nmafit.model.evidence import unrandomised_arms
from nmafit.model.outcomes.base import LOG_HAZARD_RATIO
from nmafit.model.outcomes.scale import choose_outcome


def from_version_1(stored: StoredFit) -> StoredFit:
    """States as options what were the defaults then, and drops the parameters that only carried a label."""
    spec, network, options = stored.spec, stored.network, dict[str, Any]()
    outcome = choose_outcome(network, spec)
    if spec.bridge.baseline == "unrelated" and not spec.regression.baseline_risk:
        options["baseline"] = None
    if outcome.has_units:
        options["sd_yardstick"] = "largest-difference"
    if unrandomised_arms(network).any():
        options["include_unrandomised"] = True
    if spec.bridge.is_cut:
        options["prior_bridge_sd"] = "none"
    if spec.better == "higher" and outcome.measure == LOG_HAZARD_RATIO and outcome.family.natural_scale is None:
        options["better"] = "shorter"
    return _without_marks(replace(stored, spec=spec.replace(**options)))


def _without_marks(stored: StoredFit) -> StoredFit:
    """A class or component model had a `mark[part N]` for each further part, which changed no number."""
    kept = [not name.startswith("mark[part ") for name in stored.theta_names]
    if all(kept):
        return stored
    names = tuple(name for name, is_kept in zip(stored.theta_names, kept, strict=True) if is_kept)
    return replace(stored, theta_names=names, theta=stored.theta[:, :, np.array(kept)])
