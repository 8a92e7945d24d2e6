"""Adjusted and ordered models against the truth of simulated trials, JAGS and closed forms."""

import numpy as np
import pytest
from scipy import special, stats
from support import jags, run_json
from support.agreement import Z, assert_agrees
from support.population_trials import CATEGORIES, CUTPOINTS, SLOPES, STUDIES, covariates, predictor, simulate, write

import nmafit
from nmafit.model.covariates.adjustment.information import FROM_AGGREGATES, TAKEN_AS_ZERO
from nmafit.model.covariates.adjustment.part import Adjustment
from nmafit.model.links import LINKS
from nmafit.results.estimate import summarise
from nmafit.results.families.population.outcomes import population_outcomes

KINDS = [("binary", "logit"), ("binary", "cloglog"), ("rate", "log"), ("continuous", "identity"), ("ordered", "probit")]


def fitted(trials, folder, **options):
    data, own = trials.files(folder)
    return nmafit.fit(data, **own | {"effects": "common"} | options)


def assert_covers(summary, truth):
    assert abs(summary["mean"] - truth) < 3.5 * summary["sd"], (summary, truth)


@pytest.mark.parametrize(("kind", "link"), KINDS)
def test_recovers_parameters_and_a_target_population(tmp_path, kind, link):
    target = {"age_mean": 60, "age_sd": 12, "male": 0.6}
    fit = fitted(simulate(kind, link, n=3000, seed=3), tmp_path, target=target, target_baseline="AC", ess=500)
    result = fit.to_dict()
    centre = {row["covariate"]: row["centre"] for row in result["covariates"]["rows"]}
    for treatment in "BC":
        assert_covers(result["effects"][treatment], predictor(treatment, **centre) - predictor("A", **centre))
    assert result["slopes"].keys() == SLOPES.keys()
    for name, truth in SLOPES.items():
        assert_covers(result["slopes"][name], truth)
    for name, summary in result.get("cutpoints", {}).items():
        assert_covers(summary, CUTPOINTS[name])
    people = covariates(np.random.default_rng(0), 40_000, 60, 0.6)
    truths = {name: LINKS[link].inverse(STUDIES[1][4] + predictor(name, *people)).mean() for name in "ABC"}
    for key, truth in (
        ("average_outcomes", truths["C"]),
        ("marginal_effects", LINKS[link].forward(truths["C"]) - LINKS[link].forward(truths["A"])),
    ):
        assert_covers(next(row for row in result[key]["rows"] if row["treatment"] == "C"), truth)


JAGS_MODEL = """model {
  for (i in 1:length(y)) {
    logit(p[i]) <- mu[1] + d[1] * on[i] + (beta + gamma * on[i]) * x[i]
    y[i] ~ dbern(p[i])
  }
  for (a in 1:2) {
    for (q in 1:length(w)) { logit(risk[a, q]) <- mu[2] + (a - 1) * d[2] + (beta + (a - 1) * gamma) * node[a, q] }
    r[a] ~ dbin(inprod(w, risk[a, ]), n)
    mu[a] ~ dnorm(0, 1.0E-4)
    d[a] ~ dnorm(0, 0.01)
  }
  beta ~ dnorm(0, 1)
  gamma ~ dnorm(0, 1)
}"""


def test_agrees_with_jags_over_gauss_hermite_nodes(tmp_path):
    trials = simulate(n=80, seed=5, studies=STUDIES[:2])
    priors = {"prior_slope": "normal(0,1)", "prior_effect": "normal(0,10)"}
    result = fitted(trials, tmp_path, adjust="age", margins="age=normal", **priors).to_dict()
    centre, (z, w) = result["covariates"]["rows"][0]["centre"], special.roots_hermitenorm(12)
    data = {
        "y": [row["y"] for row in trials.patients],
        "on": [int(row["treatment"] == "B") for row in trials.patients],
        "x": [row["age"] - centre for row in trials.patients],
        "node": np.array([arm["age_mean"] - centre + arm["age_sd"] * z for arm in trials.arms]),
        "w": w / w.sum(),
        "r": [arm["events"] for arm in trials.arms],
        "n": 80,
    }
    draws = jags.sample(JAGS_MODEL, data, ["d", "beta", "gamma"], draws=3000, warmup=300)
    ours = [*(result["effects"][name] for name in "BC"), *result["slopes"].values()]
    for own, name in zip(ours, ("d[1]", "d[2]", "beta", "gamma"), strict=True):
        assert_agrees(own, summarise(draws[name][None], diagnose=True)[0].cells(True), name)


