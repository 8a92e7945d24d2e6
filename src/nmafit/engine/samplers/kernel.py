"""Chains in lockstep, moving in the surrogate's whitened coordinates and judged by the true posterior."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from nmafit.arrays import Bools, Floats
from nmafit.engine.gaussian.cholesky import Roots
from nmafit.engine.gaussian.hyperparameters import HyperparameterTransform
from nmafit.engine.gaussian.study_effects import StudyConditional, study_density
from nmafit.engine.gaussian.surrogate import Surrogate
from nmafit.engine.likelihood import OUTSIDE
from nmafit.engine.samplers.proposals import FULL_TURN, TARGET_ACCEPTANCE, CrankNicolsonProposal, ScoreProposal, accept

MAX_KICKS = 16
KICK_ACCEPTANCE = 0.7


class Point(NamedTuple):
    theta: Floats
    fixed: Floats
    """The design times `theta`."""
    intercept: Floats
    """In units of its prior SD."""
    eta: Floats
    log_likelihood: Floats
    by_study: Floats
    log_prior: Floats

    @property
    def density(self) -> Floats:
        return self.by_study.sum(0) + self.log_prior


class Chains:
    def __init__(self, surrogate: Surrogate, scores: HyperparameterTransform, count: int, rng: Generator) -> None:
        self.rng, self.frame, self.tuning = rng, surrogate.frame, True
        frame, studies = self.frame, self.frame.tree.studies
        dimensions = 1.0 + frame.tree.arm_counts[:, None] * (frame.arm_sd is not None)
        self.study_turn = CrankNicolsonProposal(dimensions, 6.0, (studies, 1))
        self.loose_turns = [CrankNicolsonProposal(1, 4.0) for _ in range(frame.loose)]
        self.proposal = ScoreProposal(len(scores.knots))
        self.stride = self.reach = FULL_TURN
        self.careful = False
        """Adds a short step, which frees a chain from a tail that is too curved for the tuned stride."""
        # Locals and loose directions start at the mode: a draw could land behind the likelihood's wall.
        self.z = rng.standard_normal((frame.size, count))
        self.z[: frame.loose] = 0
        self.z_study = np.zeros((studies, count))
        self.z_arm = None if frame.arm_sd is None else np.zeros((frame.arms, count))
        self.surrogate, self.scores, self.roots = surrogate, scores, Roots(surrogate, scores)
        self.at = np.clip(rng.standard_normal((len(scores.knots), count)), -3, 3)
        self.phi, self.scale_density = scores.place(self.at)
        self.local = surrogate.local(self.phi)
        self.root = self.roots.at(self.at, self.phi, self.local)
        self.point = self._evaluate(self.local, self.root.place(self.z), self.phi)

    def step(self) -> None:
        self._move_studies()
        for direction, turn in enumerate(self.loose_turns):
            self._move_loose(direction, turn)
        if self.frame.size > self.frame.loose:
            self._move_theta()
            if self.careful:
                self._move_theta(short=True)
        if len(self.at):
            self._move_scales()

    def _place(
        self, local: StudyConditional, theta: Floats, fixed: Floats, z_study: Floats, z_arm: Floats | None
    ) -> tuple[Floats, Floats, Floats, Floats]:
        held = local.place(fixed, z_study, z_arm)
        eta = self.surrogate.true_eta(held.eta, theta)
        by_arm = self.frame.log_likelihood(eta, theta)
        return held.study, eta, by_arm, np.fmax(study_density(self.frame, held, by_arm), -np.inf)

    def _evaluate(self, local: StudyConditional, theta: Floats, phi: Floats) -> Point:
        fixed = self.surrogate.design.forward @ theta
        placed = self._place(local, theta, fixed, self.z_study, self.z_arm)
        return Point(theta, fixed, *placed, self.frame.problem.log_prior(theta, phi))

    def _settle(self, point: Point, z: Floats, accepted: Bools) -> None:
        rejected = np.flatnonzero(~accepted)
        if len(rejected):
            for new, old in zip((*point, z), (*self.point, self.z), strict=True):
                new[..., rejected] = old[..., rejected]
        self.point, self.z = point, z

    def _squares(self, z_study: Floats, z_arm: Floats | None) -> Floats:
        return z_study * z_study if z_arm is None else z_study * z_study + self.frame.tree.total(z_arm * z_arm)

    def _move_studies(self) -> None:
        """Every study proposes its own variables afresh, and is accepted on its own."""
        rng, tree, point, turn = self.rng, self.frame.tree, self.point, self.study_turn
        squares = self._squares(self.z_study, self.z_arm)
        keep, spread = turn.draw(rng, squares)
        z_study = keep * self.z_study + spread * rng.standard_normal(squares.shape)
        z_arm = None
        if self.z_arm is not None:
            z_arm = rng.standard_normal(self.z_arm.shape)
            z_arm *= tree.spread(spread)
            z_arm += tree.spread(keep) * self.z_arm
        intercept, eta, by_arm, by_study = self._place(self.local, point.theta, point.fixed, z_study, z_arm)
        gain = by_study - point.by_study + turn.correction(squares, self._squares(z_study, z_arm))
        accepted = accept(rng, gain)
        studies, arms = np.flatnonzero(~accepted), np.flatnonzero(tree.spread(~accepted))
        for new, old, rejected in (
            (z_study, self.z_study, studies),
            (intercept, point.intercept, studies),
            (by_study, point.by_study, studies),
            (z_arm, self.z_arm, arms),
            (eta, point.eta, arms),
            (by_arm, point.log_likelihood, arms),
        ):
            if new is not None and old is not None:
                new.put(rejected, old.take(rejected))
        self.z_study, self.z_arm = z_study, z_arm
        self.point = point._replace(intercept=intercept, eta=eta, log_likelihood=by_arm, by_study=by_study)
        if self.tuning:
            turn.tune(accepted)

    def _move_loose(self, direction: int, turn: CrankNicolsonProposal) -> None:
        """A direction with a wall on one side and only the prior on the other: gradients are no help."""
        z, squares = self.z.copy(), self.z[direction] ** 2
        keep, spread = turn.draw(self.rng, squares)
        z[direction] = keep * z[direction] + spread * self.rng.standard_normal(len(squares))
        point = self._evaluate(self.local, self.root.place(z), self.phi)
        gain = point.density - self.point.density + turn.correction(squares, z[direction] ** 2)
        accepted = accept(self.rng, gain)
        self._settle(point, z, accepted)
        if self.tuning:
            turn.tune(accepted)

    def _move_theta(self, short: bool = False) -> None:
        """Split Hamiltonian Monte Carlo (Casas, Sanz-Serna and Shaw 2022): exact rotations between kicks."""
        rng, loose, z = self.rng, self.frame.loose, self.z.copy()
        kicks = min(math.ceil(self.reach / (1.25 * self.stride)), MAX_KICKS)
        stride = rng.uniform(0.8, 1.25, int(z.shape[1])) * min(self.reach / kicks, 1.25 * self.stride)
        if short:
            kicks, stride = 1, stride * np.exp(rng.uniform(-3, -1, len(stride)))
        half_turn = np.exp(-0.5j * stride)
        momentum = rng.standard_normal(z[loose:].shape)
        phase = z[loose:] + 1j * momentum
        for _ in range(kicks):
            phase *= half_turn
            z[loose:] = phase.real
            theta = self.root.place(z)
            eta = self.local.place(self.surrogate.design.forward @ theta, self.z_study, self.z_arm).eta
            phase.imag += stride * self.root.pull_back(self.surrogate.force(self.local, eta, theta))[loose:]
            phase *= half_turn
        z[loose:] = phase.real
        point = self._evaluate(self.local, self.root.place(z), self.phi)
        density = point.density
        gain = density - self.point.density - 0.5 * (phase.imag**2 - momentum**2).sum(0)
        accepted = accept(rng, gain)
        self._settle(point, z, accepted)
        if self.tuning and not short:
            # More kicks cure an error in energy, but only a shorter reach avoids the edge of a link's domain.
            inside = ~((density < OUTSIDE / 2) & (density > OUTSIDE * 1e6))
            rate = (accepted.sum() + KICK_ACCEPTANCE) / (inside.sum() + 1)
            self.stride = min(max(self.stride * math.exp(rate - KICK_ACCEPTANCE), 1e-4), FULL_TURN)
            self.reach = min(max(self.reach * math.exp(inside.mean() - TARGET_ACCEPTANCE), 1e-3), FULL_TURN)

    def _move_scales(self) -> None:
        """The scales jump while every `z` stays, which removes the funnel at zero."""
        at, correction = self.proposal.draw(self.rng, self.at)
        phi, scale_density = self.scores.place(at)
        local = self.surrogate.local(phi)
        root = self.roots.at(at, phi, local)
        point = self._evaluate(local, root.place(self.z), phi)
        new = point.density + scale_density + local.log_jacobian + root.log_jacobian
        old = self.point.density + self.scale_density + self.local.log_jacobian + self.root.log_jacobian
        accepted = accept(self.rng, new - old + correction)
        rejected = np.flatnonzero(~accepted)
        self._settle(point, self.z, accepted)
        local.restore(self.local, rejected)
        for new_part, old_part in zip(root, self.root, strict=True):
            new_part[rejected] = old_part[rejected]
        self.local, self.root = local, root
        self.at, self.phi = np.where(accepted, at, self.at), np.where(accepted, phi, self.phi)
        self.scale_density = np.where(accepted, scale_density, self.scale_density)
        if self.tuning:
            self.proposal.turn.tune(accepted)
