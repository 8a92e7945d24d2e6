import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from nmafit.engine.likelihood import OUTSIDE
from nmafit.model.likelihoods.integrated_poisson import IntegratedPoisson
from nmafit.model.likelihoods.ordered import OrderedArms, OrderedPatients
from nmafit.model.likelihoods.poisson import Poisson
from nmafit.model.likelihoods.probit_rows import ProbitRows
from nmafit.model.links import LINKS

ARMS, WEIGHT = np.arange(3), np.array([1, 0.5, 1])
COUNTS = np.array([[10, 5, 3, 2], [7, np.nan, 6, np.nan], [4, 0, np.nan, 9]])


def ordered_arms(rng, link):
    return OrderedArms(ARMS, np.arange(4), COUNTS, WEIGHT, LINKS[link], rng.normal(size=(3, 16, 2)))


def binomial_arms(rng, link):
    counts = np.array([[10.0, 5], [0, 6], [8, 0]])
    return OrderedArms(ARMS, np.arange(2), counts, WEIGHT, LINKS[link], rng.normal(size=(3, 16, 2)))


def ordered_patients(rng, link):
    y = rng.integers(0, 4, (3, 20))
    counts = np.array([np.bincount(own, minlength=4) for own in y], float)
    return OrderedPatients(ARMS, np.arange(4), counts, WEIGHT, LINKS[link], y.ravel(), rng.normal(size=(60, 2)))


def poisson_arms(rng, link):
    at_rate = Poisson(ARMS, np.array([3.0, 0, 12]), np.array([5.0, 4, 9]), WEIGHT)
    return IntegratedPoisson(at_rate, np.arange(2), rng.normal(size=(3, 16, 2)))


@pytest.mark.parametrize(
    ("build", "link"),
    [(build, link) for build in (ordered_arms, ordered_patients, binomial_arms) for link in ("logit", "probit")]
    + [(binomial_arms, "cloglog"), (poisson_arms, "log")],
)
@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(0, 10_000))
def test_gradient_matches_finite_differences(build, link, seed):
    rng = np.random.default_rng(seed)
    likelihood = build(rng, link)
    beta = np.array([0, 0, 0.8, 1.7])[: len(likelihood.columns), None] + rng.uniform(
        -0.3, 0.3, (len(likelihood.columns), 2)
    )
    point = np.concatenate([rng.uniform(-1, 1, (3, 2)), beta])

    def total(at):
        return likelihood.log_density(at[:3], at[3:]).sum(0)

    differences = [(total(point + step) - total(point - step)) / 2e-6 for step in 1e-6 * np.eye(len(point))[:, :, None]]
    assert np.concatenate(likelihood.gradient(point[:3], point[3:])) == pytest.approx(np.array(differences), abs=1e-5)


def test_arms_are_multinomial_with_unreported_categories_merged_downwards():
    likelihood = ordered_arms(np.random.default_rng(0), "probit")
    eta, beta = np.array([[0.2], [-0.4], [1.0]]), np.array([[0.3], [-0.5], [0.6], [1.4]])
    for arm, counts in enumerate(COUNTS):
        reported = ~np.isnan(counts)
        edges = np.append(np.array([-np.inf, 0, 0.6, 1.4])[reported], np.inf)
        predictors = eta[arm] + likelihood.points[arm] @ beta[:2]
        probabilities, own = np.diff(stats.norm.cdf(edges - predictors).mean(0)), counts[reported]
        expected = stats.multinomial.logpmf(own, own.sum(), [probabilities, own / own.sum()]) @ [1, -1]
        assert likelihood.log_density(eta, beta)[arm, 0] == pytest.approx(WEIGHT[arm] * expected)


def test_patients_without_covariate_effects_are_their_counts():
    patients = ordered_patients(np.random.default_rng(0), "logit")
    arms = OrderedArms(ARMS, np.arange(2), patients.counts, WEIGHT, LINKS["logit"], np.empty((3, 1, 0)))
    eta, beta = np.array([[0.2, 1], [-0.4, 0], [1, -1]]), np.array([[0, 0], [0, 0], [0.6, 0.2], [1.4, 2]])
    assert np.diff(patients.log_density(eta, beta)) == pytest.approx(np.diff(arms.log_density(eta, beta[2:])))


def test_cutpoints_out_of_order_are_outside_the_domain():
    likelihood = ordered_arms(np.random.default_rng(0), "probit")
    beta = np.array([[0, 0, 0], [0, 0, 0], [-0.1, 1.0, 0.5], [1.0, 0.9, 1.0]])
    assert (likelihood.log_density(np.zeros((3, 3)), beta) <= OUTSIDE).tolist() == [[True, True, False]] * 3


def test_tabulated_probit_rows_match_the_exact_ones_and_their_own_differences():
    eta, events = np.tile(np.linspace(-30, 30, 20_001), (3, 1)), np.array([1.0, 0, 1])
    rows, none, exact = ProbitRows(ARMS, events, WEIGHT), np.empty((0, 1)), stats.norm.logcdf(eta * [[1], [-1], [1]])
    assert np.abs(rows.log_density(eta, none) - WEIGHT[:, None] * exact).max() < 1e-9
    differences = (rows.log_density(eta + 1e-5, none) - rows.log_density(eta - 1e-5, none)) / 2e-5
    assert np.abs(rows.gradient(eta, none)[0] - differences).max() < 1e-6
    far = np.array([[-100.0], [100], [100]])
    assert rows.log_density(far, none)[:, 0] == pytest.approx(WEIGHT * stats.norm.logcdf([-100, -100, 100]), 1e-3, 1e-9)
