"""Models that hold every study at once, against the same models written for JAGS in the usual contrast form."""

import numpy as np
import pytest
from support import jags
from support.agreement import assert_agrees
from support.broken_networks import PRIORS, TRIALS, simulate, write

import nmafit
from nmafit.results.estimate import summarise

LIKELIHOODS = {
    "binary": "y[a] ~ dbin(ilogit(eta[a]), size[a])",
    "rate": "y[a] ~ dpois(exp(eta[a]) * size[a])",
    "continuous": "y[a] ~ dnorm(eta[a], size[a])",
}
MODEL = """model {
  for (a in 1:arms) {
    u[a] ~ dnorm(0, 1)
    eta[a] <- mu[study[a]] + d[t[a]] + three * omega * sqrt(0.5) * (v[g[a], t[a]] - v[g[a], 1])
      + (t[a] > 1) * tau[h[a]] * (sqrt(0.5) * w[study[a]] + sqrt(k[a] - 0.5) * u[a])
    LIKELIHOOD
  }
  for (i in 1:studies) { z[i] ~ dnorm(0, 1)  mu[i] <- m + s * z[i]  w[i] ~ dnorm(0, 1) }
  d[1] <- 0
  for (j in 2:treatments) { d[j] ~ dnorm(0, 1 / 9) }
  for (c in 1:2) {
    tau[c] ~ dnorm(0, 1 / 0.09) T(0,)
    for (j in 1:treatments) { v[c, j] ~ dnorm(0, 1) }
  }
  omega ~ dnorm(0, 1 / 0.09) T(0,)
  m ~ dnorm(0, 1 / 4)
  s ~ dnorm(0, 4) T(0,)
}"""


def by_jags(rows, kind, names, *, design_effects=False, tau_by=None, tau_per_addition=False, **_):
    def column(name):
        return np.array([row[name] for row in rows])

    series = 1 + (column("design") == "series")
    data = {
        "arms": len(rows),
        "studies": len(set(column("study"))),
        "treatments": len(names),
        "study": [int(study[1:]) + 1 for study in column("study")],
        "t": [names.index(name) + 1 for name in column("treatment")],
        "y": column("mean" if kind == "continuous" else "events"),
        "size": column("se") ** -2 if kind == "continuous" else column("n" if kind == "binary" else "exposure"),
        "three": design_effects,
        "g": series,
        "h": series if tau_by else series * 0 + 1,
        "k": [1 + tau_per_addition * name.count("+") for name in column("treatment")],
    }
    model = MODEL.replace("LIKELIHOOD", LIKELIHOODS[kind])
    draws = jags.sample(model, data, ["d", "m", "s", "tau", "omega"], draws=8000, chains=2, inits={"m": 0})
    return {
        name: summarise(values[None], diagnose=True)[0].cells(diagnostics=True)
        for name, values in draws.items()
        if name != "d[1]"
    }


@pytest.mark.parametrize(
    ("kind", "studies", "options"),
    [
        ("binary", [*TRIALS, "X", "X", "B", "A"], {}),
        ("rate", [*TRIALS, "XY", "B"], {}),
        ("binary", ["AB", "AB", "AB", "B", "B", "A"], {}),
        ("continuous", [*TRIALS, "X", "B", "B", "C"], {"design_effects": True, "prior_design_sd": "halfnormal(0.3)"}),
        ("continuous", [*TRIALS, "X", "X", "B", "B", "C"], {"tau_by": "design", "tau_per_addition": True}),
    ],
    ids=["multi-arm", "trial apart", "pairwise", "three levels", "heterogeneity"],
)
def test_exchangeable_baselines_agree_with_jags(tmp_path, kind, studies, options):
    rows = simulate(np.random.default_rng(3), kind, studies, size=40)
    rows = [row | {"treatment": row["treatment"].replace("C", "B+C+D")} for row in rows]
    names = sorted({row["treatment"] for row in rows})
    theirs = by_jags(rows, kind, names, **options)
    fit = nmafit.fit(
        write(tmp_path, rows), control="A", baseline="exchangeable", reference="A", ess=4000, **PRIORS, **options
    )
    for row in fit.relative_effects().rows():
        assert_agrees(row, theirs[f"d[{names.index(row['treatment']) + 1}]"], row["treatment"])
    nodes = {"mean": "m", "sd": "s", "tau": "tau[1]", "tau, rct": "tau[1]", "tau, series": "tau[2]"}
    for table in fit.parameters().values():
        for row in table.rows():
            assert_agrees(row, theirs[nodes.get(row["parameter"], "omega")], row["parameter"])


