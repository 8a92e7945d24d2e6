"""Priors and sparse data that shape a result are named, and only then."""

import numpy as np
import pytest
from support import run

import nmafit
from nmafit.model.identification import _pinned


def arms(columns, *rows):
    return dict(zip(["study", "treatment", *columns.split()], map(list, zip(*rows, strict=True)), strict=True))


def two_arm(columns, *studies):
    return arms(
        columns, *((index, *arm) for index, both in enumerate(studies) for arm in zip("AB", *both, strict=True))
    )


GRAMS = two_arm("mean se", ((3100, 3350), (40, 40)), ((3000, 3400), (50, 50)), ((3300, 3420), (30, 30)))


def notes_of(data, **options):
    return nmafit.fit(data, ess=1000, **options).notes


@pytest.mark.parametrize(
    ("option", "narrow", "vague"),
    [
        ("prior_effect", "normal(0,10)", "normal(0,10000)"),
        ("prior_effect", "normal(-5000,1000)", "normal(200,1000)"),
        ("prior_baseline", "normal(0,100)", "normal(3000,1000)"),
        ("prior_tau", "halfnormal(1)", "halfnormal(300)"),
    ],
)
def test_a_prior_for_other_units_is_named(option, narrow, vague):
    assert any(f"--{option.replace('_', '-')} {narrow}" in note for note in notes_of(GRAMS, **{option: narrow}))
    assert notes_of(GRAMS, **{option: vague}) == ()


def test_tau_far_above_its_default_prior_is_named():
    events = [(10, 900), (900, 20), (500, 5), (30, 980)]
    [note] = notes_of(two_arm("events n", *((pair, (1000, 1000)) for pair in events)))
    assert "tau above 2.24" in note


def test_the_default_prior_leaves_an_imprecise_link_alone():
    contrasts = [("B", 0.01, 0.05), ("B", -0.02, 0.06), ("B", 0, 0.05), ("C", 0.02, 1.5)]
    rows = [row for index, one in enumerate(contrasts) for row in ((index, "A", None, None), (index, *one))]
    fit = nmafit.fit(arms("diff se", *rows), effects="common")
    assert fit.relative_effects().row(treatment="C")["sd"] == pytest.approx(1.5, rel=0.03)
    assert "--measure" in fit.notes[0]
    assert notes_of(arms("diff se", *rows), effects="common", measure="log-odds-ratio") == ()


def test_contrasts_beside_counts_are_said_to_share_their_scale():
    counts = [(1, "A", 10, 100, None, None), (1, "B", 20, 100, None, None)]
    data = arms("events n diff se", *counts, (2, "A", *[None] * 4), (2, "B", None, None, 0.5, 0.3))
    [note] = notes_of(data, effects="common")
    assert "taken to be a log odds ratio" in note


def test_studies_without_events_do_not_count_towards_tau():
    data = two_arm("events n", ((10, 15), (100, 100)), ((0, 0), (90, 95)), ((0, 0), (70, 75)), ((0, 0), (40, 40)))
    assert any("comes only from the prior" in note for note in notes_of(data))


def test_contrasts_apart_from_a_reference_without_events_must_converge_too():
    data = arms("events n", (1, "A", 10, 100), (1, "B", 15, 100), (2, "A", 8, 50), (2, "C", 0, 50))
    model = nmafit.fit(data, reference="C", ess=200).model
    assert [-1, 1] in model.problem.monitored.tolist()


def test_tau_is_given_when_the_reference_is_in_no_trial():
    data = arms("mean se", (1, "A", 0, 1), (1, "B", 1, 1), (2, "C", 0, 1))
    result = nmafit.fit(data, reference="C", ess=200).to_dict()
    assert result["effects"] == {"A": None, "B": None}
    assert result["tau"]["parameter"] == "tau, part 2"


def test_orderings_are_pinned_as_a_linear_program_finds():
    rng = np.random.default_rng(1)
    for _ in range(40):
        nodes = np.eye(6)[:, :5]
        high, low = rng.integers(0, 6, (2, 9))
        limits = (nodes[high] - nodes[low])[high != low]
        sheared = limits @ (np.eye(5) + np.triu(np.full((5, 5), 0.25), 1))  # no longer plain orderings
        assert _pinned(limits).tolist() == _pinned(sheared).tolist()


def test_other_parts_of_a_large_network_are_printed(tmp_path):
    rows = [f"{name},A,0,1\n{name},{name},1,1" for name in "BCDEFGH"] + ["Y,X,0,1\nY,Y,3,1"]
    (path := tmp_path / "parts.csv").write_text("\n".join(["study,treatment,mean,se", *rows]))
    shown = run("fit", path, "--effects", "common").stdout.split("Effects within other parts")[1].splitlines()[2]
    assert shown.split()[:2] == ["Y", "X"]
    assert float(shown.split()[2]) == pytest.approx(3, abs=0.06)
