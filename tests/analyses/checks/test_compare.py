import numpy as np
import pytest
from scipy import integrate, special, stats
from support import run, run_json
from support.agreement import Z
from support.networks import contrasts, simulated, write

import nmafit
from nmafit.analyses.checks.cross_validation import by_study as loo

COUNTS = ("study", "treatment", "events", "n")
TRIALS = [(0, 30, 7, 30), (12, 100, 20, 100), (5, 60, 9, 60), (150, 900, 140, 900), (22, 80, 41, 80)]


def binary(tmp_path, trials=TRIALS):
    rows = [
        [f"S{study}", name, *own[2 * arm : 2 * arm + 2]]
        for study, own in enumerate(trials)
        for arm, name in enumerate("AB")
    ]
    return write(tmp_path / "binary.csv", rows, COUNTS)


def exact_normal_loo(rows, taus, effect_sd):
    """The log density of each study's contrasts given the others', with tau on a grid under halfnormal(1)."""

    def evidence(without):
        terms = []
        for tau in taus:
            study, y, design, covariance = contrasts(rows, tau)
            kept = study != without
            total = (covariance + effect_sd**2 * design @ design.T)[np.ix_(kept, kept)]
            terms.append(stats.multivariate_normal.logpdf(y[kept], cov=total) - tau**2 / 2)
        return special.logsumexp(terms)

    whole = evidence(None)
    return {study: whole - evidence(study) for study in dict.fromkeys(row[0] for row in rows)}


@pytest.mark.parametrize("most_k", [0.7, -np.inf], ids=["importance sampling", "refits"])
def test_loo_of_normal_data_equals_the_closed_form(tmp_path, monkeypatch, most_k):
    monkeypatch.setattr(loo, "MAX_K", most_k)
    rows = simulated()
    path, options = write(tmp_path / "data.csv", rows), {"reference": "A", "prior_effect": "normal(0,10)"}
    fits = [nmafit.fit(path, prior_tau="halfnormal(1)", **options), nmafit.fit(path, effects="common", **options)]
    answer = nmafit.compare(*fits, names=["random", "common"])
    exact = {
        "random": exact_normal_loo(rows, np.arange(0.01, 2, 0.02), 10),
        "common": exact_normal_loo(rows, [0.0], 10),
    }
    assert "S10" not in answer["pareto"]["study"] and "S10" in answer["models"].notes[-1]
    assert len(answer["pareto"]) == 18
    for row in answer["pareto"].rows():
        saturated = sum(stats.norm.logpdf(0, scale=se) for study, _, _, se in rows if study == row["study"])
        # Weights with k near 0.7 leave about 100 effective draws, and so an SE of 0.1.
        assert -row["loo"] / 2 + saturated == pytest.approx(exact[row["model"]][row["study"]], abs=0.3), row
        assert row["refitted"] == (row["k"] > most_k)


def study_likelihood(trial, effects):
    """Relative to a saturated fit, with a flat prior on the mean of the two log odds."""
    events, n = np.array(trial[::2]), np.array(trial[1::2])
    level = np.linspace(-14, 4, 1801)[:, None, None]
    risks = special.expit(level + effects[:, None] * np.array([-0.5, 0.5]))
    density = (stats.binom.pmf(events, n, risks) / stats.binom.pmf(events, n, events / n)).prod(2)
    return integrate.trapezoid(density, level.ravel(), axis=0)


def test_a_binomial_studys_own_effects_are_integrated_out(tmp_path):
    problem = nmafit.fit(binary(tmp_path), ess=200).model.problem
    theta, tau, effects = np.array([[0.6, 0.0, 1.2]]), np.array([[0.5, 1.2, 0.1]]), np.linspace(-6, 8, 351)
    ours = loo.study_log_densities(problem, theta, tau)
    for study, trial in enumerate(TRIALS):
        density = study_likelihood(trial, effects) * stats.norm.pdf(effects, theta.T, tau.T)
        assert ours[study] == pytest.approx(np.log(integrate.trapezoid(density, effects)), abs=0.02)


def test_an_outlying_binomial_study_is_refitted_and_scored_right(tmp_path):
    fit = nmafit.fit(binary(tmp_path), effects="common", prior_effect="normal(0,10)")
    ours, effects = loo.loo_by_study(fit, np.ones(len(TRIALS), bool)), np.linspace(-1, 3, 201)
    each = np.array([study_likelihood(trial, effects) for trial in TRIALS])
    joint = each.prod(0) * stats.norm.pdf(effects, 0, 10)
    assert ours.refitted[3]
    errors = np.array([0.007, 0.007, 0.003, 0.17, 0.024])  # SDs over 25 seeds
    assert (np.abs(ours.elpd - np.log(joint.sum() / (joint / each).sum(1))) < Z * errors).all()


def test_the_command_names_models_by_how_they_differ(tmp_path):
    result = run_json(
        "compare", binary(tmp_path), "--versus", "effects=common", "--versus", "link=probit", "--ess", 500
    )
    assert [row["model"] for row in result["models"]] == [
        "effects=random",
        "effects=common",
        "effects=random link=probit",
    ]
    assert min(row["dic_difference"] for row in result["models"]) == 0
    assert "under each link" in result["tables"]["models"]["notes"][-1]


def test_models_of_different_data_are_refused(tmp_path):
    rows = simulated()
    fit, turned = (nmafit.fit(write(tmp_path / "data.csv", own), ess=500) for own in (rows, rows[::-1]))
    assert nmafit.compare(fit, turned)["models"]["dic_difference"] == pytest.approx([0, 0], abs=1e-4)
    rows[2][2] += 0.01
    with pytest.raises(nmafit.InputError, match=r"different data.*S2"):
        nmafit.compare(fit, nmafit.fit(write(tmp_path / "other.csv", rows), ess=500))
    for versus, cause in (("exclude=S1", "different data"), ("common", "OPTION=VALUE"), ("efects=common", "effects")):
        result = run("compare", tmp_path / "data.csv", "--versus", versus)
        assert result.exit_code == 2 and cause in result.stderr
