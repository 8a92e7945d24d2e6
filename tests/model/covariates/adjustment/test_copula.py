import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from scipy.stats import qmc
from support.population_trials import covariates, simulate

import nmafit
from nmafit.model.assemble import assemble
from nmafit.model.covariates.adjustment.covariates import MAX_COVARIATES, Moments
from nmafit.model.covariates.adjustment.margins import Margin, closest_margin
from nmafit.model.covariates.adjustment.part import Adjustment
from nmafit.model.covariates.adjustment.sobol import sobol_cells
from nmafit.spec import Spec

SCORES = special.ndtri((np.arange(20_000) + 0.5) / 20_000)


def adjustment(folder, **options):
    data, own = simulate(n=3000).files(folder)
    spec = Spec.of(**own | options)
    return assemble(nmafit.read(data, ipd=own["ipd"]), spec).require(Adjustment)


@pytest.mark.parametrize("family", ["normal", "gamma", "lognormal", "beta", "logitnormal"])
@settings(max_examples=5, derandomize=True, deadline=None)
@given(st.floats(10, 90), st.floats(0.1, 0.6))
def test_a_margin_has_the_stated_moments(family, mean, share):
    sd = share * min(mean, 100 - mean)
    values = Margin(family, 100).at_score(SCORES, mean, sd)
    assert (values.mean(), values.std()) == pytest.approx((mean, sd), rel=0.02)


@pytest.mark.parametrize("family", ["normal", "gamma", "lognormal", "beta"])
def test_the_default_margin_follows_the_patients(family):
    mean, sd = {"normal": (0, 1), "beta": (0.6, 0.25)}.get(family, (5, 4))
    values = Margin(family).at_score(np.random.default_rng(0).standard_normal(5000), mean, sd)
    assert closest_margin(values, np.zeros(5000, int), np.array([mean]), np.array([sd])).family == family


def test_points_average_as_the_population_does(tmp_path):
    points = adjustment(tmp_path).points(Moments(np.array([62, 0.7]), np.array([12, 0.21**0.5])))
    people = np.column_stack(covariates(np.random.default_rng(0), 100_000, 62, 0.7))
    assert np.corrcoef(points.T)[0, 1] == pytest.approx(np.corrcoef(people.T)[0, 1], abs=0.04)
    risks = [special.expit(-7 + own @ [0.08, 1.5]).mean() for own in (points, people)]
    assert risks[0] == pytest.approx(risks[1], abs=0.004)


def test_a_stated_correlation_is_that_of_the_covariates(tmp_path):
    held = adjustment(tmp_path, correlations="male:age=-0.5", integration_points=2048)
    assert np.corrcoef(held.points(held.covariates.pooled(np.arange(7))).T)[0, 1] == pytest.approx(-0.5, abs=0.02)


@pytest.mark.parametrize("bits", [3, 6, 14])
def test_sobol_points_are_scipys(bits):
    theirs = qmc.Sobol(MAX_COVARIATES, scramble=False).random_base2(bits)
    assert (sobol_cells(MAX_COVARIATES, bits) / 2**bits == theirs).all()
