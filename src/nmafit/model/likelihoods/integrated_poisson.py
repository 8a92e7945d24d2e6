"""Events over time at risk, at a rate that is an average over each arm's integration points."""

from dataclasses import replace

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.engine import Likelihood, Site
from nmafit.model.likelihoods.poisson import Poisson


class IntegratedPoisson(Likelihood):
    """An arm's rate is exp(eta) times the mean over its points of exp(point @ beta) (Phillippo et al. 2020)."""

    def __init__(self, at_rate: Poisson, columns: Ints, points: Floats) -> None:
        """`at_rate` is the likelihood given the log of that rate. `points` is (arms, points, columns)."""
        self.at_rate, self.arms, self.columns, self.points = at_rate, at_rate.arms, columns, points

    def log_density(self, eta: Floats, beta: Floats) -> Floats:
        return self.at_rate.log_density(np.log(self.fitted(eta, beta)), beta)

    def gradient(self, eta: Floats, beta: Floats) -> tuple[Floats, Floats]:
        ratios = np.exp(self.points @ beta)
        in_eta, _ = self.at_rate.gradient(eta + np.log(ratios.mean(1)), beta)
        ratios *= (in_eta / ratios.sum(1))[:, None]
        return in_eta, np.tensordot(self.points, ratios, ((0, 1), (0, 1)))

    def start(self) -> Site:
        site, zeros = self.at_rate.start(), np.zeros(len(self.columns))
        # Nothing is known of the slopes yet, so the first step holds them near zero.
        cross, hold = np.zeros((len(self.arms), len(zeros))), np.eye(len(zeros)) * site.weight.sum()
        return replace(site, beta=zeros, beta_slope=zeros, cross=cross, beta_weight=hold)

    def fitted(self, eta: Floats, beta: Floats) -> Floats:
        return np.exp(eta) * np.exp(self.points @ beta).mean(1)

    def plug_in(self, fitted: Floats) -> Floats:
        return self.at_rate.plug_in(fitted)
