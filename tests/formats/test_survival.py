"""Survival fits that nmafit 0.1.0 saved keep their model and numbers. Their data are simulated."""

import json
from pathlib import Path

import pytest
from formats.survival_fits import CASES, FOLDER, record

import nmafit


def assert_holds(now, then):
    """A later release may add keys."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-6)
    else:
        assert now == then


@pytest.mark.parametrize("name", CASES)
def test_an_old_fit_keeps_its_numbers(name):
    then = json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))
    assert_holds(record(nmafit.load(FOLDER / f"{name}.nmafit")), then)


def test_an_old_fit_keeps_one_ratio_and_says_that_it_fails():
    fit = nmafit.load(FOLDER / "one_ratio.nmafit")
    assert fit.spec.better == "shorter"
    assert fit.relative_effects().scale == "log hazard ratio"
    assert fit.relative_effects()["caveat"] == ["hazards not proportional"]


def test_an_old_fit_without_one_ratio_is_shown_by_its_own_restricted_means():
    document = nmafit.load(FOLDER / "by_treatment.nmafit").to_dict()
    then = json.loads((FOLDER / "by_treatment.json").read_text(encoding="utf-8"))["restricted_mean"]
    # The two trials have 120 and 60 patients.
    assert document["effects"]["B"]["mean"] == pytest.approx((2 * then[1]["difference"] + then[3]["difference"]) / 3)
    assert not any("level of the curves" in note for note in document["notes"])


def test_an_old_fit_without_one_ratio_still_shows_what_were_its_effects():
    [row] = nmafit.load(FOLDER / "by_treatment.nmafit").to_dict()["levels"]["rows"]
    assert_holds(row, {"treatment": "B", "mean": 0.23669472, "q025": -0.14967767, "q975": 0.57705048})


def test_an_old_fit_of_another_outcome_has_no_survival_option():
    assert nmafit.load(Path(__file__).parent / "version1.nmafit").spec.survival.given() == {}


def test_a_migrated_fit_is_saved_with_its_old_habits(tmp_path):
    old = nmafit.load(FOLDER / "one_ratio.nmafit")
    old.save(tmp_path / "again.nmafit")
    assert_holds(record(nmafit.load(tmp_path / "again.nmafit")), record(old))
