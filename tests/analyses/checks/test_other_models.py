"""The checks on bridged, add-on, regression and sparse models."""

import numpy as np
import pytest
from support import published
from support.networks import simulated, write

import nmafit
from nmafit.analyses.checks.cross_validation.by_study import predictable
from nmafit.model.assemble import assemble


def test_an_addition_is_not_pooled_over_different_backgrounds(tmp_path):
    rows = [
        ["1", "none", "placebo", 0, 1],
        ["1", "none", "A", 5, 1],
        ["2", "none", "placebo", 0, 1],
        ["2", "none", "B", 2, 1],
    ]
    rows += [["3", "B", "placebo", 0, 1], ["3", "B", "A", 1, 1]]
    path = write(tmp_path / "add-on.csv", rows, ("study", "background", "treatment", "mean", "se"))
    comparisons = nmafit.ask("direct", path, effects="common")["comparisons"]
    assert sorted(comparisons["direct"]) == pytest.approx([1, 2, 5])
    assert comparisons["network"] == pytest.approx(comparisons["direct"], abs=0.1)


def test_an_add_on_design_is_split_as_whole_regimens(tmp_path):
    trials = [("none", "A", 5), ("none", "B", 2), ("B", "A", 1), ("A", "B", 3)]
    rows = [
        [study, background, name, mean, 0.5]
        for study, (background, added, gain) in enumerate(trials)
        for name, mean in (("placebo", 0), (added, gain))
    ]
    path = write(tmp_path / "add-on.csv", rows, ("study", "background", "treatment", "mean", "se"))
    fit = nmafit.fit(path, effects="common", prior_effect="normal(0,1000)")
    splits = fit.ask("nodesplit").document["splits"]
    split = next(one for one in splits if (one["treatment"], one["against"]) == ("A", "placebo"))
    assert len(splits) == 4
    for name, expected in (("direct", 5), ("indirect", 2 + 1 - 3), ("network", 5 - 5 / 4)):
        assert abs(split[name]["mean"] - expected) < 4 * split[name]["mcse"]
    unrelated = fit.ask("inconsistency")["unrelated"].row(treatment="A", against="placebo")
    assert unrelated["unrelated"] == pytest.approx(5, abs=0.06)


def test_terms_are_not_ranked():
    fit = nmafit.fit(published("pah.csv"), better="higher", ess=500)
    assert not len(fit.ranks()) and "not ranked" in fit.ranks().notes[0]
    with pytest.raises(nmafit.InputError, match="not ranked"):
        fit.ask("threshold")
    with pytest.raises(nmafit.InputError, match="--ignore-columns terms"):
        fit.ask("nodesplit")


def test_a_bridges_caveat_follows_its_contrasts(tmp_path):
    path = write(tmp_path / "single.csv", simulated(["AB", "AB", "AB", "AB", "C"]))
    fit = nmafit.fit(path, baseline="exchangeable", control="A", better="higher", ess=500)
    for question, table, options in (
        ("ranks", "ranks", {}),
        ("margin", "margin", {"margin": 0.1}),
        ("new-study", "new_study", {}),
        ("contributions", "studies", {}),
        ("threshold", "studies", {}),
        ("leave-one-out", "effects", {}),
    ):
        assert "unanchored" in fit.ask(question, **options)[table].row(treatment="C")["caveat"], question
    assert any("unanchored" in note for note in fit.league().notes)
    assert any("Unused" in note for note in nmafit.ask("frequentist", path)["effects"].notes)


def test_frequentist_meta_regression_is_weighted_least_squares(tmp_path):
    rows = [[*row, 1990 + int(row[0][1:]) ** 2] for row in simulated(["AB"] * 6)]
    path = write(tmp_path / "years.csv", rows, ("study", "treatment", "mean", "se", "year"))
    mean, se, year = np.array([row[2:] for row in rows]).T
    line = np.polyfit(year[::2] - 2000, mean[1::2] - mean[::2], 1, w=1 / np.hypot(se[::2], se[1::2]))
    effects = nmafit.ask("frequentist", path, effects="common", regress="year", at="year=2000")["effects"]
    assert effects.row(treatment="B")["estimate"] == pytest.approx(line[1]) and "2000" in effects.notes[-1]


