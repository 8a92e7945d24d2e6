"""Which studies a model can use, and how they join the treatments."""

from dataclasses import replace

import numpy as np

from nmafit.arrays import Bools, Ints
from nmafit.data.designs import is_unrandomised
from nmafit.data.network import Network
from nmafit.data.regimens import has_backgrounds
from nmafit.errors import listing
from nmafit.notices import Note

UNUSED, DISCONNECTED = "unused", "disconnected"
"""The codes of notes on studies that the model leaves out, and on a network in several parts."""
CONSTRUCTED = "constructed control"
"""The column that marks a constructed arm."""


def single_arms(network: Network) -> Bools:
    """The arms that are alone in their study."""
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
    """The arms that --constructed-control made up."""
    return network.column(CONSTRUCTED) == 1


def is_add_on(network: Network) -> bool:
    """Whether effects are spelled out in `terms`, or depend on a `background` that varies."""
    return any(network.texts.get("terms", ())) or has_backgrounds(network)


def with_arms(network: Network, arms: Bools) -> Network:
    """Like `Network.keep`, but treatments stay even with no arm, so that results can name them."""
    return replace(network.keep(arms), treatments=network.treatments, treatment=network.treatment[arms])


def describe_parts(network: Network, parts: Ints) -> list[Note]:
    """A note if the network is disconnected. `parts` (treatments,) are numbered from 0."""
    if not parts.any():
        return []
    names = np.array(network.treatments, object)
    listed = "; ".join(f"part {part + 1}: {listing(names[parts == part])}" for part in range(parts.max() + 1))
    text = f"The network is disconnected, and is fitted part by part ({listed})."
    return [Note(f"{text} Contrasts across parts are not estimable.", DISCONNECTED)]
