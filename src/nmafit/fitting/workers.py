"""Runs jobs in other processes: this machine's, or a cluster's. Results come in the order in which they finish."""

import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import TypeVar

from nmafit.errors import InputError

Result = TypeVar("Result")
Job = Callable[[], Result]

ALL_CORES = -1
WATCH_SECONDS = 0.5


def in_processes(jobs: Sequence[Job[Result]], workers: int | None) -> Generator[Result, None, None]:
    """Closing the generator ends the workers, and so does the end of this process."""
    watched = [partial(_while_alive, os.getpid(), job) for job in jobs]
    return _in_parallel(watched, workers or ALL_CORES, "loky")


def on_cluster(jobs: Sequence[Job[Result]], scheduler: str) -> Generator[Result, None, None]:
    """Runs the jobs on the Dask cluster at this address."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask: install nmafit with its `cluster` extra.", option="scheduler"
        ) from None
    try:
        client = Client(scheduler)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}", option="scheduler") from None
    with client:
        yield from _in_parallel(jobs, ALL_CORES, "dask")


def _in_parallel(jobs: Sequence[Job[Result]], workers: int, backend: str) -> Generator[Result, None, None]:
    from joblib import Parallel, delayed, parallel_config

    with parallel_config(backend):
        # Jobs take no arguments: joblib would park those on one Dask worker, and lose them if it died.
        results = Parallel(workers, return_as="generator_unordered")(delayed(job)() for job in jobs)
    try:
        for result in results:  # noqa: UP028 (`yield from` would close the results before the warning is silenced)
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):  # that unfinished jobs are cancelled, as is meant
            results.close()


def _while_alive(caller: int, job: Job[Result]) -> Result:
    if os.getpid() != caller:
        _watch(caller)
    return job()


@cache
def _watch(caller: int) -> None:
    """A caller that is killed cannot end its workers, so each ends itself."""
    threading.Thread(target=_exit_after, args=(caller,), daemon=True).start()


def _exit_after(caller: int) -> None:
    if sys.platform == "win32":
        import _winapi

        with suppress(OSError):  # it has ended already
            _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, caller), _winapi.INFINITE)
    else:
        with suppress(OSError):
            parent = os.getppid()
            while os.getppid() == parent:
                os.kill(caller, 0)  # sends nothing; it fails if the caller had ended before the watch began
                time.sleep(WATCH_SECONDS)
    os._exit(1)
