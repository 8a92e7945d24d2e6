"""The one runner for batches of fits."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

import numpy as np

from nmafit.fitting.progress import progress_bar
from nmafit.fitting.workers import Job, in_processes, on_cluster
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
    """The result of `work` on each task, in order. `label` names the batch in its progress.

    A task carries its own seed. A result should be small, and be data alone so that `--resume` can keep it:
    numbers, text, arrays, fits, and collections, structs, named tuples and dataclasses of those.
    """
    options = _running.get() or Running()
    results: dict[int, Result] = {}
    store = None
    if options.resume:
        from nmafit.fitting.resume import Store

        store = Store(options.resume, work, tasks)
        results = store.finished()
    jobs = [partial(_job, work, index, task) for index, task in enumerate(tasks) if index not in results]
    if jobs:
        finished = on_cluster(jobs, options.scheduler) if options.scheduler else _on_this_machine(jobs, options.workers)
        with progress_bar(label) as update, closing(finished):
            for index, result in finished:
                results[index] = result
                if store:
                    store.keep(index, result)
                update(len(results), len(tasks))
    return [results[index] for index in range(len(tasks))]


def _job(work: Callable[[Task], Result], index: int, task: Task) -> tuple[int, Result]:
    """A batch inside a task stays in that task's process."""
    with running(Running(workers=1)):
        return index, work(task)


def _on_this_machine(jobs: Sequence[Job[Result]], workers: int | None) -> Generator[Result, None, None]:
    """Without a number of workers, it starts in this process and moves to every core once that would pay."""
    started = time.monotonic()
    for done, job in enumerate(jobs):
        left = len(jobs) - done
        seconds_left = (time.monotonic() - started) / done * left if done else 0.0
        wants_processes = seconds_left > POOL_SECONDS if workers is None else workers > 1
        if wants_processes and left > 1:
            yield from in_processes(jobs[done:], workers)
            return
        yield job()
