"""Published networks, against multinma's vignettes and long JAGS runs."""

import re

import pytest
from support import published, run_json
from support.agreement import assert_agrees, assert_fit_agrees, disagreements, expected, published_case

pytestmark = pytest.mark.published

CASES = {
    "smoking": ["random", "lecture_common", "lecture_random"],
    "blocker": ["common", "random"],
    "thrombolytics": ["common"],
    "dietary_fat": ["common", "random"],
    "diabetes": ["common", "random"],
    "parkinsons": [f"{form}_{effects}" for form in ("arm", "contrast", "mixed") for effects in ("common", "random")],
    "transfusion": ["random_vague", "random_informative"],
    "social_anxiety": ["common", "random"],
}


def fit_case(case, *more):
    model, priors = case["model"], case["model"]["priors"]
    flags = ["--effects", model["effects"], "--reference", model["reference"], "--prior-effect", priors["d"]]
    if "mu" in priors:
        flags += ["--prior-baseline", priors["mu"]]
    if model["effects"] == "random":
        flags += ["--prior-tau", priors.get("tau") or priors["tau_squared"].replace("(", "_squared(")]
    if model.get("multi_arm_correction") is False:
        flags += ["--heterogeneity", "uncorrelated"]
    return run_json("fit", published(f"{case['data'][0]}"), *flags, *more)


@pytest.mark.parametrize(("network", "name"), [(network, name) for network in CASES for name in CASES[network]])
def test_reproduces(network, name):
    case = published_case(network, name)
    result = fit_case(case)
    assert result["convergence"]["ess"] >= 10_000 and result["convergence"]["rhat"] <= 1.01
    compared = 0
    for figures in expected(case, "parameters"):
        for label, theirs in figures["values"].items():
            if label == "resdev":
                assert_fit_agrees(result["fit"], {label: theirs["mean"]}, theirs["ess"], rounding=0)
                continue
            ours = result["tau"] if label == "tau" else result["effects"][re.fullmatch(r"d\[(.*)\]", label)[1]]
            if network == "parkinsons" and "random" in name:
                # Tau's tail is so long here that an SD from 1,000 draws says little; quadrature checks ours.
                theirs = {statistic: value for statistic, value in theirs.items() if statistic != "sd"}
            assert_agrees(ours, theirs, label, rounding=0 if "mcse" in theirs else 0.005)
            compared += 1
    for figures in expected(case, "fit"):
        assert_fit_agrees(result["fit"], figures["values"])
        assert result["fit"]["points"] == figures["values"]["n_data"]
        compared += 1
    assert compared


def test_the_comparison_tells_the_two_heterogeneity_models_apart():
    case = published_case("smoking", "lecture_random")
    correlated = fit_case(case, "--heterogeneity", "correlated")["effects"]["Group counselling"]
    assert disagreements(correlated, expected(case, "parameters")[0]["values"]["d[Group counselling]"])
