"""Neither the order of rows nor the reference chooses a model. All of the data are invented or simulated."""

import csv
from pathlib import Path

import numpy as np
import pytest
from support.agreement import assert_agrees
from support.population_trials import simulate
from support.regression_trials import simulate_arms, simulate_rows

import nmafit
from nmafit.errors import InputError
from nmafit.model.assemble import assemble
from nmafit.model.control_names import is_control_name
from nmafit.spec import Spec

with (Path(__file__).parent / "anticoagulants_invented.csv").open(encoding="utf-8") as file:
    ROWS = list(csv.DictReader(file))
ANTICOAGULANTS = {name: [row[name] for row in ROWS] for name in ROWS[0]}


def renamed(data, **names):
    return data | {"treatment": [names.get(name, name) for name in data["treatment"]]}


def upside_down(data):
    return {name: cells[::-1] for name, cells in data.items()}


def only(data, *studies):
    return {
        name: [cell for cell, study in zip(data[name], data["study"], strict=True) if study in studies] for name in data
    }


def contrast(data, treatment, against, **options):
    fit = nmafit.fit(data, **{"effects": "common", "ess": 2000} | options)
    return fit.relative_effects(against).row(treatment=treatment)


ARMS, PATIENTS = (renamed(data, placebo="P") for data in (simulate_arms(1), simulate_rows(1, studies=6)))
PAIRWISE = only(ARMS, "S0", "S6", "S12")


@pytest.mark.parametrize(
    "name",
    [
        *("PBO", "Placebo/Control", "placebo (PBO)", "Sham", "Sham acupuncture", "Usual care", "Standard-of-care"),
        *("Pill placebo", "Control group", "Waiting list control", "No intervention", "Placebo + BSC", "TAU"),
        *("Placebo Q2W", "Placebo twice daily", "Usual medical care"),
    ],
)
def test_controls_are_recognised(name):
    assert is_control_name(name)


@pytest.mark.parametrize(
    "name",
    [
        "Rate control",
        "Active control",
        "Aspirin + placebo",
        "Aspirin/placebo",
        "Placebo-MTX",
        "Saline",
        "1",
        "Shampoo",
        "+",
    ],
)
def test_active_treatments_are_not(name):
    assert not is_control_name(name)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (ANTICOAGULANTS, {"regress": "age"}),
        (ANTICOAGULANTS, {"regress": "age", "reference": "Aspirin"}),
        (ARMS, {"regress": "dose", "interactions": "exchangeable"}),
        (ARMS, {"regress": "dose", "interactions": "independent", "prior_slope": "normal(1,1)"}),
        (ARMS, {"heterogeneity": "active-arms"}),
        (PAIRWISE, {"baseline_risk": True}),
        *((PAIRWISE, {"baseline": kind}) for kind in ("exchangeable", "exchangeable-trials", "predicted", "shared")),
        (PAIRWISE | {"study": ["S0", "S0", "S6", "S6", "Alone", "Apart"]}, {"constructed_control": 3}),
        (PATIENTS, {"adjust": "x", "interactions": "shared"}),
        (PATIENTS, {"interact": "x", "interactions": "independent"}),
    ],
)
def test_a_model_that_depends_on_the_control_asks_for_it(data, options):
    network = nmafit.read(data)
    with pytest.raises(InputError, match="no treatment is named like one") as raised:
        assemble(network, Spec.of(**options))
    assert raised.value.option == "control"
    control = network.treatments[0]
    stated = assemble(network, Spec.of(control=control, **options))
    recognised = assemble(nmafit.read(renamed(data, **{control: "PBO"})), Spec.of(**options | {"reference": None}))
    assert np.array_equal(stated.problem.design, recognised.problem.design)


def test_several_controls_are_asked_about_only_where_it_matters():
    network = nmafit.read(renamed(ARMS, P="Usual care", C="Placebo"))
    with pytest.raises(InputError, match="several treatments could be it: Placebo, Usual care"):
        assemble(network, Spec.of(regress="dose", reference="Placebo"))
    assert assemble(network, Spec()).reference == "Placebo"