def test_the_reference_changes_no_contrast_when_the_control_is_known(tmp_path):
    path = write(tmp_path, simulate(np.random.default_rng(4), "continuous", [*TRIALS, "X"]))
    one, other = (nmafit.fit(path, baseline="exchangeable", control="A", reference=name).to_dict() for name in "AX")
    flipped = other["effects"]["A"]
    assert_agrees(one["effects"]["X"], {"mean": -flipped["mean"], "sd": flipped["sd"], "ess": flipped["ess"]})
    assert_agrees(one["baseline"]["mean"], other["baseline"]["mean"])


def test_a_study_of_contrasts_says_nothing_of_baselines(tmp_path):
    rows = simulate(np.random.default_rng(5), "continuous", [*TRIALS, "X"])
    extra = [{"study": "c", "treatment": "A"}, {"study": "c", "treatment": "Y", "diff": 0.7, "se": 0.2}]
    options = {"baseline": "exchangeable", "effects": "common", "reference": "A"}
    without, mixed = (
        nmafit.fit(write(tmp_path, own), control="A", **options).to_dict() for own in (rows, rows + extra)
    )
    assert_agrees(mixed["baseline"]["mean"], without["baseline"]["mean"])
    assert_agrees(mixed["effects"]["Y"], {"mean": 0.7, "sd": 0.2}, exact=True)


@pytest.mark.parametrize("weight", [{"power_prior": "s1=0.25"}, {"quality": ["rct=1", "s1=0.5"]}])
def test_a_quarter_of_the_power_is_a_quarter_of_the_counts(tmp_path, weight):
    def rows(times):
        counts = [("s0", "A", 10, 50), ("s0", "B", 20, 50), ("s1", "A", 9 * times, 20 * times)]
        counts.append(("s1", "B", 5 * times, 20 * times))
        return [dict(zip(("study", "treatment", "events", "n"), arm, strict=True), design="rct") for arm in counts]

    weighted = nmafit.fit(write(tmp_path, rows(4)), effects="common", **weight).to_dict()
    smaller = nmafit.fit(write(tmp_path, rows(1)), effects="common", seed=2).to_dict()
    assert_agrees(weighted["effects"]["B"], smaller["effects"]["B"])


def test_a_constructed_control_is_an_arm_with_the_assumed_risk(tmp_path):
    rows = simulate(np.random.default_rng(6), "binary", ["AB", "AB", "X"])
    typed = nmafit.fit(write(tmp_path, [*rows, rows[-1] | {"treatment": "A", "events": 30}]), seed=2).to_dict()
    rows[-1]["assumed"] = 0.25
    constructed = nmafit.fit(write(tmp_path, rows), constructed_control="assumed", control="A").to_dict()
    assert_agrees(constructed["effects"]["X"], typed["effects"]["X"])
    assert constructed["effects"]["X"]["caveat"] == "unanchored"


def test_constructed_arms_are_the_control_whichever_study_comes_first(tmp_path):
    rows = simulate(np.random.default_rng(7), "continuous", ["X", "AB", "AB"])
    rows = [row | {"treatment": row["treatment"].replace("A", "usual care")} for row in rows]
    result = nmafit.fit(write(tmp_path, rows), constructed_control="0", baseline="exchangeable", ess=500).to_dict()
    assert result["reference"] == "usual care"
    assert any("outcome on usual care" in note for note in result["notes"])
