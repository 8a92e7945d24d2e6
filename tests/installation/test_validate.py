"""`nmafit validate` passes a right installation, fails a wrong one, and keeps its records."""

import json
from dataclasses import replace
from hashlib import sha256

import pytest
from support import run, run_json

from nmafit import __version__
from nmafit.errors import ConvergenceError
from nmafit.fitting import subject
from nmafit.installation import record
from nmafit.installation.references import EXAMPLES, reference_cases
from validation.calibration import sampler


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def only(monkeypatch, name):
    monkeypatch.setattr(record, "reference_cases", lambda: [one for one in reference_cases() if name in one.name])


def failures():
    result = run("validate", "--out", "record.json", "--json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["passed"]) == (1, False)
    return [row for row in found["comparisons"] if not row["passed"]]


def test_this_installation_passes(folder):
    printed = run_json("validate", "--out", "record.json")
    kept = json.loads((folder / "record.json").read_text(encoding="utf-8"))
    assert printed == kept | {"record": "record.json"}
    assert kept["passed"] and kept["nmafit"] == __version__ and kept["date"] and kept["platform"]
    assert kept["sha256"]["smoking.csv"] == sha256((EXAMPLES / "smoking.csv").read_bytes()).hexdigest()
    assert len(kept["cases"]) == 7 and len(kept["comparisons"]) > 200
    assert {"DIC", "pD", "slopes: age", "shape: Trial 1, shape"} <= {row["parameter"] for row in kept["comparisons"]}
    assert all(abs(row["value"] - row["reference"]) <= row["tolerance"] for row in kept["comparisons"])


@pytest.mark.parametrize("factor", [0.98, 1.02])
def test_effects_that_are_two_percent_wrong_fail(monkeypatch, factor):
    right = subject.fit_network

    def wrong(network, spec):
        fit = right(network, spec)
        return replace(fit, posterior=replace(fit.posterior, theta=fit.posterior.theta * factor))

    only(monkeypatch, "Smoking, common")
    monkeypatch.setattr(subject, "fit_network", wrong)
    failed = failures()
    assert {row["difference"] > 0 for row in failed} == {factor > 1}


def test_a_sampler_that_forgets_a_jacobian_fails(monkeypatch):
    only(monkeypatch, "Smoking, random")
    with sampler(broken=True):
        assert "heterogeneity: tau" in {row["parameter"] for row in failures()}


def test_a_fit_that_does_not_converge_fails_and_is_recorded(monkeypatch, folder):
    def stuck(network, spec):
        raise ConvergenceError("The chains are stuck.")

    monkeypatch.setattr(subject, "fit_network", stuck)
    assert run("validate").exit_code == 1
    [text] = [file.read_text(encoding="utf-8") for file in folder.glob("nmafit-validation-*.txt")]
    assert "FAIL: 0 of" in text and "The chains are stuck." in text and "simulated" in text


@pytest.mark.parametrize(("name", "message"), [("old.txt", "add --force"), ("new.pdf", ".txt or a .json")])
def test_a_record_is_not_replaced_unasked(folder, name, message):
    (folder / "old.txt").write_text("signed")
    result = run("validate", "--out", name)
    assert result.exit_code == 2 and message in result.stderr
    assert [file.read_text() for file in folder.iterdir()] == ["signed"]
