import numpy as np
import pytest
from support import published, shared
from support.agreement import assert_agrees, assert_fit_agrees, expected, published_case

import nmafit

pytestmark = pytest.mark.published

PER = {"durnpso": 10, "prevsys": 1, "bsa": 100, "weight": 10, "psa": 1}
"""The published coefficients are for this many of each covariate's units."""
ROUNDING = 0.005
BINARY = {"outcome": "pasi75", "exclude": ["CLEAR", "ERASURE", "FEATURE", "JUNCTURE", "IXORA-S"]}
ORDERED = {"categories": "pasi75,pasi90,pasi100", "cumulative": True}


def plaque(case, **options):
    model = case["model"]
    return nmafit.fit(
        shared("data/networks/plaque_psoriasis_agd.csv"),
        ipd=shared("data/networks/plaque_psoriasis_ipd.csv"),
        complete_cases=list(PER),
        adjust=list(PER),
        at={name: str(value * PER[name]) for name, value in model["regression"]["centre"].items()},
        link="probit",
        effects=model["effects"],
        prior_tau=model["priors"].get("tau"),
        **(BINARY if model["outcome"] == "pasi75" else ORDERED),
        **options,
    )


def assert_parameters_agree(result, case):
    for name, theirs in (pair for one in expected(case, "parameters") for pair in one["values"].items()):
        kind, _, inner = name.rstrip("]").partition("[")
        if kind == "beta":
            key = inner.replace("class ", "").replace("IL blocker", "IL-17 blocker").replace(":trt ", ":")
            ours = {
                statistic: value * (1 if statistic == "ess" else PER[key.partition(":")[0]])
                for statistic, value in result["slopes"][key].items()
            }
        elif kind == "cc" and not theirs["sd"]:
            continue
        else:
            ours = (
                result["tau"]
                if kind == "tau"
                else result["effects"][inner]
                if kind == "d"
                else result["cutpoints"][inner.lower()]
            )
        assert_agrees(ours, theirs, name, rounding=ROUNDING)
    [fit] = expected(case, "fit")
    assert result["fit"]["points"] == fit["values"]["n_data"]
    # A patient's deviance varies only through the parameters, so its Monte Carlo error follows pD.
    assert_fit_agrees(result["fit"] | {"points": min(result["fit"]["points"], 2 * result["fit"]["pd"])}, fit["values"])


def assert_table_agrees(fit, table, published, population=None):
    rows = {
        f"{population or row['population']}: {row['treatment']}"
        + (f", {row['category'].upper()}" if "category" in row else ""): row
        for row in table.rows()
    }
    compared = [name for name in published["values"] if population is None or f"[{population}:" in name]
    assert compared
    for name in compared:
        ours = rows[name.partition("[")[2][:-1]] | {"ess": fit.posterior.least_ess}
        assert_agrees(ours, published["values"][name], name, rounding=ROUNDING + 0.005 * name.startswith("pred"))


def target(published, name):
    stated = {}
    for covariate, value in published["setting"]["populations"][name].items():
        stated |= dict(zip((covariate, f"{covariate}_sd"), np.atleast_1d(value) * PER[covariate], strict=False))
    return stated


@pytest.mark.parametrize("effects", ["common", "random"])
def test_hta_psoriasis(effects):
    case = published_case("hta_psoriasis", effects)
    priors = {
        f"prior_{option}": case["model"]["priors"].get(name) for option, name in (("effect", "d"), ("tau", "tau"))
    }
    data = published("hta_psoriasis.csv")
    fit = nmafit.fit(
        data, categories="below,pasi50,pasi75,pasi90", reference="Supportive care", effects=effects, **priors
    )
    assert_parameters_agree(fit.to_dict(), case)


def test_binary_plaque_psoriasis_in_every_population():
    case = published_case("plaque_psoriasis", "pasi75_common")
    effects, predictions = expected(case, "effects"), expected(case, "predictions")
    fit = plaque(case, target=target(effects[1], "New 1"), target_baseline="normal(-1.75,0.08)", better="higher")
    assert_parameters_agree(fit.to_dict(), case)
    answer = fit.ask("populations")
    for key, (in_studies, in_target) in (("conditional_effects", effects), ("average_outcomes", predictions)):
        assert_table_agrees(fit, answer[key], in_studies)
        table = answer[key]
        own = type(table).of("", [row for row in table.rows() if row["population"] == "target"])
        assert_table_agrees(fit, own, in_target, "New 1")
    ours = answer["ranks"].row(population="FIXTURE", treatment="Ixekizumab Q4W")["mean_rank"]
    assert ours == pytest.approx(
        expected(case, "ranks")[0]["values"]["rank[FIXTURE: Ixekizumab Q4W]"]["mean"], abs=0.06
    )


def test_ordered_plaque_psoriasis_in_every_population():
    case = published_case("plaque_psoriasis", "ordered_common")
    effects, predictions = expected(case, "effects"), expected(case, "predictions")
    baseline = {"target_baseline": "beta(1156,353)", "target_treatment": "Secukinumab 300 mg"}
    fit = plaque(case, target=target(effects[1], "PROSPECT"), margins="bsa=logitnormal,weight=gamma", **baseline)
    result, answer = fit.to_dict(), fit.ask("populations")
    assert_parameters_agree(result, case)
    for key, (in_studies, in_target) in (("conditional_effects", effects), ("average_outcomes", predictions)):
        assert_table_agrees(fit, answer[key], in_studies)
        assert_table_agrees(fit, type(answer[key]).of("", result[key]["rows"]), in_target, "PROSPECT")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("pasi75_random", {}),
        ("ordered_random", {}),
        ("ordered_common_independent_durnpso", {"own_interactions": "durnpso"}),
    ],
)
def test_other_plaque_psoriasis_models(name, options):
    case = published_case("plaque_psoriasis", name)
    assert_parameters_agree(plaque(case, ess=600, **options).to_dict(), case)
