"""What the data cannot estimate at all, and what they bound on one side only."""

import numpy as np

from nmafit.arrays import Bools, Floats, Ints
from nmafit.engine import ArmLayout
from nmafit.model.builder import ModelBuilder
from nmafit.model.outcomes.scale import open_ends

NOISE = 1e-7
"""A relative size below which a number is taken for rounding error."""


def null_space(rows: Floats) -> Floats:
    """(theta, directions): what `rows` (rows, theta) cannot estimate, as sparse as row reduction makes it."""
    gram = rows.T @ rows
    unit = np.sqrt(np.diag(gram))
    unit = np.where(unit > 0, unit, 1)
    values, vectors = np.linalg.eigh(gram / np.outer(unit, unit))
    basis = vectors[:, values < 1e-11 * len(values)].T.copy()
    for index, direction in enumerate(basis):
        pivot = np.abs(direction).argmax()
        direction /= direction[pivot]
        others = np.arange(len(basis)) != index
        basis[others] -= np.outer(basis[others, pivot], direction)
    basis[np.abs(basis) < NOISE] = 0
    return (basis / unit).T


def leans_on(contrasts: Floats, directions: Floats) -> Bools:
    """Which `contrasts` (contrasts, theta) change along any of the `directions` (theta, directions)."""
    return (np.abs(contrasts @ directions) > NOISE * (np.abs(contrasts) @ np.abs(directions))).any(1)


def informing_rows(builder: ModelBuilder, arms: Bools, unrelated: Bools | None = None) -> Floats:
    """(rows, theta): what each of these arms estimates, and then what patient rows or a hierarchy pin down.

    In a study whose baseline is `unrelated` (studies,), only differences between arms count.
    """
    size, study, rows = len(builder.names), builder.network.study[arms], builder.design[arms]
    _, first, index = np.unique(study, return_index=True, return_inverse=True)
    level = rows[first[index]] * (builder.unrelated if unrelated is None else unrelated)[study, None]
    differences = rows - level
    differences[np.abs(differences) < 1e-12 * np.abs(level)] = 0
    hierarchical = [np.eye(size)[penalty.columns] for penalty in builder.penalties if penalty.arm is None]
    return np.concatenate([differences, *hierarchical, *(linear.over(size) for linear in builder.informed)])


def unbounded_directions(builder: ModelBuilder, not_estimable: Floats) -> Floats:
    """(theta, directions): those along which the likelihood never falls, beyond the ones that are `not_estimable`."""
    falls, rises = open_ends(builder.network, builder.outcome)
    none = np.empty((len(builder.names), 0))
    if not (falls | rises).any():
        return none
    seen = [informing_rows(builder, ~(falls | rises)), not_estimable.T]
    free = null_space(np.concatenate(seen))
    if not free.shape[1]:
        return none
    # Along an unbounded direction, each arm in `high` must rise against its partner in `low`, or stay level with it.
    layout = ArmLayout(builder.network.study)
    left, right = (layout.order[side] for side in layout.pairs())
    high, low = np.concatenate([left, right]), np.concatenate([right, left])
    unrelated = builder.unrelated[builder.network.study]
    ordered = ~falls[high] & ~rises[low] & (rises[high] | falls[low]) & unrelated[high]
    design = builder.design
    limits = np.concatenate(
        [
            design[high[ordered]] - design[low[ordered]],
            design[rises & ~unrelated],
            -design[falls & ~unrelated],
        ]
    )
    limits = limits[leans_on(limits, free)]
    free = null_space(np.concatenate([*seen, limits[_pinned(limits @ free)]]))
    return free / np.abs(free).max(0, initial=0)


def _pinned(limits: Floats) -> Bools:
    """Which of the inequalities `limits @ x >= 0` can only hold as equalities."""
    limits = limits / np.maximum(np.abs(limits).max(0, initial=0), 1e-300)
    limits /= np.abs(limits).max(1, keepdims=True, initial=0)
    if (limits @ np.sign(limits.sum(0)) > NOISE).all():
        return np.zeros(len(limits), bool)
    grounded = np.column_stack([limits, -limits.sum(1)]).round(6)
    if (np.abs(grounded).sum(1) == 2).all() and (grounded == grounded.round()).all():
        return _in_cycles(grounded.argmax(1), grounded.argmin(1), grounded.shape[1])
    from scipy.optimize import linprog

    distinct, index = np.unique(limits.round(9), axis=0, return_inverse=True)
    count, size = distinct.shape
    solution = linprog(
        np.concatenate([np.zeros(size), -np.ones(count)]),
        A_ub=np.hstack([-distinct, np.eye(count)]),
        b_ub=np.zeros(count),
        bounds=[(None, None)] * size + [(0, 1)] * count,
    ).x
    # Should the solver fail, nothing is pinned, and so too many contrasts are marked and not too few.
    return np.zeros(len(limits), bool) if solution is None else solution[size:][index.ravel()] < 0.5


def _in_cycles(high: Ints, low: Ints, nodes: int) -> Bools:
    """Without covariates each inequality only orders two nodes, and SciPy's import would double a small fit."""
    above = np.eye(nodes)
    above[high, low] = 1
    for _ in range(nodes.bit_length()):
        above = np.sign(above @ above)
    return above[low, high] > 0
