"""Fits that 0.1.0 saved under defaults that have since changed. `evidence/make.py` gives their invented data."""

import json
from pathlib import Path

import pytest

import nmafit
from nmafit.results.parameters import deviance_of

FOLDER = Path(__file__).parent / "evidence"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


def load(name):
    return nmafit.load(FOLDER / f"{name}.nmafit")


@pytest.mark.parametrize("name", EXPECTED)
def test_it_opens_with_its_own_priors_and_numbers(name):
    fit, then = load(name), EXPECTED[name]
    effects = fit.relative_effects()
    assert dict(zip(effects["treatment"], effects["median"], strict=True)) == pytest.approx(then["medians"])
    assert deviance_of(fit).dic == pytest.approx(then["dic"])
    assert [str(used.prior) for used in fit.model.priors] == then["priors"]


def test_registries_stay_pooled_and_are_now_labelled():
    assert load("registries").relative_effects()["caveat"] == ["not randomised"] * 2


def test_contrasts_across_parts_keep_their_label():
    assert load("marks").relative_effects()["caveat"] == ["", "", *["rests on shared classes"] * 2]


def test_a_higher_hazard_ratio_stays_the_better():
    fit = load("ratios")
    assert fit.model.outcome.direction(fit.spec.better) == 1
