import numpy as np
import pytest
from support import published, run
from support.agreement import assert_agrees, assert_fit_agrees, expected, published_case

import nmafit
from nmafit.model.assemble import assemble
from nmafit.results.frequentist import Frequentist
from nmafit.results.parameters import parameters

EXACT = {"effects": "common", "prior_effect": "normal(0,1000)"}


def contrasts(table, *trials):
    """Each trial is (control, treatment, difference), with a standard error of 0.1."""
    rows = (f"{study},{first},,; {study},{second},{diff},0.1" for study, (first, second, diff) in enumerate(trials))
    return table("; ".join(["study,treatment,diff,se", *rows]))


@pytest.mark.parametrize("name", ["random_class_exchangeable", "random_class_common", "common_class_exchangeable"])
def test_social_anxiety(name):
    case = published_case("social_anxiety", name)
    model, priors = case["model"], case["model"]["priors"]
    options = {"prior_effect": priors.get("d") or priors["class_mean"], "prior_tau": priors.get("tau")}
    if "class_sd" in priors:
        options |= {
            "prior_class_sd": "normal(0.33,0.1)",
            "share_class_sd": list(map("|".join, model["shared_class_sd"])),
        }
    path, classes = published("social_anxiety.csv"), name.rpartition("_")[2]
    fit = nmafit.fit(path, classes=classes, effects=model["effects"], reference="Waitlist", ess=3000, **options)
    assert_fit_agrees(fit.model_fit().rows()[0], expected(case, "fit")[0]["values"])
    for result in expected(case, "parameters"):
        assert_agrees(parameters(fit)["heterogeneity"].rows()[0], result["values"]["tau"], rounding=0.005)
    for result in expected(case, "effects"):
        for row in fit.relative_effects().rows():
            assert_agrees(row, result["values"][f"d[{row['treatment']}]"], row["treatment"])


@pytest.mark.parametrize("effects", ["common", "random"])
def test_linde2016_components_and_the_test_of_additivity(effects):
    case = published_case("linde2016", f"netmeta_additive_{effects}")
    network, spec = nmafit.read(published("linde2016.csv")), nmafit.Spec.of(components=True, effects=effects)
    model = assemble(network, spec)
    additive, theirs = Frequentist(model, spec), expected(case, "components")[0]["values"]
    rows = {one.name: one.source.over(len(model.names))[0] for one in model.quantities if one.group == "components"}
    assert rows.keys() == theirs.keys()
    for name, estimate, se in zip(rows, *additive.solution.estimate(np.array(list(rows.values()))), strict=True):
        assert (estimate, se) == pytest.approx((theirs[name]["estimate"], theirs[name]["se"]), abs=1e-6)


def test_linde2016_comparison_with_the_full_model():
    theirs = expected(published_case("linde2016", "netmeta_additive_common"), "heterogeneity")[0]["values"]
    result = nmafit.fit(published("linde2016.csv"), components=True, effects="common", ess=1000).to_dict()
    [test] = result["structure_test"]["rows"]
    assert test == pytest.approx({name: theirs[f"{name.replace('q', 'Q')}_difference"] for name in test}, abs=1e-5)


def test_additive_effects_in_closed_form(table):
    data = contrasts(table, ("Placebo", "A", 1), ("Placebo", "B", 2), ("Placebo", "A + B", 3.3))
    additive = nmafit.fit(data, components=True, **EXACT).to_dict()
    assert_agrees(additive["effects"]["A + B"], {"mean": 3.2, "sd": 0.1 * (2 / 3) ** 0.5}, exact=True)
    assert_agrees(additive["components"]["A"], {"mean": 1.1, "sd": 0.1 * (2 / 3) ** 0.5}, exact=True)
    full = nmafit.fit(data, components=True, component_interaction="b+a", **EXACT).to_dict()
    assert_agrees(full["component_interactions"]["A x B"], {"mean": 0.3, "sd": 0.1 * 3**0.5}, exact=True)


