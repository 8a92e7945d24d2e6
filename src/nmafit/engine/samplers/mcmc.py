"""The sampler for data that are not normal: warm-up, and the record of the chains."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from nmafit.arrays import Floats
from nmafit.engine.gaussian.compiled import CompiledProblem
from nmafit.engine.gaussian.hyperparameters import HyperparameterTransform
from nmafit.engine.gaussian.laplace import fit_surrogate
from nmafit.engine.gaussian.surrogate import Surrogate
from nmafit.engine.likelihood import OUTSIDE
from nmafit.engine.posterior import ArmResults, arm_draws_kept
from nmafit.engine.samplers.kernel import Chains
from nmafit.errors import ConvergenceError

FITTED_EVERY = 3
"""The mean fitted value enters pD only at second order, so it needs fewer draws."""


class Mcmc:
    method = "Metropolis and split Hamiltonian moves about a Gaussian surrogate"

    def __init__(
        self,
        frame: CompiledProblem,
        chains: int,
        rng: Generator,
        start: tuple[Surrogate, HyperparameterTransform] | None = None,
    ) -> None:
        self.frame, self.chains = frame, chains
        self.state = Chains(*(start or fit_surrogate(frame)), chains, rng)

    def warm_up(self, length: int, tick: Callable[[], None]) -> None:
        state = self.state
        state.careful = not state.tuning  # a second warm-up means that the chains mixed badly
        state.tuning = True
        self._enter_domain()
        seen = []
        for step in range(2 * length):
            state.step()
            tick()
            if length // 3 <= step < length:
                seen.append(state.at)
            elif step == length:
                state.proposal.learn(np.concatenate(seen, axis=1))
        state.tuning = False
        self.count, self.keep_every = 0, 1
        self.kept: list[tuple[Floats, Floats]] = []
        self.log_likelihood = np.zeros_like(state.point.eta)
        self.fitted: list[Floats | float] = [0.0 for _ in self.frame.likelihoods]

    def _enter_domain(self) -> None:
        for _ in range(2000):
            if self.state.point.log_likelihood.min() > OUTSIDE / 2:
                return
            self.state.step()
        raise ConvergenceError("The sampler found no values that the link allows for every arm.")

    def draw(self, count: int, thin: int, tick: Callable[[], None]) -> tuple[Floats, Floats]:
        state = self.state
        theta, phi = np.empty((count, *state.z.shape)), np.empty((count, *state.phi.shape))
        for index in range(count):
            for _ in range(thin):
                state.step()
                tick()
            theta[index], phi[index] = state.point.theta, state.phi
            self._record()
        return theta.transpose(1, 2, 0), phi.transpose(1, 2, 0)

    def _record(self) -> None:
        point = self.state.point
        self.log_likelihood += point.log_likelihood
        if self.count % FITTED_EVERY == 0:
            for index, (one, arms) in enumerate(self.frame.likelihoods):
                self.fitted[index] += one.fitted(point.eta[arms], point.theta[one.columns]).mean(1)
        if self.count % self.keep_every == 0:
            self.kept.append((point.eta, point.intercept))
            if len(self.kept) * self.chains > 1.5 * arm_draws_kept(self.frame.arms):
                self.kept, self.keep_every = self.kept[::2], 2 * self.keep_every
        self.count += 1

    def arm_results(self, theta: Floats, phi: Floats) -> ArmResults:
        frame, tree = self.frame, self.frame.tree
        steps = self.keep_every * np.arange(len(self.kept))
        kept = np.add.outer(self.count * np.arange(self.chains), steps).ravel()
        eta, intercept = (np.stack(part, -1).reshape(len(part[0]), -1) for part in zip(*self.kept, strict=True))
        at = phi.reshape(len(phi), self.count * self.chains)[:, kept]
        intercept = frame.study_mean.at(at) + frame.study_sd.at(at) * intercept
        plug_in = np.empty(frame.arms)
        for total, (one, _) in zip(self.fitted, frame.likelihoods, strict=True):
            plug_in[one.arms] = one.plug_in(np.asarray(total) / -(-self.count // FITTED_EVERY))
        mean = self.log_likelihood.mean(1)[tree.position] / self.count
        return ArmResults(kept, eta[tree.position].T, intercept[tree.study_position].T, -2 * mean, -2 * plug_in)
