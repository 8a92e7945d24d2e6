"""Two-sided comparisons of posterior summaries, with tolerances from Monte Carlo error."""

import json
import math

from nmafit.installation.tolerance import ERRORS, Z, tolerance
from support import published, shared

NUTS_ESS = 1000
"""Assumed for a published run that states none."""


def disagreements(ours, theirs, *, exact=False, rounding=0.0):
    """The statistics of two summaries that differ. With `exact`, theirs have no Monte Carlo error."""
    theirs = {"median" if name == "q50" else name: value for name, value in theirs.items()}
    sizes = [ours["ess"]] if exact else [ours["ess"], theirs.get("ess") or NUTS_ESS]
    return {
        name: (ours[name], theirs[name])
        for name in ERRORS
        if theirs.get(name) is not None
        and not abs(ours[name] - theirs[name]) <= tolerance(name, ours["sd"], *sizes, rounding=rounding)
    }


def assert_agrees(ours, theirs, label="", **how):
    found = disagreements(ours, theirs, **how)
    assert not found, f"{label}: (ours, theirs) {found}"


def assert_fit_agrees(ours, theirs, ess=NUTS_ESS, rounding=0.05):
    """Residual deviance, pD and DIC. A deviance has a variance of about twice the number of its points."""
    error = Z * math.sqrt(2 * ours["points"] * (1 / ess + 1 / 4000))
    for name, factor in (("resdev", 1), ("pd", 1), ("dic", 2)):
        if name in theirs:
            assert abs(ours[name] - theirs[name]) <= factor * error + rounding, (name, ours, theirs)


def published_case(network, case):
    """One case of a published network's expected figures."""
    path = published(f"{network}.json")
    if not path.exists():  # the figures of networks with others' patient rows stay with those rows
        path = shared(f"data/networks/{network}.json")
    cases = json.loads(path.read_text(encoding="utf-8"))["cases"]
    return next(one for one in cases if one["id"] == case)


def expected(case, quantity):
    """The figures for this quantity that come from the stated model, and not a paper's own priors."""
    return [one for one in case["results"] if one["quantity"] == quantity and not one.get("published")]
