"""Cross-validation by patient rows, against closed forms and SciPy's densities. All data are simulated."""

import numpy as np
import pytest
from scipy import special, stats
from support import population_trials as trials
from support import survival_times as simulated
from support.regression_trials import indices, simulate_rows

import nmafit
from nmafit.analyses.checks.cross_validation.by_patient import log_densities, loo_by_row, unit_arms
from nmafit.arrays import batches
from nmafit.model.outcomes.ordered.cutpoints import Cutpoints

QUICK = {"effects": "common", "ess": 400}


def at_kept_draws(fit, count=30):
    """The draws, and every unit's log density at them."""
    posterior = fit.posterior
    chain, draw = np.divmod(posterior.arms.kept[:count], posterior.theta.shape[1])
    draws = posterior.arms.eta[:count].T, posterior.theta[chain, draw].T, posterior.phi[chain, draw].T
    units, densities = map(np.concatenate, zip(*log_densities(fit.model, *draws), strict=True))
    assert sorted(units) == list(range(len(unit_arms(fit.model.network))))
    return draws, densities[np.argsort(units)]


def assert_rows_sum_to_arms(fit):
    (eta, theta, _), densities = at_kept_draws(fit)
    arm = unit_arms(fit.model.network)
    for one in fit.model.problem.data:
        summed = np.array([densities[arm == own].sum(0) for own in one.arms])
        # Condensed survival times are a quadrature of their rows.
        assert summed == pytest.approx(one.log_density(eta[one.arms], theta[one.columns]), abs=1e-3)


