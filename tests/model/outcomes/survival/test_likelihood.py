"""The likelihood against SciPy's distributions, and its gradient against differences. All data are simulated."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import quad
from scipy.interpolate import BSpline
from support.survival_times import simulate, write

import nmafit
from nmafit.model.builder import Linear
from nmafit.model.outcomes.survival.accelerated import Gamma, GeneralisedGamma, LogLogistic, LogNormal
from nmafit.model.outcomes.survival.covariates import NO_COVARIATES, Covariates
from nmafit.model.outcomes.survival.likelihood import SurvivalTimes
from nmafit.model.outcomes.survival.proportional import Exponential, Gompertz, Weibull
from nmafit.model.outcomes.survival.quadrature import GaussRule
from nmafit.model.outcomes.survival.records import Records, condense
from nmafit.model.outcomes.survival.splines import Spline

ARMS = np.arange(2)
KNOTS = np.array([0.3, 0.6, 1.0, 1.7])


def proportional(hazard, cumulative):
    """Log survival and log density, given a time and a predictor."""
    return lambda t, lp: (-cumulative(t) * np.exp(lp), np.log(hazard(t)) + lp - cumulative(t) * np.exp(lp))


def accelerated(times):
    return lambda t, lp: (times.logsf(t * np.exp(lp)), times.logpdf(t * np.exp(lp)) + lp)


def prentice(sigma, q):
    return accelerated(stats.gengamma(q**-2, q / sigma, scale=(q * q) ** (sigma / q)))


def pieces(levels):
    starts, widths = np.append(0, KNOTS), np.diff(KNOTS, prepend=0, append=np.inf)
    return proportional(
        lambda t: levels[np.searchsorted(KNOTS, t)], lambda t: np.clip(t[..., None] - starts, 0, widths) @ levels
    )


def rising_line(spline, scale=1.0):
    """B-splines with coefficients on a line, at their centres, are that line."""
    return (
        spline,
        np.log(1 + spline.centres),
        proportional(lambda t: (1 + t) / scale, lambda t: (t + t * t / 2) / scale),
    )


LEVELS = np.array([0.5, 1.2, 0.8, 2.0, 0.4])
CASES = {
    "exponential": (Exponential(), [], proportional(np.ones_like, lambda t: t)),
    "weibull": (
        Weibull(2.0),
        [np.log(1.5)],
        proportional(lambda t: 1.5 * (t / 2) ** 0.5, lambda t: 2 * (t / 2) ** 1.5),
    ),
    "gompertz": (
        Gompertz(1.0),
        [-0.7],
        proportional(lambda t: np.exp(0.7 - 0.7 * t), lambda t: np.exp(0.7) * -np.expm1(-0.7 * t) / 0.7),
    ),
    "flat gompertz": (Gompertz(2.0), [0.0], proportional(np.ones_like, lambda t: t)),
    "pieces": (Spline(KNOTS, 2.5, 0), np.log(LEVELS), pieces(LEVELS)),
    "spline": rising_line(Spline(KNOTS, 3.0, 3)),
    "normalised spline": rising_line(Spline(KNOTS, 3.0, 3, normalised=True), 2.5),
    "log-normal": (LogNormal(), [np.log(0.8)], accelerated(stats.lognorm(0.8))),
    "log-logistic": (LogLogistic(), [np.log(1.7)], accelerated(stats.fisk(1.7))),
    "gamma": (Gamma(), [np.log(2.5)], accelerated(stats.gamma(2.5, scale=0.4))),
    "generalised gamma": (GeneralisedGamma(), [np.log(0.7), 0.6], prentice(0.7, 0.6)),
    "negative Q": (GeneralisedGamma(), [np.log(0.9), -0.5], prentice(0.9, -0.5)),
}
ETA = np.array([0.1, -0.4])


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    rows = simulate("weibull", designs=["AB"], coarse=True)
    assert {row["status"] for row in rows} == {0, 1, 2, 3}
    return Records.of(nmafit.read(write(tmp_path_factory.mktemp("times") / "times.csv", rows)).patients)


def build(case, records, kind):
    """The likelihood, its `beta`, and each patient's predictors."""
    (family, shape, _), rng, slopes = CASES[case], np.random.default_rng(3), np.array([0.4, -0.3])
    covariates, spread = NO_COVARIATES, np.zeros((1, 1))
    if kind == "own":
        covariates = Covariates(ARMS, patients=rng.normal(size=(len(records.arm), 2)))
        spread = (covariates.patients @ slopes)[None]
    elif kind != "none":
        points = rng.normal(size=(2, 256, 2)) if kind == "points" else rng.integers(0, 2, (2, 256, 2)) - 0.5
        covariates, spread = Covariates(ARMS, points=points), (points @ slopes)[records.arm].T
    linear = Linear(2 + np.arange(len(shape)), np.eye(len(shape)))
    beta = np.concatenate([slopes[: len(covariates.columns)], shape])
    return SurvivalTimes(ARMS, records, family, linear, covariates), beta, ETA[records.arm] + spread


