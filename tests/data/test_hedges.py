"""Hedges' g in simulated trials of four and five arms, against a direct multivariate normal calculation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

from nmafit.data.convert.shared_error import LOADING
from nmafit.data.describe.canonical import write_canonical
from nmafit.data.describe.summary import covariate_names
from nmafit.data.read import read
from nmafit.errors import InputError
from nmafit.fitting.fit import fit_network
from nmafit.model.assemble import assemble
from nmafit.report.exports.jags import jags_files
from nmafit.spec import Spec
from nmafit.spec.reading import Reading

SMD = Reading(measure="standardised-mean-difference")
TRIALS = {
    "study": ["S1"] * 4 + ["S2"] * 2 + ["S3"] * 5 + ["S4"] * 2,
    "treatment": list("PABC" + "PB" + "APCBD" + "AC"),
    "mean": [0, 0.2, 2.8, 3, 0, 1.7, 0.5, 0, 1.5, 3, 2.5, 0, 1.5],
    "sd": [1] * 13,
    "n": [12, 15, 10, 14, 20, 20, 10, 11, 12, 9, 13, 25, 25],
}


def stacked(network):
    """All contrasts, their design over the treatments after the first, their covariance, and that of heterogeneity."""
    y, design, within, between = [], [], [], []
    for study in range(len(network.studies)):
        arms = network.arms_of(study)
        g, n = network.column("diff")[arms[1:]], network.column("n")[arms]
        rows = np.eye(len(network.treatments))[network.treatment[arms], 1:]
        y.append(g)
        design.append(rows[1:] - rows[0])
        within.append(1 / n[0] + np.diag(1 / n[1:]) + np.outer(g, g) / (2 * n.sum()))
        between.append((1 + np.eye(len(g))) / 2)
    return np.concatenate(y), np.concatenate(design), block_diag(*within), block_diag(*between)


def fitted(effects):
    network = read(TRIALS, SMD)
    spec = Spec(effects=effects, reference=network.treatments[0], ess=40_000)
    return fit_network(network, spec, progress=False)


@pytest.mark.parametrize("effects", ["common", "random"])
def test_effects_are_those_of_the_exact_covariance(effects):
    fit = fitted(effects)
    y, design, within, between = stacked(fit.network)
    rows = fit.model.effect_rows[1:]
    prior = rows @ np.linalg.inv(fit.model.problem.prior_precision) @ rows.T
    taus = (np.arange(1500) + 0.5) / 100 if effects == "random" else np.zeros(1)
    heights, means, squares = [], [], []
    for tau in taus:
        marginal = within + tau**2 * between + design @ prior @ design.T
        gain = prior @ design.T @ np.linalg.inv(marginal)
        heights.append(-(np.linalg.slogdet(marginal)[1] + y @ np.linalg.solve(marginal, y)) / 2)
        means.append(gain @ y)
        squares.append(np.diag(prior - gain @ design @ prior) + means[-1] ** 2)
    weights = np.exp(np.array(heights) + sum(scale.log_prior(taus) for scale in fit.model.problem.hyperparameters))
    mean = np.average(means, 0, weights)
    variance = np.average(squares, 0, weights) - mean**2
    draws, ess = fit.effect_draws[1:].reshape(len(mean), -1), fit.posterior.least_ess
    away = (draws - mean[:, None]) ** 2
    assert (np.abs(draws.mean(1) - mean) < 4 * np.sqrt(variance / ess)).all()
    assert (np.abs(away.mean(1) - variance) < 4 * away.std(1) * np.sqrt(2 / ess)).all()
    assert fit.model.points.sum() == pytest.approx(len(y))
    assert not any(fit.model.caveats_of(rows))


def test_deviance_is_that_of_the_exact_covariance():
    fit = fitted("common")
    y, design, within, _ = stacked(fit.network)
    rows, weighted = fit.model.effect_rows[1:], np.linalg.solve(within, design)
    prior = rows @ np.linalg.inv(fit.model.problem.prior_precision) @ rows.T
    covariance = np.linalg.inv(design.T @ weighted + np.linalg.inv(prior))
    residual = y - design @ covariance @ weighted.T @ y
    least, leverage = residual @ np.linalg.solve(within, residual), np.trace(covariance @ design.T @ weighted)
    mean, plug_in = fit.deviances.sum(1)
    # The sampled deviance is a chi-squared on the effects, four levels and two errors; its ESS is about half.
    assert abs(mean - least - leverage) < 4 * np.sqrt(2 * 10 / (fit.posterior.least_ess / 2))
    assert abs(plug_in - least) < 4 * np.sqrt(2 * 10 / fit.posterior.least_ess)


def test_there_is_no_jags_model():
    with pytest.raises(InputError, match="exact covariance of Hedges' g"):
        jags_files(read(TRIALS, SMD), Spec())


def test_the_written_table_keeps_the_exact_covariance(tmp_path):
    network = read(TRIALS, SMD)
    write_canonical(network, tmp_path / "table.csv")
    again = read(tmp_path / "table.csv")
    for name in ("diff", "n", LOADING):
        assert_allclose(again.column(name), network.column(name))
    assert assemble(again, Spec()).names == assemble(network, Spec()).names
    assert LOADING not in covariate_names(again)
    assert any("exact covariance" in note for note in again.notes)


def test_a_loading_without_n_is_refused():
    with pytest.raises(InputError, match=r"S1.*n on every row"):
        assemble(read(TRIALS, SMD).having(n=np.full(13, np.nan)), Spec())


def test_small_effects_need_no_loading():
    network = read(TRIALS | {"mean": np.array(TRIALS["mean"]) / 10}, SMD)
    assert LOADING not in network.numbers
    assert any("more than 0.2%" in note for note in network.notes)
