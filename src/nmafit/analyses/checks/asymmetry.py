"""A score test of whether smaller studies have different effects, within each comparison.

Egger's regression sets an estimate against its own standard error. On counts and standardised differences the two
share their sampling error, and a continuity correction shrinks small studies most, so it finds asymmetry where there
is none. Here a study's size and weight come from its sample sizes (Peters et al. 2006; Pustejovsky and Rodgers 2019),
and counts enter through the estimating function of Mantel and Haenszel (1959), which is unbiased however few the
events are. On normal data with known variances it is Egger's regression with additive heterogeneity (Thompson and
Sharp 1999).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from nmafit.arrays import Bools, Floats, Ints
from nmafit.data.pairs import Pairs
from nmafit.model.model import Model
from nmafit.model.outcomes.scale import link_offsets
from nmafit.results.least_squares import LeastSquares, moment_tau2
from nmafit.results.observed import Observed, network_of_counts

MIN_STUDIES = 10
"""For a test; with fewer it cannot tell asymmetry from chance."""
MAX_STEPS = 100
EVENTS_SUBTRACTED = {"logit": 1.0, "probit": 1.0, "cloglog": 0.5, "log": 0.0}
"""By link, the share of its events that an arm's denominator loses: odds, actuarial hazards, or risks."""
HIGH_LESS_LOW = np.array([[1.0], [-1.0]])


class Asymmetry(NamedTuple):
    slope: float
    """The change in effect for each unit of the standard error that a study of that size would have."""
    se: float
    df: int
    p: float


class Residuals(NamedTuple):
    """Each pair's data about its comparison's effect, on the link scale."""

    value: Floats
    """(pairs,)"""
    arm_variance: Floats
    """(2, pairs): of the higher and of the lower arm."""
    information: Floats
    """(pairs,): the slope of the estimating function. Times `value` it has mean zero."""


@dataclass(frozen=True, eq=False)
class PairData:
    """The pairs that are tested. Arrays are (pairs,), or (2, pairs) for the higher and the lower arm."""

    comparison: Ints
    """Numbered from 0 without gaps."""
    node: Ints
    """Pairs of a multi-arm study share these."""
    estimate: Floats
    arm_variance: Floats
    size: Floats
    """`1 / (1/n1 + 1/n2)`, or NaN where the reported variance has to measure size."""
    events: Floats
    """NaN where a pair is not one of counts."""
    at_risk: Floats
    offset: Floats
    subtracted: float | None
    """As in `EVENTS_SUBTRACTED`; None for Poisson counts."""

    def residuals(self, effect: Floats) -> Residuals:
        """About these effects, one for each pair."""
        is_count = np.isfinite(self.events[0])
        normal = Residuals(self.estimate - effect, self.arm_variance, np.nan_to_num(self.size, nan=1))
        if not is_count.any():
            return normal
        counted = self._count_residuals(np.exp(effect + self.offset))
        return Residuals(*(np.where(is_count, *both) for both in zip(counted, normal, strict=True)))

    def _count_residuals(self, ratio: Floats) -> Residuals:
        """Variances are taken at the counts that have this ratio and the observed total, so no cell is empty."""
        at_risk, total, subtracted = self.at_risk, self.events.sum(0), self.subtracted or 0.0
        square = subtracted * (1 - ratio)
        linear = at_risk[1] + ratio * at_risk[0] - square * total
        constant = ratio * total * at_risk[0]
        high = 2 * constant / (linear + np.sqrt(np.maximum(linear**2 + 4 * square * constant, 0)))
        expected = np.maximum([high, total - high], 1e-12)
        denominator = at_risk - subtracted * expected
        count_variance = expected if self.subtracted is None else expected * np.maximum(1 - expected / at_risk, 1e-3)
        observed = at_risk - subtracted * self.events
        score = self.events[0] * observed[1] - ratio * self.events[1] * observed[0]
        slope = expected[0] * denominator[1]
        arm_variance = count_variance * (at_risk / (expected * denominator)) ** 2
        return Residuals(score / slope, arm_variance, slope / at_risk.sum(0))

    def totals(self, values: Floats) -> Floats:
        """For each pair, the sum over its comparison."""
        return np.bincount(self.comparison, values)[self.comparison]


