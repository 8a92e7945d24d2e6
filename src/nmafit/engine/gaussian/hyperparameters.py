"""Coordinates for the scales in which the surrogate's marginal is close to standard normal."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.engine.problem import Hyperparameter

KNOTS_PER_UNIT = 16
LAST_KNOT = 4
KNOTS = np.arange(-LAST_KNOT * KNOTS_PER_UNIT, LAST_KNOT * KNOTS_PER_UNIT + 1) / KNOTS_PER_UNIT
KNOT_MASS = np.array([0.5 * math.erfc(-knot / math.sqrt(2)) for knot in KNOTS])
NODES = 20
"""Evaluations of the marginal in each pass of the search along a scale."""
DEPTH = 20
"""How far below the highest log density a node stops mattering."""
BEYOND = np.arange(1, 25) / 3
"""Steps in the log of an SD, past its first mode, at which a second is sought."""
NODES_OF_TWO_MODES = 600

Slice = tuple[Floats, Floats]
"""Nodes along one scale, and the log density at each."""


class Axes:
    """The scales on the axes where they are searched and mapped: the log of an SD, anything else as it is."""

    def __init__(self, scales: Sequence[Hyperparameter]) -> None:
        self.scales = scales
        self.positive = np.array([scale.positive for scale in scales], bool)
        limits = np.array([[scale.lower, scale.upper, scale.typical] for scale in scales]).reshape(-1, 3)
        limits[self.positive] = np.log(limits[self.positive])
        self.lower, self.upper, self.typical = np.split(limits, 3, axis=1)

    def phi(self, x: Floats) -> Floats:
        phi = np.minimum(np.maximum(x, self.lower), self.upper)
        return np.exp(phi, out=phi, where=self.positive[:, None])

    def log_prior(self, x: Floats) -> Floats:
        total = self.positive @ x
        for scale, values in zip(self.scales, self.phi(x), strict=True):
            total += scale.log_prior(values)
        return np.where(((x < self.lower) | (x > self.upper)).any(0), -np.inf, total)


class HyperparameterTransform:
    """For each scale, a rising piecewise-linear map from a score to its axis.

    It comes from the slice of the marginal along that scale, and shapes only proposals and grids.
    """

    def __init__(self, axes: Axes, log_marginal: Callable[[Floats], Floats], centre: Floats) -> None:
        self.axes = axes
        slices = _slices(_Slicer(axes, log_marginal, centre))
        self.knots = np.array([_quantiles(*nodes) for nodes in slices]).reshape(-1, len(KNOTS))
        self.slopes = np.maximum(np.diff(self.knots) * KNOTS_PER_UNIT, 1e-300)
        self.centre = self.knots[:, [len(KNOTS) // 2]]

    def _piece(self, scores: Floats) -> tuple[Ints, Ints]:
        piece = np.minimum(np.maximum((scores + LAST_KNOT) * KNOTS_PER_UNIT, 0), len(KNOTS) - 2)
        return np.arange(len(scores))[:, None], piece.astype(np.intp)

    def x(self, scores: Floats) -> Floats:
        scale, piece = self._piece(scores)
        return self.knots[scale, piece] + self.slopes[scale, piece] * (scores - KNOTS[piece])

    def place(self, scores: Floats) -> tuple[Floats, Floats]:
        """The scales at these scores, and the scores' log prior density."""
        x = self.x(scores)
        return self.axes.phi(x), self.axes.log_prior(x) + np.log(self.slopes[self._piece(scores)]).sum(0)

    def whiten(self, x: Floats) -> Floats:
        """The inverse of `x`."""
        scores = np.empty_like(x)
        for scale, knots in enumerate(self.knots):
            piece = np.clip(np.searchsorted(knots, x[scale]) - 1, 0, len(KNOTS) - 2)
            scores[scale] = KNOTS[piece] + (x[scale] - knots[piece]) / self.slopes[scale, piece]
        return scores


