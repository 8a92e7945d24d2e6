import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from formats.saved_fits import FAMILIES, FOLDER, record
from support import run, run_json

import nmafit

VERSION_1 = Path(__file__).parent / "version1.nmafit"
"""Of three invented trials. Never write it again: every later release must open it as it is."""


def test_version_1_opens_whole():
    result = run_json("fit", VERSION_1)
    assert result["effects"]["C"]["mean"] == pytest.approx(1.20810512)
    assert result["tau"]["median"] == pytest.approx(0.212622252)
    assert result["fit"]["dic"] == pytest.approx(11.8868138)
    assert result["model"]["options"] == {"better": "higher", "prior_tau": "halfnormal(0.5)", "ess": 100, "seed": 7}
    assert nmafit.load(VERSION_1).network.column("events").tolist() == [10, 20, 12, 18, 30, 15, 22]


def assert_holds(now, then, place):
    """A later release may add keys, and may round differently."""
    if isinstance(then, dict):
        for key, own in then.items():
            assert_holds(now[key], own, f"{place} {key}")
    elif isinstance(then, list):
        for one, own in zip(now, then, strict=True):
            assert_holds(one, own, place)
    else:
        assert now == (pytest.approx(then, rel=1e-6, abs=1e-9) if isinstance(then, float) else then), place


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_of_version_1_opens_whole(family):
    then = json.loads((FOLDER / f"{family}.json").read_text(encoding="utf-8"))
    assert_holds(record(nmafit.load(FOLDER / f"{family}.nmafit")), then, family)


def test_a_reopened_fit_still_protects_its_data(table, tmp_path):
    data = table("study,treatment,mean,se; 1,A,0,1; 1,B,1,1")
    assert run("fit", data, "--ess", 200, "--save", tmp_path / "fit.nmafit").exit_code == 0
    assert "one of the inputs" in run("export", tmp_path / "fit.nmafit", "--draws", data).stderr


def edited(path, manifest=lambda held: None, **members):
    with zipfile.ZipFile(VERSION_1) as old, zipfile.ZipFile(path, "w") as new:
        held = json.loads(old.read("manifest.json"))
        manifest(held)
        changed = {held[key]: content for key, content in members.items()} | {"manifest.json": json.dumps(held)}
        for name in old.namelist():
            new.writestr(name, changed.get(name) or old.read(name))
    return path


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda held: held.update(version=99), "version 99"),
        (lambda held: held["network"].update(novelty=1), "novelty"),
        (lambda held: held["options"].update(novelty=1), "novelty"),
        (lambda held: held["theta_names"].reverse(), "parameters"),
        (lambda held: held["options"].update(prior_tau="halfnormal(2)"), "priors"),
        (lambda held: held["reported"].update({"d[B]": held["reported"]["d[C]"]}), "effects"),
        (lambda held: held.pop("theta"), "damaged"),
    ],
)
def test_a_mismatch_is_refused(change, cause, tmp_path):
    result = run("fit", edited(tmp_path / "fit.nmafit", change))
    assert result.exit_code == 2 and cause in result.stderr


def test_pickled_arrays_are_refused(tmp_path):
    np.save(content := io.BytesIO(), np.array([{}], object), allow_pickle=True)
    with pytest.raises(nmafit.InputError, match="allow_pickle"):
        nmafit.load(edited(tmp_path / "fit.nmafit", theta=content.getvalue()))


def test_a_cut_or_changed_file_is_refused(tmp_path):
    whole = VERSION_1.read_bytes()
    for content in (b"", whole[:5000], whole[:5000] + b"changed" + whole[5007:]):
        (tmp_path / "fit.nmafit").write_bytes(content)
        with pytest.raises(nmafit.InputError, match="damaged"):
            nmafit.load(tmp_path / "fit.nmafit")
