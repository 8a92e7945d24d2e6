"""The reference, against which effects are shown, and the control, whose outcome is a study's baseline."""

import numpy as np

from nmafit.arrays import Ints
from nmafit.data.graph import connected_parts
from nmafit.data.network import Network
from nmafit.data.regimens import USUAL_REFERENCES
from nmafit.model.evidence import constructed_arms, is_add_on, single_arms
from nmafit.spec import Spec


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
