"""The folder of a plan's results. It belongs to one plan and to one run at a time, and changes all at once."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from nmafit.errors import InputError
from nmafit.files import check_replaceable, is_forced, is_input, scratch_folder
from nmafit.files.failures import explaining_failures
from nmafit.files.locks import locking
from nmafit.files.record import Record, digest_of, digest_of_text, holding_record
from nmafit.files.swap import swap_in
from nmafit.plan.plan import RESULTS, Plan

RUNNING = ".nmafit-running"
STAGE_PREFIX = ".partial-"


class _EarlierResults(msgspec.Struct):
    title: str
    inputs: dict[str, str]


class Folder:
    """`inputs` has the SHA-256 of each file that the plan reads, by its path."""

    def __init__(self, path: Path, plan: Plan, inputs: Mapping[Path, str]) -> None:
        self.path, self.plan = path, plan
        self.inputs = [plan.path, *inputs]
        # A plan that was edited is known by its place, and one that was moved or renamed by its content.
        content = "\n".join([plan.text, *sorted(inputs.values())])
        self.plan_digests = [digest_of_text(_seen_from(path, plan.path)), digest_of_text(content)]

    @contextmanager
    def staging(self, foreseen: Iterable[str]) -> Iterator[Path]:
        """Gives a folder to fill, whose files take their places when the block ends without an error.

        `foreseen` names files that will be written, so that a refusal comes before the long work.
        """
        self._check(foreseen, Record.of(self.path))
        new_folders = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        try:
            with explaining_failures(self.path):
                self.path.mkdir(parents=True, exist_ok=True)
            with locking(self.path / RUNNING) as is_free:
                if not is_free:
                    raise InputError(
                        f"Another run is writing to {self.path}. Wait for it to end, or choose another --out.",
                        option="out",
                    )
                with self._stage() as stage:
                    yield stage
                    self._publish(stage)
        finally:
            for folder in new_folders:
                with suppress(OSError):
                    folder.rmdir()  # only if it is still empty

    @contextmanager
    def _stage(self) -> Iterator[Path]:
        """Call it while holding the folder: any other stage is then that of a run which was killed."""
        for stale in self.path.glob(STAGE_PREFIX + "[a-z0-9_]" * 8):
            shutil.rmtree(stale, ignore_errors=True)
        stage = self.path / f"{STAGE_PREFIX}{os.urandom(4).hex()}"
        try:
            with explaining_failures(self.path):
                # On Windows, files would carry a private folder's permissions with them when they leave it.
                stage.mkdir(0o700 if os.name == "posix" else 0o777)
            with scratch_folder(stage):
                yield stage
        finally:
            shutil.rmtree(stage, ignore_errors=True)

    def _check(self, names: Iterable[str], record: Record) -> None:
        """Refuses another plan's folder, and any of these files that may not be replaced."""
        if not is_forced() and self._is_another_plans(record):
            raise InputError(
                f"{self.path} holds the results of another plan. Choose another --out, or add --force to replace them.",
                option="out",
            )
        for name in names:
            target = self.path / name
            for parent in target.parents:
                if parent.exists() and not parent.is_dir():
                    raise InputError(f"Cannot write {target}: {parent} is not a folder.", option="out")
            if os.path.lexists(target):
                check_replaceable(target, self.inputs, record.digests_of(name))

    def _is_another_plans(self, record: Record) -> bool:
        if not any(os.path.lexists(self.path / name) for name in record.files):
            return False
        if record.plan:
            return set(record.plan).isdisjoint(self.plan_digests)
        # Release 0.1.0 did not record the plan, but its results give the title and the data's names.
        try:
            earlier = msgspec.json.decode((self.path / RESULTS).read_bytes(), type=_EarlierResults)
        except (OSError, msgspec.DecodeError):
            return False
        shares_data = {Path(name).name for name in earlier.inputs} & {path.name for path in self.inputs}
        return earlier.title != self.plan.settings.title or not shares_data

    def _publish(self, stage: Path) -> None:
        """Moves the files of `stage` into the folder, all or none, and removes ours that this run did not write.

        While they move, the record lists the old and the new contents, so a rerun knows either as nmafit's own.
        """
        staged = {path.relative_to(stage).as_posix(): path for path in sorted(stage.rglob("*")) if path.is_file()}
        new = {name: [digest_of(path)] for name, path in staged.items()}
        with holding_record(self.path) as earlier, explaining_failures(self.path):
            self._check(new, earlier)
            obsolete = [self.path / name for name in earlier.files if name not in new and self._is_ours(name, earlier)]
            both = {name: earlier.files.get(name, []) + new.get(name, []) for name in earlier.files | new}
            Record(both, earlier.plan + self.plan_digests, earlier.others).write(self.path)
            subfolders = sorted({(self.path / name).parent for name in new} - {self.path})
            try:
                for folder in subfolders:
                    folder.mkdir(exist_ok=True)
                swap_in({self.path / name: path for name, path in staged.items()}, obsolete)
            except BaseException:
                with suppress(OSError):
                    earlier.write(self.path)
                raise
            finally:
                for folder in {*subfolders, *(path.parent for path in obsolete)} - {self.path}:
                    with suppress(OSError):
                        folder.rmdir()  # only if it is empty
            with suppress(OSError):  # the files are in place, and on record
                Record(new, self.plan_digests, earlier.others).write(self.path)

    def _is_ours(self, name: str, record: Record) -> bool:
        """Whether an earlier run wrote this file, and nobody has changed it. A record may have come from anyone."""
        target = self.path / name
        if not target.is_file() or not target.resolve().is_relative_to(self.path.resolve()):
            return False
        return not is_input(target, self.inputs) and digest_of(target) in record.files[name]


def _seen_from(folder: Path, plan: Path) -> str:
    """The plan's path from the folder, which stays the same when a project that holds both is moved."""
    try:
        return Path(os.path.relpath(plan.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return plan.resolve().as_posix()
