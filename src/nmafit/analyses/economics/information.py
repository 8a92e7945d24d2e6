"""The expected value of perfect information, on every parameter (EVPI) or on some (EVPPI).

EVPPI regresses each option's net benefit on the parameters (Strong, Oakley and Brennan 2014). Terms enter only
while they explain more than noise would, since fitted noise can only raise the estimate.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np

from nmafit.arrays import Floats
from nmafit.errors import unknown

KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)
"""Of a spline, as quantiles of its parameter."""
ALL_PAIRS = 6
"""Up to this many parameters, every interaction is tried; past it, those among the first that matter."""
MAX_TERMS = 40
BATCHES = 32

Term = tuple[int, ...]
"""By parameter: a line for (i,), a spline for (i, i), and an interaction for (i, j)."""


def losses(net: Floats) -> Floats:
    """(draws,): what is lost by the option that is best on average, from net benefits (options, draws)."""
    return net.max(0) - net[net.mean(1).argmax()]


def standard_error(draws: Floats) -> float:
    """Of their mean, by batches, as neighbouring draws may be alike."""
    return float(np.std([part.mean() for part in np.array_split(draws, BATCHES)], ddof=1) / np.sqrt(BATCHES))


def parameter_groups(inputs: Mapping[str, Floats], asked: tuple[str, ...]) -> dict[str, Floats]:
    """(parameters, draws) for each uncertain group, and for each union that was asked for."""
    members: dict[str, list[str]] = {}
    for name, draws in inputs.items():
        if np.ptp(draws):
            members.setdefault(name.partition("[")[0], []).append(name)
    known = members | {name: [name] for names in members.values() for name in names}
    for text in asked:
        pieces = [piece.strip() for piece in text.split("|")]
        if missing := [piece for piece in pieces if piece not in known]:
            raise unknown("uncertain parameter", missing[0], known, "evppi")
        members[" | ".join(pieces)] = list(dict.fromkeys(name for piece in pieces for name in known[piece]))
    return {label: np.array([inputs[name] for name in names]) for label, names in members.items()}


def evppi(net: Floats, parameters: Floats) -> float:
    """The value of knowing `parameters` (parameters, draws), given net benefits (options, draws)."""
    gains = net - net[net.mean(1).argmax()]
    contending = gains[(gains > 0).any(1)]
    if not len(contending):
        return 0.0
    smoother = Smoother(parameters)
    expected = np.array([smoother.fitted(gain) for gain in contending])
    return float(min(np.maximum(expected.max(0), 0).mean(), losses(net).mean()))


class Smoother:
    """Forward selection among lines, splines and two-way interactions of parameters (parameters, draws)."""

    def __init__(self, parameters: Floats) -> None:
        self.z = (parameters - parameters.mean(1, keepdims=True)) / parameters.std(1, keepdims=True)
        self.term = cache(self._term)

    def _term(self, key: Term) -> Floats:
        """Its orthonormal basis, (rows, draws)."""
        x, y = self.z[key[0]], self.z[key[-1]]
        if len(key) == 1:
            rows = x[None]
        elif key[0] == key[1]:
            rows = np.array([x, x * x, *(np.maximum(x - knot, 0) for knot in np.quantile(x, KNOTS))])
        else:
            rows = np.array([x * y, x * x * y, x * y * y, x * x * y * y])
        return _orthonormal(rows - rows.mean(1, keepdims=True))

    def _candidates(self, taken: list[Term]) -> list[Term]:
        """The terms to try next. Among many parameters, only those already taken get splines and interactions."""
        every = list(range(len(self.z)))
        curved = every if len(every) <= ALL_PAIRS else list(dict.fromkeys(key[0] for key in taken))
        paired = curved[:ALL_PAIRS]
        keys: list[Term] = [(index,) for index in every]
        keys += [(index, index) for index in curved]
        keys += [(first, second) for first in paired for second in paired if first < second]
        return [key for key in keys if key not in taken]

    def fitted(self, target: Floats) -> Floats:
        """(draws,): the expectation of `target` (draws,) given the parameters."""
        residual = target - target.mean()
        basis, floor = np.empty((0, len(target))), 1e-12 * (residual @ residual)
        taken: list[Term] = []
        while len(taken) < MAX_TERMS:
            noise = (residual @ residual + floor) / len(target)
            # Noise alone gives each row of a term a gain of about 1, in units of `noise`.
            gains = {
                key: np.square(self.term(key) @ residual).sum() - noise * (8 + 2 * len(self.term(key)))
                for key in self._candidates(taken)
            }
            if not gains or max(gains.values()) <= 0:
                break
            best = max(gains, key=gains.__getitem__)
            taken.append(best)
            rows = _orthonormal(self.term(best) - self.term(best) @ basis.T @ basis, 1e-8)
            basis, residual = np.concatenate([basis, rows]), residual - rows @ residual @ rows
        return target - residual


def _orthonormal(rows: Floats, least: float = 0.0) -> Floats:
    """Orthonormal rows with the same span, less the directions whose squared length is under `least`."""
    values, vectors = np.linalg.eigh(rows @ rows.T)
    keep = values > max(least, 1e-10 * values[-1])
    return (vectors[:, keep] / np.sqrt(values[keep])).T @ rows
