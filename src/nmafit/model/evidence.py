"""Which studies a model can use, and how they join the treatments."""

from dataclasses import replace

import numpy as np

from nmafit.arrays import Bools, Ints
from nmafit.data.designs import is_unrandomised
from nmafit.data.graph import connected_parts
from nmafit.data.network import Network
from nmafit.data.regimens import USUAL_REFERENCES, has_backgrounds
from nmafit.errors import InputError, listing
from nmafit.spec import Spec

UNUSED = "Unused: "
DISCONNECTED = "The network is disconnected"
CONSTRUCTED = "constructed control"
"""The column that marks a constructed arm."""


def usable_evidence(network: Network, spec: Spec) -> tuple[Network, list[str]]:
    """The arms that the model uses, under the full list of treatments, and notes on those it does not."""
    notes: list[str] = []
    if spec.bridge:
        from nmafit.model.baselines.prepare import prepared

        network, notes = prepared(network, spec)
    if any(network.texts.get("background", ())) and not is_add_on(network):
        notes.append("Every study has the same background therapy, so all effects are those on top of it.")
    single = single_arms(network)
    if spec.bridge.is_joint or not single.any():
        return network, notes
    if single.all():
        raise InputError(
            f"{network.source}: every study has one arm, and a single arm compares nothing while baselines are "
            "unrelated. --baseline exchangeable or --constructed-control would use them, without randomisation."
        )
    unused = f"{UNUSED}{network.where(single)}, because a single arm compares nothing while baselines are unrelated"
    return with_arms(network, ~single), [*notes, f"{unused}; --baseline predicted would use it."]


def single_arms(network: Network) -> Bools:
    return network.arm_counts[network.study] == 1


def unrandomised_arms(network: Network) -> Bools:
    """The arms of comparative studies whose `design` says that they were not randomised."""
    designs = network.texts.get("design", ("",) * len(network))
    named = {design for design in set(designs) - {""} if is_unrandomised(design)}
    stated = network.by_study(np.array([design in named for design in designs])) > 0
    return stated & (network.by_study(~constructed_arms(network)) > 1)


def trial_arms(network: Network) -> Bools:
    """The arms of randomised trials."""
    return ~single_arms(network) & ~unrandomised_arms(network)


def constructed_arms(network: Network) -> Bools:
    return network.column(CONSTRUCTED) == 1


def is_add_on(network: Network) -> bool:
    """Whether effects are spelled out in `terms`, or depend on a `background` that varies."""
    return any(network.texts.get("terms", ())) or has_backgrounds(network)


def with_arms(network: Network, arms: Bools) -> Network:
    """Like `Network.keep`, but treatments stay even with no arm, so that results can name them."""
    return replace(network.keep(arms), treatments=network.treatments, treatment=network.treatment[arms])


def reference_and_parts(network: Network, spec: Spec) -> tuple[int, Ints]:
    """The reference, and each treatment's part, numbered from the reference's.

    By default the reference is in the largest part: its placebo or control, or else its first treatment.
    An add-on design is one part here, since its regimens and not its treatments are what studies join.
    """
    add_on = is_add_on(network)
    parts = np.zeros(len(network.treatments), np.intp) if add_on or spec.bridge.is_joint else connected_parts(network)
    if spec.reference is not None and not add_on:
        reference = network.treatment_index(spec.reference)
    elif spec.bridge.control is not None:
        reference = network.treatment_index(spec.bridge.control)
    else:
        reference = _default_reference(network, parts)
    numbers = {part: number for number, part in enumerate(dict.fromkeys([parts[reference], *parts]))}
    return reference, np.array([numbers[part] for part in parts])


def _default_reference(network: Network, parts: Ints) -> int:
    if (constructed := constructed_arms(network)).any():
        return int(network.treatment[constructed][0])
    first = _first_of_largest_part(network)
    return next((index for index in usual_controls(network) if parts[index] == parts[first]), first)


def _first_of_largest_part(network: Network) -> int:
    own = connected_parts(network)
    return int(np.argmax(own == np.bincount(own[network.treatment], ~single_arms(network) + 1e-9).argmax()))


def usual_controls(network: Network) -> list[int]:
    return [index for index, name in enumerate(network.treatments) if name.casefold() in USUAL_REFERENCES]


def control_treatment(network: Network, spec: Spec, reference: int) -> int:
    """The treatment whose outcome is a study's baseline. Choosing a reference for display must not change it."""
    if spec.bridge.control is not None:
        return network.treatment_index(spec.bridge.control)
    if (constructed := constructed_arms(network)).any():
        return int(network.treatment[constructed][0])
    # Where only trials inform the baselines, a placebo that is seen in single arms alone cannot be the control.
    studied = network.treatment[~single_arms(network)] if spec.bridge.is_cut else network.treatment
    usual = [index for index in usual_controls(network) if index in studied]
    if usual:
        return reference if reference in usual else usual[0]
    if reference in network.treatment[~single_arms(network)] or single_arms(network).all():
        return reference
    return _first_of_largest_part(network)


def describe_parts(network: Network, parts: Ints) -> list[str]:
    if not parts.any():
        return []
    names = np.array(network.treatments, object)
    listed = "; ".join(f"part {part + 1}: {listing(names[parts == part])}" for part in range(parts.max() + 1))
    return [f"{DISCONNECTED}, and is fitted part by part ({listed}). Contrasts across parts are not estimable."]
