"""Finished tasks of a batch, kept on disk so that a stopped run can go on.

Each is filed under a digest of the work, the task and nmafit's version, so changed data or options never meet an
old result. A file holds plain data, and reading it runs no code. One that was changed, cut or emptied is passed
over, and its task is done again.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from nmafit import __version__
from nmafit.files import replacing, scratch_folder
from nmafit.files.failures import explaining_failures
from nmafit.fitting.resume.digest import digest_of_work
from nmafit.fitting.resume.plain import NotPlainError, from_plain, to_plain

MAX_BYTES = 2_000_000_000


class _Kept(msgspec.Struct):
    sha256: str
    """Of the task's digest and the result together, so that one task's file cannot stand in for another's."""
    result: msgspec.Raw


class Store:
    def __init__(self, folder: str, work: object, tasks: Sequence[object]) -> None:
        self.folder = Path(folder)
        with explaining_failures(self.folder):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        common = digest_of_work((__version__, work))
        self.digests = [common + digest_of_work(task) for task in tasks]

    def finished(self) -> dict[int, Any]:
        """The results that are kept, by the index of their task."""
        results = {}
        for index, digest in enumerate(self.digests):
            file = self._file(index)
            with suppress(Exception):  # whatever is wrong with a file, doing its task again is the cure
                if file.is_file() and file.stat().st_size <= MAX_BYTES:
                    kept = msgspec.json.decode(file.read_bytes(), type=_Kept)
                    if kept.sha256 == _checksum(digest, bytes(kept.result)):
                        results[index] = from_plain(msgspec.json.decode(kept.result))
        return results

    def keep(self, index: int, result: object) -> None:
        """A result that is more than data cannot be kept, and is worked out again after a stop."""
        try:
            content = msgspec.json.encode(to_plain(result))
        except NotPlainError:
            return
        kept = _Kept(_checksum(self.digests[index], content), msgspec.Raw(content))
        with scratch_folder(self.folder), replacing(self._file(index)) as partial:
            partial.write_bytes(msgspec.json.encode(kept))

    def _file(self, index: int) -> Path:
        return self.folder / f"{hashlib.sha256(self.digests[index]).hexdigest()[:32]}.task"


def _checksum(task_digest: bytes, content: bytes) -> str:
    return hashlib.sha256(task_digest + content).hexdigest()
