"""The Gaussian model that stands in for the posterior, solved in closed form at any scales."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats, batches
from nmafit.engine.gaussian.compiled import CompiledProblem, Design
from nmafit.engine.gaussian.study_effects import Locals, StudyConditional, study_density
from nmafit.engine.likelihood import Site
from nmafit.engine.linalg import apply, invert_lower


class AffineMap(NamedTuple):
    """The map `theta = mean + matrix @ z`, one for each chain, with the chain first."""

    mean: Floats
    matrix: Floats
    log_jacobian: Floats

    def place(self, z: Floats) -> Floats:
        return self.mean.T + apply(self.matrix, z)

    def pull_back(self, gradient: Floats) -> Floats:
        return apply(self.matrix.transpose(0, 2, 1), gradient)


class Knots(NamedTuple):
    """Values of one scale at which sites were fitted; between them, sites are interpolated."""

    scale: int
    values: Floats
    levels: Floats
    """What the sites at each knot lack of the likelihood's height."""

    def shares(self, phi: Floats) -> Floats:
        """(knots, chains)"""
        order = np.arange(len(self.values))
        return np.maximum(1 - np.abs(np.interp(phi[self.scale], self.values, order) - order[:, None]), 0)


class Solution(NamedTuple):
    local: StudyConditional
    root: AffineMap
    mode: Locals
    log_marginal: Floats
    """Of the data given the scales, up to a constant."""


class Surrogate:
    """The model with each likelihood replaced by its site. For normal data it is the model.

    A site that couples `eta` with elements of `theta` becomes, by completing the square, a site in
    `eta + lean @ theta` and a Gaussian in `theta` alone. Inside, `eta` means that sum.
    """

    def __init__(self, frame: CompiledProblem, sites: Sequence[Site] = ()) -> None:
        self.frame = frame
        self.knots: Knots | None = None
        self.centre, self.slope, self.weight = np.zeros((3, frame.arms, 1))
        self.theta_linear, self.theta_weight = np.zeros(frame.size), np.zeros((frame.size, frame.size))
        self.lean: Floats | None = None
        if frame.normal:
            self.centre = frame.normal.y[:, None]
        for (likelihood, arms), site in zip(frame.likelihoods, sites, strict=True):
            self.centre[arms, 0], self.slope[arms, 0] = site.eta, site.slope
            self.weight[arms, 0] = np.maximum(site.weight, 0)
            if site.beta is not None:
                self._complete_square(site, arms, likelihood.columns)
        self.design = frame.design if self.lean is None else Design(frame.design.matrix + self.lean, frame.tree)

    def _complete_square(self, site: Site, arms: np.ndarray, columns: np.ndarray) -> None:
        assert site.cross is not None and site.beta_slope is not None and site.beta_weight is not None
        assert site.beta is not None
        curved = site.weight > 1e-9 * np.abs(site.weight).max()
        lean = site.cross * (curved / np.where(curved, site.weight, 1))[:, None]
        if self.lean is None:
            self.lean = np.zeros_like(self.frame.design.matrix)
        self.lean[np.ix_(arms, columns)] = lean
        self.centre[arms, 0] += lean @ site.beta
        rest = _positive_part(site.beta_weight - lean.T @ site.cross, np.diag(site.beta_weight))
        self.theta_weight[np.ix_(columns, columns)] += rest
        self.theta_linear[columns] += site.beta_slope - lean.T @ site.slope + rest @ site.beta

    def true_eta(self, eta: Floats, theta: Floats) -> Floats:
        return eta if self.lean is None else eta - self.lean @ theta

    def sites_at(self, phi: Floats) -> tuple[Floats, Floats]:
        """Each site's slope at `centre`, and its weight."""
        if self.frame.normal:
            return self.slope, 1 / self.frame.normal.sd.at(phi) ** 2
        if self.knots is None:
            return self.slope, self.weight
        shares = self.knots.shares(phi)
        return self.slope @ shares, self.weight @ shares

    def local(self, phi: Floats) -> StudyConditional:
        slope, weight = self.sites_at(phi)
        return StudyConditional(self.frame, weight, slope + weight * self.centre, phi)

    def root(self, local: StudyConditional, phi: Floats) -> AffineMap:
        problem, basis = self.frame.problem, self.frame.basis
        precision, linear = local.normal_equations(self.design)
        precision += problem.prior_precision + self.theta_weight
        linear += (problem.prior_precision @ problem.prior_mean + self.theta_linear)[:, None]
        for stack in problem.stacks:
            stack.add_to(precision, linear, phi)
        if basis is not None:
            precision = basis.T @ precision @ basis
        # At absurd scales rounding could leave one matrix indefinite, which would stop every chain.
        np.einsum("cpp->cp", precision)[...] *= 1 + 1e-13
        lower = np.linalg.cholesky(precision)
        matrix = invert_lower(lower).transpose(0, 2, 1)
        matrix = np.ascontiguousarray(matrix) if basis is None else basis @ matrix
        mean = apply(matrix, apply(matrix.transpose(0, 2, 1), linear))
        return AffineMap(mean.T.copy(), matrix, -np.log(np.einsum("cpp->cp", lower)).sum(1))

    def solve(self, phi: Floats) -> Solution:
        """The marginal is the joint density at its mode times the Jacobians: no large terms cancel."""
        local = self.local(phi)
        root = self.root(local, phi)
        theta = root.mean.T
        mode = local.place(self.design.forward @ theta, 0.0, 0.0)
        away, (slope, weight) = mode.eta - self.centre, self.sites_at(phi)
        by_arm = away * (slope - 0.5 * weight * away)
        if self.frame.normal:
            by_arm += 0.5 * np.log(weight)
        total = study_density(self.frame, mode, by_arm).sum(0) + self.frame.problem.log_prior(theta, phi)
        if self.lean is not None:
            total += self.theta_linear @ theta - 0.5 * (theta * (self.theta_weight @ theta)).sum(0)
        if self.knots:
            total += self.knots.levels @ self.knots.shares(phi)
        return Solution(local, root, mode, total + local.log_jacobian + root.log_jacobian)

    def batches(self, count: int) -> list[slice]:
        return batches(count, 4 * self.frame.arms + self.frame.size**2)

    def log_marginal(self, phi: Floats) -> Floats:
        return np.concatenate([self.solve(phi[:, part]).log_marginal for part in self.batches(phi.shape[1])])

    def force(self, local: StudyConditional, eta: Floats, theta: Floats) -> Floats:
        """The gradient in `theta` of the true log likelihood less the sites, with the locals' `z` held."""
        in_eta, in_theta = self.frame.gradient(self.true_eta(eta, theta), theta)
        if self.lean is not None:
            in_theta += self.theta_weight @ theta - self.theta_linear[:, None] - self.lean.T @ in_eta
        return in_theta + self.design.backward @ local.pull_back(in_eta, eta)


def _positive_part(matrix: Floats, diagonal: Floats) -> Floats:
    """With negative curvature turned positive, in units where columns of any size count alike."""
    unit = np.sqrt(np.maximum(np.abs(diagonal), 1e-300))
    unit[diagonal == 0] = 1
    values, vectors = np.linalg.eigh(matrix / np.outer(unit, unit))
    vectors *= unit[:, None]
    return (vectors * np.abs(values)) @ vectors.T