def test_cross_validation_skips_studies_that_only_a_prior_could_predict(tmp_path):
    trials = [("B", 5, 9), ("B", 0, 4), ("B", 7, 8), ("B", 0, 0), ("C", 3, 8), ("C", 0, 6), ("D", 4, 4)]
    rows = [
        [study, name, count, 40]
        for study, (own, *events) in enumerate(trials)
        for name, count in zip(("A", own), events, strict=True)
    ]
    network = nmafit.read(write(tmp_path / "sparse.csv", rows, ("study", "treatment", "events", "n")))
    assert predictable(assemble(network, nmafit.Spec())).tolist() == [True, True, True, False, False, True, False]


def test_each_part_of_a_disconnected_network_is_checked_as_if_alone(tmp_path):
    calm, wild = simulated(["AB", "BC", "AC"] * 3, tau=0), simulated(["DE", "EF", "DF"] * 3, seed=2, tau=1.5)
    wild = [[f"T{study}", *rest] for study, *rest in wild]
    options = {"prior_tau": "halfnormal(2)", "better": "higher", "ess": 4000}
    both = nmafit.fit(write(tmp_path / "both.csv", calm + wild), **options)
    alone = nmafit.fit(write(tmp_path / "alone.csv", wild), **options)
    own, theirs = (fit.ask("nodesplit").document["splits"][-1] for fit in (both, alone))
    for name in ("tau", "direct", "indirect"):
        assert abs(own[name]["mean"] - theirs[name]["mean"]) < 4 * np.hypot(own[name]["mcse"], theirs[name]["mcse"])
    assert "tau_part_2" in both.ask("inconsistency")["models"].columns


def test_a_study_that_decides_another_part_is_found(tmp_path):
    trials = [("AB", 1, 0.2), ("AB", 1, 0.2), ("CD", -0.1, 0.3), ("CD", 2, 0.1)]
    rows = [
        [study, name, mean, se]
        for study, (names, gain, se) in enumerate(trials)
        for name, mean in zip(names, (0, gain), strict=True)
    ]
    found = nmafit.ask("leave-one-out", write(tmp_path / "two.csv", rows), effects="common", better="higher")
    row = found["studies"].row(study="3")
    assert (row["treatment"], row["best"]) == ("D", "B; C") and "C becomes best" in row["changes"]
    assert found["effects"].row(study="3", treatment="D", against="C")["mean"] == pytest.approx(-0.1, abs=0.04)
    assert list(nmafit.ask("frequentist", tmp_path / "two.csv", better="higher")["effects"]["part"]) == [1, 1, 2, 2]


def test_a_change_that_monte_carlo_error_could_make_is_marked(tmp_path):
    rows = [["edge", "A", 0, 1], ["edge", "B", 1.96 * 2**0.5, 1]]
    rows += [[study, name, mean, 1] for study in range(12) for name, mean in (("A", 0), ("C", 9))]
    found = nmafit.ask(
        "leave-one-out", write(tmp_path / "edge.csv", rows), effects="common", prior_effect="normal(0,1000)"
    )
    flips = [text for text in found["studies"]["changes"] if "no effect" in text]
    assert flips and all("within Monte Carlo error" in text for text in flips)


def test_a_splits_prior_is_never_narrower_than_an_effects(tmp_path):
    network = nmafit.read(write(tmp_path / "loop.csv", simulated()))
    default, wide, narrow = (
        next(used.prior.values[1] for used in model.priors if used.parameter.startswith("direct less"))
        for prior in (None, "normal(0,1000)", "normal(0,0.1)")
        for model in [assemble(network, nmafit.Spec.of(split="B,A", prior_effect=prior))]
    )
    assert narrow == default < wide == 1000