def test_an_effect_of_two_binary_strata_has_its_closed_form(tmp_path):
    """With one binary covariate, an arm's risk is a mixture of two, and a huge trial gives the effect exactly."""
    rng, shares, rows = np.random.default_rng(0), (0.3, 0.8), []
    for treatment, effect in (("A", 0), ("B", 1)):
        male = np.arange(20_000) < 20_000 * shares[0]
        y = rng.random(len(male)) < special.expit(-1 + effect + 3 * male)
        rows += [
            {"study": "AB", "treatment": treatment, "y": int(a), "male": int(b)} for a, b in zip(y, male, strict=True)
        ]
    arms = [
        {"study": "AC", "treatment": treatment, "n": 10**5, "male": shares[1], "events": round(10**5 * risk)}
        for treatment, effect in (("A", 0), ("C", 1.5))
        for risk in [special.expit(-2 + effect + np.array([0, 3])) @ [1 - shares[1], shares[1]]]
    ]
    options = {"ipd": write(tmp_path / "p.csv", rows), "adjust": "male", "prognostic": "male", "effects": "common"}
    effect = nmafit.fit(write(tmp_path / "a.csv", arms), ess=200, **options).relative_effects().row(treatment="C")
    assert effect["sd"] < 0.03
    assert_covers(effect, 1.5)


def test_units_and_the_reference_change_nothing(tmp_path):
    trials = simulate()
    first = fitted(trials, tmp_path).to_dict()
    for row in (*trials.arms, *trials.patients):
        row |= {name: row[name] * 365e3 for name in ("age", "age_mean", "age_sd") if name in row}
    second = fitted(trials, tmp_path).to_dict()
    assert_agrees(first["effects"]["C"], second["effects"]["C"])
    scaled = {name: value * (1 if name == "ess" else 365e3) for name, value in second["slopes"]["age:new"].items()}
    assert_agrees(first["slopes"]["age:new"], scaled)
    turned = fitted(trials, tmp_path, reference="C").relative_effects("A")
    assert_agrees(first["effects"]["B"], turned.row(treatment="B"))


def test_the_command_prints_slopes_by_class(tmp_path):
    data, options = simulate().files(tmp_path)
    result = run_json("fit", data, "--ipd", options["ipd"], "--adjust", "age,male", "--link", "probit")
    assert list(result["slopes"]) == list(SLOPES)
    assert 2000 <= result["convergence"]["ess"] < 10_000
    assert result["fit"]["points"] == 805


def test_an_interaction_that_nothing_identifies_gives_no_number(tmp_path):
    trials = simulate(studies=STUDIES[:2])
    for row in (*trials.arms, *trials.patients):
        del row["class"]
    result = fitted(trials, tmp_path, target_study="AB").to_dict()
    assert (result["effects"]["C"], result["slopes"]["age:C"]) == (None, None)
    assert result["effects"]["B"] and result["slopes"]["age:B"]
    assert any(note.startswith("Not identified: age:C, male:C") for note in result["notes"])
    assert [row["treatment"] for row in result["average_outcomes"]["rows"] if row["mean"] is None] == ["C"]
    shared = fitted(trials, tmp_path, interactions="shared").to_dict()
    assert shared["effects"]["C"] and "age:active" in shared["slopes"]
    assert not any("no use" in note for note in shared["notes"])


def test_many_aggregate_studies_identify_an_interaction(tmp_path):
    more = [(f"S{age}", "AC", age, men, -0.5, False) for age, men in zip(range(45, 75, 5), (0.3, 0.7) * 3, strict=True)]
    result = fitted(simulate(n=2000, studies=[STUDIES[0], *more]), tmp_path, interactions="independent").to_dict()
    assert_covers(result["slopes"]["age:C"], SLOPES["age:new"])
    assert result["slopes"]["age:C"]["caveat"] == "adjustment from aggregate data alone"
    assert "caveat" not in result["slopes"]["age:B"] or not result["slopes"]["age:B"]["caveat"]


WEAK_MODEL = """model {
  for (a in 1:length(r)) {
    for (q in 1:length(w)) { logit(risk[a, q]) <- mu[s[a]] + on[a] * (d + gamma * node[a, q]) + beta * node[a, q] }
    r[a] ~ dbin(inprod(w, risk[a, ]), n)
  }
  for (i in 1:length(y)) { y[i] ~ dbern(ilogit(base[arm[i]] + beta * x[i])) }
  for (j in 1:2) { base[j] ~ dnorm(0, 1.0E-4) }
  for (j in 1:max(s)) { mu[j] ~ dnorm(0, 1.0E-4) }
  d ~ dnorm(0, 0.01)
  beta ~ dnorm(0, 1)
  gamma ~ dnorm(0, 1)
}"""


