"""Coordinates for the hyperparameters in which the surrogate's marginal is close to standard normal."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats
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
    """The hyperparameters on the axes where they are searched and mapped: the log of an SD, any other as it is.

    `x` is (hyperparameters, chains), on those axes.
    """

    def __init__(self, scales: Sequence[Hyperparameter]) -> None:
        self.scales = scales
        self.positive = np.array([scale.positive for scale in scales], bool)
        limits = np.array([[scale.lower, scale.upper, scale.typical] for scale in scales]).reshape(-1, 3)
        limits[self.positive] = np.log(limits[self.positive])
        self.lower, self.upper, self.typical = np.split(limits, 3, axis=1)

    def phi(self, x: Floats) -> Floats:
        """The hyperparameters themselves, within their bounds."""
        phi = np.minimum(np.maximum(x, self.lower), self.upper)
        return np.exp(phi, out=phi, where=self.positive[:, None])

    def log_prior(self, x: Floats) -> Floats:
        """The prior density of `x`, with the Jacobian of the log: (chains,)."""
        total = self.positive @ x
        for scale, values in zip(self.scales, self.phi(x), strict=True):
            total += scale.log_prior(values)
        return np.where(((x < self.lower) | (x > self.upper)).any(0), -np.inf, total)


class HyperparameterTransform:
    """Maps normal `z_phi` (hyperparameters, chains) to log SDs by the quantiles of the approximate marginal.

    Each map is piecewise linear, and comes from the slice of the marginal along one axis. It shapes only proposals and
    grids, so its errors cost speed and never accuracy.
    """

    def __init__(self, axes: Axes, log_marginal: Callable[[Floats], Floats], centre: Floats) -> None:
        self.axes = axes
        slices = _slices(_Slicer(axes, log_marginal, centre))
        self.knots = np.array([_quantiles(*nodes) for nodes in slices]).reshape(-1, len(KNOTS))
        self.slopes = np.maximum(np.diff(self.knots) * KNOTS_PER_UNIT, 1e-300)
        self.centre = self.knots[:, [len(KNOTS) // 2]]

    def _x_and_slopes(self, z_phi: Floats) -> tuple[Floats, Floats]:
        """The points on the axes, and the slope of the linear piece that each falls in."""
        piece = np.minimum(np.maximum((z_phi + LAST_KNOT) * KNOTS_PER_UNIT, 0), len(KNOTS) - 2).astype(np.intp)
        scale = np.arange(len(z_phi))[:, None]
        slopes = self.slopes[scale, piece]
        return self.knots[scale, piece] + slopes * (z_phi - KNOTS[piece]), slopes

    def x(self, z_phi: Floats) -> Floats:
        """The points on the axes."""
        return self._x_and_slopes(z_phi)[0]

    def transform(self, z_phi: Floats) -> tuple[Floats, Floats]:
        """`phi`, and the log prior density of `z_phi` (chains,), Jacobians included."""
        x, slopes = self._x_and_slopes(z_phi)
        return self.axes.phi(x), self.axes.log_prior(x) + np.log(slopes).sum(0)

    def whiten(self, x: Floats) -> Floats:
        """The inverse of `x`."""
        z_phi = np.empty_like(x)
        for scale, knots in enumerate(self.knots):
            piece = np.clip(np.searchsorted(knots, x[scale]) - 1, 0, len(KNOTS) - 2)
            z_phi[scale] = KNOTS[piece] + (x[scale] - knots[piece]) / self.slopes[scale, piece]
        return z_phi


def find_transform(
    axes: Axes, log_marginal: Callable[[Floats], Floats], centre: Floats | None = None
) -> HyperparameterTransform:
    """With several hyperparameters each slice depends on where the others stand, so sweep until they settle."""
    centre = axes.typical if centre is None else centre
    for _ in range(6):
        phi_map = HyperparameterTransform(axes, log_marginal, centre)
        if len(centre) < 2 or np.abs(phi_map.whiten(centre)).max() < 0.7:
            break
        centre = phi_map.centre
    return phi_map


class _Slicer(NamedTuple):
    """Evaluates the marginal along one axis at a time, with the others at `centre`."""

    axes: Axes
    log_marginal: Callable[[Floats], Floats]
    centre: Floats

    def extend(self, slices: dict[int, Slice], wanted: dict[int, Floats]) -> dict[int, Slice]:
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
            nodes, first = np.unique(np.concatenate([slices[scale][0], nodes]), return_index=True)
            extended[scale] = nodes, np.concatenate([slices[scale][1], new])[first]
        return extended


def _slices(slicer: _Slicer) -> list[Slice]:
    """Along each scale, closing in on the tails and then on the bulk."""
    axes = slicer.axes
    slices = dict.fromkeys(range(len(axes.scales)), (np.empty(0), np.empty(0)))
    wanted = {scale: np.linspace(axes.lower[scale, 0], axes.upper[scale, 0], NODES) for scale in slices}
    for _ in range(12):
        slices |= slicer.extend(slices, wanted)
        brackets = {scale: _unresolved(*slices[scale]) for scale in wanted}
        wanted = {scale: np.linspace(*ends, NODES + 2)[1:-1] for scale, ends in brackets.items() if ends}
    # Precise studies that agree, and one far off, give an SD a second mode, narrow enough to lie between nodes.
    beyond = {
        scale: nodes[values.argmax()] + BEYOND for scale, (nodes, values) in slices.items() if axes.positive[scale]
    }
    wider = {
        scale: wide_slice
        for scale, wide_slice in slicer.extend(slices, beyond).items()
        if _has_valley(wide_slice[1]) or wide_slice[1].max() > slices[scale][1].max() + 1
    }
    slices |= slicer.extend(
        wider,
        {scale: np.linspace(*_bracket(*wide_slice, DEPTH), NODES_OF_TWO_MODES) for scale, wide_slice in wider.items()},
    )
    return list(slices.values())


def _bracket(nodes: Floats, values: Floats, depth: float) -> tuple[float, float]:
    """The nodes on either side of all that are within `depth` of the highest."""
    high = np.flatnonzero(values >= values.max() - depth)
    return nodes[max(high[0] - 1, 0)], nodes[min(high[-1] + 1, len(nodes) - 1)]


def _unresolved(nodes: Floats, values: Floats) -> tuple[float, float] | None:
    """The interval that still has too few nodes in its tails or its bulk, if one has."""
    for depth, enough in ((DEPTH, 10), (4, 14)):
        if np.count_nonzero(values >= values.max() - depth) < enough:
            return _bracket(nodes, values, depth)
    return None


def _has_valley(values: Floats) -> bool:
    """Whether the density dips between two modes that both matter."""
    rim = np.minimum(np.maximum.accumulate(values), np.maximum.accumulate(values[::-1])[::-1])
    return bool(((rim > values + 0.5) & (rim > values.max() - DEPTH)).any())


def _quantiles(nodes: Floats, values: Floats) -> Floats:
    """The points at which the slice's mass is that of a standard normal at `KNOTS`."""
    fine = np.interp(np.arange(0, len(nodes) - 0.99, 1 / 32), np.arange(len(nodes)), nodes)
    density = np.exp(np.interp((fine[1:] + fine[:-1]) / 2, nodes, values - values.max()))
    mass = np.concatenate([[0], np.cumsum(density * np.diff(fine))])
    return np.interp(KNOT_MASS * mass[-1], mass, fine)
