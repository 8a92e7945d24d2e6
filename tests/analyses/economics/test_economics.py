import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, ndtr
from support import run, run_json
from support.agreement import Z

import nmafit
from nmafit.analyses.economics.incremental import incremental
from nmafit.analyses.economics.information import evppi

SIZE = 40_000


def gain(mean, sd):
    """E max(X, 0) - max(E X, 0) for a normal X."""
    z = abs(mean) / sd
    return sd * (np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) - z * ndtr(-z))


@pytest.fixture
def pair(table):
    """The effect of B is normal(1, 0.5)."""
    data = table("study,treatment,diff,se; 1,A,,; 1,B,1,0.5")
    return nmafit.fit(data, effects="common", prior_effect="normal(0,1000)", ess=SIZE)


def test_normal_net_benefit_in_closed_form(pair):
    costs = {"A": 0, "B": "normal(150,75)"}
    answer = pair.ask("economics", baseline_outcome="normal(3,1)", value=2, costs=costs, wtp=100, evppi="effect|cost")
    result, error = answer.to_dict(), Z * 125 / SIZE**0.5
    # The incremental net benefit is 200 d - cost: normal(50, 125).
    assert result["treatments"]["B"]["p_best"] == pytest.approx(ndtr(0.4), abs=Z * 0.5 / SIZE**0.5)
    assert result["treatments"]["B"]["benefit"] == pytest.approx(8, abs=Z * 2.3 / SIZE**0.5)
    exact = {"baseline": 0, "effect": gain(50, 100), "cost": gain(50, 75), "effect | cost": gain(50, 125)}
    assert result["evppi"] == pytest.approx(exact, abs=error / 2)
    assert result["evpi"] == pytest.approx(gain(50, 125), abs=error / 2)
    for row in answer["evpi"].rows():
        sd = np.hypot(row["wtp"], 75)
        assert row["evpi"] == pytest.approx(gain(2 * row["wtp"] - 150, sd), abs=Z * sd / SIZE**0.5)
        chance = answer["acceptability"].row(wtp=row["wtp"], treatment="B")
        assert chance["p_best"] == pytest.approx(ndtr((2 * row["wtp"] - 150) / sd), abs=Z * 0.5 / SIZE**0.5)
        assert abs(row["wtp"] - 75) < 2 or chance["optimal"] == (row["wtp"] > 75)


def test_the_lectures_model_by_quadrature(smoking, examples):
    flags = ["--baseline-outcome", "normal(-2.6,0.4)", "--value", "normal(15,4)", "--wtp", 1000]
    result = run_json("economics", examples / "smoking.csv", "--costs", examples / "smoking_costs.csv", *flags)
    nodes, weights = np.polynomial.hermite_e.hermegauss(21)
    for name, effect in zip(smoking.model.effect_names, smoking.effect_draws, strict=True):
        exact = 15 * np.average(expit(-2.6 + 0.4 * nodes + effect[..., None]).mean((0, 1)), weights=weights)
        assert result["treatments"][name]["benefit"] == pytest.approx(exact, rel=Z * 0.5 / effect.size**0.5)
    assert result["treatments"]["Self-help"]["cost"] == 45
    assert sum(row["p_best"] for row in result["treatments"].values()) == pytest.approx(1)


def test_amounts_for_each_treatment_and_event(pair, table):
    costs = table("Treatment,Cost (GBP),cost_sd,benefit,event_cost; a,10,,,; B,100,20,-0.5,7", "costs.csv")
    answer = pair.ask("economics", baseline_outcome=3, value=2, event_cost=5, costs=costs)
    first, second = answer["treatments"].rows()
    assert (first["benefit"], first["cost"]) == (6, 25)
    assert second["benefit"] == pytest.approx(7.5, abs=Z / SIZE**0.5)
    assert second["cost"] == pytest.approx(128, abs=Z * 21 / SIZE**0.5)
    assert np.std(answer["plane"]["extra_cost"]) == pytest.approx(np.hypot(20, 3.5), abs=Z * 21 / 1000**0.5)


def test_evppi_of_curves_products_and_noise():
    x, y, *noise = np.random.default_rng(1).standard_normal((32, SIZE))
    error = Z * 1.5 / SIZE**0.5

    def value(net, *parameters):
        return evppi(np.array([0 * net, net]), np.array(parameters))

    assert value(x * x - 1 + y, x) == pytest.approx(2 * np.exp(-0.5) / np.sqrt(2 * np.pi), abs=error)
    assert value(x * y + noise[0], x, y) == pytest.approx(1 / np.pi, abs=error)
    assert value(x + 0.01, *noise) == pytest.approx(0, abs=error / 4)


def test_evppi_of_many_correlated_parameters():
    rng = np.random.default_rng(2)
    effects = (rng.standard_normal((30, SIZE)) + 2 * rng.standard_normal(SIZE)) / 4 + np.linspace(0, 0.5, 30)[:, None]
    known = np.exp(effects)
    found = evppi(known * rng.normal(1, 0.3, SIZE) + rng.standard_normal(known.shape) / 2, effects)
    exact = known.max(0) - known[-1]
    assert found == pytest.approx(exact.mean(), abs=Z * exact.std() / SIZE**0.5)


def test_dominance_and_extended_dominance():
    rows = incremental(tuple("ABCDE"), np.array([1.0, 0.5, 2, 4, 5]), np.array([0.0, 10, 200, 300, 700]))
    assert [(row.status, row.against, row.icer) for row in rows] == [
        ("efficient", None, None),
        ("dominated", "A", None),
        ("extendedly dominated", None, None),
        ("efficient", "A", 100),
        ("efficient", "D", 400),
    ]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=2, max_size=7))