def test_direct_estimates_meet_the_regression_at_their_own_covariates(tmp_path):
    rows = [
        [f"{name}{dose}", arm, dose * (arm != "A"), 0.05, dose]
        for name, doses in (("B", (1, 2, 3)), ("C", (7, 8, 9)))
        for dose in doses
        for arm in ("A", name)
    ]
    path = write(tmp_path / "doses.csv", rows, ("study", "treatment", "mean", "se", "dose"))
    found = nmafit.ask("direct", path, effects="common", regress="dose", control="A")
    assert found["comparisons"]["direct"] == pytest.approx([2, 8]) and not found.findings
    assert found["comparisons"]["network"] == pytest.approx([2, 8], abs=0.005)


def test_direct_estimates_meet_a_baseline_risk_model_at_their_own_baselines(tmp_path):
    rows = [
        [f"{name}{level}", arm, level * (1 if arm == "A" else 0.5), 0.02]
        for name, levels in (("B", (1, 2, 3)), ("C", (7, 8, 9)))
        for level in levels
        for arm in ("A", name)
    ]
    options = {"effects": "common", "baseline_risk": True, "control": "A"}
    table = nmafit.ask("direct", write(tmp_path / "risk.csv", rows), **options)["comparisons"]
    assert table["network"] == pytest.approx([-1, -4], abs=0.005)


def test_an_adjusted_odds_ratio_is_made_marginal_beside_a_direct_one(tmp_path):
    rng = np.random.default_rng(3)
    x, treated = np.tile(rng.normal(0, 2, 400), 2), np.arange(800) >= 400
    y = rng.random(800) < 1 / (1 + np.exp(1 - 2 * treated - 1.5 * x))
    rows = [["S", "AB"[int(arm)], int(event), value] for arm, event, value in zip(treated, y, x, strict=True)]
    ipd = write(tmp_path / "ipd.csv", rows, ("study", "treatment", "y", "x"))
    arms = [["S", name, int(y[own].sum()), 400] for name, own in (("A", ~treated), ("B", treated))]
    path = write(tmp_path / "arms.csv", arms, ("study", "treatment", "events", "n"))
    fit = nmafit.fit(path, ipd=ipd, adjust="x", effects="common", ess=1000)
    found = fit.ask("direct")
    row = found["comparisons"].row()
    # A logistic model with a term for the arm reproduces each arm's average risk.
    assert row["network"] == pytest.approx(row["direct"], abs=0.03)
    assert found["trials"].row()["shrunken"] == pytest.approx(row["direct"], abs=0.03)
    assert fit.relative_effects().row()["mean"] > row["direct_upper"]
    within = nmafit.ask("direct", path, ipd=ipd, within="x", effects="common", ess=1000)
    assert "conditional" in within["comparisons"].row()["caveat"] and not within.findings


@pytest.fixture(scope="module")
def crossing_hazards():
    """Two simulated trials, in which B's hazard falls and A's rises."""
    rng, treatment = np.random.default_rng(1), np.tile(["A", "B"], 120)
    time = 10 * rng.weibull(np.where(treatment == "A", 2.0, 0.7))
    data = {"study": ["S1"] * 120 + ["S2"] * 120, "treatment": treatment.tolist()}
    data |= {"time": np.minimum(time, 20).tolist(), "status": (1 * (time < 20)).tolist()}
    return nmafit.fit(data, hazard="weibull", effects="common", better="longer", reference="A", ess=200)


@pytest.mark.parametrize("check", ["direct", "funnel", "nodesplit", "inconsistency", "contributions", "threshold"])
def test_checks_on_the_link_scale_refuse_restricted_means(crossing_hazards, check):
    with pytest.raises(nmafit.InputError, match="restricted mean") as raised:
        crossing_hazards.ask(check)
    assert raised.value.option == "shape_by"


@pytest.mark.parametrize(("check", "options"), [("leave-one-out", {}), ("priors", {"try_effect": "normal(0,5)"})])
def test_refits_follow_restricted_means(crossing_hazards, check, options):
    effects, reported = crossing_hazards.ask(check, **options)["effects"], crossing_hazards.relative_effects()
    assert effects.scale == reported.scale and "restricted mean" in effects.scale
    assert effects["mean"][0] == reported["mean"][0] and len(effects) > 1 and None not in effects["shift"]
