"""Plain words for a write that the system refused."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nmafit.errors import InputError

NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}


class WriteError(InputError):
    """The system refused a write, as when the disk is full."""


@contextmanager
def explaining_failures(target: Path) -> Iterator[None]:
    """Turns the system's refusal to write `target` into an error that says what to do."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        refusal = _system_error(error)
        if refusal is None:
            raise
        raise WriteError(f"Cannot write {target}: {_cause(target, refusal)}.", source=str(target)) from None


def _system_error(error: BaseException | None) -> OSError | None:
    """The writers of workbooks and zips raise errors of their own while they handle the system's."""
    while error is not None and not isinstance(error, OSError):
        error = error.__cause__ or error.__context__
    return error


def _cause(target: Path, error: OSError) -> str:
    if error.errno in NO_ROOM:
        return "the disk is full. Free some space, or write somewhere else"
    if isinstance(error, PermissionError) and target.is_file():
        return "it is read-only, or open in a program such as Word or Excel. Please close this file, and run again"
    return error.strerror or str(error)
