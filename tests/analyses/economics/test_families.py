"""Every family of model can be saved, reopened and exported, and feeds the economics. The patients are simulated."""

import numpy as np
import pytest
from support import published

import nmafit

BASELINE = {"baseline_outcome": "normal(-1,0.2)"}
TARGET = {"adjust": "age", "target": "age_mean=0.5,age_sd=1"}
SURVIVAL = {"horizon": 2, "survival_in": "1", "discount": 0.035, "time_unit": "years"}


def patients(table, outcome):
    rng, rows = np.random.default_rng(1), []
    for study, treatment in ("1A", "1B", "2A", "2C"):
        for age in rng.standard_normal(60).round(2):
            time = rng.exponential(np.exp(0.3 * age + 0.4 * (treatment != "A")))
            cells = f"{int(time > 1)}" if outcome == "y" else f"{min(time, 3):.4f},{int(time < 3)}"
            rows.append(f"{study},{treatment},{age},{cells}")
    return table("; ".join([f"study,treatment,age,{outcome}", *rows]), "patients.csv")


def files(kind, table):
    if kind == "patients":
        arms = table("study,treatment,events,n,age_mean,age_sd; 3,A,30,90,1,1; 3,B,45,90,1,1")
        return arms, {"ipd": patients(table, "y")}
    return (patients(table, "time,status") if kind == "times" else published(f"{kind}.csv")), {}


@pytest.mark.parametrize(
    ("kind", "options", "asked"),
    [
        ("parkinsons_mixed", {}, {}),
        ("smoking", {"baseline": "exchangeable"}, BASELINE),
        ("bcg_vaccine", {"regress": "latitude"}, {}),
        ("certolizumab", {"baseline_risk": True, "effects": "random"}, {}),
        ("social_anxiety", {"classes": "common"}, BASELINE),
        ("hta_psoriasis", {"categories": "below,pasi50,pasi75,pasi90"}, {"category": "pasi75"}),
        ("pah", {"baseline": "predicted", "ignore_columns": "terms"}, BASELINE),
        ("pah", {"baseline": "exchangeable-trials"}, None),
        ("smoking", {"inconsistency": "ume", "effects": "random"}, None),
        ("patients", TARGET, BASELINE),
        ("times", SURVIVAL, {}),
        ("times", {"hazard": "weibull", "target_baseline": "1", "horizon": 2} | TARGET, {}),
    ],
)
def test_saved_fits_and_economics(kind, options, asked, table, tmp_path):
    data, more = files(kind, table)
    fit = nmafit.fit(data, ess=200, **{"effects": "common"} | options | more)
    fit.save(tmp_path / "fit.nmafit")
    reopened = nmafit.load(tmp_path / "fit.nmafit")
    assert repr(reopened) == repr(fit)
    reopened.write_draws(tmp_path / "draws.csv")
    if asked is None:
        with pytest.raises(nmafit.InputError):
            reopened.absolute(**BASELINE)
        return
    outcomes = fit.absolute(**asked).document["outcomes"]
    decision = reopened.economics(value=2, costs=dict.fromkeys(outcomes, 1), **asked).document["treatments"]
    for name, outcome in outcomes.items():
        assert decision[name] is outcome is None or decision[name]["benefit"] == pytest.approx(2 * outcome["mean"])


def test_survival_counts_life_years_by_default(table):
    options = {"effects": "common", "hazard": "exponential", "horizon": 2, "survival_in": "1", "ess": 200}
    data, costs = patients(table, "time,status"), dict.fromkeys("ABC", 1)
    fit = nmafit.fit(data, time_unit="months", **options)
    months = np.array(fit.absolute()["outcomes"]["mean"])
    assert fit.economics(costs=costs)["treatments"]["benefit"] == pytest.approx(months / 12)
    with pytest.raises(nmafit.InputError, match="--time-unit"):
        nmafit.ask("economics", data, costs=costs, **options)
