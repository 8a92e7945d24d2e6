"""The flow of evidence through a network's comparisons (Davies et al. 2022)."""

import numpy as np

from nmafit.arrays import Floats
from nmafit.data.pairs import Pairs


class Flows:
    """Evidence as current in an electrical network, whose conductances are the comparisons' weights."""

    def __init__(self, pairs: Pairs, arm_weight: Floats) -> None:
        """`arm_weight` (arms,) is each arm's precision. A multi-arm study's pairs share their arms' weights."""
        self.pairs = pairs
        weight = pairs.node_totals(arm_weight)
        in_study = np.maximum(np.bincount(pairs.node_study, weight), 1e-300)[pairs.study]
        self.pair_weight = weight[pairs.high] * weight[pairs.low] / in_study
        self.weight = np.bincount(pairs.comparison, self.pair_weight)
        count = len(pairs.network.treatments)
        self.conductance = np.zeros((count, count))
        self.conductance[pairs.treatment, pairs.against] = self.weight
        self.conductance += self.conductance.T
        self.resistance = np.linalg.pinv(np.diag(self.conductance.sum(1)) - self.conductance, 1e-12, hermitian=True)
        self.per_step = 1 / (1 + np.add.outer(np.arange(count), np.arange(count)))

    def of_comparisons(self, source: int, sink: int) -> Floats:
        """(comparisons,): shares of the flow between two treatments. A path's is split evenly among its steps.

        Paths can be very many, so they are summed by their number of steps before and after each comparison.
        """
        potential = self.resistance[source] - self.resistance[sink]
        flow = self.conductance * (potential[:, None] - potential)
        flow[flow < 1e-10] = 0
        step = flow / np.maximum(flow.sum(1, keepdims=True), 1e-300)
        before, after = _walk(source, step), _walk(sink, step.T)
        shares = step * (before.T @ self.per_step[: len(before), : len(after)] @ after)
        return (shares + shares.T)[self.pairs.treatment, self.pairs.against]

    def of_studies(self, of_comparisons: Floats) -> Floats:
        """(studies,): each comparison's share, divided among its studies by weight."""
        by_pair = (of_comparisons / np.maximum(self.weight, 1e-300))[self.pairs.comparison] * self.pair_weight
        return np.bincount(self.pairs.study, by_pair, len(self.pairs.network.studies))


def _walk(start: int, step: Floats) -> Floats:
    """(steps, treatments): where a walk from `start` is after each number of steps. Flow has no cycles."""
    places = [np.eye(1, len(step), start)[0]]
    while (onward := places[-1] @ step).any():
        places.append(onward)
    return np.array(places)
