"""A fit and `priors` agree on whether the data say little about tau. The trials are invented."""

import pytest

import nmafit


@pytest.mark.parametrize(("trials", "is_mostly_prior"), [(3, True), (25, False)])
def test_a_fit_and_its_prior_check_agree(table, trials, is_mostly_prior):
    rows = "; ".join(f"{trial},A,0,0.1; {trial},B,{1 + 0.1 * (trial % 3)},0.1" for trial in range(trials))
    fit = nmafit.fit(table(f"study,treatment,mean,se; {rows}"), ess=400)
    findings = fit.prior_sensitivity(try_tau="halfnormal(1)", workers=1).findings
    assert ("common_effect" in fit.to_dict()) is is_mostly_prior
    assert any("say little about tau" in finding for finding in findings) is is_mostly_prior
