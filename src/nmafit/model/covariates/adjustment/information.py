"""How much the data know of each slope and interaction, and which results rest on the doubtful ones."""

import numpy as np

from nmafit.arrays import Bools, Floats, Ints
from nmafit.errors import listing
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.covariates.adjustment.interactions import Terms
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


def judge_coefficients(builder: ModelBuilder, columns: Ints, terms: Terms, between: Floats, averaged: Bools) -> Floats:
    """Adds the notes and caveats, and returns the projection that keeps unidentified coefficients out of integrals.

    There they would be pure prior, and would only slow the sampler. `between` has, as columns, the directions of the
    coefficients that no patient rows see, and `averaged` marks the arms whose likelihood is an integral.
    """
    each, labels, size = np.eye(len(columns)), np.array(terms.names, object), len(builder.names)
    if not between.size:
        return each
    unknown = leans_on(each, null_space(informing_rows(builder, np.ones(len(builder.network), bool)))[columns])
    if unknown.any():
        builder.note(
            f"Not identified: {listing(labels[unknown])}. No patient rows inform them and too few aggregate studies "
            f"do, so whatever depends on them is not estimable. {REMEDY}."
        )
    # Arms of one study differ only by chance, so without patient rows nothing tells how a covariate spreads an arm.
    in_rows = ~np.isclose(np.diag(between @ np.linalg.pinv(between)), 1)
    unseen = ~np.isin(terms.covariate, terms.covariate[in_rows]) & (not builder.spec.regression.prior_slope)
    is_left_out = ~between[~(unknown | unseen)].any(0)
    is_vague = ~is_left_out & (_too_vague(builder, columns, between) if averaged.any() else False)
    if len(resting := _resting_on(builder, terms, between[:, is_vague], averaged)):
        is_vague |= ~is_left_out & leans_on(np.linalg.pinv(between), resting[:, columns].T)
        builder.caveats[TOO_VAGUE] = Linear(np.arange(size), resting)
        builder.note(
            f"Not identified in practice: {listing(labels[between[:, is_vague].any(1)])}. No patient rows inform them, "
            "and the aggregate studies differ too little. An arm's average outcome then fits a wide range of "
            f"effects, so whatever rests on those arms is not estimable. {REMEDY}, or give a tighter --prior-slope."
        )
    if (weak := leans_on(each, between[:, ~is_vague]) & ~unknown).any():
        builder.note(
            f"Only differences between arms inform {listing(labels[weak])}, not differences between patients. Such "
            "estimates are imprecise, open to ecological bias, and sensitive to --prior-slope."
        )
    directions = [Linear(columns, between.T).over(size), _resting_on(builder, terms, between, averaged)]
    builder.caveats[FROM_AGGREGATES] = Linear(np.arange(size), np.concatenate(directions))
    left_out = between[:, is_left_out]
    if len(resting := _resting_on(builder, terms, left_out, averaged)):
        builder.caveats[TAKEN_AS_ZERO] = Linear(np.arange(size), resting)
        builder.note(
            f"The data cannot tell how {listing(labels[left_out.any(1)])} act between an aggregate arm's patients, so "
            "these act only through the arms' mean covariates, and are taken as zero in averaging over patients. "
            f"A conditional effect marked '{TAKEN_AS_ZERO.label}' is estimable only on that assumption."
        )
    outside = between[:, is_left_out | is_vague]
    return each - outside @ np.linalg.pinv(outside)


def withhold_vague(builder: ModelBuilder) -> None:
    """Adds what is not identified in practice to what is not estimable. Comes after every column."""
    if vague := builder.caveats.pop(TOO_VAGUE, None):
        size, unseen = len(builder.names), null_space(informing_rows(builder, np.ones(len(builder.network), bool)))
        builder.caveats[NOT_ESTIMABLE] = Linear(np.arange(size), np.concatenate([unseen.T, vague.over(size)]))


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
    precision[np.ix_(columns, columns)] += 1e6 * (np.eye(len(columns)) - between @ along)
    sds = np.sqrt(np.diag(along @ np.linalg.inv(precision)[np.ix_(columns, columns)] @ along.T))
    return sds * np.abs(between).max(0) > width * VAGUE


def _resting_on(builder: ModelBuilder, terms: Terms, directions: Floats, averaged: Bools) -> Floats:
    """As rows, the directions of `theta` that are seen only by arms whose integral changes along these ones."""
    applies = terms.applies[builder.network.treatment]
    changed = [leans_on(applies * (terms.covariate == one), directions) for one in np.unique(terms.covariate)]
    arms = averaged & np.any(changed, axis=0)
    return null_space(informing_rows(builder, ~arms)).T if arms.any() else np.empty((0, len(builder.names)))