def test_the_frontier_is_what_some_willingness_to_pay_chooses(points):
    benefits, costs = np.array(points, float).T
    net = np.concatenate([[1e-3], np.arange(1, 400) / 60])[:, None] * benefits - costs
    chosen = (net > net.max(1, keepdims=True) - 1e-9).any(0)
    for row in incremental(tuple(range(len(points))), benefits, costs):
        assert (row.status in ("efficient", "equal")) == chosen[row.treatment]


def test_treatments_that_tie_share_the_chance(table):
    data = table("study,treatment,class,mean,se; 1,P,p,0,0.1; 1,A,x,5,0.1; 1,B,x,5,0.1")
    options = {"baseline_outcome": 0, "value": 1, "costs": {"P": 0, "A": 1, "B": 1}}
    answer = nmafit.ask("economics", data, classes="common", effects="common", ess=500, **options)
    assert answer["treatments"]["p_best"] == pytest.approx([0, 0.5, 0.5])


def test_what_is_not_estimable_is_left_out_and_said(broken):
    options = {"baseline_outcome": -2, "value": 1, "costs": dict.fromkeys("ABCXY", 1)}
    result = broken.ask("economics", **options).to_dict()
    assert [name for name, row in result["treatments"].items() if row is None] == ["X", "Y"]
    assert "X (not estimable), Y (not estimable)" in result["findings"][-1]
    with pytest.raises(nmafit.InputError, match="two treatments"):
        broken.ask("economics", among=["A", "X"], **options)
    with pytest.raises(nmafit.InputError, match="X has no draws: not estimable"):
        broken.economics(lambda draws: draws.effects["X"])


def test_an_effect_that_rests_on_the_prior_is_no_option(table):
    data = table("study,treatment,events,n; 1,A,10,50; 1,B,0,50; 2,A,10,50; 2,C,12,50")
    fit, costs = nmafit.fit(data, effects="common", ess=500), dict.fromkeys("ABC", 1)
    built_in = fit.economics(baseline_outcome=-2, value=-1, costs=costs)
    own = fit.economics(
        lambda draws: ({name: -risk for name, risk in draws.outcomes.items()}, costs), baseline_outcome=-2
    )
    without = fit.economics(baseline_outcome=-2, value=-1, costs=costs, among=["A", "C"]).document
    for answer in (built_in, own):
        assert answer.document["treatments"]["B"] is None and answer.document["best"] == "A"
        assert answer.document["treatments"]["A"]["p_best"] == without["treatments"]["A"]["p_best"]
        assert answer["treatments"].row(treatment="B")["caveat"] == "rests on the prior"
        assert "of the 2 that can be compared" in answer.findings[0]
        assert "B (rests on the prior)" in answer.findings[-1] and "rests on the prior" in answer["plane"].notes[0]
    with pytest.raises(nmafit.InputError, match="the prior would make the choice"):
        fit.economics(lambda draws: ({"Wait": 0, "Treat": -draws.effects["B"]}, {"Wait": 0, "Treat": 1}))


def test_an_own_model_gives_what_the_built_in_one_does(smoking):
    costs = dict(zip(smoking.model.effect_names, (0, 45, 600, 1100), strict=True))

    def model(draws):
        return {name: draws.parameters["years"] * risk for name, risk in draws.outcomes.items()}, costs

    options = {"baseline_outcome": "normal(-2.6,0.4)", "wtp": 1000}
    own, built_in = (
        smoking.economics(model, {"years": 15}, **options),
        smoking.economics(value=15, costs=costs, **options),
    )
    assert own.document == built_in.document


def test_an_own_models_parameters_are_valued(pair):
    def model(draws):
        return {"Wait": 0, "Treat": draws.effects["B"]}, {"Wait": 0, "Treat": draws.parameters["price"]}

    found = pair.economics(model, {"price": lambda rng, size: rng.normal(50, 30, size)}, wtp=60).document["evppi"]
    assert found == pytest.approx({"effect": gain(10, 30), "price": gain(10, 30)}, abs=Z * 30 / SIZE**0.5)


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ([1, 2], "two dicts"),
        (({"A": 0, "B": [1, 2]}, {"A": 0, "B": 0}), "one for each"),
        (({"A": 0, "B": np.nan},) * 2, "finite"),
    ],
)
def test_a_faulty_own_model_is_refused(smoking, result, cause):
    with pytest.raises(nmafit.InputError, match=cause):
        smoking.economics(lambda draws: result)


@pytest.mark.parametrize(
    ("costs", "flags", "cause"),
    [
        ("treatment,cost; A,0; Bee,5", [], "no cost for B"),
        ("treatment,cost; A,0; B,5; b,6", [], "more than one cost"),
        ("treatment,cost; A,0; B,", [], "row 3: the cost is missing"),
        ("treatment,cost; A,0; B,lots", [], "row 3: cost is 'lots'"),
        ('treatment,cost; A,0; B,"gamma(0,1)"', [], "row 3"),
        ("treatment,cost,sd; A,0,4; B,5,1", [], "row 2: an SD needs"),
        ("treatment,price; A,0; B,5", [], "needs the columns"),
        ("treatment,cost; A,0; B,5", ["--better", "lower"], "disagree"),
        ("treatment,cost; A,0; B,5", ["--wtp", "-1"], "--wtp"),
        ("treatment,cost; A,0; B,5", ["--evppi", "efect"], "Did you mean 'effect'"),
    ],
)
def test_refusals(table, costs, flags, cause):
    data, costs = table("study,treatment,mean,se; 1,A,0,1; 1,B,1,1"), table(costs, "costs.csv")
    result = run("economics", data, "--baseline-outcome", 0, "--value", 1, "--costs", costs, "--ess", 200, *flags)
    assert result.exit_code == 2 and cause in result.stderr