def test_an_imprecise_interaction_stays_in_the_integral(tmp_path):
    """Were it left out, the effect would come out smaller and falsely precise."""
    rng, (z, w) = np.random.default_rng(0), special.roots_hermitenorm(10)
    x, w = rng.standard_normal(80), w / w.sum()
    y = 1 * (rng.random(80) < special.expit(0.5 * x))
    rows = [{"study": "AB", "treatment": "AB"[i % 2], "class": "old", "y": y[i], "x": x[i]} for i in range(80)]
    arms = [
        {"study": f"S{mean}", "treatment": name, "class": group, "n": 300, "x_mean": mean, "x_sd": 1}
        | {"events": round(300 * w @ special.expit(-1 + 2 * on + (0.5 + 0.8 * on) * (mean + z)))}
        for mean in (-0.3, 0, 0.3)
        for on, name, group in ((0, "A", "old"), (1, "C", "new"))
    ]
    options = {"adjust": "x", "at": "x=0", "margins": "x=normal", "effects": "common", "control": "A", "ess": 1000}
    priors = {"prior_slope": "normal(0,1)", "prior_effect": "normal(0,10)"}
    fit = nmafit.fit(write(tmp_path / "a.csv", arms), ipd=write(tmp_path / "p.csv", rows), **options, **priors)
    data = {"x": x, "y": y, "arm": [1, 2] * 40, "w": w, "n": 300, "s": [1, 1, 2, 2, 3, 3], "on": [0, 1] * 3}
    data |= {"r": [arm["events"] for arm in arms], "node": np.array([arm["x_mean"] + z for arm in arms])}
    draws, result = jags.sample(WEAK_MODEL, data, ["d", "gamma"], draws=5000, warmup=300), fit.to_dict()
    for ours, name in ((result["effects"]["C"], "d"), (result["slopes"]["x:new"], "gamma")):
        assert_agrees(ours, summarise(draws[name][None], diagnose=True)[0].cells(True), name)
        assert ours["caveat"] == FROM_AGGREGATES.label


def test_an_effect_that_needs_an_unidentified_slope_to_be_zero_says_so(tmp_path):
    """In its own study's population, C's effect needs its interactions only within the integral."""
    trials = simulate(studies=STUDIES[:2])
    for arm in trials.arms:
        arm |= {"age_mean": 62, "male": 0.7}
    effects = fitted(trials, tmp_path, interactions="independent", ess=300).to_dict()["conditional_effects"]["rows"]
    caveats = {row["treatment"]: row["caveat"] for row in effects if row["population"] == "AC"}
    assert TAKEN_AS_ZERO.label in caveats["C"] and not caveats["B"]


def test_an_interaction_that_is_mostly_prior_gives_no_number(tmp_path):
    alike = [(f"S{age}", "AC", age, 0.5, -0.5, False) for age in (55, 55.5, 56)]
    trials = simulate(studies=[STUDIES[0], *alike])
    options = {"adjust": "age", "interactions": "independent", "better": "higher", "ess": 300}
    fit = fitted(trials, tmp_path, **options)
    result = fit.to_dict()
    assert (result["effects"]["C"], result["slopes"]["age:C"]) == (None, None) and result["effects"]["B"]
    assert any(note.startswith("Not identified in practice: age:C") for note in result["notes"])
    assert len(set(fit.model.comparable())) == 2
    assert fitted(trials, tmp_path, prior_slope="normal(0,0.02)", **options).to_dict()["effects"]["C"]


def test_without_patient_rows_every_effect_is_labelled(tmp_path):
    trials = simulate(studies=[(f"S{age}", "AC", age, 0.5, -0.5, False) for age in range(45, 75, 5)])
    data = write(tmp_path / "a.csv", trials.arms)
    effect = nmafit.fit(data, adjust="age", reference="A", effects="common", ess=300).to_dict()["effects"]["C"]
    assert TAKEN_AS_ZERO.label in effect["caveat"]


def test_points_are_added_until_the_error_is_small(tmp_path):
    trials = simulate("rate", n=2000)
    fit, few = fitted(trials, tmp_path, ess=300), fitted(trials, tmp_path, ess=300, integration_points=8)
    assert fit.spec.population.integration_points > 64
    assert fit.model.require(Adjustment).integration_error <= 0.1 < few.model.require(Adjustment).integration_error
    assert "too much to ignore" in few.notes[-1] and "too much" not in fit.notes[-1]


def test_a_target_beyond_the_patients_is_flagged_and_a_stated_average_is_met(tmp_path):
    fit = fitted(simulate(), tmp_path, target="age=95,male=0.5")
    assert any("target lies outside the patient data" in note and "age averages 95" in note for note in fit.notes)
    assert any("no SD of age" in note for note in fit.notes)
    outcomes = population_outcomes(fit, np.full(fit.posterior.theta[..., 0].size, special.logit(0.3)), 1)
    assert outcomes.draws[1] == pytest.approx(0.3, abs=1e-6)