def asymmetry_test(model: Model, pairs: Pairs, observed: Observed, direction: Floats) -> Asymmetry | None:
    """None where the studies are too few, or all of one size.

    `direction` (pairs,) is 1 or -1 for the way round in which a pair is read, and 0 to leave it out.
    """
    estimate = observed.of_pairs(pairs)[0]
    events, at_risk = _counts(model, pairs)
    tested = (direction != 0) & np.isfinite(estimate) & _has_finite_ratio(pairs, events, at_risk, model)
    tested &= np.bincount(pairs.comparison, tested)[pairs.comparison] > 1
    studies = len(set(pairs.study[tested].tolist()))
    if studies < MIN_STUDIES:
        return None
    data = _pair_data(model, pairs, observed, tested)
    df = min(int(tested.sum() - data.comparison.max() - 2), studies - 2)
    pooled = _pool(data, 0.0)
    covariate = direction[tested] * np.sqrt(pooled.typical_variance)
    regression = LeastSquares(
        data.comparison, covariate[:, None], pooled.residuals.value, pooled.residuals.arm_variance.sum(0)
    )
    if np.abs(covariate - data.totals(covariate) / data.totals(np.ones(len(covariate)))).max() < 1e-9 or df < 1:
        return None
    # Heterogeneity is allowed for under any --effects, or it would pass for asymmetry. `moment_tau2` counts half of
    # it to each row, and these rows are whole contrasts.
    tau2 = moment_tau2(regression) / 2
    slope, se = _slope(data, _pool(data, tau2), direction[tested], tau2)
    return Asymmetry(slope, se, df, float(2 * stdtr(df, -abs(slope) / se)))


def lacks_size(model: Model, pairs: Pairs) -> Bools:
    """The pairs whose size shows only in a standard error that moves with the estimate, and so cannot be tested."""
    if model.outcome.measure.ratio_name is None and not model.outcome.family.counts_events:
        return np.zeros(len(pairs.comparison), bool)
    _, at_risk = _counts(model, pairs)
    return np.isnan(at_risk[pairs.high] + at_risk[pairs.low])


class Pooled(NamedTuple):
    """The pairs about their comparisons' pooled effects. Arrays are (pairs,)."""

    residuals: Residuals
    typical_variance: Floats
    """That of a study of this size in this comparison, whatever its own outcome."""
    weight: Floats


def _pool(data: PairData, tau2: float) -> Pooled:
    """Solves each comparison's estimating equation by scoring.

    A residual times its information is the score, so each score's weight depends on its study's size alone.
    """
    weight = 1 / data.arm_variance.sum(0)
    effect = data.totals(weight * data.estimate) / data.totals(weight)
    has_size = np.isfinite(data.size)
    size = np.nan_to_num(data.size)
    for _ in range(MAX_STEPS):
        residuals = data.residuals(effect)
        variance = residuals.arm_variance.sum(0)
        with np.errstate(all="ignore"):  # where there is no size, `np.where` discards the result
            share = size / data.totals(size)
            typical = np.where(has_size, 1 / (share * data.totals(has_size / variance)), variance)
            expected_information = share * data.totals(has_size * residuals.information)
            relative_information = np.where(has_size, residuals.information / expected_information, 1)
        weight = relative_information / (typical + tau2)
        step = data.totals(weight * residuals.value) / data.totals(weight)
        if np.abs(step).max() < 1e-9:
            break
        if np.isfinite(data.events).any():
            step = step.clip(-1, 1)  # on a log scale, a longer step can overshoot
        effect = effect + step
    return Pooled(residuals, typical, weight)


