"""The progress of long work: told to a program's callback, or shown as a bar when someone is watching."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

QUIET_SECONDS = 1.0
"""Work that ends sooner shows no bar."""

OnProgress = Callable[[str, int, int], object]
"""Told what is being done, the steps done, and the steps now expected. It may raise to cancel the work."""

_on_progress: ContextVar[OnProgress | None] = ContextVar("on_progress", default=None)


class _Cancelled(BaseException):
    """Carries a callback's exception past the code that records a failed refit and goes on."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@contextmanager
def reporting_to(on_progress: OnProgress | None) -> Iterator[None]:
    """Work inside this block calls `on_progress`, if given, in place of showing a bar."""
    token = _on_progress.set(on_progress or _on_progress.get())
    try:
        yield
    except _Cancelled as cancelled:
        if on_progress is None:
            raise
        raise cancelled.error from None
    finally:
        _on_progress.reset(token)


@contextmanager
def progress_bar(label: str, shown: bool = True) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the steps done and the steps expected."""
    started = time.monotonic()
    bar: Any = None
    on_progress = _on_progress.get()
    shown = shown and on_progress is None and (sys.stderr.isatty() or "ipykernel" in sys.modules)

    def update(done: int, expected: int) -> None:
        nonlocal bar
        if on_progress is not None:
            try:
                on_progress(label, done, expected)
            except Exception as error:
                raise _Cancelled(error) from None
        if bar is None and shown and time.monotonic() - started > QUIET_SECONDS:
            from tqdm import tqdm

            bar = tqdm(desc=label, total=expected, initial=done, file=sys.stderr, leave=False)
        if bar is not None:
            bar.total = expected
            bar.update(done - bar.n)

    try:
        yield update
    finally:
        if bar is not None:
            bar.close()
