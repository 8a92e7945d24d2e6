"""Selections on data that are already read. The trials and patients here are invented."""

import numpy as np
import pandas
import pytest
from support import run_json
from support.reading import LAYOUTS, load

import nmafit
from nmafit.data.read import fingerprint
from nmafit.errors import InputError
from nmafit.fitting.subject import subject_of
from nmafit.spec import Spec

ARMS = LAYOUTS / "canonical_covariate.csv"
MEANS = LAYOUTS / "continuous" / "canonical.csv"
PATIENTS = {
    "study": list("SSSSSSTTTTTT"),
    "treatment": list("AAABBBCCCBBB"),
    "y": [1.5, 2, 4, 3, 7, 8, 1, 2, 2.5, 6, 5, 9],
    "age": [40, 61, 70, 50, 65, 66, 71, 45, 80, 62, 63, 30],
}


@pytest.mark.parametrize(
    ("data", "first", "then"),
    [
        (ARMS, {}, {"exclude": "alder 2011"}),
        (ARMS, {}, {"exclude": ["Alder 2011", "Birch 2013"], "only": "age>50"}),
        (ARMS, {}, {"only": "treatment!=Placebo"}),
        (ARMS, {"exclude": "Elm 2016"}, {"exclude_treatment": "Placebo", "merge": "Velotan=Brimezol"}),
        (LAYOUTS / "netmeta_pairwise.csv", {}, {"exclude_treatment": "Placebo"}),
        (LAYOUTS / "cinema_iv.csv", {}, {"only": "rob=2"}),
        (MEANS, {"measure": "smd"}, {"exclude": "Maple 2017"}),
        (PATIENTS, {}, {"exclude": "S"}),
        (PATIENTS, {}, {"only": "age>60"}),
        (PATIENTS, {}, {"only": "age>67"}),
    ],
)
def test_a_selection_gives_what_reading_again_gives(data, first, then):
    subject, again = subject_of(load(data, **first), Spec.of(**then), {}), load(data, **first, **then)
    assert fingerprint(subject.network) == fingerprint(again)
    assert subject.spec.reading == subject.network.reading == again.reading


def test_a_fit_and_a_saved_fit_are_fitted_again(tmp_path):
    options = {"effects": "common", "ess": 200}
    fit, expected = nmafit.fit(ARMS, **options), nmafit.fit(ARMS, exclude="Elm 2016", **options)
    np.testing.assert_array_equal(
        nmafit.fit(fit.network, fit.spec.replace(exclude="Elm 2016")).effect_draws, expected.effect_draws
    )
    fit.save(tmp_path / "fit.nmafit")
    printed = run_json("fit", tmp_path / "fit.nmafit", "--exclude", "Elm 2016")
    assert printed["effects"]["Velotan"]["mean"] == pytest.approx(expected.effect_draws[1].mean())
    assert nmafit.fit(expected.network, **options).spec.reading.exclude == ("Elm 2016",)


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ({}, {"measure": "smd"}),
        ({"exclude": "Maple 2017"}, {"exclude": []}),
        ({"measure": "smd"}, {"exclude_treatment": "Placebo"}),
        ({"impute_sd": True}, {"exclude": "Maple 2017"}),
        ({"merge": "Velotan=Brimezol"}, {"exclude_treatment": "Brimezol"}),
    ],
)
def test_what_cannot_be_done_without_the_file_is_refused(first, then):
    with pytest.raises(InputError, match="Read the data again") as caught:
        subject_of(load(MEANS, **first), None, dict(then))
    assert caught.value.option in then


def test_an_integer_na_from_r_is_missing():
    year = np.array([2001, 2001, -(2**31), -(2**31)], np.int32)
    columns = {"study": list("SSTT"), "treatment": list("ABAB"), "mean": [1, 2, 3, 4], "se": [1] * 4, "year": year}
    for data in (pandas.DataFrame(columns), columns | {"year": year.tolist()}):
        np.testing.assert_array_equal(load(data).column("year"), [2001, 2001, np.nan, np.nan])
    with pytest.raises(InputError, match="mean is missing") as caught:
        load(columns | {"mean": np.array([1, 2, 3, -(2**31)], np.int32)})
    assert (caught.value.source, caught.value.rows) == ("data", (5,))