def one_trial(y, **columns):
    return {"study": ["S"] * len(y), "treatment": ["A", "B"] * (len(y) // 2), "y": y.tolist()} | {
        name: column.tolist() for name, column in columns.items()
    }


@pytest.mark.parametrize("kind", ["binary", "rate"])
def test_rows_of_one_trial_have_their_conjugate_predictions(kind):
    """Flat priors on two arms' predictors leave each a beta or gamma posterior."""
    rng, arm = np.random.default_rng(1), np.arange(120) % 2
    exposure = rng.uniform(0.5, 2, 120)
    y = rng.poisson(exposure) if kind == "rate" else 1 * (rng.random(120) < 0.4)
    rows = one_trial(y, exposure=exposure) if kind == "rate" else one_trial(y)
    fit = nmafit.fit(rows, effects="common", prior_effect="normal(0,100)", ess=2000)
    others = np.bincount(arm, y)[arm] - y
    if kind == "rate":
        rest = np.bincount(arm, exposure)[arm] - exposure
        exact = stats.nbinom.logpmf(y, others, rest / (rest + exposure)) - stats.poisson.logpmf(y, y)
    else:
        exact = stats.bernoulli.logpmf(y, others / 59)
    elpd, k, penalty = loo_by_row(fit)
    # A row's error has an SD near sqrt(p / ESS), where p is its share of the parameters.
    assert np.all(np.abs(elpd - exact[np.argsort(arm, kind="stable")]) < 5 * np.sqrt(penalty / 1000))
    assert elpd.sum() == pytest.approx(exact.sum(), abs=0.2)
    assert k.max() < 0.7


def test_normal_rows_have_the_t_predictions_of_least_squares():
    rows = simulate_rows(2, studies=2, size=60)
    fit = nmafit.fit(rows, within="x", sigma="common", effects="common", ess=2000)
    arm, x, y = indices(rows)[2], np.array(rows["x"]), np.array(rows["y"])
    own = [arm == one for one in range(4)]
    design = np.column_stack([*own, x])
    hat = design @ np.linalg.pinv(design)
    residual, room, freedom = y - hat @ y, 1 - np.diag(hat), len(y) - np.trace(hat) - 2
    variance = (residual @ residual - residual**2 / room) / freedom
    exact = stats.t.logpdf(residual / room, freedom, scale=np.sqrt(variance / room))
    elpd, _, penalty = loo_by_row(fit)
    assert np.all(np.abs(elpd - exact) < 5 * np.sqrt(penalty / 1000))
    assert elpd.sum() == pytest.approx(exact.sum(), abs=0.4)


def test_binary_rows_with_a_covariate_pair_up_however_they_are_ordered():
    rows = simulate_rows(3, "binary", studies=2, size=40)
    backwards = {name: column[::-1] for name, column in rows.items()}
    fits = [nmafit.fit(data, within="x", reference="placebo", **QUICK) for data in (rows, backwards)]
    assert_rows_sum_to_arms(fits[0])
    answer = nmafit.compare(*fits, names=["forwards", "backwards"])
    assert list(answer["models"]["loo_unit"]) == ["patient"] * 2 and "by patient" in answer.findings[1]
    # The same model twice differs by Monte Carlo error alone; wrongly paired rows would give an SE above 5.
    assert max(answer["models"]["loo_difference_se"]) < 0.7


@pytest.mark.parametrize("kind", ["binary", "rate", "ordered", "continuous"])
def test_aggregate_arms_are_units_beside_patients(kind, tmp_path):
    path, options = trials.simulate(kind, n=60).files(tmp_path)
    fit = nmafit.fit(path, **options, interactions="shared", **QUICK)
    if kind == "continuous":
        mean = -2 * np.bincount(unit_arms(fit.model.network), at_kept_draws(fit, 4000)[1].mean(1))
        # An arm's deviance has an SD of up to about 3, over 400 or more draws.
        assert mean == pytest.approx(fit.deviances[0], abs=0.6)
    else:
        assert_rows_sum_to_arms(fit)


def test_ordered_rows_have_one_constant_with_or_without_covariates(tmp_path):
    path, options = trials.simulate("ordered", n=60).files(tmp_path)
    fit = nmafit.fit(path, **options | {"adjust": ()}, **QUICK)
    (eta, theta, _), densities = at_kept_draws(fit)
    patients = fit.model.network.patients
    edges = np.vstack(
        [np.array([[-np.inf], [0]]).repeat(30, 1), theta[fit.model.require(Cutpoints).columns], [np.inf] * 30]
    )
    y, own = patients.numbers["y"].astype(int), eta[patients.arm]
    exact = np.log(special.ndtr(own - edges[y]) - special.ndtr(own - edges[y + 1]))
    assert densities[: len(y)] == pytest.approx(exact, abs=1e-6)
    adjusted = nmafit.fit(path, **options, interactions="shared", **QUICK)
    models = nmafit.compare(fit, adjusted, names=["plain", "adjusted"])["models"]
    for one, deviance in zip((fit, adjusted), models["resdev"], strict=True):
        # The deviance has an SD of about 5, over 400 or more draws.
        assert deviance == pytest.approx(-2 * at_kept_draws(one, 4000)[1].sum(0).mean(), abs=1)


def test_an_arm_that_only_the_prior_predicts_is_named(tmp_path):
    path, options = trials.simulate("binary", n=60, studies=trials.STUDIES[:2]).files(tmp_path)
    fits = [nmafit.fit(path, ipd=options["ipd"], link=link, **QUICK) for link in ("logit", "probit")]
    answer = nmafit.compare(*fits)
    assert {(row["study"], row["unit"]) for row in answer["unreliable"].rows()} == {("AC", "aggregate arm")}
    assert "patient or arm is unreliable for some rows of AC" in answer.findings[1] and len(answer["reliable"]) == 2


def test_no_table_gives_one_patients_score(monkeypatch):
    monkeypatch.setattr("nmafit.analyses.checks.compare.loo.MAX_K", -np.inf)
    fit = nmafit.fit(simulate_rows(3, "binary", studies=2, size=40), within="x", **QUICK)
    unreliable = nmafit.compare(fit, fit)["unreliable"]
    assert len(unreliable) == 2 * len(fit.network) and set(unreliable["loo"]) == {None}


def test_censored_and_late_rows_have_their_own_probabilities(tmp_path):
    path = simulated.write(tmp_path / "times.csv", simulated.simulate("exponential", n=30, coarse=True))
    fit = nmafit.fit(path, hazard="exponential", **QUICK)
    (eta, _, _), densities = at_kept_draws(fit)
    patients = fit.model.network.patients
    time, end, entry, status = (patients.numbers[name][:, None] for name in ("time", "time2", "entry", "status"))
    times = stats.expon(entry, np.exp(-eta[patients.arm]))
    with np.errstate(all="ignore"):
        cases = [times.logsf(time), times.logpdf(time), times.logcdf(time), np.log(times.sf(time) - times.sf(end))]
    assert densities == pytest.approx(np.choose(status.astype(int), cases))


def test_adjusted_survival_rows_sum_to_their_arms(tmp_path):
    hazard = "log-logistic"
    path, options = simulated.write_adjusted(tmp_path, simulated.simulate(hazard, n=30, coarse=True, slope=0.5))
    assert_rows_sum_to_arms(nmafit.fit(path, hazard=hazard, **options | {"control": "A"}, **QUICK))


def test_blocks_of_rows_change_nothing(tmp_path, monkeypatch):
    """Blocks of three rows cross the ends of arms, and some have no event."""
    times, adjusted = simulated.write_adjusted(tmp_path, simulated.simulate("weibull", n=20, coarse=True, slope=0.5))
    arms, ordered = trials.simulate("ordered", n=20).files(tmp_path)
    fits = [
        nmafit.fit(times, **adjusted | {"control": "A"}, **QUICK),
        nmafit.fit(arms, **ordered, interactions="shared", **QUICK),
    ]
    whole = [at_kept_draws(fit)[1] for fit in fits]
    monkeypatch.setattr(batches, "__defaults__", (90,))
    for fit, densities in zip(fits, whole, strict=True):
        assert at_kept_draws(fit)[1] == pytest.approx(densities)


def test_patients_beside_contrasts_have_no_loo(tmp_path):
    ipd = trials.write(tmp_path / "ipd.csv", trials.simulate(n=40).patients)
    contrasts = {"study": ["X", "X"], "treatment": ["A", "B"], "diff": [None, 0.5], "se": [None, 0.3]}
    fit = nmafit.fit(contrasts, ipd=ipd, **QUICK)
    models = nmafit.compare(fit, fit)["models"]
    assert "loo" not in models.columns and "study of contrasts" in models.notes[-1]
