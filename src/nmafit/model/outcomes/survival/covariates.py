"""From the arms' predictors and the slopes to each row's predictor, and back again for the gradient."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.engine import NO_COLUMNS
from nmafit.model.outcomes.survival.quadrature import GaussRule


@dataclass(frozen=True, eq=False)
class Covariates:
    """What multiplies the slopes in `columns`: each patient's own row, or points to average over in each arm."""

    columns: Ints
    patients: Floats | None = None
    """(patients, columns)"""
    points: Floats | None = None
    """(arms, points, columns), equally weighted"""


NO_COVARIATES = Covariates(NO_COLUMNS)


class RowPredictors(NamedTuple):
    """The values that each row's predictor may have, and their log weights; both are (nodes, chains, rows)."""

    predictor: Floats
    log_shares: Floats | None = None
    rule: GaussRule | None = None


class KnownCovariates:
    """Each row has one predictor. `in_arm` (arms, rows) marks its arm, and `patients` is (rows, slopes)."""

    def __init__(self, in_arm: Floats, patients: Floats | None) -> None:
        self.arms = len(in_arm)
        self.design = in_arm if patients is None else np.concatenate([in_arm, patients.T])

    def transform(self, eta: Floats, slopes: Floats) -> RowPredictors:
        """From `eta` (arms, chains) and `slopes` (slopes, chains)."""
        return RowPredictors((np.concatenate([eta, slopes]).T @ self.design)[None])

    def grad_transform(self, predictors: RowPredictors, gradient: Floats) -> tuple[Floats, Floats]:
        """From a gradient in the rows' predictors to those in `eta` and in the slopes."""
        linear = self.design @ gradient[0].T
        return linear[: self.arms], linear[self.arms :]


class IntegratedCovariates:
    """Each row has its arm's distribution of predictors. The methods are those of `KnownCovariates`.

    However many covariates there are, the points give one number each, so a short Gauss rule stands in for them all.
    It lengthens with the points, so that a check on their number covers it too.
    """

    def __init__(self, in_arm: Floats, points: Floats) -> None:
        self.in_arm, self.points = in_arm, points.transpose(0, 2, 1).copy()
        self.nodes = round(2.5 * points.shape[1] ** (1 / 3))
        self.weights = np.full(points.shape[1], 1 / points.shape[1])

    def transform(self, eta: Floats, slopes: Floats) -> RowPredictors:
        rule = GaussRule(slopes.T @ self.points, self.weights, self.nodes)
        by_arm = np.array([(eta[:, :, None] + rule.nodes).T, np.log(rule.weights + 1e-300).T])
        predictor, log_shares = (by_arm.reshape(-1, len(eta)) @ self.in_arm).reshape(*by_arm.shape[:3], -1)
        return RowPredictors(predictor, log_shares, rule)

    def grad_transform(self, predictors: RowPredictors, gradient: Floats) -> tuple[Floats, Floats]:
        assert predictors.rule is not None
        by_node = (gradient @ self.in_arm.T).T
        return by_node.sum(2), (self.points @ predictors.rule.interpolate(by_node).transpose(0, 2, 1)).sum(0)
