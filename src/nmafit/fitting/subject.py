"""What a command or a call is about: data, or a fit made earlier, under a specification."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from nmafit.data.network import Network
from nmafit.data.read import read
from nmafit.errors import InputError
from nmafit.fitting.fit import fit_network
from nmafit.fitting.fitted import Fitted
from nmafit.spec import Spec
from nmafit.spec.options import declared


@dataclass(eq=False)
class LazyFit:
    """The model is fitted only when something asks for the fit."""

    network: Network
    spec: Spec

    @classmethod
    def of(cls, fit: Fitted) -> "LazyFit":
        subject = cls(fit.network, fit.spec)
        subject.fit = fit
        return subject

    @cached_property
    def fit(self) -> Fitted:
        return fit_network(self.network, self.spec)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.fit.notes if "fit" in vars(self) else self.network.notes


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def take_patient_frame(options: dict[str, Any]) -> Any:
    """A frame given as `ipd` is data, and cannot be held in a specification."""
    return None if options.get("ipd") is None or is_path(options["ipd"]) else options.pop("ipd")


def subject_of(data: Any, spec: Spec | None, options: dict[str, Any]) -> LazyFit:
    """From a file, a frame, a network, a fit or a saved fit. A fit is kept unless the options change its draws."""
    if not isinstance(spec, Spec | None):
        raise InputError(f"Options are given by name, as in effects='common'; {spec!r} is not a specification.")
    if is_path(data) and os.fspath(data).lower().endswith(".nmafit"):
        from nmafit.fitting.saved import load_fit

        data = load_fit(data)
    patients = take_patient_frame(options)
    if isinstance(options.get("covariates"), list | tuple):  # names of columns, and not the reader's file
        options["regress"] = options.pop("covariates")
    start = spec if spec is not None else data.spec if isinstance(data, Fitted) else Spec()
    spec = start.replace(**options)
    if not isinstance(data, Network | Fitted):
        return LazyFit(read(data, spec.reading, patients=patients), spec)
    if patients is not None or spec.reading != start.reading:
        raise InputError("These data are already read, so options for reading cannot apply: read the data again.")
    if isinstance(data, Network):
        return LazyFit(data, spec)
    changed = [option for name, option in declared(Spec).items() if spec.value_of(name) != data.spec.value_of(name)]
    if all(option.after_fit for option in changed):
        return LazyFit.of(Fitted(data.network, spec, data.model, data.posterior))
    return LazyFit(data.network, spec)
