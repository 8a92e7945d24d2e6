"""A fit as JSON."""

from typing import Any

from nmafit.fitting.fitted import Fitted
from nmafit.report.estimates import Estimates


def fit_document(fit: Fitted) -> dict[str, Any]:
    """What `nmafit fit --json` prints."""
    return Estimates.of(fit).document
