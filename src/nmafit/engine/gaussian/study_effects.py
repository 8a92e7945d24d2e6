"""Study intercepts and arm effects given `theta`, under Gaussian sites: elimination up the tree."""

from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.engine.gaussian.compiled import CompiledProblem, Design


class Locals(NamedTuple):
    """Each intercept and arm effect in units of its prior SD, and the `eta` that they give."""

    study: Floats
    arm: Floats | None
    eta: Floats


class StudyConditional:
    """The map from standard normal `z` to the locals, at one `phi` for each chain.

    The site of an arm is `exp(linear * eta - weight * eta^2 / 2)`.
    """

    def __init__(self, frame: CompiledProblem, weight: Floats, linear: Floats, phi: Floats) -> None:
        self.tree = tree = frame.tree
        self.study_sd = frame.study_sd.at(phi)
        self.loading = None if frame.loading is None else 1 + frame.loading.at(phi)
        self.shift = None
        if frame.is_shifted:
            self.shift = frame.offset + self._load(tree.spread(frame.study_mean.at(phi)))
        self.arm_sd = None if frame.arm_sd is None else frame.arm_sd.at(phi)
        if self.arm_sd is None:
            self.shrink = self.arm_spread = None
            every_chain = np.ones(phi.shape[1])
            self.weight, self.linear = weight * every_chain, linear * every_chain
        else:
            self.shrink = 1 / (1 + weight * self.arm_sd**2)
            self.arm_spread = np.sqrt(self.shrink)
            self.weight, self.linear = weight * self.shrink, linear * self.shrink
        self.study_shrink = 1 / (1 + self.study_sd**2 * tree.total(self._load(self._load(self.weight))))
        self.study_spread = np.sqrt(self.study_shrink)
        self.gain = self.study_shrink * self.study_sd
        self.log_jacobian = np.log(self.study_spread).sum(0)
        if self.arm_spread is not None:
            self.log_jacobian += np.log(self.arm_spread).sum(0)

    def _load(self, by_arm: Floats) -> Floats:
        return by_arm if self.loading is None else by_arm * self.loading

    def _shrunk(self, by_arm: Floats) -> Floats:
        return by_arm if self.shrink is None else by_arm * self.shrink

    def _pull(self, fixed: Floats) -> Floats:
        """The sites' gradient at this much of `eta`, with the arm effects integrated out."""
        pull = self.weight * fixed
        return np.subtract(self.linear, pull, out=pull)

    def place(self, fixed: Floats, z_study: Floats | float, z_arm: Floats | float | None) -> Locals:
        """The locals, where `fixed` is the design times `theta`."""
        if self.shift is not None:
            fixed = fixed + self.shift
        study = self.gain * self.tree.total(self._load(self._pull(fixed)))
        study += self.study_spread * z_study
        eta = self._load(self.tree.spread(self.study_sd * study))
        eta += fixed
        if self.arm_sd is None or self.arm_spread is None or z_arm is None:
            return Locals(study, None, eta)
        arm = self._pull(eta)
        arm *= self.arm_sd
        arm += self.arm_spread * z_arm
        eta += self.arm_sd * arm
        return Locals(study, arm, eta)

    def _past_intercept(self, by_arm: Floats) -> Floats:
        absorbed = self.gain * self.study_sd * self.tree.total(self._load(by_arm))
        return by_arm - self._load(self.weight) * self.tree.spread(absorbed)

    def pull_back(self, gradient: Floats, eta: Floats) -> Floats:
        """A gradient in `eta`, less that of the sites, as a gradient in `fixed` with `z` held."""
        return self._past_intercept(self._shrunk(gradient) - self._pull(eta))

    def normal_equations(self, design: Design) -> tuple[Floats, Floats]:
        """The sites' precision (chains, size, size) and linear term (size, chains) in `theta`.

        Summing over pairs of arms avoids the cancellation of subtracting the intercept's share.
        """
        tree, loaded = self.tree, self._load(self.weight)
        variance = tree.spread(self.gain * self.study_sd)
        left, right = design.pairs
        own = tree.spread(self.study_shrink)
        if self.loading is not None:
            squares, total = tree.total(self._load(loaded)), tree.total(loaded)
            own = own + variance * (tree.spread(squares) - self._load(tree.spread(total)))
        terms = np.concatenate([(variance * loaded)[left] * loaded[right], own * self.weight])
        size = design.matrix.shape[1]
        precision = np.ascontiguousarray((design.outers @ terms).T).reshape(terms.shape[1], size, size)
        pull = self.linear if self.shift is None else self._pull(self.shift)
        return precision, design.backward @ self._past_intercept(pull)

    def eta_variance(self, design: Design, roots: Floats) -> Floats:
        """The variance of `eta`, where `roots` (chains, size, size) are square roots of theta's covariance."""
        tree, (chains, size, _) = self.tree, roots.shape
        spread = (design.forward @ roots.transpose(1, 2, 0).reshape(size, -1)).reshape(-1, size, chains)
        absorbed = (self.gain * self.study_sd)[:, None] * tree.total(self._load(self.weight)[:, None] * spread)
        loading = self._load(np.ones_like(self.weight))
        moved = spread - loading[:, None] * tree.spread(absorbed)
        variance = np.einsum("apc,apc->ac", moved, moved) + loading**2 * tree.spread(self.gain * self.study_sd)
        if self.arm_sd is None:
            return variance
        return self._shrunk(self._shrunk(variance) + self.arm_sd**2)

    def restore(self, old: "StudyConditional", chains: Ints) -> None:
        """Takes these chains' part of the map from another."""
        for name, values in vars(self).items():
            if isinstance(values, np.ndarray):
                values[..., chains] = getattr(old, name)[..., chains]


def study_density(frame: CompiledProblem, held: Locals, by_arm: Floats) -> Floats:
    """Each study's log density: `by_arm` summed, with the priors of its locals."""
    if held.arm is not None:
        by_arm = by_arm - 0.5 * held.arm * held.arm
    return frame.tree.total(by_arm) - 0.5 * held.study * held.study
