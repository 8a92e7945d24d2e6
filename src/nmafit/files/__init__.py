"""The one writer. Every file goes through `replacing`, which knows what may be replaced.

- An input is never replaced.
- A file that nmafit wrote, and that nobody has changed since, is replaced, so a rerun works (see `record`).
- Any other file is replaced only inside `forcing(True)`.
- A file appears whole or not at all, and keeps the permissions of the one that it replaces.
- The files that are written inside one `together()`, or inside another's `replacing`, all appear or none does.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from glob import escape
from pathlib import Path

from nmafit.errors import InputError
from nmafit.files.failures import explaining_failures
from nmafit.files.record import RECORD, digest_of, holding_record, updating_record
from nmafit.files.swap import swap_in

PathLike = str | os.PathLike[str]
Inputs = Iterable[PathLike | None]

STALE_SECONDS = 3600
"""A partial file that has lain this long was left by a process that was killed."""


@dataclass
class _Pending:
    """What has been written inside `together()`, and is not yet in its place."""

    partials: dict[Path, Path] = field(default_factory=dict)
    """By the file that each is to become."""
    new_folders: list[Path] = field(default_factory=list)


_force: ContextVar[bool] = ContextVar("force", default=False)
_pending: ContextVar[_Pending | None] = ContextVar("pending", default=None)
_scratch: ContextVar[Path | None] = ContextVar("scratch", default=None)


@contextmanager
def forcing(force: bool) -> Iterator[None]:
    """With `force`, this block may replace files that nmafit did not write. Without, it is as the block around it."""
    token = _force.set(bool(force) or _force.get())
    try:
        yield
    finally:
        _force.reset(token)


def is_forced() -> bool:
    return _force.get()


def is_input(path: Path, inputs: Inputs) -> bool:
    """Whether this file is one of the inputs, under any name. An input may be given as BOOK.xlsx#SHEET."""
    for source in filter(None, inputs):
        for name in (os.fspath(source), os.fspath(source).rpartition("#")[0]):
            with suppress(OSError, ValueError):
                if name and path.samefile(name):
                    return True
    return False


def check_output(path: PathLike, inputs: Inputs = ()) -> Path:
    """Refuses a path that cannot or must not be written; call it before any long work."""
    target = Path(path)
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: there is no folder {target.parent}.", source=str(target))
    if os.path.lexists(target):
        with holding_record(target.parent) as record:  # on Windows, reading it would block a command that writes it
            written = record.digests_of(target.name)
        check_replaceable(target, inputs, written)
    return target


def check_replaceable(target: Path, inputs: Inputs, written: list[str]) -> None:
    """Refuses to replace a file that exists, unless its SHA-256 is among those `written` by nmafit."""
    source = str(target)
    if target.is_dir():
        raise InputError(f"Cannot write {target}: it is a folder.", source=source)
    if is_input(target, inputs):
        raise InputError(f"Will not write {target}: it is one of the inputs. Choose another name.", source=source)
    if target.name == RECORD or (target.exists() and not target.is_file()):
        raise InputError(f"Cannot write {target}: it is not an ordinary file. Choose another name.", source=source)
    with explaining_failures(target):
        if not is_forced() and not (written and target.is_file() and digest_of(target) in written):
            cause = "it has been edited since nmafit wrote it" if written else "nmafit has no record of writing it"
            raise InputError(
                f"Will not replace {target}: {cause}. Move it, choose another name, or add --force.",
                option="force",
                source=source,
            )
        if target.is_file():
            os.close(os.open(target, os.O_RDWR))  # Windows refuses while Word or Excel has the file open


@contextmanager
def replacing(path: PathLike, inputs: Inputs = ()) -> Iterator[Path]:
    """Gives a file beside `path` to write, with the same ending. It takes the place of `path` once it is whole."""
    scratch = _scratch.get()
    if scratch is not None and Path(path).absolute().is_relative_to(scratch):
        with _partial_for(Path(path)) as partial:
            yield partial
            partial.replace(path)
        return
    target = check_output(path, inputs)
    with _gathering() as pending, _partial_for(target) as partial:
        place = target.parent.resolve() / target.name
        if place in pending.partials:
            raise InputError(f"Two outputs would be named '{target}'.", source=str(target))
        pending.partials[place] = partial.absolute()
        try:
            yield partial
        except BaseException:
            del pending.partials[place]
            raise


@contextmanager
def together() -> Iterator[None]:
    """The files that are written inside this block take their places when it ends: all of them, or none."""
    with _gathering():
        yield


def make_folder(path: PathLike) -> Path:
    """Makes a folder for outputs, unless it exists. Inside `together()`, a failure takes it away again."""
    folder = Path(path)
    if not folder.is_dir():
        with explaining_failures(folder):
            folder.mkdir()
        if pending := _pending.get():
            pending.new_folders.append(folder)
    return folder


@contextmanager
def scratch_folder(folder: Path) -> Iterator[None]:
    """Inside this block, files in nmafit's own working `folder` are written at once, with no check and no record."""
    token = _scratch.set(folder.absolute())
    try:
        yield
    finally:
        _scratch.reset(token)


@contextmanager
def _partial_for(target: Path) -> Iterator[Path]:
    """An empty hidden file beside the target, which is removed if the block fails."""
    stem = target.stem[:40]  # the longer name must not pass the system's limit
    for stale in target.parent.glob(f".{escape(stem)}.{'[0-9a-f]' * 8}.partial{escape(target.suffix)}"):
        with suppress(OSError):
            if time.time() - stale.stat().st_mtime > STALE_SECONDS:
                stale.unlink()
    partial = target.with_name(f".{stem}.{os.urandom(4).hex()}.partial{target.suffix}")
    try:
        with explaining_failures(target):
            # Until it has the permissions of the file that it replaces, only its owner may read it.
            partial.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            yield partial
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise


@contextmanager
def _gathering() -> Iterator[_Pending]:
    """Joins the block around it, or else publishes what was written when it ends."""
    if pending := _pending.get():
        yield pending
        return
    pending = _Pending()
    token = _pending.set(pending)
    try:
        yield pending
        _publish(pending.partials)
    except BaseException:
        for partial in pending.partials.values():
            with suppress(OSError):
                partial.unlink()
        for folder in reversed(pending.new_folders):
            with suppress(OSError):
                folder.rmdir()
        raise
    finally:
        _pending.reset(token)


def _publish(partials: dict[Path, Path]) -> None:
    for target in partials:
        check_output(target)  # again, since the work may have been long
    with ExitStack() as stack:
        for folder in sorted({target.parent for target in partials}):
            digests = {target.name: digest_of(partials[target]) for target in partials if target.parent == folder}
            stack.enter_context(updating_record(folder, digests))
        swap_in(partials)
