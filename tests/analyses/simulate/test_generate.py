"""Simulated outcomes have the means, variances and covariances that their truth implies."""

from importlib.resources import files

import numpy as np
import pytest
from support.agreement import Z

import nmafit
from nmafit.analyses.simulate.generate import generate
from nmafit.analyses.simulate.options import StatedTruth
from nmafit.analyses.simulate.truth import choose_truth

COUNT = 1500
ARMS = {"study": [1, 1, 1, 2, 2], "treatment": ["A", "B", "C", "A", "B"]}
EFFECTS = np.array([0, 0.5, -0.3, 0, 0.5])
TRUTH = {"true_effect": {"B": 0.5, "C": -0.3}, "true_tau": 0}
FLAT = TRUTH | {"true_baseline": -1, "true_baseline_sd": 0}
N = np.array([40, 60, 80, 100, 120])
SE = np.array([0.1, 0.2, 0.3, 0.2, 0.1])
MEANS = ARMS | {"mean": [0, 1, 0, 0.3, 0.5], "se": SE}


def networks(data, truth, count=COUNT, **options):
    found = choose_truth(nmafit.fit(data, **{"ess": 200, "effects": "common"} | options), StatedTruth.of(**truth))
    rng = np.random.default_rng(1)
    return [generate(found, rng) for _ in range(count)]


def column(simulated, name):
    return np.array([network.column(name) for network in simulated])


def assert_moments(draws, mean, covariance):
    covariance = np.diag(covariance) if np.ndim(covariance) == 1 else np.array(covariance)
    variance = np.diag(covariance)
    assert (np.abs(draws.mean(0) - mean) < Z * np.sqrt(variance / len(draws))).all()
    error = np.sqrt((np.outer(variance, variance) + covariance**2) / len(draws))
    assert (np.abs(np.cov(draws.T) - covariance) < Z * error).all()


@pytest.mark.parametrize("link", ["logit", "cloglog", "log"])
def test_binary_arms(link):
    followup = np.array([2, 2, 2, 0.5, 0.5])
    data = ARMS | {"events": [9, 20, 15, 30, 40], "n": N} | ({"followup": followup} if link == "cloglog" else {})
    odds = np.exp(EFFECTS - 1)
    risk = {"logit": odds / (1 + odds), "cloglog": 1 - np.exp(-odds * followup), "log": odds}[link]
    assert_moments(column(networks(data, FLAT, link=link), "events"), N * risk, N * risk * (1 - risk))


def test_rates():
    events = column(networks(ARMS | {"events": [9, 20, 15, 30, 40], "exposure": N}, FLAT), "events")
    assert_moments(events, N * np.exp(EFFECTS - 1), N * np.exp(EFFECTS - 1))


@pytest.mark.parametrize(("heterogeneity", "shared"), [("correlated", 0.5), ("active-arms", 0), ("uncorrelated", 0)])
def test_random_effects_and_baselines(heterogeneity, shared):
    truth = FLAT | {"true_tau": 0.6, "true_baseline_sd": 0.4}
    means = column(networks(MEANS, truth, effects="random", heterogeneity=heterogeneity, control="A"), "mean")
    covariance = np.diag(SE**2 + 0.36 * (EFFECTS != 0)) + 0.16 * np.equal.outer(ARMS["study"], ARMS["study"])
    covariance[[1, 2], [2, 1]] += 0.36 * shared
    assert_moments(means, EFFECTS - 1, covariance)


def test_contrasts_share_their_baseline_arm():
    data = ARMS | {"diff": [None, 1, 0, None, 0.5], "se": [0.2, 0.3, 0.4, None, 0.25]}
    differences = column(networks(data, TRUTH), "diff")
    assert np.isnan(differences[:, [0, 3]]).all()
    assert_moments(differences[:, [1, 2, 4]], [0.5, -0.3, 0.5], [[0.09, 0.04, 0], [0.04, 0.16, 0], [0, 0, 0.0625]])


def test_by_default_studies_keep_their_baselines_and_effects_are_fitted():
    exact = EFFECTS + np.array([5, 5, 5, -20, -20])
    assert_moments(column(networks(MEANS | {"mean": exact}, {}, ess=20_000), "mean"), exact, SE**2)


def test_slopes_across_studies():
    age, year = np.array([40, 42, 44, 60, 64]), np.array([1, 1, 1, 6, 6])
    truth = FLAT | {"true_across": "age=0.1", "true_regress": "year=0.2"}
    means = column(networks(MEANS | {"age": age, "year": year}, truth), "mean")
    assert_moments(means, EFFECTS - 1 + 0.1 * (age - 50) + 0.2 * (year - 3) * (EFFECTS != 0), SE**2)


@pytest.mark.parametrize("kind", ["continuous", "binary", "rate"])
def test_patient_rows_and_their_arms(kind):
    x, treated = np.tile([-1.0, 0, 1], 4), np.repeat([0, 1], 6)
    patients = {"study": [3] * 12, "treatment": np.array(["A", "B"])[treated], "x": x + 7}
    patients |= {"y": np.tile([0, 1], 6)} | ({"exposure": [30] * 12} if kind == "rate" else {})
    outcome = {"continuous": MEANS, "binary": {"events": N // 4, "n": N}, "rate": {"events": N // 4, "exposure": N}}
    truth = FLAT | {"true_within": "x=0.4", "true_interact": "x=-0.7"} | ({"true_sigma": 2} if kind[0] == "c" else {})
    simulated = networks(ARMS | outcome[kind], truth, ipd=patients)
    y, eta = np.array([one.patients.numbers["y"] for one in simulated]), -1 + 0.4 * x + treated * (0.5 - 0.7 * x)
    risk, rate = 1 / (1 + np.exp(-eta)), 30 * np.exp(eta)
    moments = {"continuous": (eta, np.full(12, 4)), "binary": (risk, risk * (1 - risk)), "rate": (rate, rate)}
    assert_moments(y, *moments[kind])
    arms = column(simulated, "mean" if kind == "continuous" else "events")[:, simulated[0].has_patients]
    assert arms == pytest.approx(y.reshape(-1, 2, 6).sum(2) / (6 if kind == "continuous" else 1))


def test_spelled_out_terms_and_drift():
    effects = {f"b{number}": 10 * number for number in range(1, 12)}
    truth = {"true_effect": effects, "true_baseline": 3, "true_baseline_sd": 0, "drift": 100}
    simulated = networks(str(files("nmafit") / "examples" / "pah.csv"), truth, baseline="predicted")
    network = simulated[0]
    spelled = effects | {"": 0, "b1+b3": 40, "b1+b3-b2": 20}
    expected = 3 + np.array([spelled[cell] for cell in network.texts["terms"]])
    expected += 100 * (np.array(network.texts["design"]) == "before-after")
    assert_moments(column(simulated, "mean"), expected, network.column("se") ** 2)
