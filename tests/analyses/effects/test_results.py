import numpy as np
import pytest
from scipy import stats
from support import published, run, run_json
from support.agreement import Z, assert_agrees, expected, published_case
from support.networks import contrasts, least_squares, simulated, write

import nmafit

PUBLISHED = {"prior_effect": "normal(0,100)", "prior_tau": "halfnormal(5)"}


@pytest.fixture(scope="module")
def smoking():
    return nmafit.fit(published("smoking.csv"), better="higher", **PUBLISHED)


def test_ranks_match_the_published_ones(smoking):
    case, answer = published_case("smoking", "random"), smoking.ask("ranks")
    for name, theirs in expected(case, "rank_probabilities")[0]["values"].items():
        ours = [row["probability"] for row in answer["probabilities"].rows() if row["treatment"] == name]
        assert ours == pytest.approx(theirs, abs=Z * 0.5 * np.sqrt(1 / 2000 + 1 / 10_000) + 0.005)
        assert answer["ranks"].row(treatment=name)["sucra"] == pytest.approx(np.cumsum(ours)[:-1].mean())
    best, worst = answer["ranks"].rows()[::3]
    assert (best["treatment"], best["q025"], best["median"], best["q975"]) == ("Group counselling", 1, 1, 3)
    assert smoking.ranks(better="lower").row()["treatment"] == worst["treatment"] == "No intervention"


def test_nothing_is_ranked_without_a_direction_or_across_parts(tmp_path):
    path = write(tmp_path / "parts.csv", simulated(["AB", "BC", "DE", "F"]))
    assert "--better" in run("ranks", path).stderr
    ranks = nmafit.fit(path, better="higher", ess=1000).ranks()
    assert [sorted(row["treatment"] for row in ranks.rows() if row["part"] == part) for part in (1, 2)] == [
        list("ABC"),
        list("DE"),
    ]
    assert sum(ranks["p_best"][:3]) == pytest.approx(1) and sum(ranks["p_best"][3:5]) == pytest.approx(1)
    assert (ranks.row(treatment="F")["sucra"], ranks.row(treatment="F")["caveat"]) == (None, "not estimable")
    assert nmafit.ask("league", path, ess=1000)["league"].row(treatment="A")["D"] == "not estimable"


def test_equal_treatments_share_their_ranks(tmp_path):
    rows = [[*row, "none" if row[1] == "A" else "drug"] for row in simulated(["AB", "AC", "AC"])]
    path = write(tmp_path / "classes.csv", rows, ("study", "treatment", "mean", "se", "class"))
    ranks = nmafit.fit(path, classes="common", better="higher", ess=1000).ranks()
    assert ranks.row(treatment="B") | {"treatment": "C"} == ranks.row(treatment="C")
    assert sum(ranks["mean_rank"]) == pytest.approx(6)


def test_the_league_reads_row_against_column(smoking):
    league, effect = smoking.league(), smoking.relative_effects().row(treatment="Self-help")
    middle, low, high = (effect[key] for key in ("ratio", "ratio_q025", "ratio_q975"))
    assert league.row(treatment="Self-help")["No intervention"] == f"{middle:.3f} ({low:.3f}, {high:.3f})"
    assert league.row(treatment="No intervention")["Self-help"] == f"{1 / middle:.3f} ({1 / high:.3f}, {1 / low:.3f})"


def test_a_new_studys_effect_matches_the_published_one():
    case = published_case("bcg_vaccine", "random")
    fit = nmafit.fit(published("bcg_vaccine.csv"), reference="Unvaccinated", **PUBLISHED)
    [theirs] = expected(case, "new_study_effects")[0]["values"].values()
    assert_agrees(fit.ask("new-study")["new_study"].row() | {"ess": 10_000}, theirs, rounding=0.005)
    assert fit.ask("margin", margin=0)["margin"]["new_p_above"] == pytest.approx(
        [0.1329], abs=Z * 0.34 * np.sqrt(1 / 4000 + 1 / 10_000)
    )
    with pytest.raises(nmafit.InputError, match="common effect"):
        fit.ask("new-study", effects="common")


