"""Which words in a `design` column say that a study was not randomised."""

import pytest

import nmafit
from nmafit.data.designs import is_unrandomised


@pytest.mark.parametrize(
    "design",
    [
        *("registries", "register-based", "claims database", "EHR", "non-interventional", "quasi-experimental"),
        *("propensity-matched", "observational, no randomisation", "without randomization", "target trial emulation"),
    ],
)
def test_designs_without_randomisation_are_recognised(design):
    assert is_unrandomised(design)


@pytest.mark.parametrize("design", ["register-based RCT", "non-inferiority RCT", "registered trial", "crossover"])
def test_trials_are_not_taken_for_them(design):
    assert not is_unrandomised(design)


def test_a_column_of_study_types_is_the_design():
    arms = {"study": ["S1", "S1", "S2", "S2"], "treatment": ["A", "B"] * 2, "events": [5, 9, 6, 8], "n": [50] * 4}
    network = nmafit.read(arms | {"Study type": ["RCT", "RCT", "registry", "registry"]})
    assert list(network.texts["design"]) == ["RCT", "RCT", "registry", "registry"]
