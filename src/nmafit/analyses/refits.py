"""Refits for the checks: each is seeded by what it is, and a failure is a result rather than a crash."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from nmafit.data.network import Network
from nmafit.errors import ConvergenceError, InputError
from nmafit.fitting.batch import run_batch, task_seed
from nmafit.fitting.fit import fit_network
from nmafit.fitting.fitted import Fitted
from nmafit.spec import Spec

Result = TypeVar("Result")
NOT_CONVERGED = "did not converge"


class Refit(NamedTuple):
    label: str
    network: Network
    spec: Spec
    may_be_refused: bool = False
    """Whether the data or options may no longer make a model, through no fault of the user's."""


class Failure(NamedTuple):
    cause: str


def run_refits(
    refits: Sequence[Refit], read: Callable[[Fitted], Result], ess: int, label: str
) -> list[Result | Failure]:
    """What `read` takes from each refit."""
    return run_batch(partial(_refit, read, ess), refits, label)


def refit_note(ess: int) -> str:
    return f"Each refit ran to a bulk ESS of {ess:,} or more; --ess changes that."


def refit_ess(fit: Fitted, ess: int) -> int:
    """The user's target, or else this lower one."""
    return fit.spec.ess or min(ess, fit.model.default_ess)


def identity(fit: Fitted) -> Fitted:
    """For `run_refits`, where the refit itself is wanted."""
    return fit


def spec_for_refit(fit: Fitted, **changes: Any) -> Spec:
    """The fit's specification with these changes, and with its reference whatever the data then are."""
    treatments = fit.model.network.treatments
    pinned = {"reference": fit.model.reference} if fit.model.reference in treatments else {}
    return fit.spec.replace(**pinned | changes)


def _refit(read: Callable[[Fitted], Result], ess: int, refit: Refit) -> Result | Failure:
    spec = refit.spec.replace(ess=ess, seed=task_seed(refit.spec.seed, refit.label))
    try:
        return read(fit_network(refit.network, spec, progress=False))
    except ConvergenceError:
        return Failure(NOT_CONVERGED)
    except InputError as error:
        if not refit.may_be_refused:
            raise
        return Failure(f"cannot be fitted: {error}")