def test_a_slope_that_no_patients_inform_needs_the_control(tmp_path):
    data, options = simulate(n=30).files(tmp_path)
    with pytest.raises(InputError, match="drawn towards the control's"):
        nmafit.fit(data, **options | {"control": None, "reference": "A", "interactions": "independent"})


def test_a_shared_interaction_ignores_order_and_reference():
    options = {"regress": "age", "control": "Aspirin"}
    first = contrast(ANTICOAGULANTS, "Warfarin", "Aspirin", **options)
    assert_agrees(first, contrast(upside_down(ANTICOAGULANTS), "Warfarin", "Aspirin", reference="Warfarin", **options))
    other = contrast(ANTICOAGULANTS, "Warfarin", "Aspirin", regress="age", control="Warfarin")
    with pytest.raises(AssertionError):
        assert_agrees(first, other)


def test_adjustment_shares_interactions_against_the_control_whatever_the_reference():
    """It is then least squares with one interaction for every treatment but placebo, at the mean covariate."""
    rows = simulate_rows(1, studies=6)
    x, treatment = np.array(rows["x"]) - np.mean(rows["x"]), np.array(rows["treatment"])
    studies = np.unique(rows["study"], return_inverse=True)[1]
    design = np.column_stack(
        [treatment[:, None] == ["A", "B", "C"], x, x * (treatment != "placebo"), np.eye(6)[studies]]
    )
    effects = np.linalg.lstsq(design, rows["y"])[0]
    for reference in ("placebo", "A"):
        ours = contrast(rows, "B", "A", adjust="x", interactions="shared", sigma="common", reference=reference)
        assert_agrees(ours, {"mean": effects[1] - effects[0]}, exact=True)


CLASSES = ARMS | {"class": [{"P": "old", "A": "first"}.get(name, "second") for name in ARMS["treatment"]]}
EVENTS = renamed(simulate_rows(1, "binary", studies=3, size=40), placebo="P")


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (PAIRWISE, {"regress": "dose", "slope_scale": 0.1}),
        (PAIRWISE, {"heterogeneity": "active-arms", "effects": "random"}),
        (renamed(ARMS, B="A+B", C="A+B+C"), {"tau_per_addition": True, "effects": "random"}),
        (ARMS, {"regress": "dose", "interactions": "independent", "slope_scale": 0.1, "at": "dose=50"}),
        (CLASSES, {"regress": "dose", "prior_slope": "normal(0,0.01)", "at": "dose=50"}),
        (PATIENTS, {"within": "x", "interact": "x", "interactions": "independent", "slope_scale": 0.1, "at": "x=2"}),
        (PATIENTS, {"adjust": "x", "slope_scale": 0.1, "at": "x=2"}),
        (EVENTS, {"adjust": "x", "slope_scale": 0.3, "at": "x=2"}),
    ],
)
def test_where_nothing_is_asked_no_contrast_moves(data, options):
    """The priors are tight, so that one which set the reference apart would show."""
    first = contrast(data, "A", "P", reference="P", **options)
    assert_agrees(first, contrast(upside_down(data), "A", "P", reference="A", **options))


def test_the_default_prior_of_adjusted_slopes_ignores_the_order_of_studies():
    rows = simulate_rows(1, studies=4)
    rows["y"] = [y + 10 * int(study[1:]) for y, study in zip(rows["y"], rows["study"], strict=True)]
    order = np.argsort([{"S1": 9}.get(study, int(study[1:])) for study in rows["study"]], kind="stable")
    shuffled = {name: [cells[row] for row in order] for name, cells in rows.items()}
    first, second = (assemble(nmafit.read(data), Spec.of(adjust="x")).problem for data in (rows, shuffled))
    assert first.prior_precision[-1, -1] == pytest.approx(second.prior_precision[-1, -1])
