"""A cut: some hyperparameters follow another model's posterior, and all else is drawn given them.

Each draw moves the fixed hyperparameters and then lets the rest settle. Too few settling steps would bias the
result (Plummer 2015), so their number comes from the autocorrelation measured with those held still.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from nmafit.arrays import Floats
from nmafit.engine.diagnostics import bulk_ess_and_rhat
from nmafit.engine.gaussian.compiled import CompiledProblem
from nmafit.engine.gaussian.hyperparameters import HyperparameterTransform
from nmafit.engine.marginal.quadrature import Nodes
from nmafit.engine.posterior import ArmResults
from nmafit.engine.problem import Problem
from nmafit.engine.run import chain_count
from nmafit.engine.samplers.exact import MarginalChains
from nmafit.engine.samplers.mcmc import Mcmc
from nmafit.engine.samplers.proposals import HyperparameterProposal
from nmafit.errors import ConvergenceError

PILOTS = (24, 200, 1600)
DEVIANCE_NODES = 2048


class CutProposal(HyperparameterProposal):
    """Rotates the free `z_phi` given the fixed ones, which on every `period`-th call take their next values."""

    def __init__(self, joint: HyperparameterProposal, phi_map: HyperparameterTransform, fixed: list[int]) -> None:
        self.phi_map, self.fixed, self.free = phi_map, fixed, np.delete(np.arange(len(joint.mean)), fixed)
        super().__init__(len(self.free))
        order = [*fixed, *self.free]
        root = np.linalg.cholesky((joint.root @ joint.root.T)[np.ix_(order, order)])
        count = len(fixed)
        self.slope = root[count:, :count] @ np.linalg.inv(root[:count, :count])
        self.mean, self.root = joint.mean[self.free] - self.slope @ joint.mean[fixed], root[count:, count:]
        self.inverse, self.crank_nicolson.angle = np.linalg.inv(self.root), joint.crank_nicolson.angle

    def schedule(self, values: Floats, period: int) -> None:
        """`values` (fixed, chains, count) are what the fixed hyperparameters will be set to, in turn."""
        self.values, self.period, self.calls = values, period, 0

    def draw(self, rng: Generator, z_phi: Floats) -> tuple[Floats, Floats]:
        index, step = divmod(self.calls, self.period)
        self.calls += 1
        new = z_phi.copy()
        if step:
            shift = self.slope @ z_phi[self.fixed]
            free, correction = super().draw(rng, z_phi[self.free] - shift)
            new[self.free] = free + shift
            return new, correction
        axes, x = self.phi_map.axes, self.phi_map.x(z_phi)
        values = self.values[:, :, index].copy()
        x[self.fixed] = np.log(values, out=values, where=axes.positive[self.fixed, None])
        new[self.fixed] = self.phi_map.whiten(np.clip(x, axes.lower + 1e-9, axes.upper - 1e-9))[self.fixed]
        return new, np.full(z_phi.shape[1], np.inf)  # always accepted


class Cut:
    """`pick` takes the values of the `fixed` scales from draws of the `source` problem's `theta` and `phi`."""

    def __init__(
        self,
        source: Problem,
        pick: Callable[[Floats, Floats], Floats],
        fixed: Sequence[int],
        compiled: CompiledProblem,
        ess: int,
        rng: Generator,
    ) -> None:
        self.pick, self.fixed, self.chains = pick, list(fixed), chain_count(compiled, ess)
        self.first, self.second = (
            (MarginalChains if stage.normal else Mcmc)(stage, self.chains, rng)
            for stage in (CompiledProblem(source), compiled)
        )
        self.method = f"a cut, with each stage by {self.second.method}"
        self.walker = self.second.state if isinstance(self.second, Mcmc) else self.second
        self.joint = self.walker.proposal

    def _settle(self, tick: Callable[[], None], length: int) -> None:
        """Warms up under the joint model, which is close to the cut, and then holds the scales."""
        self.walker.proposal = self.joint
        self.second.warm_up(length, tick)
        self.walker.proposal = self.proposal = CutProposal(self.joint, self.walker.phi_map, self.fixed)

    def warm_up(self, length: int, tick: Callable[[], None]) -> None:
        """Warms up both stages, and measures how many steps the second needs to forget its last state."""
        self.first.warm_up(length, tick)
        self._settle(tick, length)
        for pilot in PILOTS:
            self.proposal.schedule(self.pick(*self.first.draw(1, 1, tick)), pilot + 1)
            theta, phi = self.second.draw(pilot, 1, tick)
            moving = np.concatenate([theta, phi[self.proposal.free]])
            sizes, _ = bulk_ess_and_rhat(moving - moving.mean(2, keepdims=True))
            time = pilot * self.chains / sizes.min()
            if time < pilot / 12:
                break
        else:
            raise ConvergenceError("The second stage of the cut mixes too slowly: try --baseline predicted.")
        # Twice the autocorrelation time leaves about 2% of the last state, itself nearly right.
        self.period = 1 + max(math.ceil(2 * time - 0.25), 2)
        if isinstance(self.second, Mcmc):  # forgets the pilot's deviances
            self._settle(tick, length)

    def draw(self, count: int, thin: int, tick: Callable[[], None]) -> tuple[Floats, Floats]:
        self.proposal.schedule(self.pick(*self.first.draw(count, thin, tick)), self.period)
        return self.second.draw(count, self.period, lambda: None)

    def arm_results(self, theta: Floats, phi: Floats) -> ArmResults:
        if isinstance(self.second, MarginalChains):  # its own nodes describe the joint model
            flat = phi.reshape(len(phi), -1)
            flat = flat[:, :: math.ceil(flat.shape[1] / DEVIANCE_NODES)]
            self.second.nodes = Nodes(flat, np.full(flat.shape[1], 1 / flat.shape[1]))
        return self.second.arm_results(theta, phi)
