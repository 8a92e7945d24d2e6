"""Terms, contrasts and backgrounds as users write them, and what must be refused."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run, run_json
from support.agreement import assert_agrees

import nmafit
from nmafit.data.regimens import as_regimens
from nmafit.model.effects.add_on.terms import parse_sum

PLAIN = """study,treatment,mean,se,design,age
s1,placebo,0,1,rct,50
s1,A,2,1,rct,50
s2,placebo,1,1,rct,60
s2,A+B,5,1,rct,60
s3,B,4,1,series,55
"""
TERMS = "study,treatment,mean,se,terms\ns1,placebo,0,1,\ns1,A,2,1,a\ns2,placebo,0,1,\ns2,{}\n"
ADD_ON = "study,background,treatment,mean,se\ns1,{},placebo,0,1\ns1,{},A,2,1\ns2,{},placebo,0,1\ns2,{},B,3,1\n"


def saved(folder, text):
    (folder / "arms.csv").write_text(text)
    return folder / "arms.csv"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.dictionaries(st.sampled_from(["b1", "b10", "b11", "e", "d_2"]), st.integers(-40, 40), min_size=1), st.data())
def test_a_sum_reads_back(weights, data):
    space, times = data.draw(st.sampled_from(["", " "])), data.draw(st.sampled_from(["*", " * ", " "]))
    text = space.join(f"{'-+'[size >= 0]}{space}{abs(size) / 4}{times}{name}" for name, size in weights.items())
    assert parse_sum(text) == parse_sum(text, list(weights)) == {name: size / 4 for name, size in weights.items()}


def test_known_names_may_hold_signs_and_numbers():
    names = ["A", "B", "A+B", "5-FU", "2", "10 mg"]
    assert parse_sum("A+B - a", names) == {"A+B": 1, "A": -1}
    assert parse_sum("'A'+B/2", names) == {"A": 1, "B": 0.5}
    assert parse_sum("5-FU-2*2+10 mg", names) == {"5-FU": 1, "2": -2, "10 mg": 1}


def test_regimens_add_along_the_steps(tmp_path):
    result = run_json("fit", saved(tmp_path, ADD_ON.format("none", "none", "A", "")), "--effects", "common")
    assert list(result["effects"]) == ["A", "A+B"]
    assert_agrees(result["effects"]["A+B"], {"mean": 5, "sd": 2}, exact=True)


def test_arms_can_be_named_by_their_regimens(tmp_path):
    network = as_regimens(nmafit.read(saved(tmp_path, ADD_ON.format("none", "none", "A", "A"))))
    assert [network.treatments[index] for index in network.treatment] == ["placebo", "A", "A", "A+B"]


def test_a_control_of_another_name_is_asked_for(tmp_path):
    path = saved(tmp_path, ADD_ON.format("none", "none", "A", "A").replace("placebo", "sham"))
    assert any("--control" in note for note in run_json("fit", path, "--effects", "common")["notes"])
    result = run_json("fit", path, "--effects", "common", "--control", "sham")
    assert (result["reference"], list(result["effects"])) == ("sham", ["A", "A+B"])


def test_regimens_that_no_step_joins_are_not_compared(tmp_path):
    result = run_json("fit", saved(tmp_path, ADD_ON.format("none", "none", "C", "C")), "--effects", "common")
    assert result["effects"]["C+B"] is None
    assert [row["mean"] is None for row in result["add_on"]["rows"]] == [False, False]


def test_one_background_for_all_keeps_the_names(tmp_path):
    result = run_json("fit", saved(tmp_path, ADD_ON.format("M", "", "M", "M")), "--effects", "common")
    assert list(result["effects"]) == ["A", "B"]
    assert any("same background" in note for note in result["notes"])


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (TERMS.format("A,2,1,a*b"), [], "row 5"),
        (TERMS.format("A,2,1,"), [], "`terms` is empty"),
        (TERMS.format("B,2,1,"), [], "`terms` is empty"),
        (TERMS.format("A,2,1,a\ns3,B,1,1,"), ["--baseline", "exchangeable"], "`terms` is empty"),
        (TERMS.format("B,2,1,b"), ["--reference", "A"], "--contrast"),
        (TERMS.format("B,2,1,b"), ["--contrast", "a-c"], "'-c'"),
        (ADD_ON.format("none", "C", "A", "A"), [], "its own study name"),
        (ADD_ON.format("none", "none", "A", "A"), ["--reference", "B"], "no regimen"),
        (ADD_ON.format("none", "none", "A", "A"), ["--contrast", "B vs Z on A"], "no study adds Z"),
        (PLAIN, ["--contrast", "A+B + A"], "add up to 2"),
        (PLAIN, ["--prior-baseline-sd", "uniform(0,5)"], "needs --baseline"),
        (PLAIN, ["--baseline", "matched"], "--match-on"),
        (PLAIN, ["--baseline", "matched", "--match-on", "age"], "equally near"),
        (PLAIN, ["--baseline", "predicted", "--constructed-control", "0"], "choose one"),
        (PLAIN, ["--baseline", "exchangeable-trials", "--across", "age"], "--across"),
        (PLAIN, ["--baseline", "predicted", "--control", "B"], "no trial has a control arm"),
        (PLAIN, ["--quality", "serie=0.5"], "Did you mean 'series'"),
        (PLAIN, ["--power-prior", "series=2"], "--power-prior"),
        (PLAIN, ["--design-effects"], "two designs"),
        (PLAIN, ["--constructed-control", "nan"], "must give a mean"),
        ("study,treatment,events,n\ns,A,1,9\ns,B,2,9\nt,C,3,9\n", ["--constructed-control", "25"], "from 0 to 1"),
        ("study,treatment,diff,se\ns,A,,\ns,B,1,1\n", ["--baseline", "predicted"], "only contrasts"),
        ("study,treatment,mean,se\ns,A,0,1\nt,B,1,1\n", ["--baseline", "predicted"], "needs trials"),
        ("study,treatment,mean,se\ns,A,0,1\nt,B,1,1\n", ["--baseline", "exchangeable-trials"], "needs trials"),
    ],
)
def test_refusals_name_the_cause(tmp_path, text, options, words):
    result = run("fit", saved(tmp_path, text), "--ess", 200, *options)
    assert result.exit_code == 2
    assert words in result.stderr
