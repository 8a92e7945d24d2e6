"""The array types that every layer shares, and sums by group."""

from typing import Any

import numpy as np

# These are `numpy.typing.NDArray`, spelled out, since that module slows every command's start.
Floats = np.ndarray[tuple[Any, ...], np.dtype[Any]]
"""Always float64; NumPy's stubs lose the width in most arithmetic, so it is not spelled out."""
Ints = np.ndarray[tuple[Any, ...], np.dtype[np.intp]]
Bools = np.ndarray[tuple[Any, ...], np.dtype[np.bool_]]


def group_sum(group: Ints, values: Floats) -> Floats:
    """Sums along the first axis, within groups that are numbered from 0 without gaps."""
    order = np.argsort(group, kind="stable")
    return np.add.reduceat(values[order], np.flatnonzero(np.diff(group[order], prepend=-1)))


def batches(count: int, cost: int, budget: int = 500_000) -> list[slice]:
    """Slices of `count` items of `cost` numbers each, small enough to stay in cache."""
    size = max(1, budget // max(cost, 1))
    return [slice(start, start + size) for start in range(0, count, size)]


def logsumexp(terms: list[Floats] | Floats) -> Floats:
    """`log(sum(exp(terms)))` along the first axis. SciPy has one, but takes as long to import as a small fit."""
    top = np.max(terms, axis=0)
    return top + np.log(np.exp(terms - top).sum(0))
