"""What is said of each contrast, and which studies count as randomised."""

import csv

import numpy as np
import pytest
from support import run_json
from support.agreement import assert_agrees, disagreements
from support.broken_networks import EFFECTS, TRIALS, simulate, write

import nmafit
from nmafit.model.evidence import unrandomised_arms

BRIDGES = ["predicted", "exchangeable", "exchangeable-trials", "shared"]


@pytest.mark.parametrize("baseline", BRIDGES)
def test_a_file_of_draws_marks_unanchored_effects(tmp_path, baseline):
    path = write(tmp_path, simulate(np.random.default_rng(1), "continuous", [*TRIALS, "X"]))
    run_json("fit", path, "--control", "A", "--baseline", baseline, "--ess", 200, "--draws", tmp_path / "draws.csv")
    first = next(csv.DictReader((tmp_path / "draws.csv").read_text().splitlines()))
    assert {name: float(cell) for name, cell in first.items() if "unanchored" in name} == {"unanchored[X]": 1}
    assert {"d[B]", "d[X]", "tau"} <= set(first)


@pytest.mark.parametrize(
    ("designs", "expected"),
    [
        (["RCT", "cluster randomised", "registry-based RCT", "crossover", "phase 3", "open label"], False),
        (["Non-randomised", "nonrandomized trial", "non-RCT", "Cohort", "quasi-randomised", "NRSI", "obs"], True),
    ],
)
def test_designs_that_are_not_randomised(tmp_path, designs, expected):
    rows = simulate(np.random.default_rng(2), "continuous", ["AB"] * len(designs))
    rows = [row | {"design": designs[index // 2]} for index, row in enumerate(rows)]
    assert set(unrandomised_arms(nmafit.read(write(tmp_path, rows)))) == {expected}


def with_a_cohort():
    rows = simulate(np.random.default_rng(3), "continuous", [*TRIALS, "X", "AY"])
    return [*rows[:-2], *(row | {"design": "cohort", "mean": row["mean"] + 4} for row in rows[-2:])]


@pytest.mark.parametrize("baseline", ["unrelated", *BRIDGES])
def test_a_cohort_study_gives_no_randomised_contrast(tmp_path, baseline):
    result = nmafit.fit(
        write(tmp_path, with_a_cohort()), control="A", baseline=baseline, effects="common", ess=200
    ).to_dict()
    assert result["effects"]["Y"] is None
    assert any("s9" in note and "--include-unrandomised" in note for note in result["notes"])
    if baseline != "unrelated":
        assert (result["effects"]["B"]["caveat"], result["effects"]["X"]["caveat"]) == ("", "unanchored")
        assert [row["contrast"] for row in result["without_bridge"]["rows"]] == ["B vs A", "C vs A"]


@pytest.mark.parametrize("baseline", ["predicted", "exchangeable-trials"])
def test_only_randomised_trials_inform_the_baselines(tmp_path, baseline):
    rows, options = (
        with_a_cohort(),
        {"baseline": baseline, "effects": "common", "ess": 2000, "include_unrandomised": True},
    )
    ours, trials, counted = (
        nmafit.fit(write(tmp_path, own), control="A", prior_baseline_sd="halfnormal(2)", **options).to_dict()[
            "baseline"
        ]
        for own in (rows, rows[:-2], [row | {"design": "rct"} for row in rows])
    )
    for name in ("mean", "sd"):
        assert_agrees(ours[name], trials[name], name)
        assert disagreements(ours[name], counted[name])


def test_a_tau_for_each_design_is_not_shown_as_a_common_effect(tmp_path):
    result = nmafit.fit(write(tmp_path, with_a_cohort()), tau_by="design", ess=200).to_dict()
    assert result["tau"] == result["heterogeneity"]["tau, rct"] | {"parameter": "tau, rct"}


@pytest.mark.parametrize("seed", range(4))
def test_many_bridged_effects_never_lengthen_the_trials_run(tmp_path, seed):
    singles = "DEFGHIJKLMNOPQRSTUVW"
    effects = EFFECTS | dict.fromkeys(singles, 0.3)
    path = write(tmp_path, simulate(np.random.default_rng(seed), "continuous", [*TRIALS, *singles], effects))
    plain, bridged = (
        nmafit.fit(path, control="A", baseline=name, ess=1000, seed=seed) for name in ("unrelated", "predicted")
    )
    assert np.array_equal(plain.draws()["d[B]"], bridged.draws()["d[B]"])
    assert bridged.posterior.least_ess >= 1000


@pytest.mark.parametrize("baseline", ["predicted", "exchangeable-trials"])
def test_a_placebo_seen_only_in_a_single_arm_is_bridged_like_any_treatment(tmp_path, baseline):
    rows = simulate(np.random.default_rng(4), "continuous", [*TRIALS, "X"])
    named, placebo = (
        nmafit.fit(write(tmp_path, own), control="A", baseline=baseline, reference="A", ess=2000).to_dict()["effects"]
        for own in (rows, [*rows[:-1], rows[-1] | {"treatment": "placebo"}])
    )
    assert placebo["placebo"]["caveat"] == "unanchored"
    assert_agrees(placebo["placebo"], named["X"])
