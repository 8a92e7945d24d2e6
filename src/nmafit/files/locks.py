"""Locks between processes. The system lifts one when its process ends, however it ends."""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

RETRY_SECONDS = 0.02
WINDOWS_RETRIES = 50

Result = TypeVar("Result")


def patiently(action: Callable[[], Result]) -> Result:
    """Windows denies a file for the moment in which another process, or a virus scanner, reads or removes it."""
    for _ in range(WINDOWS_RETRIES if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            return action()
        time.sleep(RETRY_SECONDS)
    return action()


@contextmanager
def locking(path: Path, wait_seconds: float = 0.0) -> Iterator[bool]:
    """Holds the lock that the file `path` stands for, and then removes the file.

    Gives False if another process still holds it after `wait_seconds`. Some network drives have no locks, and
    there the work goes on without one.
    """
    deadline = time.monotonic() + wait_seconds
    descriptor, is_free = None, False
    while not is_free:
        try:
            descriptor, is_free = _acquire(path), True
        except BlockingIOError:
            if time.monotonic() >= deadline:
                break
            time.sleep(RETRY_SECONDS)
        except OSError:
            is_free = True
    try:
        yield is_free
    finally:
        if is_free:
            _release(path, descriptor)


def _acquire(path: Path) -> int:
    """The descriptor of the locked file. Raises `BlockingIOError` if the lock is taken."""
    descriptor = patiently(lambda: os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o666))
    try:
        if sys.platform == "win32":
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            with suppress(OSError):
                os.fchmod(descriptor, 0o666)  # it is empty, and a colleague's run must be able to try it
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.path.samestat(os.fstat(descriptor), path.stat()):
                raise BlockingIOError  # its last holder removed the file while we were opening it
    except OSError as error:
        os.close(descriptor)
        if error.errno in (errno.EACCES, errno.ENOENT):
            raise BlockingIOError from None
        raise
    return descriptor


def _release(path: Path, descriptor: int | None) -> None:
    # Windows removes only a closed file. Elsewhere it must go while it is locked, or two could hold the lock.
    if descriptor is not None and sys.platform == "win32":
        os.close(descriptor)
    with suppress(OSError):
        path.unlink()
    if descriptor is not None and sys.platform != "win32":
        os.close(descriptor)
