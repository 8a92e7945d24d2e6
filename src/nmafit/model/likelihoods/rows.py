"""Arms made of rows that each have their own design, as patients with covariates do."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.engine import Likelihood, Site

BLOCK_ROWS, BLOCK_ARMS = 1024, 32
"""Rows are taken in blocks whose arrays stay in cache."""


class RowDesign(NamedTuple):
    """Row r of arm a adds `(values[r, source] * factor[a]) @ theta[columns]` to that arm's predictor.

    So a covariate is held once, however many treatments have a coefficient of their own for it.
    """

    columns: Ints
    values: Floats
    """(rows, covariates)"""
    source: Ints
    """Each column's covariate."""
    factor: Floats
    """(arms of the network, columns)"""

    @classmethod
    def dense(cls, columns: Ints, matrix: Floats, arms: int) -> "RowDesign":
        """From a plain matrix (rows, columns), in a network of this many arms."""
        return cls(columns, matrix, np.arange(len(columns)), np.ones((arms, len(columns))))

    def matrix(self, rows: slice, arm: Ints) -> Floats:
        """(rows, columns): these rows' design, given every row's arm."""
        return self.values[rows][:, self.source] * self.factor[arm[rows]]

    def gram(self, rows: slice, arm: int) -> Floats:
        """(columns, columns): the design's cross-products over these rows, which are all of one arm."""
        values, factor = self.values[rows], self.factor[arm]
        return (values.T @ values)[np.ix_(self.source, self.source)] * np.outer(factor, factor)


class Block(NamedTuple):
    """Consecutive rows, which are worked on together."""

    arms: slice
    """Among the likelihood's arms."""
    matrix: Floats
    """(rows, the block's arms and then the design's columns)"""
    totals: Floats
    """(arms, rows): sums each arm's rows."""
    offset: Floats | None
    """(rows, 1)"""
    rows: Likelihood


class Rows(Likelihood):
    """The product over each arm's rows of a likelihood for single rows.

    `arm` is each row's arm in the network, in rising order. `likelihood_of(rows)` gives a likelihood whose
    `arms` number those rows from 0; it carries their weights, and may read columns of its own, such as cut-points.
    `start` is a rough site for the arms, as their totals would give. `offset` is by row.
    """

    def __init__(
        self,
        arm: Ints,
        design: RowDesign,
        likelihood_of: Callable[[slice], Likelihood],
        start: Site,
        offset: Floats | None = None,
    ) -> None:
        self.arms, first_row, place = np.unique(arm, return_index=True, return_inverse=True)
        self.size, self.rough = len(design.columns), start
        edges = sorted({*range(0, len(arm), BLOCK_ROWS), *first_row[::BLOCK_ARMS].tolist(), len(arm)})
        self.blocks = []
        for rows in map(slice, edges, edges[1:]):
            arms = slice(place[rows][0], place[rows][-1] + 1)
            member = 1.0 * (place[rows, None] == np.arange(arms.start, arms.stop))
            matrix = np.hstack([member, design.matrix(rows, arm)])
            shift = None if offset is None else offset[rows, None]
            self.blocks.append(Block(arms, matrix, member.T.copy(), shift, likelihood_of(rows)))
        self.columns = np.concatenate([design.columns, self.blocks[0].rows.columns])

    def _predictor(self, block: Block, eta: Floats, beta: Floats) -> Floats:
        """(the block's rows, chains)"""
        predictor = block.matrix @ np.concatenate([eta[block.arms], beta[: self.size]])
        if block.offset is not None:
            predictor += block.offset
        return predictor

    def by_patient(self, eta: Floats, beta: Floats) -> Iterator[Floats]:
        """Each row's log density, as blocks of (rows, chains)."""
        for block in self.blocks:
            yield block.rows.log_density(self._predictor(block, eta, beta), beta[self.size :])

    def log_density(self, eta: Floats, beta: Floats) -> Floats:
        density = np.zeros_like(eta)
        for block, by_row in zip(self.blocks, self.by_patient(eta, beta), strict=True):
            density[block.arms] += block.totals @ by_row
        return density

    def gradient(self, eta: Floats, beta: Floats) -> tuple[Floats, Floats]:
        in_eta, in_beta = np.zeros_like(eta), np.zeros_like(beta)
        for block in self.blocks:
            by_row, in_own_columns = block.rows.gradient(self._predictor(block, eta, beta), beta[self.size :])
            total, arms = block.matrix.T @ by_row, len(block.totals)
            in_eta[block.arms] += total[:arms]
            in_beta[: self.size] += total[arms:]
            in_beta[self.size :] += in_own_columns
        return in_eta, in_beta

    def start(self) -> Site:
        return self.rough

    def fitted(self, eta: Floats, beta: Floats) -> Floats:
        """The blocks' fitted values, end to end. A row may have several, so `plug_in` is told where blocks end."""
        parts = [block.rows.fitted(self._predictor(block, eta, beta), beta[self.size :]) for block in self.blocks]
        self.fitted_ends = np.cumsum([len(part) for part in parts])
        return np.concatenate(parts)

    def plug_in(self, fitted: Floats) -> Floats:
        density = np.zeros(len(self.arms))
        for block, part in zip(self.blocks, np.split(fitted, self.fitted_ends[:-1]), strict=True):
            density[block.arms] += block.totals @ block.rows.plug_in(part)
        return density
