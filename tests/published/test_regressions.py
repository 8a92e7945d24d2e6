"""Published meta-regressions, and the PAH fits with patient rows (which are simulated)."""

import csv
import json

import numpy as np
import pytest
from support import published, run_json
from support.agreement import Z, assert_agrees, assert_fit_agrees, expected, published_case

import nmafit

pytestmark = pytest.mark.published

VAGUE = [f"--prior-{name}=normal(0,100)" for name in ("effect", "baseline", "slope")]


def fit(network, *options):
    return run_json("fit", published(f"{network}.csv"), *VAGUE, "--ess=4000", *options)


def assert_parameters(result, case, slopes, rounding=0.005):
    ours = {f"d[{name}]": summary for name, summary in result["effects"].items()} | {"tau": result["tau"]}
    ours |= {theirs: result["slopes"][own] for theirs, own in slopes.items()}
    for name, summary in expected(case, "parameters")[0]["values"].items():
        if name != "resdev":
            assert_agrees(ours[name], summary, name, rounding=rounding)


@pytest.mark.parametrize("effects", ["common", "random"])
def test_statins(effects):
    case = published_case("statins", effects)
    result = fit("statins", "--regress=prevention", f"--effects={effects}", "--prior-tau=halfnormal(5)")
    assert_parameters(result, case, {"beta[Statin:prevention=Secondary]": "prevention=Secondary:Statin (across)"})
    assert_fit_agrees(result["fit"], expected(case, "fit")[0]["values"])
    assert [row["at"] for row in result["effects_at"]["rows"]] == ["prevention = Primary", "prevention = Secondary"]
    if effects == "common":
        theirs = expected(case, "effects")[0]["values"]["d[Secondary: Statin]"]
        assert_agrees(result["effects_at"]["rows"][1] | {"ess": 4000}, theirs, rounding=0.005)


def test_bcg_vaccine_through_interact():
    case, options = (
        published_case("bcg_vaccine", "random_latitude"),
        ["--interact=latitude", "--prior-tau=halfnormal(5)"],
    )
    result = fit("bcg_vaccine", *options)
    assert_parameters(result, case, {"beta[Vaccinated:latitude]": "latitude:Vaccinated (across)"})
    assert_fit_agrees(result["fit"], expected(case, "fit")[0]["values"])
    result = fit("bcg_vaccine", *options, "--at=latitude=50|40|30|20|10")
    theirs = expected(case, "effects")[0]["values"]
    assert_agrees(result["effects"]["Vaccinated"], theirs["d[50 degrees: Vaccinated]"], rounding=0.005)
    assert len(result["effects_at"]["rows"]) == 5
    for row in result["effects_at"]["rows"]:
        assert_agrees(row | {"ess": 4000}, theirs[f"d[{row['value']:.0f} degrees: Vaccinated]"], rounding=0.005)
    assert any("latitude = 10 lies outside" in note for note in result["notes"])


def test_atrial_fibrillation_shares_interactions_by_class():
    case = published_case("atrial_fibrillation", "random_stroke")
    options = ["--exclude=WASPO", f"--control={case['model']['reference']}", "--prior-tau=halfnormal(5)"]
    result = fit("atrial_fibrillation", "--regress=stroke", "--link=logit", *options)
    slopes = {f"beta[class {name}:stroke]": f"stroke:{name} (across)" for name in ("Control", "Anti-platelet", "Mixed")}
    assert_parameters(result, case, slopes)
    assert_fit_agrees(result["fit"], expected(case, "fit")[0]["values"])


@pytest.mark.parametrize("effects", ["common", "random"])
def test_certolizumab_on_baseline_risk(effects):
    options = ["--centre=baseline-risk=-2.421", "--prior-baseline=normal(0,31.623)", "--prior-tau=uniform(0,5)"]
    result = fit(
        "certolizumab", "--baseline-risk", "--baseline=unrelated", f"--effects={effects}", *options, "--ess=2000"
    )
    case = published_case("certolizumab", f"{effects}_baseline_risk")
    assert_parameters(result, case, {"beta[baseline risk]": "baseline risk:treatment"}, rounding=0)
    assert_fit_agrees(result["fit"], {"resdev": expected(case, "parameters")[0]["values"]["resdev"]["mean"]})


