"""Two samplers as one, on two threads. On large arrays NumPy lets go of Python's lock."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from threading import Event
from typing import TypeVar

import numpy as np

from nmafit.arrays import Floats
from nmafit.engine.posterior import ArmResults, Sampler

Result = TypeVar("Result")


class ThreadedSampler:
    """Each has its own random numbers, so the draws are the same on any number of cores."""

    def __init__(self, first: Sampler, second: Sampler) -> None:
        self.first, self.second = first, second
        self.chains, self.method = first.chains + second.chains, first.method

    def _both(self, work: Callable[[Sampler, Callable[[], None]], Result], tick: Callable[[], None]) -> list[Result]:
        """`work` on each sampler at once. Only the first reports progress."""
        stopped = Event()

        def go_on() -> None:
            if stopped.is_set():
                raise InterruptedError

        with ThreadPoolExecutor(1) as pool:
            second = pool.submit(copy_context().run, work, self.second, go_on)
            try:
                return [work(self.first, tick), second.result()]
            finally:
                stopped.set()  # so that Ctrl-C does not wait for the other thread

    def warm_up(self, length: int, tick: Callable[[], None]) -> None:
        self._both(lambda sampler, tick: sampler.warm_up(length, tick), tick)

    def draw(self, count: int, thin: int, tick: Callable[[], None]) -> tuple[Floats, Floats]:
        theta, phi = zip(*self._both(lambda sampler, tick: sampler.draw(count, thin, tick), tick), strict=True)
        return np.concatenate(theta, axis=1), np.concatenate(phi, axis=1)

    def arm_results(self, theta: Floats, phi: Floats) -> ArmResults:
        split = self.first.chains
        first = self.first.arm_results(theta[:, :split], phi[:, :split])
        second = self.second.arm_results(theta[:, split:], phi[:, split:])
        return ArmResults(
            np.concatenate([first.kept, second.kept + split * theta.shape[2]]),
            np.concatenate([first.eta, second.eta]),
            np.concatenate([first.intercept, second.intercept]),
            (first.mean_deviance + second.mean_deviance) / 2,
            (first.plug_in_deviance + second.plug_in_deviance) / 2,
        )
