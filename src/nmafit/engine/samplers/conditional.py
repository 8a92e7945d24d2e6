"""One draw of `theta` for each of many values of the scales and offsets, which an earlier fit supplies."""

from copy import copy
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from nmafit.arrays import Floats
from nmafit.engine.gaussian.compiled import CompiledProblem
from nmafit.engine.gaussian.hyperparameters import HyperparameterTransform
from nmafit.engine.gaussian.laplace import fit_surrogate
from nmafit.engine.gaussian.surrogate import Surrogate
from nmafit.engine.problem import Problem, ScaledByHyperparameter
from nmafit.engine.samplers.kernel import Chains
from nmafit.errors import ConvergenceError

FEWEST_STEPS, MAX_STEPS = 10, 1000


class GivenScales(HyperparameterTransform):
    """No scale is free, and each chain has its own."""

    def __init__(self, phi: Floats) -> None:
        self.phi, self.knots = phi, np.empty((0, 0))

    def place(self, scores: Floats) -> tuple[Floats, Floats]:
        return self.phi, np.zeros(self.phi.shape[1])


def draws_given(problem: Problem, phi: Floats, offset: Floats, rng: Generator) -> Floats:
    """(size, count), from `phi` (scales, count) and what to add to each arm's offset (arms, count).

    Normal data give a direct draw. Otherwise every value has a chain of its own, and its last state is kept.
    """
    frame, pieces = CompiledProblem(problem), []
    with np.errstate(all="ignore"):
        surrogate = (
            Surrogate(frame) if frame.normal else fit_surrogate(CompiledProblem(_typical(problem, phi, offset)))[0]
        )
        for part in surrogate.batches(phi.shape[1]):
            own, at = copy(surrogate), phi[:, part]
            own.frame = copy(frame)
            own.frame.offset, own.frame.is_shifted = frame.offset + offset[frame.tree.order, part], True
            if frame.normal:
                pieces.append(own.root(own.local(at), at).place(rng.standard_normal((frame.size, at.shape[1]))))
            else:
                pieces.append(_settled(Chains(own, GivenScales(at), at.shape[1], rng)))
    return np.concatenate(pieces, axis=1)


def _typical(problem: Problem, phi: Floats, offset: Floats) -> Problem:
    middle = phi.mean(1, keepdims=True)
    return replace(
        problem,
        offset=problem.offset + offset.mean(1),
        study_sd=ScaledByHyperparameter.of(problem.study_sd.at(middle)[:, 0]),
        arm_sd=problem.arm_sd and ScaledByHyperparameter.of(problem.arm_sd.at(middle)[:, 0]),
        hyperparameters=(),
    )


def _settled(chains: Chains) -> Floats:
    """Runs until the chains have forgotten where they were, twice over."""
    forgotten = 0.02 + 3 / np.sqrt(chains.z.shape[1])  # a correlation, with its sampling error
    for _ in range(2):
        before = _standardised(chains)
        for step in range(MAX_STEPS):
            chains.step()
            if step + 1 >= FEWEST_STEPS and (before * _standardised(chains)).mean(1).max() < forgotten:
                break
        else:
            raise ConvergenceError("The sampler did not converge for the studies without a control arm.")
    return chains.point.theta


def _standardised(chains: Chains) -> Floats:
    z = np.concatenate([chains.z, chains.z_study])
    return (z - z.mean(1, keepdims=True)) / (z.std(1, keepdims=True) + 1e-300)
