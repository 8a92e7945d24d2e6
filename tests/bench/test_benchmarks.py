"""The benchmark's own arithmetic. Nothing here depends on how fast anything is."""

import sys

import numpy as np
import pytest
from support import jags

from benchmarks import tables
from benchmarks.measurement import Estimate, Measurement, gap_limit, largest_gap
from benchmarks.peers import PEERS
from benchmarks.problem import BASELINE_SD, EFFECT_SD, TAU_SD, Problem
from benchmarks.programs.jags import run as run_jags
from benchmarks.simulate import REFERENCE, simulate
from benchmarks.timing import Run

TWO_ARMS = "1,A,0,.3\n1,B,1,.3\n2,B,2,.4\n2,A,.5,.3\n3,B,1,.3\n3,C,-.4,.5\n"
MANY_ARMS = "4,C,0,.3\n4,A,.9,.2\n4,B,.2,.3\n5,B,3,.2\n5,D,1,.3\n5,A,1,.4\n5,C,2.5,.3\n"


def measured(mean, seconds=1.0, ess=1000):
    return Measurement("any", seconds, seconds, {"tau": Estimate(mean, 0.01, ess, 1.0)})


def exact_means(problem):
    """Quadrature over tau, with the multi-arm covariance of TSD 2 written out in full."""
    arms = np.eye(len(problem.study))
    against_first = arms - arms[problem.first_arm[problem.study]]
    design = against_first @ np.eye(len(problem.treatments))[problem.treatment, 1:]
    same_study = problem.study[:, None] == problem.study
    y = problem.outcome["mean"]
    known = np.diag(problem.outcome["se"] ** 2) + BASELINE_SD**2 * same_study + EFFECT_SD**2 * design @ design.T
    taus = np.arange(0.005, 6, 0.01)
    covariance = known + taus[:, None, None] ** 2 / 2 * (against_first @ against_first.T)
    solved = np.linalg.solve(covariance, y)
    weight = np.exp(-(np.linalg.slogdet(covariance)[1] + solved @ y + (taus / TAU_SD) ** 2) / 2)
    weight /= weight.sum()
    means = problem.named(EFFECT_SD**2 * weight @ solved @ design, weight @ taus)
    return Measurement("exact", 0, 0, {name: Estimate(mean, 0, np.inf, 1) for name, mean in means.items()})


def test_the_runner_keeps_matrices_in_order_and_samples_missing_values():
    model = "model { for (i in 1:2) { for (j in 1:3) { y[i, j] ~ dnorm(centre[i, j], 1) } } }"
    data = {"centre": [[1, 2, 3], [4, 5, 6]], "y": [[7, np.nan, 8], [9, 10, 11]]}
    draws = jags.sample(model, data, ["y"], draws=1000, chains=2)
    assert draws["y[1,2]"].shape == (2, 1000)
    assert draws["y[1,2]"].mean() == pytest.approx(2, abs=4 / np.sqrt(2000))
    assert not np.array_equal(*draws["y[1,2]"])
    assert np.all(draws["y[2,1]"] == 9)


def test_the_runner_reports_a_faulty_model():
    with pytest.raises(RuntimeError, match="absent"):
        jags.sample("model { y ~ dnorm(absent, n) }", {"n": 1}, ["y"])


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
@pytest.mark.parametrize("variant", PEERS["jags"])
@pytest.mark.parametrize("rows", [TWO_ARMS, TWO_ARMS + MANY_ARMS], ids=["two arms", "many arms"])
def test_every_jags_form_is_the_same_model(tmp_path, rows, variant):
    path = tmp_path / "invented.csv"
    path.write_text("study,treatment,mean,se\n" + rows)
    problem = Problem.read(path, "A")
    sampled = Measurement.extrapolate(run_jags(problem, variant, 10_000, seed=1), variant)
    assert largest_gap(sampled, exact_means(problem))[0] < gap_limit(42)


def test_only_sampling_is_extrapolated():
    draws = np.random.default_rng(1).normal(size=(4, 500))
    slow = np.repeat(draws[:, :100], 5, axis=1)
    result = Measurement.extrapolate(Run({"d": draws, "tau": slow}, startup=7, warmup=3, sampling=2), "any")
    assert result.compute == pytest.approx(3 + 2 * 10_000 / result.estimates["tau"].ess)
    assert result.process == pytest.approx(result.compute + 7)


@pytest.mark.parametrize(("mean", "agreed"), [(-0.1, False), (0.02, True), (0.1, False)])
def test_agreement_is_two_sided(mean, agreed):
    assert tables.agreement({"net": {"nmafit": [measured(mean)], "jags": [measured(0)]}})[1] == agreed


def test_ratios_use_the_fastest_variant_that_mixed():
    results = {
        "one": {"nmafit": [measured(0)], "jags": [measured(0, 8), measured(0, 1, ess=20), measured(0, 50)]},
        "two": {"nmafit": [measured(0, 2)], "jags": [measured(0, 9)], "nutpie": [measured(0, 4)]},
    }
    ratios = [line.split("|")[-2].strip() for line in tables.speed(results, "process").splitlines()[2:]]
    assert ratios == ["8.0", "2.0", "4.0"]


@pytest.mark.parametrize("seed", range(5))
def test_simulated_networks_are_connected_and_repeatable(tmp_path, seed):
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    for path in (first, second):
        simulate(path, studies=14, treatments=12, seed=seed)
    assert first.read_bytes() == second.read_bytes()
    problem = Problem.read(first, REFERENCE)
    assert len(problem.first_arm) == 14
    assert np.linalg.matrix_rank(problem.contrast_design) == 11
