"""Which words in a `design` column say that a study was not randomised."""

import pytest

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