def _slope(data: PairData, pooled: Pooled, direction: Floats, tau2: float) -> tuple[float, float]:
    """With its standard error, in which pairs that share an arm share that arm's error."""
    covariate, weight = direction * np.sqrt(pooled.typical_variance), pooled.weight
    centred = covariate - data.totals(weight * covariate) / data.totals(weight)
    influence = weight * centred / (weight @ centred**2)
    by_arm = HIGH_LESS_LOW * influence * np.sqrt(pooled.residuals.arm_variance + tau2 / 2)
    by_node = np.bincount(data.node.ravel(), by_arm.ravel())
    return float(influence @ pooled.residuals.value), float(np.linalg.norm(by_node))


def _pair_data(model: Model, pairs: Pairs, observed: Observed, tested: Bools) -> PairData:
    """What the test needs of the `tested` pairs of arms. A pair's size is 1 / (1/n1 + 1/n2)."""
    node = np.array([pairs.high, pairs.low])[:, tested]
    events, at_risk = _counts(model, pairs)
    estimate = observed.of_pairs(pairs)[0][tested]
    arm_variance = (1 / pairs.node_totals(1 / observed.variance))[node]
    size = 1 / (1 / at_risk[node]).sum(0)
    if model.outcome.measure.is_standardised:
        # With equal arms the variance of g is (1 + g²/8) / size, which gives the size where n is not reported.
        size = np.where(np.isnan(size), (1 + estimate**2 / 8) / arm_variance.sum(0), size)
    is_binomial = model.outcome.family.natural_scale == "risk"
    return PairData(
        comparison=np.unique(pairs.comparison[tested], return_inverse=True)[1],
        node=node,
        estimate=estimate,
        arm_variance=arm_variance,
        size=size,
        events=events[node],
        at_risk=at_risk[node],
        offset=pairs.differences(link_offsets(model.network, model.outcome))[tested],
        subtracted=EVENTS_SUBTRACTED.get(model.outcome.link) if is_binomial else None,
    )


def _counts(model: Model, pairs: Pairs) -> tuple[Floats, Floats]:
    """By node: events, NaN unless the effect is a ratio of counts; and patients or exposure, NaN if not to be used."""
    network, outcome = network_of_counts(model), model.outcome
    is_contrast, events, at_risk = network.of_kind("contrast"), network.column("events"), network.column("n")
    if network.categories:  # split at the lowest threshold, as the funnel's own estimates are
        by_category = np.nan_to_num([network.column(category) for category in network.categories])
        events, at_risk = by_category[1:].sum(0), np.where(is_contrast, at_risk, by_category.sum(0))
    elif outcome.family.natural_scale in ("rate", "time"):
        at_risk = np.where(is_contrast, np.nan, network.column("exposure"))
    elif outcome.family.is_normal and outcome.has_units and not outcome.measure.is_standardised:
        at_risk = np.full(len(network), np.nan)  # the standard error of a mean is independent of that mean
    has_ratio = ~is_contrast & (not outcome.family.is_normal and not outcome.has_units)
    return pairs.node_totals(np.where(has_ratio, events, np.nan)), pairs.node_totals(at_risk)


def _has_finite_ratio(pairs: Pairs, events: Floats, at_risk: Floats, model: Model) -> Bools:
    """The pairs whose counts say something, in comparisons whose pooled ratio is neither 0 nor infinite."""
    is_binomial = model.outcome.family.natural_scale == "risk"
    rest = at_risk - events if is_binomial and EVENTS_SUBTRACTED.get(model.outcome.link) == 1 else at_risk
    is_normal = np.isnan(events[pairs.high])
    bounds_below = is_normal | (events[pairs.high] * rest[pairs.low] > 0)
    bounds_above = is_normal | (events[pairs.low] * rest[pairs.high] > 0)
    is_bounded = np.bincount(pairs.comparison, bounds_below) * np.bincount(pairs.comparison, bounds_above) > 0
    return (bounds_below | bounds_above) & is_bounded[pairs.comparison]
