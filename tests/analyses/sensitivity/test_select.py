"""Selection on simulated data: every score must be the DIC of that model's own fit."""

from itertools import combinations
from statistics import NormalDist

import numpy as np
import pytest
from support import published, run, run_json
from support.regression_trials import simulate_arms, simulate_rows

import nmafit
from nmafit.analyses.sensitivity.select.selection import p_after_search, select
from nmafit.errors import InputError
from nmafit.notices import EXPLORATORY
from nmafit.spec import Spec

LEVELS = ("across", "within", "interact")
# Two fixed lattices, of a thousand and two thousand nodes, each integrate the DIC to a few hundredths.
QUADRATURE = 0.1


def own_dic(data, row, **options):
    terms = {level: row[level] for level in LEVELS}
    return nmafit.fit(data, ess=100, **terms, **options).model_fit()["dic"][0]


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({"effects": "common", "sigma": "common"}, 0.005),
        ({"sigma": "common", "baseline": "exchangeable", "prior_slope": "normal(0.2,0.5)"}, QUADRATURE),
        ({"interactions": "independent"}, QUADRATURE),
    ],
)
def test_all_models_have_the_dic_of_their_own_fit(options, tolerance):
    network = nmafit.read(simulate_rows(1, studies=6))
    answer = nmafit.ask("select", network, candidates="x,group", search="all", top=64, **options)
    rows = answer["models"].rows()
    assert answer.document["models"] == len(rows) == 64
    assert [row["dic"] for row in rows] == sorted(row["dic"] for row in rows)
    for row in rows[::9]:
        assert row["dic"] == pytest.approx(own_dic(network, row, **options), abs=tolerance), row


def test_the_few_listed_are_the_best_of_all():
    network = nmafit.read(simulate_rows(2, studies=6, size=400))
    few, every = (nmafit.ask("select", network, candidates="x,group", search="all", top=top) for top in (3, 64))
    assert few["models"]["dic"] == pytest.approx(every["models"]["dic"][:3], abs=QUADRATURE)


def test_forward_takes_the_best_step_each_time():
    network, options = nmafit.read(simulate_rows(3, studies=6, size=300)), {"sigma": "common", "effects": "common"}
    answer = nmafit.ask("select", network, candidates="x,z", **options)
    terms, chosen, count = [(level, name) for level in LEVELS for name in "xz"], [], 1

    def dic(held):
        return own_dic(network, {level: [name for own, name in held if own == level] for level in LEVELS}, **options)

    path = [dic([])]
    while True:
        scores = {term: dic([*chosen, term]) for term in terms if term not in chosen}
        count, best = count + len(scores), min(scores, key=scores.get)
        if scores[best] >= path[-1]:
            break
        chosen.append(best)
        path.append(scores[best])
    assert list(zip(answer["path"]["level"], answer["path"]["covariate"], strict=True))[1:] == chosen
    assert answer["path"]["dic"] == pytest.approx(path, abs=0.005)
    assert answer.document["models"] == count and ("within", "x") in chosen


@pytest.mark.parametrize("effects", ["common", "random"])
def test_aggregate_data_select_meta_regressions(effects):
    network = nmafit.read(simulate_arms(2))
    answer = nmafit.ask("select", network, candidates="dose,region", search="all", effects=effects, at="dose=20")
    assert {row["interact"] for row in answer["models"].rows()} == {
        ", ".join(names) for size in range(3) for names in combinations(("dose", "region"), size)
    }
    for row in answer["models"].rows():
        assert row["dic"] == pytest.approx(own_dic(network, row, effects=effects), abs=0.005)
    assert any("Not tried" in note and "--within" in note for note in answer["models"].notes)


def test_given_terms_stay_in_every_model():
    network = nmafit.read(simulate_rows(4))
    answer = nmafit.ask("select", network, candidates="x,z", within="z", levels="within", sigma="common")
    assert [row["within"] for row in answer["models"].rows()] == ["z, x", "z"]
    for row in answer["models"].rows():
        assert row["dic"] == pytest.approx(own_dic(network, row, sigma="common"), abs=QUADRATURE)


def test_binary_rows_are_refitted():
    rows = simulate_rows(5, "binary", size=100)
    answer = nmafit.ask("select", rows, candidates="x", levels="within", effects="common", ess=500)
    assert answer.document["best"]["within"] == ["x"]
    assert any("Monte Carlo noise of" in note for note in answer["models"].notes)


