import dataclasses
import io
import json
import stat
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from formats.saved_fits import FAMILIES, FOLDER, record
from support import run, run_json

import nmafit
from nmafit.data.network import Network, Patients
from nmafit.fitting.saved.format import SavedNetwork, SavedPatients

VERSION_1 = Path(__file__).parent / "version1.nmafit"
"""Of three invented trials. Never write it again: every later release must open it as it is."""
VERSION_2 = VERSION_1.with_stem("version2")
"""The same fit, and under the same rule."""


@pytest.mark.parametrize("path", [VERSION_1, VERSION_2], ids=lambda path: path.stem)
def test_each_version_opens_whole(path):
    result = run_json("fit", path)
    assert result["effects"]["C"]["mean"] == pytest.approx(1.20810512)
    assert result["tau"]["median"] == pytest.approx(0.212622252)
    assert result["fit"]["dic"] == pytest.approx(11.8868138)
    assert result["model"]["options"] == {"better": "higher", "prior_tau": "halfnormal(0.5)", "ess": 100, "seed": 7}
    assert nmafit.load(path).network.column("events").tolist() == [10, 20, 12, 18, 30, 15, 22]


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


def edited(path, manifest=lambda held: None, source=VERSION_1, **members):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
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


def test_a_rezipped_file_opens_and_a_damaged_one_is_refused(tmp_path):
    whole = edited(path := tmp_path / "fit.nmafit").read_bytes()
    effects, refused = nmafit.load(path).to_dict()["effects"], 0
    for place in range(0, len(whole), len(whole) // 60):
        path.write_bytes(whole[:place] + b"\xff" * 8 + whole[place + 8 :])
        try:
            assert nmafit.load(path).to_dict()["effects"] == effects  # the damage fell on what is not read
        except nmafit.InputError:
            refused += 1
    assert refused > 50


def test_the_format_holds_every_field_of_the_data():
    for in_memory, saved in ((Network, SavedNetwork), (Patients, SavedPatients)):
        assert len(dataclasses.fields(in_memory)) == len(saved.__struct_fields__)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_is_saved_again_whole(family, tmp_path):
    fit = nmafit.load(FOLDER / f"{family}.nmafit")
    fit.save(tmp_path / "fit.nmafit")
    assert nmafit.load(tmp_path / "fit.nmafit").to_dict() == fit.to_dict()


def with_column(source, path, name, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        member = json.loads(old.read("manifest.json"))["network"]["numbers"][name]
        np.save(content := io.BytesIO(), change(np.load(io.BytesIO(old.read(member)))))
        for name in old.namelist():
            new.writestr(name, content.getvalue() if name == member else old.read(name))
    return path


def test_edited_data_are_refused(tmp_path):
    nmafit.load(VERSION_1).save(version_2 := tmp_path / "two.nmafit")
    path, first_arm = tmp_path / "edited.nmafit", np.eye(7)[0]
    assert nmafit.load(edited(path, source=version_2)).to_dict() == nmafit.load(version_2).to_dict()
    for source, events in ((version_2, 1), (VERSION_1, 8)):
        with pytest.raises(nmafit.InputError, match="edited"):
            nmafit.load(with_column(source, path, "events", lambda column, by=events: column + by * first_arm))
    with pytest.raises(nmafit.InputError, match="edited"):
        nmafit.load(edited(path, lambda held: held["network"]["studies"].reverse(), version_2))


def test_a_changed_source_is_noted(table, tmp_path):
    data = table("study,treatment,mean,se; 1,A,0,1; 1,B,1,1")
    then = run_json("fit", data, "--ess", 200, "--save", saved := tmp_path / "fit.nmafit")
    assert run_json("fit", saved) == then
    Path(data).write_text("study,treatment,mean,se\n1,A,0,1\n1,B,5,1\n")
    now = run_json("fit", saved)
    assert now["effects"] == then["effects"] and "have changed since" in now["notes"][0]
    assert "have changed since" in str(run_json("fit", saved, "--effects", "common")["notes"])
    Path(data).unlink()
    assert run_json("fit", saved) == then


def test_a_changed_source_of_version_1_is_noted(tmp_path):
    network, data = nmafit.load(VERSION_1).network, tmp_path / "trials.csv"
    path = edited(tmp_path / "fit.nmafit", lambda held: held["network"].update(source=data.name, inputs=[data.name]))
    for added in (0, 1):
        arms = zip(network.study, network.treatment, network.column("events") + added, network.column("n"), strict=True)
        rows = [f"{network.studies[s]},{network.treatments[t]},{events},{n}" for s, t, events, n in arms]
        data.write_text("\n".join(["study,treatment,events,n", *rows]))
        assert ("have changed since" in str(nmafit.load(path).notes)) == bool(added)


def test_only_the_columns_that_the_model_uses_are_saved(tmp_path):
    """The patients are simulated."""
    rng, data, saved = np.random.default_rng(1), tmp_path / "patients.csv", tmp_path / "fit.nmafit"
    rows = [
        f"S,{'AB'[row % 2]},{rng.normal():.3f},{40 + row},Private{row},{7654321 + row},"
        f"{'Private' if row == 3 else row},PrivateWard"
        for row in range(40)
    ]
    data.write_text("\n".join(["study,treatment,y,Age,surname,record,bed,ward", *rows]))
    data.chmod(0o600)
    fit = nmafit.fit(data, within="age", effects="common", ess=200)
    assert "Private" in str(fit.notes)
    fit.save(saved)
    again = nmafit.load(saved)
    assert b"Private" not in saved.read_bytes()
    assert (list(again.network.patients.numbers), again.network.patients.texts) == (["y", "Age"], {})
    assert set(again.network.numbers) == {"mean", "se", "sd", "n", "Age"}
    assert again.to_dict()["effects"] == fit.to_dict()["effects"]
    assert sys.platform == "win32" or stat.S_IMODE(saved.stat().st_mode) == 0o600


def test_a_fit_survives_a_later_change_of_a_default(table, tmp_path, monkeypatch):
    data = table("study,treatment,events,n; 1,A,10,50; 1,B,20,50; 2,A,12,50; 2,B,18,50")
    then = run_json("fit", data, "--ess", 200, "--save", saved := tmp_path / "fit.nmafit")
    rebuild = sys.modules["nmafit.fitting.saved.rebuild"]
    assemble = rebuild.assemble

    def with_other_defaults(network, spec):
        later = {"link": "probit", "reference": "B", "prior_tau": "halfnormal(9)", "prior_effect": "normal(0,3)"}
        return assemble(network, spec.replace(**{name: spec.value_of(name) or later[name] for name in later}))

    monkeypatch.setattr(rebuild, "assemble", with_other_defaults)
    now = run_json("fit", saved)
    assert [now[key] for key in ("effects", "tau", "fit")] == [then[key] for key in ("effects", "tau", "fit")]


def test_a_resume_folder_holds_no_unused_column_of_the_patients(tmp_path):
    """The patients are simulated."""
    rng, data, folder = np.random.default_rng(1), tmp_path / "patients.csv", tmp_path / "scratch"
    rows = [f"S,{'AB'[row % 2]},{rng.normal():.3f},Private{row}" for row in range(40)]
    data.write_text("\n".join(["study,treatment,y,surname", *rows]))
    arguments = ("compare", data, "--effects", "common", "--ess", 200, "--workers", 1, "--resume", folder)
    first = run_json(*arguments)
    [task] = folder.glob("*.task")
    assert b"Private" not in task.read_bytes()
    written = task.stat().st_mtime_ns
    assert run_json(*arguments) == first and task.stat().st_mtime_ns == written


def test_a_saved_fit_can_be_selected_by_year_and_by_risk_of_bias(table, tmp_path):
    arms = "; ".join(
        f"{study},{treatment},{events},100,{year},{bias},Private"
        for study, year, bias in [("S1", 1999, "L"), ("S2", 2005, "H"), ("S3", 2010, "L")]
        for treatment, events in [("A", 10), ("B", 20)]
    )
    data, saved = table(f"study,treatment,events,n,year,bias,comment; {arms}"), tmp_path / "fit.nmafit"
    nmafit.fit(data, effects="common", ess=200).save(saved)
    assert b"Private" not in saved.read_bytes()
    assert nmafit.fit(saved, only=["year>2000", "rob!=high"]).network.studies == ("S3",)
