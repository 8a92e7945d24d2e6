"""Plans and checks on simulated survival times, and on simulated patients under population adjustment."""

import numpy as np
import pytest
from support import run, run_json
from support.reporting import words

import nmafit
from nmafit.report.exhibits import NOT_DRAWN

SURVIVAL = {"effects": "common", "hazard": "weibull", "horizon": 30, "survival_in": "One", "ess": 300}
ADJUSTED = {"ipd": "patients.csv", "adjust": "age", "effects": "common", "target_study": "Theirs", "ess": 300}
TARGETED = ADJUSTED | {"target_study": None, "target": {"age_mean": 55, "age_sd": 8}, "target_baseline": "Theirs"}


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, times, patients = np.random.default_rng(1), ["study,treatment,time,status"], ["study,treatment,y,age"]
    for study, treatment, months in [("One", "A", 20), ("One", "B", 30), ("Two", "A", 24), ("Two", "B", 33)]:
        times += [f"{study},{treatment},{min(time, 48)},{int(time < 48)}" for time in months * rng.weibull(1.3, 50)]
    for treatment, effect in [("Placebo", 0), ("B", 1)] * 100:
        age = rng.normal(54, 10)
        patients.append(f"Ours,{treatment},{int(rng.logistic() < effect * (1 + 0.03 * (age - 54)) - 1)},{age}")
    arms = ["study,treatment,events,n,age_mean,age_sd", "Theirs,Placebo,60,200,58,9", "Theirs,B,110,200,58,9"]
    for name, lines in (("times", times), ("patients", patients), ("arms", arms)):
        (tmp_path / f"{name}.csv").write_text("\n".join(lines))


@pytest.mark.parametrize(
    ("file", "options", "question"), [("times.csv", SURVIVAL, "curves"), ("arms.csv", ADJUSTED, "populations")]
)
def test_a_plan_gives_the_numbers_of_its_commands(tmp_path, file, options, question):
    keys = {"data": file, **options, "ask": [question], "report": "report.html"}
    (tmp_path / "plan.toml").write_text("".join(f"{key} = {value!r}\n" for key, value in keys.items()))
    [outcome] = run_json("run", "plan.toml", "--out", "out")["outcomes"]
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    assert outcome["fit"]["effects"] == run_json("fit", file, *flags)["effects"]
    assert outcome["questions"][question]["tables"] == run_json(question, file, *flags)["tables"]
    assert NOT_DRAWN not in words(tmp_path / "out" / "report.html")


@pytest.mark.parametrize(
    ("file", "options", "study"),
    [("times.csv", SURVIVAL, "One"), ("arms.csv", ADJUSTED, "Theirs"), ("arms.csv", TARGETED, "Theirs")],
)
def test_the_study_that_gives_the_population_can_be_left_out(file, options, study):
    effects = nmafit.ask("leave-one-out", file, workers=1, **options)["effects"]
    assert effects.row(study=study, treatment="B")["mean"] is not None


def test_the_frequentist_refusal_of_a_spline_names_the_outcome():
    result = run("frequentist", "times.csv", "--effects", "common")
    assert result.exit_code == 2 and "survival outcomes" in result.stderr


@pytest.mark.usefixtures("no_figures")
def test_a_plan_for_a_maic_is_headed_as_one(tmp_path):
    arms = tmp_path / "arms.csv"
    arms.write_text(arms.read_text().replace("Theirs,B", "Theirs,C"))
    keys = {"data": "arms.csv", **ADJUSTED, "ask": ["maic"], "report": "report.html"}
    (tmp_path / "plan.toml").write_text("".join(f"{key} = {value!r}\n" for key, value in keys.items()))
    results = nmafit.run("plan.toml", "out")
    assert results.failures == {}
    assert results.to_dict()["title"] == "Population-adjusted indirect comparison"


def maic_plan(tmp_path, **keys):
    arms = tmp_path / "arms.csv"
    arms.write_text(arms.read_text().replace("Theirs,B", "Theirs,C"))
    keys = {"data": "arms.csv", "ipd": "patients.csv", "adjust": "age", "ess": 200, "report": "report.html", **keys}
    (tmp_path / "plan.toml").write_text("".join(f"{key} = {value!r}\n" for key, value in keys.items()))
    return "plan.toml"


@pytest.mark.usefixtures("no_figures")
def test_a_plan_that_asks_only_for_a_maic_and_an_stc_fits_no_network(tmp_path):
    results = nmafit.run(maic_plan(tmp_path, ask=["maic", "stc"], better="higher"), "out")
    [outcome] = results.to_dict()["outcomes"]
    assert results.failures == {} and outcome["fit"] is None and "error" not in outcome
    assert list(outcome["questions"]) == ["maic", "stc"]
    assert "Bayesian" not in words(tmp_path / "out" / "report.html")


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("keys", [{"effects": "common"}, {"ask": ["maic", "league"]}, {"draws": "draws.csv"}])
def test_a_plan_that_also_asks_something_of_a_network_has_one(tmp_path, keys):
    results = nmafit.run(maic_plan(tmp_path, **{"ask": ["maic"], **keys}), "out")
    assert results.to_dict()["outcomes"][0]["fit"]["reference"] == "Placebo"


def test_a_refused_maic_gives_its_own_reason(tmp_path):
    with pytest.raises(nmafit.InputError, match="height"):
        nmafit.run(maic_plan(tmp_path, ask=["maic"], adjust="height"), "out")
