"""The base group of a categorical covariate. The trials are simulated."""

import numpy as np
import pytest
from support.regression_trials import simulate_arms

import nmafit
from nmafit.model.assemble import assemble
from nmafit.model.covariates.categories import ordered_groups
from nmafit.model.covariates.slopes import Slopes
from nmafit.spec import Spec

ARMS = simulate_arms(1)
RATED = ARMS | {
    "quality": [("High risk", "High risk", "Low risk", "Some concerns")[int(name[1:]) % 4] for name in ARMS["study"]]
}


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        ("high,high,high,some,low", "low,some,high"),
        ("High risk of bias,Unclear,not assessed,not assessed", "Unclear,High risk of bias,not assessed"),
        ("severe,mild,moderate,moderate", "mild,moderate,severe"),
        ("H,H,M,L", "L,M,H"),
        ("yes,yes,no", "no,yes"),
        ("12,12,7,2", "2,7,12"),
        ("Asia,Europe,europe,,,,America", "Europe,America,Asia"),
        ("high,other", "other,high"),
    ],
)
def test_groups_have_their_natural_order_or_else_the_commonest_leads(cells, groups):
    for ordered in (cells.split(","), cells.split(",")[::-1]):
        assert ordered_groups(ordered) == groups.split(",")


def test_effects_are_given_at_low_risk():
    fit = nmafit.fit(RATED, regress="quality", effects="common", ess=200)
    assert "effects at quality = Low risk" in fit.model.description
    assert fit.model.require(Slopes).pinned_options(fit.spec) == {"group_order": {"quality": "Low risk"}}


def test_a_stated_order_changes_the_base_and_not_the_centre():
    """Where arms are mixtures of the groups, effects stay at the mean shares."""
    rows = {
        "study": ["S"] * 8,
        "treatment": ["placebo"] * 4 + ["A"] * 4,
        "y": np.arange(8) % 2.5,
        "sex": list("fmmmffmm"),
    }
    options = {"within": "sex", "interact": "sex", "pool_slopes": True}
    model = assemble(nmafit.read(rows), Spec.of(group_order="sex=f", **options))
    assert model.names[-1] == "sex=m:A (pooled)" and "effects at share of sex=m = 0.625" in model.description
    with pytest.raises(nmafit.InputError, match="no sex group 'x'"):
        assemble(nmafit.read(rows), Spec.of(group_order="sex=x", **options))