def test_averages_over_grouped_predictors_are_those_over_all_patients(tmp_path):
    fit = fitted(simulate(link="probit"), tmp_path, target_study="AB")
    outcomes, adjustment = population_outcomes(fit), fit.model.require(Adjustment)
    network, values = fit.model.network, adjustment.covariates.values
    [arm] = np.flatnonzero(network.has_patients & (network.treatment == network.treatment_index("A")))
    theta = fit.posterior.theta.reshape(-1, len(fit.model.names))[outcomes.kept[:50]]
    away = (values - adjustment.covariates.means[arm]) / adjustment.unit @ theta[:, adjustment.columns[:2]].T
    direct = stats.norm.cdf(fit.posterior.arms.eta[:50, arm] + away).mean(0)
    assert outcomes.draws[outcomes.treatments.index("A"), :50] == pytest.approx(direct, abs=1e-4)


def ordered_fit(folder, rows, **options):
    arms = [dict(zip(("study", "treatment", *CATEGORIES), row, strict=True)) for row in rows]
    return nmafit.fit(write(folder / "a.csv", arms), categories=CATEGORIES, effects="common", **options)


def test_ordered_arms_recover_the_truth_whatever_thresholds_they_report(tmp_path):
    rng, rows = np.random.default_rng(1), []
    for study, hidden in enumerate([(), (1,), (2,), (1, 3), (3,)]):
        for treatment, eta in (("A", 0.2 * study), ("B", 0.2 * study + 0.8)):
            counts = list(rng.multinomial(3000, np.diff(special.expit(np.array([-np.inf, 0, 0.7, 1.5, np.inf]) - eta))))
            for category in reversed(hidden):
                counts[category - 1 : category + 1] = counts[category - 1] + counts[category], ""
            rows.append((study, treatment, *counts))
    result = ordered_fit(tmp_path, rows, link="logit").to_dict()
    assert_covers(result["effects"]["B"], 0.8)
    for name, truth in CUTPOINTS.items():
        assert_covers(result["cutpoints"][name], truth)
    assert result["fit"]["points"] == 20
    assert abs(result["fit"]["resdev"] - 20) < Z * np.sqrt(40)


def test_sparse_ordered_counts_agree_with_importance_sampling(tmp_path):
    """One middle category is empty, so a cutpoint's posterior piles up against its neighbour."""
    counts = np.array([[9, 0, 3, 1], [4, 0, 5, 4]])
    result = ordered_fit(tmp_path, [("S", name, *own) for name, own in zip("AB", counts, strict=True)]).to_dict()
    rng, size = np.random.default_rng(0), 400_000
    proposals = [stats.t(5, -0.4, 0.45), stats.t(5, 0.4, 0.45), stats.expon(0, 0.2), stats.gamma(5, 0, 0.2)]
    first, second, gap, next_gap = draws = np.array([one.rvs(size, rng) for one in proposals])
    edges = np.array([np.full(size, -np.inf), 0 * gap, gap, gap + next_gap, np.full(size, np.inf)])
    log_weights = -sum(one.logpdf(own) for one, own in zip(proposals, draws, strict=True))
    log_weights -= ((second - first) ** 2 + edges[2] ** 2 + edges[3] ** 2) / 200
    for own, eta in zip(counts, (first, second), strict=True):
        log_weights += own @ np.log(np.diff(special.ndtr(edges - eta), axis=0) + 1e-300)
    weights = special.softmax(log_weights)
    for ours, values in ((result["effects"]["B"], second - first), (result["cutpoints"]["good"], gap)):
        mean = weights @ values
        assert_agrees(
            ours, {"mean": mean, "sd": np.sqrt(weights @ (values - mean) ** 2), "ess": 1 / (weights @ weights)}
        )


def test_a_threshold_that_nobody_reaches_is_said_to_rest_on_the_prior(tmp_path):
    result = ordered_fit(tmp_path, [("S", "A", 30, 12, 8, 0), ("S", "B", 20, 15, 15, 0)], ess=1000).to_dict()
    assert result["cutpoints"]["best"]["caveat"] == "set by the cutpoints' prior"
    assert not result["cutpoints"]["good"].get("caveat") and "caveat" not in result["effects"]["B"]


def test_thresholds_that_no_arm_links_have_no_cutpoint(tmp_path):
    rows = [
        ("S", "A", 30, 12, 8, ""),
        ("S", "B", 20, 15, 15, ""),
        ("T", "A", 40, "", "", 5),
        ("T", "B", 33, "", "", 12),
    ]
    result = ordered_fit(tmp_path, rows, ess=1000).to_dict()
    assert result["cutpoints"]["best"] is None and result["cutpoints"]["good"] and result["effects"]["B"]
    with pytest.raises(nmafit.InputError, match="nothing tells how far apart"):
        ordered_fit(tmp_path, [*rows[:3], ("T", "B", 33, 12, "", "")])
