"""What cannot be combined with what, and why."""

from collections.abc import Callable
from typing import NamedTuple

from nmafit.data.network import Network
from nmafit.errors import InputError
from nmafit.model.evidence import is_add_on
from nmafit.spec import Spec
from nmafit.spec.options import declared


class Conflict(NamedTuple):
    option: str
    """The one to leave out."""
    applies: Callable[[Network, Spec], object]
    reason: str
    """May name `{source}`, the data's file."""


CONFLICTS = (
    Conflict(
        "components",
        lambda network, spec: spec.structure.classes and spec.structure.components,
        "Give --classes or --components, not both.",
    ),
    Conflict(
        "split",
        lambda network, spec: spec.consistency.split and spec.consistency.inconsistency,
        "--split and --inconsistency are different models: give one of them.",
    ),
    Conflict(
        "ignore_columns",
        lambda network, spec: (spec.structure.is_used or spec.consistency.is_relaxed) and is_add_on(network),
        "{source} has `terms` or `background`, which class, component and inconsistency models cannot use. "
        "Write each arm's whole regimen in `treatment`, and add --ignore-columns background,terms.",
    ),
    Conflict(
        "inconsistency",
        lambda network, spec: spec.structure.is_used and spec.consistency.is_relaxed,
        "Inconsistency models need unrelated treatments: leave out classes and components.",
    ),
)

STRUCTURE_NEEDS = {
    "class_sd": "--classes exchangeable",
    "share_class_sd": "--classes exchangeable",
    "prior_class_sd": "--classes exchangeable",
    "component_separator": "--components",
    "inactive": "--components",
    "component_interaction": "--components",
}


def require_compatible(network: Network, spec: Spec) -> None:
    """Refuses options that conflict, and options for a part that the model does not have."""
    for conflict in CONFLICTS:
        if conflict.applies(network, spec):
            raise InputError(conflict.reason.format(source=network.source), option=conflict.option)
    options = declared(Spec)
    chosen = "--components" if spec.structure.components else f"--classes {spec.structure.classes}"
    for name in spec.structure.given():
        if STRUCTURE_NEEDS.get(name, chosen) != chosen:
            raise InputError(f"{options[name].flag} has no meaning without {STRUCTURE_NEEDS[name]}.", option=name)
    for name in spec.population.given():
        if not spec.population.adjust:
            raise InputError(f"{options[name].flag} needs covariates: give --adjust.", option=name)
    for name in spec.survival.given():
        if network.kind != "survival":
            raise InputError(
                f"{options[name].flag} is for survival times, but {network.source} has a {network.kind} outcome.",
                option=name,
            )


def idle_option_notes(spec: Spec) -> list[str]:
    """For priors that only a check of consistency would use."""
    notes = []
    if spec.consistency.prior_inconsistency and spec.consistency.inconsistency != "design":
        notes.append("--prior-inconsistency is used only in the design-by-treatment model.")
    if spec.consistency.prior_split and not spec.consistency.split:
        notes.append("--prior-split is used only where a comparison is split.")
    return notes
