"""The one runner for batches of fits."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

import numpy as np

from nmafit.errors import InputError
from nmafit.fitting.progress import progress_bar
from nmafit.spec.running import Running

Task = TypeVar("Task")
Result = TypeVar("Result")

POOL_SECONDS = 2.0
"""Work below which starting processes costs more than it saves."""

_running: ContextVar[Running | None] = ContextVar("running", default=None)


@contextmanager
def running(options: Running) -> Iterator[None]:
    """Batches inside this block run as these options say."""
    token = _running.set(options)
    try:
        yield
    finally:
        _running.reset(token)


def task_seed(seed: int, label: str) -> int:
    """A seed that depends on what the task is, and not on when or where it runs."""
    return int(np.random.SeedSequence([seed, *label.encode()]).generate_state(1)[0])


def run_batch(work: Callable[[Task], Result], tasks: Sequence[Task], label: str) -> list[Result]:
    """`work` on each task, in order. A task carries its own seed, and should return little."""
    options = _running.get() or Running()
    results: dict[int, Result] = {}
    store = None
    if options.resume:
        from nmafit.fitting.resume import Store

        store = Store(options.resume, work, tasks)
        results = store.finished()
    jobs = [partial(_job, work, index, task) for index, task in enumerate(tasks) if index not in results]
    with progress_bar(label) as update:
        for index, result in (
            _on_cluster(jobs, options.scheduler) if options.scheduler else _here(jobs, options.workers)
        ):
            results[index] = result
            if store:
                store.keep(index, result)
            update(len(results), len(tasks))
    return [results[index] for index in range(len(tasks))]


def _job(work: Callable[[Task], Result], index: int, task: Task) -> tuple[int, Result]:
    """A batch inside a task stays in that task's process."""
    with running(Running(workers=1)):
        return index, work(task)


def _here(jobs: Sequence[Callable[[], Result]], workers: int | None) -> Iterator[Result]:
    started = time.monotonic()
    for done, job in enumerate(jobs):
        left = len(jobs) - done
        pays = done and (time.monotonic() - started) / done * left > POOL_SECONDS
        if left > 1 and (pays if workers is None else workers > 1):
            yield from _in_parallel(jobs[done:], workers or -1)
            return
        yield job()


def _on_cluster(jobs: Sequence[Callable[[], Result]], scheduler: str) -> Iterator[Result]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask: install nmafit with its `cluster` extra.", option="scheduler"
        ) from None
    from joblib import parallel_config

    try:
        client = Client(scheduler)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client, parallel_config("dask"):
        yield from _in_parallel(jobs, -1)


def _in_parallel(jobs: Sequence[Callable[[], Result]], workers: int) -> Iterator[Result]:
    from joblib import Parallel, delayed

    # Jobs take no arguments: joblib would park those on one Dask worker, and lose them if it died.
    return Parallel(workers, return_as="generator_unordered")(delayed(job)() for job in jobs)
