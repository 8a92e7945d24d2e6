"""How much the data know of each slope and interaction, and which results rest on the doubtful ones."""

import numpy as np

from nmafit.arrays import Bools, Floats, Ints
from nmafit.errors import listing
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.covariates.adjustment.terms import AdjustmentTerms
from nmafit.model.identification import informing_rows, leans_on, null_space
from nmafit.model.outcomes.scale import arm_estimates
from nmafit.notices import NOT_ESTIMABLE, Caveat

FROM_AGGREGATES = Caveat(
    "from_aggregates",
    "adjustment from aggregate data alone",
    "no patient rows inform the adjustment, so it is open to ecological bias.",
)
TAKEN_AS_ZERO = Caveat(
    "taken_as_zero",
    "takes unidentified slopes as zero",
    "it is estimable only if slopes that the data cannot identify are zero.",
)
TOO_VAGUE = Caveat("too_vague", "too vague", "the data say too little about a slope that it rests on.")
REMEDY = (
    "Let treatments share interactions (a class column, or --interactions shared), or name covariates that modify no "
    "effect in --prognostic"
)
VAGUE = 0.35
"""The posterior SD of a coefficient, for one SD of its covariate, past which it counts as not identified. On the
probit or log scale; a logit is 1.7 times as wide."""


def judge_coefficients(
    builder: ModelBuilder, columns: Ints, terms: AdjustmentTerms, between: Floats, averaged: Bools
) -> Floats:
    """Adds the notes and caveats, and returns the projection that keeps unidentified coefficients out of integrals.

    There they would be pure prior, and would only slow the sampler.

    Parameters
    ----------
    columns : (terms,)
        The coefficients' places in `theta`.
    between : (terms, directions)
        The directions of the coefficients that no patient rows see.
    averaged : (arms,)
        The arms whose likelihood is an integral.

    Returns
    -------
    (terms, terms)
    """
    identity, labels = np.eye(len(columns)), np.array(terms.names, object)
    if not between.size:
        return identity
    unidentified = leans_on(identity, _unseen_directions(builder)[columns])
    if unidentified.any():
        builder.note(
            f"Not identified: {listing(labels[unidentified])}. No patient rows inform them and too few aggregate "
            f"studies do, so whatever depends on them is not estimable. {REMEDY}."
        )
    is_informed = ~(unidentified | _without_patients(builder, terms, between))
    is_left_out = np.count_nonzero(between[is_informed], axis=0) == 0
    is_vague = _label_vague(builder, columns, terms, between, averaged, ~is_left_out)
    if (weak := leans_on(identity, between[:, ~is_vague]) & ~unidentified).any():
        builder.note(
            f"Only differences between arms inform {listing(labels[weak])}, not differences between patients. Such "
            "estimates are imprecise, open to ecological bias, and sensitive to --prior-slope."
        )
    coefficients = Linear(columns, between.T).over(len(builder.names))
    _label(builder, FROM_AGGREGATES, np.concatenate([coefficients, _resting_on(builder, terms, between, averaged)]))
    _label_taken_as_zero(builder, terms, between[:, is_left_out], averaged)
    outside = between[:, is_left_out | is_vague]
    return identity - outside @ np.linalg.pinv(outside)


def _unseen_directions(builder: ModelBuilder) -> Floats:
    """(theta, directions): those that no data see."""
    return null_space(informing_rows(builder, np.ones(len(builder.network), bool)))


def _label(builder: ModelBuilder, caveat: Caveat, directions: Floats) -> None:
    """Attaches the caveat to whatever moves along these `directions` (rows, theta)."""
    builder.caveats[caveat] = Linear(np.arange(len(builder.names)), directions)


def _without_patients(builder: ModelBuilder, terms: AdjustmentTerms, between: Floats) -> Bools:
    """(terms,): those of a covariate that varies in no patient rows, unless the user gave them a prior.

    Arms of one study differ only by chance, so nothing then tells how the covariate spreads an arm's outcomes.
    """
    if builder.spec.regression.prior_slope:
        return np.zeros(len(terms.names), bool)
    in_rows = ~np.isclose(np.diag(between @ np.linalg.pinv(between)), 1)
    return ~np.isin(terms.covariate, terms.covariate[in_rows])