def test_margins_and_direct_estimates_have_closed_forms(tmp_path):
    rows = simulated(["AB"] * 3)
    fit = nmafit.fit(write(tmp_path / "data.csv", rows), effects="common", better="lower")
    [mean], [[variance]], q = least_squares(*contrasts(rows)[1:])
    below, above = stats.norm.cdf(-0.1, mean, variance**0.5), stats.norm.sf(0.1, mean, variance**0.5)
    row = fit.ask("margin", margin=0.1)["margin"].row()
    ours = [row[key] for key in ("p_below", "p_above", "p_better", "p_not_worse")]
    assert ours == pytest.approx([below, above, below, 1 - above], abs=Z * 0.005)
    direct = fit.ask("direct")["comparisons"].row()
    assert [direct["direct"], direct["direct_upper"], direct["i2"]] == pytest.approx(
        [mean, mean + 1.959964 * variance**0.5, max(1 - 2 / q, 0)]
    )
    with pytest.raises(nmafit.InputError, match="no ratio"):
        fit.ask("margin", margin_ratio=1.25)


def test_shrunken_effects_have_a_closed_form_at_a_known_tau(tmp_path):
    rows = simulated(["AB"] * 5)
    trials = nmafit.ask("direct", write(tmp_path / "data.csv", rows), prior_tau="uniform(0.2999,0.3001)")["trials"]
    _, y, design, covariance = contrasts(rows, 0.3)
    [mean], _, _ = least_squares(y, design, covariance)
    assert trials["observed"] == pytest.approx(y)
    assert trials["shrunken"] == pytest.approx(
        mean + (y - mean) * 0.09 / np.diag(covariance), abs=Z * 0.25 / np.sqrt(3000)
    )


def test_named_priors_are_the_published_distributions():
    path = published("transfusion.csv")
    named = run_json("fit", path, "--prior-tau", "turner(major-morbidity, nondrug-placebo)", "--ess", 500)
    spelled = run_json("fit", path, "--prior-tau", "lognormal_squared(-3.93,1.91)", "--ess", 500)
    assert named["tau"] == spelled["tau"] and any("Turner et al. (2015)" in note for note in named["notes"])
    for prior, cause in (
        ("rhodes(any)", "standardised mean difference"),
        ("turner(death,drug-drug)", "mortality"),
        ("turner", "turner(any)"),
    ):
        result = run("fit", path, "--prior-tau", prior)
        assert result.exit_code == 2 and cause in result.stderr


def test_rhodes_prior_is_a_t_on_log_variance(tmp_path):
    rows = [[study, "A", "", ""] if arm else [study, "B", 0.1 * study, 0.2] for study in range(4) for arm in (1, 0)]
    path = write(tmp_path / "smd.csv", rows, ("study", "treatment", "diff", "se"))
    tau = nmafit.ask("priors", path, measure="smd", prior_tau="rhodes(obstetric,drug-placebo)", ess=500)["tau"]
    ours = tau.row(distribution="prior")
    theirs = np.exp(stats.t.ppf([0.025, 0.5, 0.975], 5, -4.13, 2.34) / 2)
    assert [ours["q025"], ours["median"], ours["q975"]] == pytest.approx(theirs, rel=0.01)


def test_refitting_under_another_prior_gives_that_priors_fit():
    theirs = expected(published_case("transfusion", "random_informative"), "parameters")[0]["values"]["d[Transfusion]"]
    fit = nmafit.fit(published("transfusion.csv"), reference="Control", **PUBLISHED)
    answer = fit.ask("priors", try_tau="lognormal_squared(-3.93,1.51)")
    before, after = answer["effects"].rows()
    assert_agrees(after | {"sd": theirs["sd"], "ess": 4000}, theirs | {"q50": None, "sd": None}, rounding=0.005)
    assert after["shift"] == pytest.approx((after["mean"] - before["mean"]) / fit.relative_effects()["sd"][0])
    density = answer["tau_density"]
    assert density["prior"] == pytest.approx(stats.halfnorm.pdf(density["tau"], scale=5), rel=0.01)
