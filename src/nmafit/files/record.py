"""How nmafit remembers what it wrote: one hidden file in the folder, with the SHA-256 of each output.

It lies beside the outputs and holds no path, date or user, so it stays true when the folder is copied, moved or
shared. Losing it loses nothing but the leave to replace those files.
"""

import hashlib
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from nmafit.files.failures import explaining_failures
from nmafit.files.locks import locking, patiently

RECORD, LOCK = ".nmafit-files.json", ".nmafit-files.lock"
LOCK_SECONDS = 30.0
MAX_BYTES = 50_000_000
WINDOWS_HIDDEN = 0x2


class Record(msgspec.Struct):
    """A file has two digests while it is being replaced, so that a run which is killed just then can be repeated."""

    files: dict[str, list[str]] = {}
    """A plan's outputs, by their paths within the folder."""
    plan: list[str] = []
    """Digests by which that plan is known again."""
    others: dict[str, list[str]] = {}
    """Outputs of single commands, by the digests of their names: a deleted file's name must not stay behind."""
    version: int = 1

    @classmethod
    def of(cls, folder: Path) -> "Record":
        """Empty if there is none, or if it is damaged."""
        path = folder / RECORD
        with suppress(OSError, ValueError, RecursionError, msgspec.DecodeError):
            if path.is_file() and path.stat().st_size <= MAX_BYTES:
                return msgspec.json.decode(patiently(path.read_bytes), type=cls)
        return cls()

    def digests_of(self, name: str) -> list[str]:
        return self.files.get(name, []) + self.others.get(_key(name), [])

    def write(self, folder: Path) -> None:
        """Call it inside `holding_record`."""
        path = folder / RECORD
        partial = folder / f"{RECORD}.{os.urandom(4).hex()}"
        try:
            if self.files or self.others:
                partial.write_bytes(msgspec.json.encode(self))
                _hide(partial)
                patiently(lambda: partial.replace(path))
            else:
                path.unlink(missing_ok=True)
        finally:
            partial.unlink(missing_ok=True)


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


@contextmanager
def holding_record(folder: Path) -> Iterator[Record]:
    """The folder's record, which no other command changes until the block ends."""
    with locking(folder / LOCK, LOCK_SECONDS):
        yield Record.of(folder)


@contextmanager
def updating_record(folder: Path, digests: Mapping[str, str]) -> Iterator[None]:
    """Records the files of these names and digests, which the block puts in place. A failure records nothing."""
    with holding_record(folder) as record:

        def write(others: dict[str, list[str]]) -> None:
            # In a folder that many share, the record may be someone else's. The output matters more.
            with explaining_failures(folder / next(iter(digests))), suppress(PermissionError):
                msgspec.structs.replace(record, others=others).write(folder)

        present = set()
        with suppress(OSError):
            present = {_key(path.name) for path in folder.iterdir()}
        before = {key: earlier for key, earlier in record.others.items() if key in present}
        new = {_key(name): [digest] for name, digest in digests.items()}
        write(before | {key: before.get(key, []) + new[key] for key in new})
        try:
            yield
        except BaseException:
            with suppress(ValueError):
                write(before)
            raise
        with suppress(ValueError):  # the files are in place, and on record
            write(before | new)


def _key(name: str) -> str:
    return digest_of_text(name)[:16]


def _hide(path: Path) -> None:
    """On Windows a leading dot hides nothing."""
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.kernel32.SetFileAttributesW(str(path), WINDOWS_HIDDEN)