def test_components_join_some_parts_and_not_others(table):
    trials = [("Placebo", "A", 1), ("Placebo", "B", 2), ("A + B", "A + C", 0.5), ("D", "D + E", 1)]
    fit = nmafit.fit(contrasts(table, *trials), components=True, **EXACT)
    result = fit.to_dict()
    assert_agrees(result["effects"]["A + C"], {"mean": 3.5, "sd": 0.1 * 3**0.5}, exact=True)
    assert result["effects"]["A + C"]["caveat"] == "rests on additive components"
    assert not result["effects"]["B"]["caveat"]
    assert result["effects"]["D"] is result["effects"]["D + E"] is result["components"]["D"] is None
    assert_agrees(result["components"]["E"], {"mean": 1, "sd": 0.1}, exact=True)
    assert not fit.pairwise().row(treatment="A + C", against="A + B")["caveat"]
    assert any("No chain of trials" in note for note in fit.notes)


@pytest.mark.parametrize(("classes", "variance"), [("common", 0.02), ("exchangeable", 0.02 + 2 * 0.3**2)])
def test_a_class_joins_two_parts(table, classes, variance):
    data = table("study,treatment,class,diff,se; 1,P,,,; 1,A1,A,1,0.1; 2,A2,A,,; 2,B,,2,0.1")
    fixed = {"prior_class_sd": "uniform(0.2999,0.3001)"} if classes == "exchangeable" else {}
    effects = nmafit.fit(data, classes=classes, **fixed, **EXACT).to_dict()["effects"]
    assert_agrees(effects["B"], {"mean": 3, "sd": variance**0.5}, exact=True)
    assert [bool(effects[name]["caveat"]) for name in ("A1", "A2", "B")] == [False, True, True]


@pytest.mark.parametrize("classes", ["common", "exchangeable"])
def test_the_reference_changes_no_contrast(table, classes):
    rows = "1,P,p,0,0.3; 1,A,x,1,0.3; 2,P,p,0,0.3; 2,B,x,2,0.3; 3,B,x,1,0.3; 3,C,x,0.4,0.3"
    data = table(f"study,treatment,class,mean,se; {rows}")
    first, second = (nmafit.fit(data, classes=classes, reference=name, ess=4000) for name in "PA")
    assert_agrees(first.relative_effects("P").row(treatment="C"), second.relative_effects("P").row(treatment="C"))
    assert "nan" not in repr(second)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--classes", "common", "--components"], "not both"),
        (["--inactive", "P"], "without --components"),
        (["--classes", "common", "--class-sd", "common"], "without --classes exchangeable"),
        (["--classes", "exchangeable", "--share-class-sd", "x|why"], "no class 'why'"),
        (["--components", "--inactive", "Q"], "no component 'Q'"),
        (["--components", "--component-interaction", "A+P"], "no treatment has all"),
        (["--components", "--component-separator", "/"], "would do nothing"),
        (["--components", "--baseline", "exchangeable"], "cannot be combined with class or component"),
    ],
)
def test_refusals(table, flags, cause):
    result = run("fit", table("study,treatment,class,mean,se; 1,P,p,0,1; 1,A,x,1,1; 1,A+B,x,1,1"), *flags)
    assert result.exit_code == 2 and cause in result.stderr


def test_a_contrast_across_parts_is_labelled_though_it_equals_one_within(table):
    """A + C against C, which a trial makes, is the same sum of components as A against placebo, which none does."""
    data = contrasts(table, ("Placebo", "B", 2), ("C", "A + C", 1), ("A", "A + B", 2))
    asked = ["A vs Placebo", "A + C vs C", "A - B", "'A + B' - A - B + Placebo"]
    fit = nmafit.fit(data, components=True, contrast=asked, effects="common", better="higher", ess=200)
    result, label = fit.to_dict(), "rests on additive components"
    assert [row["caveat"] for row in result["contrasts"]["rows"]] == [label, "", label, ""]
    assert result["effects"]["A"]["caveat"] == fit.ranks().row(treatment="A")["caveat"] == label