def test_the_command_is_free_of_noise_and_labels_its_results():
    arguments = ["select", published("pah.csv"), f"--ipd={published('pah_impres_simulated.csv')}"]
    arguments += ["--baseline=exchangeable", "--candidates=age,pvr"]
    first, second = run_json(*arguments), run_json(*arguments, "--seed=2")
    assert first["best"] == second["best"] and "pvr" in first["best"]["within"]
    assert all("exploratory" in row["caveat"] for row in first["tables"]["effects"]["rows"])
    assert "exploratory" in run(*arguments).stdout


def test_refusals():
    rows = simulate_rows(6, "binary")
    with pytest.raises(InputError, match="--candidates"):
        nmafit.ask("select", rows)
    with pytest.raises(InputError, match="no term to choose"):
        nmafit.ask("select", rows, candidates="year", levels="within")
    with pytest.raises(InputError, match="4,096 models"):
        nmafit.ask("select", rows | {"w": rows["z"][::-1]}, candidates="x,z,w,group", search="all")


def test_predicted_baselines_are_selected_on_the_trials_alone():
    network = nmafit.read(published("pah.csv"), ipd=published("pah_impres_simulated.csv"))
    options = {"baseline": "predicted", "sigma": "common"}
    answer = nmafit.ask("select", network, candidates="pvr", **options)
    assert any("Not tried" in note and "--across pvr" in note for note in answer["models"].notes)
    assert answer.document["best"]["dic"] == pytest.approx(
        own_dic(network, answer.document["best"], **options), abs=QUADRATURE
    )


def test_collinear_terms_under_a_vague_prior():
    """With no placebo among the patients, a slope and its shared interaction are the same column."""
    rows = simulate_rows(1, size=20_000)
    rows["treatment"] = [name.replace("placebo", "D") for name in rows["treatment"]]
    arms = {"study": ["T", "T"], "treatment": ["placebo", "A"], "mean": [0, 1], "se": [0.3, 0.3]}
    network, options = nmafit.read(arms, ipd=rows), {"prior_slope": "normal(0,200)", "sigma": "common"}
    answer = nmafit.ask("select", network, candidates="x,z", levels="within,interact", search="all", top=16, **options)
    for row in answer["models"].rows()[::3]:
        assert row["dic"] == pytest.approx(own_dic(network, row, **options), abs=QUADRATURE), row


def test_nodes_that_miss_their_own_model_score_no_other():
    """Without the slope across studies, one of several SDs must take up the gross misfit of a shared baseline."""
    rng, patients = np.random.default_rng(0), []
    ages = np.repeat(rng.uniform(40, 60, 6), 2)
    arms = {"study": [f"a{arm // 2}" for arm in range(12)], "treatment": ["placebo", "A"] * 6, "se": [0.1] * 12}
    arms |= {"age": ages.tolist(), "mean": (0.05 * ages + np.repeat(rng.normal(0, 0.5, 6), 2)).tolist()}
    for age in (40, 54):
        for treatment in ("placebo", "A"):
            away = rng.normal(0, 5, 60)
            y = 0.05 * age + 0.1 * away + rng.normal(0, 0.08, 60)
            patients += [(f"s{age}", treatment, *row) for row in np.column_stack([y, age + away]).tolist()]
    rows = dict(zip(["study", "treatment", "y", "age"], map(list, zip(*patients, strict=True)), strict=True))
    network, spec = nmafit.read(arms, ipd=rows), Spec.of(baseline="shared", ess=400)
    expected = nmafit.fit(network, spec.replace(across=["age"], within=["age"])).model_fit()["dic"][0]
    for search in ("forward", "all"):
        best = select(network, spec, ["age"], ["across", "within"], search, 4).best
        assert best["dic"] == pytest.approx(expected, abs=QUADRATURE)


def test_adjust_is_refused_in_its_own_name():
    with pytest.raises(InputError, match="Leave out --adjust") as refusal:
        nmafit.ask("select", simulate_rows(1), candidates="x", adjust="x")
    assert refusal.value.option == "adjust" and "--across" not in str(refusal.value)


def test_slopes_must_pass_what_the_best_useless_term_would_give():
    noise = np.random.default_rng(0).standard_normal((1, 100))
    three_sds = 3 + (noise - noise.mean()) / noise.std(ddof=1)
    for terms in (1, 10):
        assert p_after_search(three_sds, terms, 1) == pytest.approx(2 * terms * 2 * NormalDist().cdf(-3))
    network, options = nmafit.read(simulate_rows(3, size=100)), {"sigma": "common", "effects": "common"}
    real, useless = (nmafit.ask("select", network, candidates=name, levels="within", **options) for name in "xz")
    assert (real.alarms, real.document["preferred"]) == (("covariates_preferred",), True)
    assert (useless.alarms, useless.document["preferred"]) == ((), False)
    assert real["effects"].caveats == (EXPLORATORY,)
