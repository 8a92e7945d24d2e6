"""Bridges in stages. Under a vague prior an unanchored effect is an arm's own outcome less its predicted baseline."""

import numpy as np
import pytest
from scipy.special import digamma, polygamma
from scipy.stats import norm
from support import run_json
from support.agreement import assert_agrees, disagreements
from support.broken_networks import PRIORS, TRIALS, simulate, write

import nmafit

KINDS = ["continuous", "binary", "rate"]


def own_moments(row):
    """The mean and variance of an arm's true outcome on the link scale, under a flat prior."""
    if "mean" in row:
        return row["mean"], row["se"] ** 2
    if "exposure" in row:
        return digamma(row["events"]) - np.log(row["exposure"]), polygamma(1, row["events"])
    counts = np.array([row["events"], row["n"] - row["events"]])
    return digamma(counts) @ [1, -1], polygamma(1, counts).sum()


def mean_square(summary):
    return summary["mean"] ** 2 + summary["sd"] ** 2


def baseline_by_quadrature(rows):
    """The mean and SD of normal control arms under `PRIORS`."""
    y, se = np.array([[row["mean"], row["se"]] for row in rows]).T
    mean, sd = np.meshgrid(np.linspace(-3, 3, 600), np.linspace(0.0025, 2.9975, 600))
    density = norm.pdf(y, mean[..., None], np.hypot(se, sd[..., None])).prod(-1) * norm.pdf(mean / 2) * norm.pdf(sd * 2)
    density /= density.sum()
    centres = {name: (density * x).sum() for name, x in (("mean", mean), ("sd", sd))}
    return {
        name: {"mean": centres[name], "sd": np.sqrt((density * (x - centres[name]) ** 2).sum())}
        for name, x in (("mean", mean), ("sd", sd))
    }


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("effects", ["random", "common"])
def test_predicted_leaves_randomised_results_exactly_as_they_were(tmp_path, kind, effects):
    path = write(tmp_path, simulate(np.random.default_rng(1), kind, [*TRIALS, "X", "B", "A", "Y", "Y"]))
    plain, bridged = (
        run_json("fit", path, "--control", "A", "--effects", effects, "--ess", 2000, *more)
        for more in ([], ["--baseline", "predicted"])
    )
    for name in "BC":
        assert bridged["effects"][name] == plain["effects"][name] | {"caveat": ""}
    assert (bridged["tau"], bridged["fit"]) == (plain["tau"], plain["fit"])
    assert plain["effects"]["X"] is None
    assert bridged["effects"]["X"]["caveat"] == "unanchored"
    assert bridged["effects"]["X"]["ess"] >= 2000
    assert [row["treatment"] for row in bridged["single_arm_check"]["rows"]] == ["B", "A"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("baseline", ["predicted", "exchangeable-trials"])
def test_a_single_arm_is_its_outcome_less_a_new_baseline(tmp_path, kind, baseline):
    rows = simulate(np.random.default_rng(2), kind, [*TRIALS, "X"], size=25)
    result = nmafit.fit(
        write(tmp_path, rows), control="A", baseline=baseline, **PRIORS | {"prior_effect": "normal(0,300)"}
    ).to_dict()
    own, variance = own_moments(rows[-1])
    mean, sd = result["baseline"].values()
    variance += mean["sd"] ** 2 + mean_square(sd) + mean_square(result["tau"])
    assert_agrees(result["effects"]["X"], {"mean": own - mean["mean"], "sd": np.sqrt(variance)}, exact=True)


def test_the_forecast_comes_from_the_trials_control_arms_alone(tmp_path):
    rows = simulate(np.random.default_rng(3), "continuous", [*TRIALS, "X", "A"])
    rows[-1]["mean"] = 5
    result = nmafit.fit(write(tmp_path, rows), control="A", baseline="predicted", **PRIORS).to_dict()
    for name, expected in baseline_by_quadrature([row for row in rows[:-1] if row["treatment"] == "A"]).items():
        assert_agrees(result["baseline"][name], expected, name, exact=True)
    [check] = result["single_arm_check"]["rows"]
    assert not check["inside"] and check["p"] < 0.01


def test_trials_apart_are_joined_and_keep_their_own_contrast(tmp_path):
    rows = simulate(np.random.default_rng(4), "continuous", [*TRIALS, "XY"])
    plain, bridged = (
        nmafit.fit(write(tmp_path, rows), control="A", effects="common", baseline=baseline, contrast="Y-X").to_dict()
        for baseline in ("unrelated", "predicted")
    )
    assert bridged["contrasts"]["rows"][0] == pytest.approx(plain["contrasts"]["rows"][0])
    mean, sd = bridged["baseline"].values()
    variance = rows[-1]["se"] ** 2 + mean["sd"] ** 2 + mean_square(sd)
    assert_agrees(bridged["effects"]["Y"], {"mean": rows[-1]["mean"] - mean["mean"], "sd": variance**0.5}, exact=True)


def test_the_cut_of_counts_is_that_of_their_normal_limit(tmp_path):
    """Single arms at odds with the trials move tau and the effects, but not the baselines' distribution."""
    counts = simulate(np.random.default_rng(5), "binary", [*TRIALS, "B", "B", "A", "X"], size=20_000)
    counts[-3]["events"], counts[-2]["events"] = 17_000, 15_000
    means = [
        {"study": row["study"], "treatment": row["treatment"], "mean": mean, "se": variance**0.5}
        for row in counts
        for mean, variance in [own_moments(row)]
    ]
    options = {"baseline": "exchangeable-trials", "ess": 5000, **PRIORS}
    ours, limit = (nmafit.fit(write(tmp_path, rows), control="A", **options).to_dict() for rows in (counts, means))
    trials, joint = (
        nmafit.fit(write(tmp_path, rows), control="A", **options | {"baseline": "exchangeable"}).to_dict()
        for rows in (means[:-4], means)
    )
    for name in "BCX":
        assert_agrees(ours["effects"][name], limit["effects"][name], name)
    assert_agrees(ours["tau"], limit["tau"])
    for name in ("mean", "sd"):
        assert_agrees(ours["baseline"][name], trials["baseline"][name], name)
        assert disagreements(ours["baseline"][name], joint["baseline"][name])


def test_a_single_arm_without_events_rests_on_the_prior(tmp_path):
    rows = simulate(np.random.default_rng(6), "binary", [*TRIALS, "X"])
    rows[-1]["events"] = 0
    result = nmafit.fit(write(tmp_path, rows), control="A", baseline="predicted", effects="common").to_dict()
    assert result["effects"]["X"]["caveat"] == "rests on the prior; unanchored"
    baseline = np.random.default_rng(0).normal(
        result["baseline"]["mean"]["mean"], result["baseline"]["sd"]["mean"], 400
    )
    d = np.linspace(-60, 5, 3000)
    density = norm.pdf(d / 10) * ((1 + np.exp(baseline[:, None] + d)) ** -120.0).mean(0)
    assert_agrees(result["effects"]["X"], {"mean": np.average(d, weights=density)}, exact=True)
    assert {row["tipping_point"] for row in result["tipping_points"]["rows"]} == {None}


def aged(seed):
    """Outcomes rise by 0.1 for each year of age."""
    rows = simulate(np.random.default_rng(seed), "continuous", [*TRIALS, "X"], sd=0.01, tau=0, size=10_000)
    ages = {f"s{number}": age for number, age in enumerate([40, 44, 48, 52, 56, 60, 64, 68, 63])}
    return [row | {"age": ages[row["study"]], "mean": row["mean"] + 0.1 * ages[row["study"]]} for row in rows]


def test_covariates_sharpen_the_forecast(tmp_path):
    rows = aged(7)
    result = nmafit.fit(
        write(tmp_path, rows), control="A", baseline="predicted", across="age", effects="common"
    ).to_dict()
    line = np.polyfit(*np.array([[row["age"], row["mean"]] for row in rows if row["treatment"] == "A"]).T, 1)
    assert_agrees(result["slopes"]["age (across)"], {"mean": line[0]}, exact=True)
    assert_agrees(result["effects"]["X"], {"mean": rows[-1]["mean"] - np.polyval(line, 63)}, exact=True)
    assert result["effects"]["X"]["sd"] < 0.1


def test_matching_takes_the_nearest_control_arm(tmp_path):
    rows = aged(8)
    result = nmafit.fit(
        write(tmp_path, rows), control="A", baseline="matched", match_on="age", effects="common"
    ).to_dict()
    nearest = next(row for row in rows if row["age"] == 64)
    expected = {"mean": rows[-1]["mean"] - nearest["mean"], "sd": 0.02 * np.sqrt(2)}
    assert_agrees(result["effects"]["X"], expected, exact=True)
    assert any("s8 to s6" in note for note in result["notes"])


@pytest.mark.parametrize(
    "bridge",
    [
        {"baseline": "predicted", "prior_bridge_sd": "none"},
        {"baseline": "predicted", "prior_effect": "normal(0,100)"},
        {"baseline": "exchangeable"},
        {"constructed_control": "0"},
    ],
)
def test_at_the_tipping_point_the_interval_ends_at_zero(tmp_path, bridge):
    rows = simulate(np.random.default_rng(9), "continuous", [*TRIALS, "X", "X"])
    options = {"prior_effect": "normal(0,1)", "prior_tau": "halfnormal(0.3)", **bridge}
    tipping = nmafit.fit(write(tmp_path, rows), control="A", **options).to_dict()["tipping_points"]["rows"]
    point = next(row for row in tipping if row["contrast"] == "X vs A")
    for row in rows[-2:]:  # a higher control outcome is a lower treated one
        row["mean"] -= point["shift_q025"]
    effect = nmafit.fit(write(tmp_path, rows), control="A", **options).to_dict()["effects"]["X"]
    assert_agrees(effect, {"q025": 0, "ess": effect["ess"]})


def test_holdout_predicts_each_control_arm_from_the_others(tmp_path):
    rows = simulate(np.random.default_rng(10), "continuous", TRIALS, sd=0.1)
    rows[0]["mean"] = 2
    flags = [part for name, prior in PRIORS.items() for part in ("--" + name.replace("_", "-"), prior)]
    result = run_json("holdout", write(tmp_path, rows), "--control", "A", *flags)
    first, *others = result["tables"]["holdout"]["rows"]
    assert (result["arms"], result["inside"], first["inside"], len(others)) == (7, 6, False, 6)
    expected = baseline_by_quadrature([row for row in rows[1:] if row["treatment"] == "A"])
    sd = np.sqrt(expected["mean"]["sd"] ** 2 + mean_square(expected["sd"]) + rows[0]["se"] ** 2)
    assert_agrees(
        {"median": first["predicted"], "sd": sd, "ess": 4000}, {"median": expected["mean"]["mean"]}, exact=True
    )


@pytest.mark.parametrize("kind", ["binary", "rate"])
def test_holdout_covers_exchangeable_counts(tmp_path, kind):
    result = run_json(
        "holdout",
        write(tmp_path, simulate(np.random.default_rng(11), kind, ["AB"] * 10)),
        "--control",
        "A",
        "--ess",
        500,
    )
    assert result["inside"] >= 8
    assert all(row["q975"] < 3 * row["predicted"] for row in result["tables"]["holdout"]["rows"])