WITHIN = ["--within=age,status,pvr"]
PAH_MODELS = {"M2": [], "M3": WITHIN, "M4": [*WITHIN, "--interact=age", "--interactions=independent"]}


@pytest.mark.parametrize("cap", [50, 400])
@pytest.mark.parametrize("model", PAH_MODELS)
def test_pah(model, cap):
    fits = json.loads(published("pah.json").read_text(encoding="utf-8"))
    theirs = next(held for held in fits.values() if "M2_cap50" in held)[f"{model}_cap{cap}"]
    result = run_json(
        "fit",
        published("pah.csv"),
        f"--ipd={published('pah_impres_simulated.csv')}",
        *["--baseline=exchangeable", "--heterogeneity=active-arms", "--sigma=common", *PAH_MODELS[model]],
        *["--prior-baseline=normal(0,63.2456)", "--prior-effect=normal(0,200)", "--prior-slope=normal(0,200)"],
        *["--prior-tau=uniform(0,50)", "--prior-baseline-sd=uniform(0,50)", f"--prior-sigma=uniform(0,{cap})"],
    )
    slopes = result.get("slopes", {})
    ours = result["effects"] | {f"pi_{name}": slopes.get(f"{name} (within)") for name in ("age", "status", "pvr")}
    ours |= {"alpha": result["baseline"]["mean"], "sigma_alpha": result["baseline"]["sd"], "sigma_beta": result["tau"]}
    ours |= {"sigma": result["sigma"]["all studies"], "gamma_age": slopes.get("age:imatinib (within)")}
    for name in theirs["parameters"].keys() - {"b8_minus_b6"}:
        assert_agrees(ours[name], theirs["parameters"][name]["quadrature"], name, exact=True)
    assert result["fit"]["dic"] == pytest.approx(theirs["dic"]["DIC"], abs=2 * 4.5 * theirs["dic"]["Dbar_mcse"])
    assert any("piles up" in note and "sigma" in note for note in result["notes"]) == (cap == 50)


def certolizumab_share_near(slope, width):
    """By quadrature: given the slope and its drug's effect, each two-arm trial is one integral over its baseline."""
    with published("certolizumab.csv").open(encoding="utf-8") as file:
        arms = list(csv.DictReader(file))
    edges = slope + np.sinh(np.linspace(-4, 5.4, 95)) * width / np.sinh(1)
    slopes, levels = (edges[1:] + edges[:-1]) / 2, np.linspace(-5, 3, 161)
    steps = np.linspace(-6.5, 2.5, 181)
    mu, weights = -2.4 + np.sinh(steps), np.cosh(steps)
    by_drug = {}
    for control, active in zip(arms[::2], arms[1::2], strict=True):
        eta = levels[:, None] + (1 + slopes[:, None, None]) * (mu + 2.4)
        density = log_binomial(control, mu) + log_binomial(active, eta) - 0.5 * (mu / 100) ** 2
        by_drug[active["treatment"]] = by_drug.get(active["treatment"], 1) * (np.exp(density - density.max()) @ weights)
    mass = np.prod([held.sum(1) for held in by_drug.values()], axis=0) * np.diff(edges) * np.exp(-0.08 * slopes**2)
    return mass[abs(slopes - slope) < width].sum() / mass.sum()


def log_binomial(arm, eta):
    return int(arm["events"]) * eta - int(arm["n"]) * np.logaddexp(0, eta)


def test_certolizumab_reaches_the_spike_at_a_slope_of_minus_one():
    """There a control arm without events runs out to its prior, which by default is far wider than in TSD 3."""
    fit = nmafit.fit(
        published("certolizumab.csv"), baseline_risk=True, baseline="unrelated", effects="common", ess=2000
    )
    slopes, exact = fit.posterior.phi.ravel(), certolizumab_share_near(-1, 0.01)
    assert (abs(slopes + 1) < 0.01).mean() == pytest.approx(exact, abs=Z * 0.5 / 2000**0.5)
