"""From version 1 of the saved format: the control and covariates."""

from nmafit.fitting.migrations.stored import StoredFit


def from_version_1(stored: StoredFit) -> StoredFit:
    return stored
