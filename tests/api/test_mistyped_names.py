"""A name that is not in the data is an error that says which option held it. The trials are invented."""

import pytest

import nmafit

DATA = (
    "study,treatment,events,n,age; 1,Placebo,10,50,50; 1,A,20,50,50; 2,Placebo,12,60,60; 2,B,25,60,60; "
    "3,A,15,40,55; 3,B,18,40,55; 4,C,9,30,58"
)


@pytest.mark.parametrize(
    ("option", "value", "others"),
    [
        ("reference", "zz", {}),
        ("control", "zz", {}),
        ("split", "A,zz", {}),
        ("contrast", "A vs zz", {}),
        ("regress", "zz", {}),
        ("across", "zz", {"baseline": "predicted"}),
        ("categorical", "zz", {"regress": "age"}),
        ("adjust", "zz", {}),
        ("match_on", "zz", {"baseline": "matched"}),
        ("constructed_control", "zz", {}),
        ("tau_by", "zz", {}),
    ],
)
def test_in_a_fit(table, option, value, others):
    with pytest.raises(nmafit.InputError, match=r"There is no .* 'zz'") as caught:
        nmafit.fit(table(DATA), ess=200, **{option: value}, **others).to_dict()
    assert caught.value.option == option


@pytest.mark.parametrize(
    ("analysis", "option", "value"),
    [
        ("absolute", "baseline_study", "zz"),
        ("absolute", "baseline_treatment", "zz"),
        ("select", "candidates", "zz"),
        ("simulate", "true_effect", {"zz": 1}),
    ],
)
def test_in_an_analysis(table, analysis, option, value):
    with pytest.raises(nmafit.InputError, match=r"There is no .* 'zz'") as caught:
        nmafit.ask(analysis, table(DATA), ess=200, **{option: value})
    assert caught.value.option == option
