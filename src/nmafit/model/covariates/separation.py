"""Slopes that patient rows bound on one side only, because covariates part events from non-events.

Albert and Anderson (1984) call this complete or quasi-complete separation.
"""

import numpy as np

from nmafit.arrays import Bools, Floats, Ints
from nmafit.errors import listing
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.covariates.terms import Term
from nmafit.model.identification import leans_on, null_space
from nmafit.model.likelihoods.rows import RowDesign
from nmafit.notices import Caveat

SEPARATED = Caveat(
    "separated",
    "separated: its size rests on the prior",
    "a covariate separates patients with and without the event, so its size comes from the prior.",
    size_from_prior=True,
)
MAX_STEPS = 60
CERTAIN = 1e-7
"""The variance below which a row counts as perfectly predicted."""


def label_separation(builder: ModelBuilder, terms: list[Term], design: RowDesign) -> None:
    """A direction is loose if only rows that maximum likelihood would predict perfectly can see it."""
    patients, size = builder.network.patients, len(builder.names)
    assert patients
    if builder.outcome.has_units or not len(design.columns):
        return
    free = ~np.isin(design.columns, [column for penalty in builder.penalties for column in penalty.columns])
    x, arm = design.matrix(slice(None), patients.arm)[:, free], patients.arm
    is_capped = builder.outcome.family.natural_scale == "risk" and builder.outcome.link != "log"
    uncertain = _uncertain_rows(x, arm, patients.numbers["y"] > 0, is_capped)
    if uncertain.all():
        return
    # What the rows that stay uncertain see is their differences from the first such row of their arm.
    seen = x[uncertain] - x[uncertain][np.searchsorted(arm[uncertain], arm[uncertain])]
    directions = Linear(design.columns[free], null_space(np.concatenate([seen, null_space(x).T])).T).over(size)
    if not len(directions):
        return
    slopes = [
        quantity.name
        for quantity in builder.quantities
        if quantity.group == "slopes"
        and isinstance(quantity.source, Linear)
        and leans_on(quantity.source.over(size), directions.T)[0]
    ]
    # An arm's predictor is that at its mean, which moves with a slope within arms.
    if any(term.level == "within" and directions[:, term.columns].any() for term in terms):
        directions = np.concatenate([directions, np.eye(size)[builder.effects.columns]])
    builder.caveats[SEPARATED] = Linear(np.arange(size), directions)
    cause = f"A combination of {listing(slopes)}" if len(slopes) > 1 else listing(slopes)
    builder.note(
        f"{cause} separates patients with events from those "
        f"without, so the size of all that is marked '{SEPARATED.label}' comes from --prior-slope. "
        "Merge groups, or leave a covariate out."
    )


def _uncertain_rows(x: Floats, arm: Ints, events: Bools, is_capped: bool) -> Bools:
    """(rows,): which outcomes the design `x` (rows, columns) cannot predict perfectly.

    Follows Newton's method, with an intercept for each arm, to the maximum or far along the way to infinity.
    `is_capped` says that the mean is a risk, which stays below 1.
    Which rows are separated depends only on whether a predictor can rise without limit, so a logistic or a
    Poisson likelihood stands for every link.
    """
    share = (np.bincount(arm, events) / np.maximum(np.bincount(arm), 1))[arm]
    uncertain = (share > 0) & ((share < 1) | (not is_capped))
    if not uncertain.any():
        return uncertain
    x, y, share = x[uncertain], events[uncertain], share[uncertain]
    _, starts, index = np.unique(arm[uncertain], return_index=True, return_inverse=True)

    def loss(eta: Floats) -> float:
        return float((np.logaddexp(0, eta) if is_capped else np.exp(np.minimum(eta, 300))).sum() - eta @ y)

    eta = np.log(share / (1 - share) if is_capped else share)
    for _ in range(MAX_STEPS):
        mean = np.exp(eta - np.logaddexp(0, eta) if is_capped else eta)
        variance = (mean * (1 - mean) if is_capped else mean) + 1e-30
        total = np.add.reduceat(variance, starts)
        away = x - (np.add.reduceat(variance[:, None] * x, starts) / total[:, None])[index]
        slopes = np.linalg.lstsq(away.T @ (variance[:, None] * away), away.T @ (y - mean), 1e-14)[0]
        step = away @ slopes + (np.add.reduceat(y - mean, starts) / total)[index]
        if np.abs(step[variance > CERTAIN]).max(initial=0) < 1e-3:
            break
        before = loss(eta)
        while loss(eta + step) > before:
            step /= 2
        eta = eta + step
    uncertain[uncertain] = variance > CERTAIN
    return uncertain
