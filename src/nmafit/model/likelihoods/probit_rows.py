"""Single patients' events under the probit link, where the normal distribution function is nearly all of the cost."""

from functools import cache

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.model.likelihoods.binomial import Binomial
from nmafit.model.links import LINKS

PER_UNIT, LOWEST, HIGHEST = 256, -40, 9
"""Of the table. Past its ends the last parabola goes on, as the log of the distribution function nearly does."""


@cache
def _parabolas() -> Floats:
    """(3, steps): for each step of the table, the coefficients of the parabola through its ends and its middle."""
    from scipy.special import log_ndtr

    values = log_ndtr(np.arange(2 * PER_UNIT * LOWEST, 2 * PER_UNIT * HIGHEST + 1) / (2 * PER_UNIT))
    start, middle, end = values[:-1:2], values[1::2], values[2::2]
    return np.array([start, 4 * middle - 3 * start - end, 2 * (start + end - 2 * middle)])


class ProbitRows(Binomial):
    """Looks each log probability up in a table, to within 1e-9, which is three times as fast as working it out."""

    def __init__(self, arms: Ints, events: Floats, weight: Floats) -> None:
        super().__init__(arms, events, np.ones(len(arms)), weight, LINKS["probit"])
        self.stretch = PER_UNIT * (2.0 * events[:, None] - 1)

    def _place(self, eta: Floats) -> tuple[Ints, Floats]:
        """Each row's step of the table, and how far into it, (rows, chains). Arrays are reused, for speed."""
        place = eta * self.stretch
        place -= PER_UNIT * LOWEST
        step = np.clip(place, 0, PER_UNIT * (HIGHEST - LOWEST) - 1).astype(np.intp)
        place -= step
        return step, place

    def log_density(self, eta: Floats, beta: Floats) -> Floats:
        """n (constant + linear share + square share^2)"""
        step, share = self._place(eta)
        constant, linear, square = _parabolas()
        density = square.take(step, mode="clip")
        density *= share
        density += linear.take(step, mode="clip")
        density *= share
        density += constant.take(step, mode="clip")
        density *= self.n
        return density

    def gradient(self, eta: Floats, beta: Floats) -> tuple[Floats, Floats]:
        """n stretch (linear + 2 square share)"""
        step, in_eta = self._place(eta)
        _, linear, square = _parabolas()
        in_eta *= square.take(step, mode="clip")
        in_eta *= 2
        in_eta += linear.take(step, mode="clip")
        in_eta *= self.stretch * self.n
        return in_eta, beta
