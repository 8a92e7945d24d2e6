"""What may be replaced, and that files appear together or not at all."""

import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import run

from nmafit import InputError
from nmafit.files import check_output, forcing, make_folder, replacing, together
from nmafit.files.record import RECORD

TRIALS = "study,treatment,mean,se; 1,A,0,1; 1,B,1,1; 2,A,0,1; 2,B,2,1"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions or limits")


def write(path, text, inputs=()):
    with replacing(path, inputs) as partial:
        partial.write_text(text)


def contents(folder):
    return {path.name: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def test_only_an_untouched_output_is_replaced(tmp_path):
    write(output := tmp_path / "a.csv", "first")
    write(output, "second")
    output.write_text("edited")
    (mine := tmp_path / "b.csv").write_text("mine")
    for path, cause in ((output, "has been edited"), (mine, "no record")):
        with pytest.raises(InputError, match=cause) as refusal:
            write(path, "new")
        assert refusal.value.option == "force" and path.read_text() != "new"
        with forcing(True), forcing(False):
            write(path, "new")
        write(path, "newer")
    assert set(contents(tmp_path)) == {"a.csv", "b.csv", RECORD}


def test_an_input_is_never_replaced(tmp_path):
    write(book := tmp_path / "book.xlsx", "data")
    for source in (book, f"{book}#Sheet 1"):
        with forcing(True), pytest.raises(InputError, match="one of the inputs"):
            check_output(book, [None, source])


def test_a_file_that_appears_during_the_work_is_not_replaced(tmp_path):
    with pytest.raises(InputError, match="no record"), replacing(tmp_path / "a.csv"):
        (tmp_path / "a.csv").write_text("mine")
    assert contents(tmp_path) == {"a.csv": b"mine"}


def test_the_record_moves_with_its_folder_and_names_nothing(tmp_path):
    write(make_folder(tmp_path / "first") / "secret.csv", "first")
    shutil.copytree(tmp_path / "first", copy := tmp_path / "copy")
    write(copy / "secret.csv", "second")
    assert "secret" not in (copy / RECORD).read_text() and "copy" not in (copy / RECORD).read_text()


def test_a_damaged_record_replaces_nothing(tmp_path):
    (tmp_path / RECORD).write_text("[" * 100_000)
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(InputError, match="no record"):
        write(tmp_path / "a.csv", "new")
    write(tmp_path / "b.csv", "first")
    write(tmp_path / "b.csv", "second")


def test_commands_at_once_lose_nothing_from_the_record(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        for text in ("first", "second"):
            list(pool.map(write, [tmp_path / f"{number}.csv" for number in range(12)], [text] * 12))
    assert list(contents(tmp_path).values()).count(b"second") == len(contents(tmp_path)) - 1 == 12


@posix_only
def test_permissions_are_kept(tmp_path):
    write(path := tmp_path / "a.csv", "first")
    path.chmod(0o640)
    with replacing(path) as partial:
        assert stat.S_IMODE(partial.stat().st_mode) == 0o600
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


@pytest.mark.parametrize("failing_move", range(1, 6))
def test_files_appear_together_or_not_at_all(tmp_path, monkeypatch, failing_move):
    write(tmp_path / "a.csv", "old")
    write(tmp_path / "b.csv", "old")
    before, real, moves = contents(tmp_path), Path.replace, []

    def replace(source, target):
        if target.name != RECORD:
            moves.append(target)
            if len(moves) == failing_move:
                raise PermissionError(13, "The file is being used by another process")
        return real(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(InputError, match="Cannot write"), together():
        write(make_folder(tmp_path / "new") / "c.csv", "new")
        write(tmp_path / "a.csv", "new")
        write(tmp_path / "b.csv", "new")
    assert contents(tmp_path) == before


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows locks an open file")
def test_an_open_file_must_be_closed(tmp_path):
    write(tmp_path / "a.csv", "old")
    write(tmp_path / "report.docx", "old")
    before = contents(tmp_path)
    with (tmp_path / "report.docx").open(), pytest.raises(InputError, match="close this file"), together():
        write(tmp_path / "a.csv", "new")
        write(tmp_path / "report.docx", "new")
    assert contents(tmp_path) == before


def test_an_old_partial_file_is_cleared(tmp_path):
    (stale := tmp_path / ".a.0123abcd.partial.csv").touch()
    os.utime(stale, (0, 0))
    write(tmp_path / "a.csv", "new")
    assert not stale.exists()


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("fit --report x.xlsx", "x.xlsx"),
        ("fit --draws x.csv", "x.csv"),
        ("fit --save x.nmafit", "x.nmafit"),
        ("fit --covariance c.csv --draws x.coda", "x.ind"),
        ("export --jags jags", "jags/model.bug"),
        ("check --write x.csv", "x.csv"),
        ("init", "plan.toml"),
    ],
)
def test_no_command_replaces_a_users_file_unforced(table, tmp_path, monkeypatch, command, name):
    verb, *options = command.split()
    arguments = [verb, table(TRIALS), *options, *(["--ess", 200] if verb == "fit" else [])]
    monkeypatch.chdir(tmp_path)
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("mine")
    before = contents(tmp_path)
    result = run(*arguments)
    assert (result.exit_code, contents(tmp_path)) == (2, before) and "--force" in result.stderr
    assert (run(*arguments, "--force").exit_code, run(*arguments).exit_code) == (0, 0)


@posix_only
@pytest.mark.parametrize("output", ["--report x.xlsx", "--report x.docx", "--draws x.xlsx", "--save x.nmafit"])
def test_a_full_disk_gives_one_plain_line(table, tmp_path, output):
    data = table(TRIALS)
    before = contents(tmp_path)
    # A limit on the size of files fails a write just as a full disk does.
    program = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)); import nmafit.cli as c; c.main()"
    )
    command = [sys.executable, "-B", "-c", program, "fit", data, "--ess", "200", *output.split()]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (result.returncode, contents(tmp_path)) == (2, before)
    assert "the disk is full" in result.stderr and "Traceback" not in result.stderr