@pytest.mark.parametrize("kind", ["none", "own", "points", "binary points"])
@pytest.mark.parametrize("case", CASES)
class TestEveryFamily:
    def test_density_is_the_plain_sum_over_patients_and_points(self, case, kind, records):
        likelihood, beta, predictor = build(case, records, kind)
        with np.errstate(all="ignore"):
            entry, time, end = (
                np.exp(CASES[case][2](t, predictor)) for t in (records.entry, records.time, np.minimum(records.end, 3))
            )
        chance = np.where(records.is_exact, time[1], time[0] - records.is_interval * end[0]) / entry[0]
        expected = np.bincount(records.arm, np.log(chance.mean(0)))
        np.testing.assert_allclose(likelihood.log_density(ETA[:, None], beta[:, None])[:, 0], expected, atol=1e-4)

    def test_gradient_matches_differences(self, case, kind, records):
        likelihood, beta, _ = build(case, records, kind)
        at = np.concatenate([ETA, beta])[:, None]
        steps = 1e-5 * np.eye(len(at))
        up, down = (likelihood.log_density(*np.split(at + side * steps, [2])).sum(0) for side in (1, -1))
        gradient = np.concatenate(likelihood.gradient(*np.split(at, [2])))[:, 0]
        np.testing.assert_allclose(gradient, (up - down) / 2e-5, rtol=1e-5, atol=1e-4)


def test_generalised_gamma_passes_through_the_log_normal():
    w, shape = np.linspace(-5, 5, 11) * np.ones((1, 3, 1)), np.array([[0, 0, 0], [-2e-5, 0, 2e-5]])
    np.testing.assert_allclose(GeneralisedGamma().log_survival(w, shape), stats.norm.logsf(w), atol=1e-3)
    np.testing.assert_allclose(GeneralisedGamma().log_density(w, shape), stats.norm.logpdf(w), atol=1e-3)


@pytest.mark.parametrize("q", [-0.0099, 0.0099])
def test_generalised_gamma_is_accurate_for_small_q(q):
    w = np.linspace(-4, 4, 9)
    ours = GeneralisedGamma().log_survival(w[None, None], np.array([[0], [q]]))[0, 0]
    tail = stats.gamma(q**-2).logsf if q > 0 else stats.gamma(q**-2).logcdf
    np.testing.assert_allclose(ours, tail(np.exp(q * w) / q**2), atol=1e-6)


@pytest.mark.parametrize("degree", [0, 3])
def test_spline_basis_matches_scipy(degree):
    times = np.linspace(0, 2, 14)
    theirs = BSpline(np.r_[[0] * (degree + 1), KNOTS, [2] * (degree + 1)], np.eye(5 + degree), degree)
    expected = [theirs(times).T, theirs.antiderivative()(times).T]
    np.testing.assert_allclose(Spline(KNOTS, 2.0, degree).prepare(times), expected, atol=1e-12)


def test_spline_integrates_its_hazard_and_is_constant_past_its_end():
    spline, shape = Spline(KNOTS, 2.0, 3), np.random.default_rng(1).normal(size=(8, 1))

    def hazard(time):
        return np.exp(spline.shared(spline.prepare(np.array([time])), shape)).item()

    assert hazard(5.0) == pytest.approx(hazard(2.0))
    total = quad(hazard, 0, 5, points=[*KNOTS, 2.0])[0]
    assert spline.cumulative(spline.prepare(np.array([5.0])), shape).item() == pytest.approx(total)


@pytest.mark.parametrize("case", ["weibull", "spline", "log-normal", "log-logistic", "gamma"])
def test_many_patients_condense_to_few_rows_with_the_same_sum(case):
    family, shape, _ = CASES[case]
    time, none = np.minimum(np.random.default_rng(2).exponential(size=20_000), 2.5), np.zeros(20_000)
    every = Records(none.astype(int), none, time, none + np.inf, none + 1)
    few = condense(every, family)
    sums = [
        family.terms(family.prepare(one.time), 0, np.zeros((1, 1, len(one.time))), np.c_[shape]) @ one.weight
        for one in (every, few)
    ]
    assert len(few.time) < 100
    np.testing.assert_allclose(*sums, atol=1e-3, rtol=0)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.integers(-20, 20), min_size=1, max_size=30), st.integers(1, 8))
def test_gauss_rule_keeps_the_moments(values, count):
    values, weights = np.array(values) / 20, 1.0 + np.arange(len(values))
    rule, powers = GaussRule(values, weights, count), np.arange(2 * count)[:, None]
    np.testing.assert_allclose(rule.nodes**powers @ rule.weights, values**powers @ weights, atol=1e-8)