def _label_vague(
    builder: ModelBuilder, columns: Ints, terms: AdjustmentTerms, between: Floats, averaged: Bools, candidates: Bools
) -> Bools:
    """(directions,): which of the `candidates` among `between` are not identified in practice."""
    if not averaged.any():
        return np.zeros_like(candidates)
    is_vague = candidates & _too_vague(builder, columns, between)
    resting = _resting_on(builder, terms, between[:, is_vague], averaged)
    if not len(resting):
        return is_vague
    # Once those arms are set aside, any other direction that they informed is lost too.
    is_vague |= candidates & leans_on(np.linalg.pinv(between), resting[:, columns].T)
    _label(builder, TOO_VAGUE, resting)
    builder.note(
        f"Not identified in practice: {_involved(terms, between[:, is_vague])}. No patient rows inform them, "
        "and the aggregate studies differ too little. An arm's average outcome then fits a wide range of "
        f"effects, so whatever rests on those arms is not estimable. {REMEDY}, or give a tighter --prior-slope."
    )
    return is_vague


def _label_taken_as_zero(builder: ModelBuilder, terms: AdjustmentTerms, left_out: Floats, averaged: Bools) -> None:
    """`left_out` (terms, directions) is kept out of the integrals."""
    if len(resting := _resting_on(builder, terms, left_out, averaged)):
        _label(builder, TAKEN_AS_ZERO, resting)
        builder.note(
            f"The data cannot tell how {_involved(terms, left_out)} act between an aggregate arm's patients, so "
            "these act only through the arms' mean covariates, and are taken as zero in averaging over patients. "
            f"A conditional effect marked '{TAKEN_AS_ZERO.label}' is estimable only on that assumption."
        )


def _involved(terms: AdjustmentTerms, directions: Floats) -> str:
    """Lists the terms that have a part in these `directions` (terms, directions)."""
    return listing(terms.names[index] for index in np.flatnonzero(directions.any(1)))


def withhold_vague(builder: ModelBuilder) -> None:
    """Adds what is not identified in practice to what is not estimable. Comes after every column."""
    if vague := builder.caveats.pop(TOO_VAGUE, None):
        _label(builder, NOT_ESTIMABLE, np.concatenate([_unseen_directions(builder).T, vague.over(len(builder.names))]))


def _too_vague(builder: ModelBuilder, columns: Ints, between: Floats) -> Bools:
    """Which columns of `between` a normal approximation, without heterogeneity, leaves with an SD past `VAGUE`.

    Within an integral it is their square that counts, so the prior alone would set how far the effects are inflated.
    """
    network, width = builder.network, 1.7 if builder.outcome.link == "logit" else 1.0
    weight = builder.weight / arm_estimates(network, builder.outcome)[1]
    shares = weight / network.by_study(weight)
    rows = builder.design - np.add.reduceat(shares[:, None] * builder.design, network.first_arm)[network.study]
    precision = rows.T @ (weight[:, None] * rows) + builder.prior_precision + 1e-4 * np.eye(len(builder.names))
    along = np.linalg.pinv(between)
    # What the patient rows see is taken as known.
    precision[np.ix_(columns, columns)] += 1e6 * (np.eye(len(columns)) - between @ along)
    sds = np.sqrt(np.diag(along @ np.linalg.inv(precision)[np.ix_(columns, columns)] @ along.T))
    return sds * np.abs(between).max(0) > width * VAGUE


def _resting_on(builder: ModelBuilder, terms: AdjustmentTerms, directions: Floats, averaged: Bools) -> Floats:
    """As rows, the directions of `theta` that are seen only by arms whose integral changes along these ones."""
    applies = terms.applies[builder.network.treatment]
    changed = [leans_on(applies * (terms.covariate == index), directions) for index in np.unique(terms.covariate)]
    arms = averaged & np.any(changed, axis=0)
    return null_space(informing_rows(builder, ~arms)).T if arms.any() else np.empty((0, len(builder.names)))
