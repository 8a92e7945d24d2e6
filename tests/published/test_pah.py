"""The models of Thom et al. (2015) against quadrature. The IMPRES rows in these data are simulated."""

import json
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from support import published, run, run_json
from support.agreement import assert_agrees, disagreements

import nmafit
from nmafit.results.families.contrasts import requested_table

pytestmark = pytest.mark.published

ARMS = str(files("nmafit") / "examples" / "pah.csv")
PATIENTS = str(files("nmafit") / "examples" / "pah_impres_simulated.csv")
M1 = {
    "baseline": "exchangeable",
    "heterogeneity": "active-arms",
    "prior_effect": "normal(0,63.2456)",
    "prior_baseline": "normal(0,63.2456)",
    "prior_baseline_sd": "uniform(0,50)",
    "prior_tau": "uniform(0,50)",
    "contrast": "b8-b6",
}
M2 = M1 | {"ipd": PATIENTS, "sigma": "common", "prior_effect": "normal(0,200)"}
M3 = M2 | {"within": "age,status,pvr", "prior_slope": "normal(0,200)"}
VARIANTS = {
    "": {},
    "_fixed_alpha": {"baseline": "shared", "prior_baseline_sd": None},
    "_rct_baseline": {"baseline": "exchangeable-trials"},
    "_rcts_only": {"power_prior": "before-after=0"},
}
WITH_PATIENTS = {
    "M2": M2,
    **{f"M3{name}": M3 | change for name, change in VARIANTS.items()},
    "M4": M3 | {"interact": "age"},
    "S1": M3 | {"quality": "before-after=0.1"},
    "S2": M3 | {"constructed_control": "-25"},
}
MODELS = {f"M1{name}": M1 | change for name, change in VARIANTS.items()} | {
    f"{name}_cap{cap}": options | {"prior_sigma": f"uniform(0,{cap})"}
    for name, options in WITH_PATIENTS.items()
    for cap in (50, 400)
}
PARAMETERS = {
    "alpha": ("baseline", "mean"),
    "sigma_alpha": ("baseline", "sd"),
    "sigma_beta": ("heterogeneity", "tau"),
    "sigma": ("sigma", "all studies"),
    "gamma_age": ("slopes", "age:treatment (within)"),
    **{f"pi_{name}": ("slopes", f"{name} (within)") for name in ("age", "status", "pvr")},
}


def reference(model):
    return json.loads(published("pah.json").read_text(encoding="utf-8"))["models"][model]


def summaries(fit):
    found = {row["treatment"]: row for row in fit.relative_effects().rows()}
    found["b8_minus_b6"] = requested_table(fit).rows()[0]
    groups = {group: {row["parameter"]: row for row in table.rows()} for group, table in fit.parameters().items()}
    return found | {name: groups.get(group, {}).get(key) for name, (group, key) in PARAMETERS.items()}


def assert_reproduces(fit, model):
    theirs, ours = reference(model), summaries(fit)
    for name, expected in theirs["parameters"].items():
        if "rcts_only" in model and name in ("b6", "b8_minus_b6"):
            assert ours[name]["caveat"] == "not estimable"  # the reference gives its prior
        else:
            assert_agrees(ours[name], expected["quadrature"], name, exact=True)
    deviance, network = fit.model_fit().rows()[0], fit.model.network
    constant = 0 if network.patients else np.log(2 * np.pi * network.column("se") ** 2).sum()
    # The reference's Dbar has an MCSE of 0.02, and the DIC twice that. A cut's own has about 0.1.
    assert deviance["dic"] + constant == pytest.approx(theirs["dic"]["DIC"], abs=0.5 if "rct_b" in model else 0.2)


@pytest.mark.parametrize("model", MODELS)
def test_model_agrees_with_quadrature(model):
    assert_reproduces(nmafit.fit(ARMS, **MODELS[model]), model)


def test_free_loop_agrees_with_quadrature(tmp_path):
    path = tmp_path / "free.csv"
    path.write_text(Path(ARMS).read_text().replace("b1+b3-b2", "b12"))
    assert_reproduces(nmafit.fit(path, **M1), "M1_free_loop")


def test_the_joint_model_is_told_from_the_cut():
    ours = summaries(nmafit.fit(ARMS, **M1))["alpha"]
    assert disagreements(ours, reference("M1_rct_baseline")["parameters"]["alpha"]["quadrature"], exact=True)


def test_derived_regimens_give_the_papers_effects_in_any_order(tmp_path):
    header, *rows = Path(ARMS).read_text().splitlines()
    (tmp_path / "reversed.csv").write_text("\n".join([header, *reversed(rows)]))
    asked = {"imatinib against Pr, added to ERA+PDE5i": "b8_minus_b6", "Pr on ERA": "b3", "PDE5i vs placebo": "b4"}
    result = nmafit.fit(tmp_path / "reversed.csv", **M1 | {"contrast": list(asked)}, ignore_columns="terms").to_dict()
    for row in result["contrasts"]["rows"]:
        assert_agrees(row, reference("M1")["parameters"][asked[row["contrast"]]]["quadrature"], exact=True)
    assert result["reference"] == "placebo"
    assert result["effects"]["ERA+PDE5i+Pr"]["caveat"].startswith("unanchored")


def test_words_and_terms_name_the_same_contrast():
    asked = ["b8-b6", "imatinib vs Pr on PDE5i+era", "b8 vs b6"]
    rows = nmafit.fit(ARMS, **M1 | {"contrast": asked}, ess=500).to_dict()["contrasts"]["rows"]
    assert len({(row["mean"], row["caveat"]) for row in rows}) == 1


def test_by_default_single_arms_are_named_and_their_term_is_null():
    result = run_json("fit", ARMS, "--ess", 500)
    assert list(result["effects"]) == [f"b{number}" for number in range(1, 12)]
    assert [name for name, effect in result["effects"].items() if effect is None] == ["b6"]
    assert any("Jacobs 2009" in note and "--baseline predicted" in note for note in result["notes"])


@pytest.mark.parametrize("bridge", ["exchangeable", "exchangeable-trials", "predicted", "shared", None])
def test_only_what_trials_cannot_give_is_unanchored(bridge):
    options = ["--baseline", bridge] if bridge else ["--constructed-control", "-25"]
    result = run_json("fit", ARMS, *options, "--ess", 500)
    assert [name for name, one in result["effects"].items() if "unanchored" in one["caveat"]] == ["b6"]
    for pair in result["pairwise"]:
        assert ("unanchored" in pair["caveat"]) == ("b6" in (pair["treatment"], pair["against"]))
    assert len(result["without_bridge"]["rows"]) == 10
    assert {row["studies"] for row in result["tipping_points"]["rows"]} == {"Jacobs 2009"}
    assert "unanchored" in run("fit", ARMS, *options, "--ess", 500).stdout


def test_the_papers_cap_is_reported_as_binding():
    assert any("piles up" in note for note in nmafit.fit(ARMS, **MODELS["M2_cap50"], ess=500).notes)
