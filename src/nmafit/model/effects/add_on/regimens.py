"""The effects that take one regimen to another."""

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.data.network import Network
from nmafit.data.regimens import Regimen, Step, Therapies, simplest_first
from nmafit.errors import InputError, listing
from nmafit.model.evidence import single_arms


def adds_nothing(steps: list[Step]) -> Bools:
    return np.array([not step.added for step in steps])


def check_backgrounds(network: Network, steps: list[Step]) -> None:
    """Refuses a study whose arms have different backgrounds."""
    mixed = [
        step.background != steps[first].background
        for step, first in zip(steps, network.first_arm[network.study], strict=True)
    ]
    if any(mixed):
        raise network.error(
            network.by_study(np.array(mixed)) > 0,
            "the arms of one study have different "
            "`background` therapies, which were not randomised. Give each background its own study name.",
        )


def regimen_basis(network: Network, steps: list[Step], therapies: Therapies) -> tuple[list[str], dict[Regimen, Floats]]:
    """Names for the basic effects, and each regimen as a row over them.

    The basic effects are the steps of a spanning tree, chosen whatever the order of the file: single additions
    first, then those with most trial arms. Where steps leave regimens apart, an effect that no arm sees joins them.
    """
    arms: dict[Step, list[int]] = {}  # minus the numbers of trial arms and of single arms, so that most sort first
    for step, single in zip(steps, single_arms(network).tolist(), strict=True):
        arms.setdefault(step, [0, 0])[single] -= 1
    nodes = sorted({regimen for step in arms for regimen in (step.background, step.regimen)}, key=simplest_first)
    ranked = sorted(arms, key=lambda step: (len(step.added), arms[step], sorted(step.background), sorted(step.added)))
    edges = [(step.background, step.regimen) for step in ranked] + [(nodes[0], node) for node in nodes]
    rows = {node: np.zeros(len(nodes) - 1) for node in nodes}
    tree = {node: [node] for node in nodes}
    names: list[str] = []
    for start, end in edges:
        if tree[start] is not tree[end]:
            shift = rows[start] - rows[end]
            shift[len(names)] += 1
            names.append(f"d[{therapies.name(end)} vs {therapies.name(start)}]")
            for node in tree[end]:
                rows[node] += shift
                tree[node] = tree[start]
                tree[start].append(node)
    if not names:
        raise InputError(
            f"{network.source}: no arm adds anything to {listing(map(therapies.name, nodes))}.", source=network.source
        )
    return names, rows
