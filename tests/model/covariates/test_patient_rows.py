"""Simulated patient rows against JAGS and closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import jags
from support.agreement import Z, assert_agrees
from support.regression_trials import arm_means, indices, simulate_rows

import nmafit
from nmafit.errors import InputError
from nmafit.model.assemble import assemble
from nmafit.results.estimate import summarise
from nmafit.spec import Spec

PRIORS = {"prior_effect": "normal(0,2)", "prior_slope": "normal(0,2)", "prior_tau": "halfnormal(0.5)"}
MODEL = """model {{
  for (r in 1:length(y)) {{
    eta[r] <- m[study[r]] + side[r] * delta[study[r]] + (pi + gamma * side[r]) * x[r]
    {likelihood}
  }}
  for (s in 1:length(t)) {{
    m[s] ~ dnorm(0, 1.0E-4)
    delta[s] ~ dnorm(d[t[s]], 1 / tau^2)
    sigma[s] ~ dunif(0, 5)
  }}
  for (k in 1:max(t)) {{ d[k] ~ dnorm(0, 0.25) }}
  pi ~ dnorm(0, 0.25)
  gamma ~ dnorm(0, 0.25)
  tau ~ dnorm(0, 4) T(0,)
  total <- -2 * sum(l)
}}"""
BERNOULLI = "y[r] ~ dbern(p[r]); l[r] <- logdensity.bern(y[r], p[r])"
# Each invalid risk has no likelihood, as under a bounded link.
BOUNDED = f"p[r] <- min(max(q[r], 1.0E-9), 1 - 1.0E-9); ok[r] ~ dbern(step(q[r]) * step(1 - q[r])); {BERNOULLI}"
LIKELIHOODS = {
    ("continuous", "identity"): "y[r] ~ dnorm(eta[r], w[r]); w[r] <- 1 / sigma[study[r]]^2; "
    "l[r] <- logdensity.norm(y[r], eta[r], w[r])",
    ("binary", "logit"): f"logit(p[r]) <- eta[r]; {BERNOULLI}",
    ("binary", "probit"): f"p[r] <- min(max(phi(eta[r]), 1.0E-12), 1 - 1.0E-12); {BERNOULLI}",
    ("binary", "cloglog"): f"cloglog(p[r]) <- eta[r] + log(followup[r]); {BERNOULLI}",
    ("binary", "log"): f"q[r] <- exp(eta[r]); {BOUNDED}",
    ("rate", "log"): "mu[r] <- exposure[r] * exp(eta[r]); y[r] ~ dpois(mu[r]); "
    "l[r] <- logdensity.pois(y[r], mu[r]) - logdensity.pois(y[r], y[r])",
}


@pytest.mark.parametrize(("kind", "link"), LIKELIHOODS)
def test_rows_agree_with_jags(kind, link):
    rows = simulate_rows(3, kind, size=20, link=link)
    study, treatment, arm = indices(rows)
    if link == "cloglog":
        rows["followup"] = np.random.default_rng(1).uniform(0.5, 2, len(arm)).tolist()
    sigma = {"prior_sigma": "uniform(0,5)"} if kind == "continuous" else {}
    options = {"within": "x", "interact": "x", "link": link, "prior_baseline": "normal(0,100)", "ess": 2000}
    ours = nmafit.fit(rows, **options, **PRIORS, **sigma).to_dict()
    data = {name: np.array(rows[name]) for name in ("y", "exposure", "followup") if name in rows}
    data |= {"study": study + 1, "side": 1 * (treatment > 0), "x": rows["x"] - arm_means(rows["x"], arm)}
    data |= {"t": [1, 2, 3, 1], "ok": np.ones(len(arm))}
    inits = {"m": np.full(4, -1.0), "delta": np.zeros(4), "pi": 0, "gamma": 0, "tau": 0.3}
    model, monitor = MODEL.format(likelihood=LIKELIHOODS[kind, link]), ["d", "pi", "gamma", "tau", "sigma", "total"]
    draws = jags.sample(model, data, monitor, draws=1500, warmup=300, inits=inits)
    theirs = {name: summarise(values[None], diagnose=True)[0].cells(True) for name, values in draws.items()}
    pairs = {f"d[{index + 1}]": ours["effects"][name] for index, name in enumerate("ABC")} | {"tau": ours["tau"]}
    pairs |= {"pi": ours["slopes"]["x (within)"], "gamma": ours["slopes"]["x:treatment (within)"]}
    pairs |= {f"sigma[{int(name[1:]) + 1}]": summary for name, summary in ours.get("sigma", {}).items()}
    for name, summary in pairs.items():
        assert_agrees(summary, theirs[name], name)
    error = theirs["total"]["sd"] * np.sqrt(1 / theirs["total"]["ess"] + 1 / 1000)
    assert ours["fit"]["resdev"] == pytest.approx(theirs["total"]["mean"], abs=Z * error)
    assert ours["fit"]["points"] == len(arm)


def test_pooled_slopes_are_an_analysis_of_covariance():
    rows = simulate_rows(5, size=200)
    study, treatment, _ = indices(rows)
    groups = [np.array(rows["group"]) == name for name in ("mid", "top")]
    design = np.column_stack([np.eye(4)[treatment, 1:], rows["x"], *groups, np.eye(4)[study]])
    estimate, squares, *_ = np.linalg.lstsq(design, rows["y"], rcond=None)
    sd = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * squares / (len(design) - 13))
    ours = nmafit.fit(rows, within="x,group", pool_slopes=True, sigma="common", effects="common").to_dict()
    slopes = [ours["slopes"][f"{name} (pooled)"] for name in ("x", "group=mid", "group=top")]
    for index, summary in enumerate([*map(ours["effects"].get, "ABC"), *slopes]):
        assert_agrees(summary, {"mean": estimate[index], "sd": sd[index]}, str(index), exact=True)


def test_ecological_bias_is_the_difference_of_the_two_levels():
    ours = nmafit.fit(simulate_rows(2, studies=9), within="x", across="x", interact="x", regress="x").to_dict()
    for name in ("x", "x:treatment"):
        difference = ours["slopes"][f"{name} (across)"]["mean"] - ours["slopes"][f"{name} (within)"]["mean"]
        assert ours["ecological_bias"][name]["mean"] == pytest.approx(difference)


@pytest.mark.parametrize(("kind", "link"), [("binary", "logit"), ("binary", "probit"), ("rate", "log")])
def test_totals_give_the_dic_of_the_rows(kind, link):
    rows = simulate_rows(4, kind)
    plain = nmafit.fit(rows, link=link, effects="common").to_dict()["fit"]
    pinned = nmafit.fit(rows, link=link, effects="common", within="x", prior_slope="normal(0,1e-6)").to_dict()["fit"]
    # The deviance of 7 free parameters has an SD of sqrt(14), and enters the DIC twice.
    assert plain["dic"] == pytest.approx(pinned["dic"], abs=2 * Z * np.sqrt(14 * 2 / 4000))


@pytest.mark.parametrize("kind", ["continuous", "binary"])
def test_half_the_weight_on_doubled_rows_changes_nothing(kind):
    rows = simulate_rows(6, kind)
    first = rows["study"].count("S0")
    doubled = {name: column[:first] + column for name, column in rows.items()}
    options = {"within": "x", "effects": "common", "prior_sigma": "uniform(0,5)", "ess": 4000, **PRIORS}
    once, twice = nmafit.fit(rows, **options).to_dict(), nmafit.fit(doubled, power_prior="S0=0.5", **options).to_dict()
    for group in ("effects", "slopes", *(["sigma"] * (kind == "continuous"))):
        for name, summary in once[group].items():
            assert_agrees(twice[group][name], summary, name)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), power=st.integers(-6, 6), origin=st.sampled_from([0, -40, 2000]))
def test_units_and_origins_of_covariates_change_nothing(seed, power, origin):
    rows = simulate_rows(seed, studies=6)
    moved = rows | {"x": [(value + origin) * 10.0**power for value in rows["x"]]}
    options = {"within": "x", "interact": "x", "regress": "x", "effects": "common", "sigma": "common", "ess": 400}
    first, second = (nmafit.fit(data, **options).to_dict() for data in (rows, moved))
    assert second["fit"]["dic"] == pytest.approx(first["fit"]["dic"], abs=1e-4)
    for name, summary in first["slopes"].items():
        assert second["slopes"][name]["mean"] * 10.0**power == pytest.approx(summary["mean"], abs=1e-4)


def test_effects_at_a_value_move_by_the_within_interaction():
    rows = simulate_rows(7)
    ours = nmafit.fit(rows, within="x", interact="x", interactions="independent", at="x=1|-1").to_dict()
    found = {(row["value"], row["treatment"]): row["mean"] for row in ours["effects_at"]["rows"]}
    for name in "ABC":
        assert found[1, name] == pytest.approx(ours["effects"][name]["mean"])
        assert found[1, name] - found[-1, name] == pytest.approx(2 * ours["slopes"][f"x:{name} (within)"]["mean"])


def texts(model):
    return [note.text for note in model.notes]


def with_aggregate_study(rows):
    arms = {"study": ["T", "T"], "treatment": ["placebo", "A"], "mean": [0, 1], "se": [0.3, 0.3], "x": [0.5, None]}
    return nmafit.read(arms, ipd=rows)


def test_a_missing_mean_is_refused_or_imputed_and_listed():
    rows = simulate_rows(8)
    network = with_aggregate_study(rows)
    with pytest.raises(InputError, match=r"row 3 \(T\): x is missing.*--impute-covariates"):
        assemble(network, Spec.of(across="x"))
    model = assemble(network, Spec.of(across="x", impute_covariates=True))
    [note] = [note for note in texts(model) if note.startswith("Imputed")]
    assert f"x = {np.mean(rows['x']):.6g}" in note and "(T), arm A" in note
    assert not any("Imputed" in note for note in texts(assemble(network, Spec.of(within="x"))))


def test_a_patient_without_a_covariate_is_never_dropped_silently():
    rows = simulate_rows(8)
    rows["x"][4] = None
    with pytest.raises(InputError, match=r"row 6: x is missing.*--complete-cases x"):
        nmafit.fit(rows, within="x")
    model = assemble(nmafit.read(rows), Spec.of(within="x", impute_covariates=True))
    assert any("arm's mean: x" in note and "row 6" in note for note in texts(model))
    assert model.points.sum() == len(rows["y"])


def test_a_study_without_spread_needs_a_common_sigma():
    rows = simulate_rows(9)
    rows = {name: [column[0], column[25], *column[50:]] for name, column in rows.items()}
    with pytest.raises(InputError, match=r"S0.*--sigma common"):
        nmafit.fit(rows)
    assert nmafit.fit(rows, sigma="common", ess=200).model_fit()["points"] == [152]


@pytest.mark.parametrize("kind", ["binary", "rate"])
def test_a_group_without_events_is_labelled(kind):
    rows = simulate_rows(1, kind, size=60)
    assert not any("separates" in note for note in texts(assemble(nmafit.read(rows), Spec.of(within="x,group"))))
    rows["y"] = [y * (group != "top") for y, group in zip(rows["y"], rows["group"], strict=True)]
    ours = nmafit.fit(rows, within="x,group", effects="common", ess=400).to_dict()
    assert [name for name, slope in ours["slopes"].items() if slope["caveat"]] == ["group=top (within)"]
    assert "separated" in ours["effects"]["A"]["caveat"]
    assert sum("group=top (within) separates" in note for note in ours["notes"]) == 1


@pytest.mark.parametrize("kind", ["binary", "rate"])
@pytest.mark.parametrize("is_separated", [True, False])
def test_separation_by_a_combination_of_covariates(kind, is_separated):
    """Neither u nor v parts the patients alone, and w has no part in it. One stray event bounds the slopes again."""
    rng = np.random.default_rng(0)
    u, v, w = rng.integers(0, 3, 200), rng.integers(0, 3, 200), rng.standard_normal(200)
    v = np.maximum(u, v)
    y = (u == v) * rng.integers(0, 2, 200)
    y[np.flatnonzero(u != v)[0]] = not is_separated
    rows = {"study": ["s"] * 200, "treatment": ["placebo", "A"] * 100, "y": y, "u": u, "v": v, "w": w}
    rows |= {"exposure": np.ones(200)} if kind == "rate" else {}
    model = assemble(nmafit.read({name: list(column) for name, column in rows.items()}), Spec.of(within="u,v,w"))
    said = [note.split(" separates")[0] for note in texts(model) if "separates" in note]
    assert said == ["A combination of u (within), v (within)"] * is_separated


def test_complete_separation_by_continuous_covariates():
    u, v = np.random.default_rng(1).standard_normal((2, 600))
    rows = {"study": ["s"] * 600, "treatment": ["placebo", "A"] * 300, "u": u.tolist(), "v": v.tolist()}
    network = nmafit.read(rows | {"y": (u + v > 0).astype(int).tolist()})
    assert any("separates" in note for note in texts(assemble(network, Spec.of(within="u,v"))))
    assert not any("separates" in note for note in texts(assemble(network, Spec.of(within="u"))))