def find_scores(
    axes: Axes, log_marginal: Callable[[Floats], Floats], centre: Floats | None = None
) -> HyperparameterTransform:
    """With several scales each slice depends on where the others stand, so sweep until they settle."""
    centre = axes.typical if centre is None else centre
    for _ in range(6):
        scores = HyperparameterTransform(axes, log_marginal, centre)
        if len(centre) < 2 or np.abs(scores.whiten(centre)).max() < 0.7:
            break
        centre = scores.centre
    return scores


class _Slicer(NamedTuple):
    axes: Axes
    log_marginal: Callable[[Floats], Floats]
    centre: Floats

    def extend(self, found: dict[int, Slice], wanted: dict[int, Floats]) -> dict[int, Slice]:
        """The slices of the wanted scales with these further nodes, from one evaluation of the marginal."""
        if not wanted:
            return {}
        ends = np.cumsum([len(nodes) for nodes in wanted.values()])
        x = np.tile(self.centre, ends[-1])
        for end, (scale, nodes) in zip(ends, wanted.items(), strict=True):
            x[scale, end - len(nodes) : end] = nodes
        values = self.log_marginal(self.axes.phi(x)) + self.axes.log_prior(x)
        values = np.maximum(np.nan_to_num(values, nan=-np.inf), -1e300)
        extended = {}
        for (scale, nodes), new in zip(wanted.items(), np.split(values, ends[:-1]), strict=True):
            nodes, first = np.unique(np.concatenate([found[scale][0], nodes]), return_index=True)
            extended[scale] = nodes, np.concatenate([found[scale][1], new])[first]
        return extended


def _slices(slicer: _Slicer) -> list[Slice]:
    """Along each scale, closing in on the tails and then on the bulk."""
    axes = slicer.axes
    found = dict.fromkeys(range(len(axes.scales)), (np.empty(0), np.empty(0)))
    wanted = {scale: np.linspace(axes.lower[scale, 0], axes.upper[scale, 0], NODES) for scale in found}
    for _ in range(12):
        found |= slicer.extend(found, wanted)
        brackets = {scale: _unresolved(*found[scale]) for scale in wanted}
        wanted = {scale: np.linspace(*ends, NODES + 2)[1:-1] for scale, ends in brackets.items() if ends}
    # Precise studies that agree, and one far off, give an SD a second mode, narrow enough to lie between nodes.
    beyond = {
        scale: nodes[values.argmax()] + BEYOND for scale, (nodes, values) in found.items() if axes.positive[scale]
    }
    wider = {
        scale: held
        for scale, held in slicer.extend(found, beyond).items()
        if _has_valley(held[1]) or held[1].max() > found[scale][1].max() + 1
    }
    found |= slicer.extend(
        wider, {scale: np.linspace(*_bracket(*held, DEPTH), NODES_OF_TWO_MODES) for scale, held in wider.items()}
    )
    return list(found.values())


def _bracket(nodes: Floats, values: Floats, depth: float) -> tuple[float, float]:
    """The nodes on either side of all that are within `depth` of the highest."""
    high = np.flatnonzero(values >= values.max() - depth)
    return nodes[max(high[0] - 1, 0)], nodes[min(high[-1] + 1, len(nodes) - 1)]


def _unresolved(nodes: Floats, values: Floats) -> tuple[float, float] | None:
    for depth, enough in ((DEPTH, 10), (4, 14)):
        if np.count_nonzero(values >= values.max() - depth) < enough:
            return _bracket(nodes, values, depth)
    return None


def _has_valley(values: Floats) -> bool:
    """Whether the density dips between two modes that both matter."""
    rim = np.minimum(np.maximum.accumulate(values), np.maximum.accumulate(values[::-1])[::-1])
    return bool(((rim > values + 0.5) & (rim > values.max() - DEPTH)).any())


def _quantiles(nodes: Floats, values: Floats) -> Floats:
    fine = np.interp(np.arange(0, len(nodes) - 0.99, 1 / 32), np.arange(len(nodes)), nodes)
    density = np.exp(np.interp((fine[1:] + fine[:-1]) / 2, nodes, values - values.max()))
    mass = np.concatenate([[0], np.cumsum(density * np.diff(fine))])
    return np.interp(KNOT_MASS * mass[-1], mass, fine)
