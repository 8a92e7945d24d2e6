"""An effect that rests on the prior gets no rank, chance, ratio or number needed to treat. The trials are invented."""

import numpy as np
import pytest
from support.agreement import Z
from support.population_trials import STUDIES, simulate

import nmafit

HEADER = "study,treatment,events,n"
PRIOR = "rests on the prior"


@pytest.fixture(scope="module")
def fit():
    """Nobody on A has an event."""
    arms = {
        "study": ["S1", "S1", "S2", "S2", "S3", "S3"],
        "treatment": ["placebo", "A", "placebo", "A", "placebo", "B"],
        "events": [1, 0, 1, 0, 3, 2],
        "n": [100, 100, 120, 120, 200, 200],
    }
    return nmafit.fit(arms, better="lower", ess=400)


def test_the_others_are_ranked_among_themselves(fit):
    answer = fit.ask("ranks")
    row = answer["ranks"].row(treatment="A")
    assert (row["p_best"], row["mean_rank"], row["sucra"], row["caveat"]) == (None, None, None, PRIOR)
    assert "A" not in answer["probabilities"]["treatment"] and "part" not in answer["ranks"]
    effect = fit.effect_draws[fit.model.effect_index("B")]
    assert answer["ranks"].row(treatment="B")["p_best"] == pytest.approx((effect < 0).mean())
    assert answer.findings[0].startswith("Of the 2 treatments that can be ranked, B")
    assert "rests on the prior: A." in answer.findings[1] and "may be the best" in answer.findings[1]


@pytest.mark.parametrize("reference", ["placebo", "A"])
def test_a_reference_without_events_costs_only_its_own_rank(table, reference):
    data = table(f"{HEADER}; 1,placebo,0,50; 1,A,10,50; 2,A,10,200; 2,B,40,200")
    ranks = nmafit.fit(data, effects="common", reference=reference, better="higher", ess=400).ranks()
    assert ranks["treatment"] == ["B", "A", "placebo"]
    assert ranks["p_best"] == [pytest.approx(1, abs=Z * 0.002), pytest.approx(0, abs=Z * 0.002), None]


def test_the_league_margin_and_new_study_give_the_reason_and_no_number(fit):
    league = fit.league()
    assert league.row(treatment="A")["B"] == league.row(treatment="placebo")["A"] == PRIOR
    assert "(" in league.row(treatment="B")["placebo"] and [caveat.label for caveat in league.caveats] == [PRIOR]
    for table in (fit.ask("margin", margin_ratio=1.2)["margin"], fit.ask("new-study")["new_study"]):
        assert set(table.row(treatment="A").values()) == {"A", "placebo", None, PRIOR}
        assert None not in table.row(treatment="B").values()


def test_absolute_outcomes_have_no_ratio_or_number_needed_to_treat(fit):
    answer = fit.absolute(baseline_outcome="risk(0.01)")
    for name, column in (("ratios", "median"), ("nnt", "nnt")):
        assert answer[name].row(treatment="A")[column] is None and answer[name].row(treatment="B")[column] > 0
    assert answer["outcomes"].row(treatment="A")["caveat"] == PRIOR
    assert "under A" not in answer.findings[0] and f"A ({PRIOR})" in answer.findings[1]


def test_no_finding_hides_a_treatment():
    """Fifteen drugs, each with a clear mean effect that a new study could reverse."""
    drugs, arms = [f"drug {number:02}" for number in range(15)], []
    for drug in drugs:
        for trial, effect in enumerate(np.linspace(0, 2.6, 8)):
            arms += [(f"{drug}/{trial}", "placebo", 0.0, 0.05), (f"{drug}/{trial}", drug, effect, 0.05)]
    columns = dict(zip(("study", "treatment", "mean", "se"), map(list, zip(*arms, strict=True)), strict=True))
    fit = nmafit.fit(columns, ess=400)
    costs = {"placebo": 0} | dict.fromkeys(drugs, 1)
    economics = fit.economics(baseline_outcome=0, value=-1, costs=costs)
    for findings in (fit.ask("new-study").findings, economics.findings[1:]):
        assert all(drug in " ".join(findings) for drug in drugs)


def test_populations_give_it_no_ratio_rank_or_sentence(tmp_path):
    trials = simulate(n=100, studies=STUDIES[:2])
    for arm in trials.arms:
        arm["events"] *= arm["treatment"] != "C"
    data, options = trials.files(tmp_path)
    fit = nmafit.fit(data, effects="common", better="higher", ess=200, **options | {"prognostic": "age,male"})
    answer = fit.ask("populations")
    for name, column in (("conditional_effects", "ratio"), ("marginal_effects", "ratio"), ("ranks", "p_best")):
        assert {row["treatment"] for row in answer[name].rows() if row[column] is None} == {"C"}
    assert answer.findings[-1].endswith("rest on the prior, of C.")


def test_thresholds_are_among_the_treatments_that_are_ranked(table):
    arms = "S1,placebo,3,100; S1,A,0,100; S2,placebo,30,100; S2,B,20,100"
    fit = nmafit.fit(table(f"study,treatment,events,n; {arms}"), effects="common", better="lower", ess=200)
    answer = fit.ask("threshold")
    assert answer.document["best"] == ["B"] and answer.findings[0].endswith("may be better: A.")
    assert answer["studies"].row(study="S2")["best_above"] == "placebo"


def test_a_separated_effect_gets_no_rank_or_nnt():
    """No simulated patient with the marker has an event."""
    marker = [row % 3 == 0 for row in range(120)]
    rows = {
        "study": ["S"] * 120,
        "treatment": ["placebo", "A"] * 60,
        "y": [int(row % 5 < 2 and not has_marker) for row, has_marker in enumerate(marker)],
        "marker": list(map(int, marker)),
    }
    fit = nmafit.fit(rows, within="marker", effects="common", better="lower", ess=200)
    rank = fit.ask("ranks")["ranks"].row(treatment="A")
    assert rank["p_best"] is None and rank["caveat"].startswith("separated")
    assert fit.ask("absolute", baseline_outcome="normal(0,0.1)")["nnt"].row(treatment="A")["nnt"] is None
    assert fit.ask("margin", margin=0.1)["margin"].row(treatment="A")["p_below"] is None


def test_refits_neither_crown_an_unbounded_effect_nor_withdraw_its_verdict(table):
    arms = "S1,placebo,6,100; S1,A,0,100; S2,placebo,30,100; S2,B,10,100; S3,placebo,1,100; S3,A,0,100"
    answer = nmafit.ask(
        "leave-one-out", table(f"{HEADER}; {arms}"), effects="common", better="lower", ess=200, workers=1
    )
    row = next(iter(answer.tables.values())).row(study="S1")
    assert (row["best"], row["changes"]) == ("B", "")
