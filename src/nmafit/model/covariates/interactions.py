"""Which treatments have an interaction with a covariate, and which of them have the same one."""

from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats
from nmafit.errors import InputError
from nmafit.model.builder import ModelBuilder
from nmafit.model.control import control_treatment
from nmafit.model.effects.add_on.part import AddOn


class Groups(NamedTuple):
    """The treatments that share each interaction. The control's is zero."""

    kind: str
    control: str
    names: list[str]
    arms: Floats
    """(arms, groups): how often each interaction enters each arm."""
    effects: Floats | None
    """(effects, groups): the same for the reported effects, unless these do not follow the treatments."""


def interaction_groups(builder: ModelBuilder) -> Groups:
    network = builder.network
    control = control_treatment(network, builder.spec, builder.reference)
    kind = builder.spec.regression.interactions or ("class" if any(network.texts.get("class", ())) else "shared")
    labels = _labels(builder, kind, control)
    if builder.part(AddOn) is not None:
        names, arms, effects = _by_added_therapy(builder, kind, labels)
    else:
        names = [label for label in dict.fromkeys(labels) if label != labels[control]]
        members = np.array([[label == name for name in names] for label in labels], float)
        arms = members[network.treatment]
        effects = members - members[builder.reference] if builder.effect_names == network.treatments else None
    if not names:
        raise InputError(
            f"{network.source}: every treatment is in one class, so give --interactions shared.",
            option="interactions",
            source=network.source,
        )
    if kind == "exchangeable" and len(names) < 2:
        raise InputError(
            "--interactions exchangeable needs at least two treatments beside the control.", option="interactions"
        )
    return Groups(kind, network.treatments[control], names, arms, effects)


def _labels(builder: ModelBuilder, kind: str, control: int) -> list[str]:
    """Each treatment's group."""
    network = builder.network
    if kind == "class":
        from nmafit.model.effects.classes import treatment_classes

        if not any(network.texts.get("class", ())):
            raise InputError(
                f"--interactions class needs a `class` column, and {network.source} has none.",
                option="interactions",
                source=network.source,
            )
        names, member = treatment_classes(network)
        return [names[index] for index in member]
    if kind == "shared" and len(network.treatments) > 2:
        return ["" if index == control else "treatment" for index in range(len(network.treatments))]
    return list(network.treatments)


def _by_added_therapy(builder: ModelBuilder, kind: str, labels: list[str]) -> tuple[list[str], Floats, Floats | None]:
    """A therapy has one interaction on any background, and an arm that adds several has their sum."""
    add_on = builder.part(AddOn)
    assert add_on
    therapies, network = add_on.therapies, builder.network
    stated = dict(zip(map(therapies.read, network.treatments), labels, strict=True))

    def label(therapy: str) -> str:
        alone = frozenset([therapy])
        return stated.get(alone) or ("treatment" if kind == "shared" else therapies.name(alone))

    added = [[label(therapy) for therapy in sorted(step.added)] for step in therapies.steps(network)]
    names = list(dict.fromkeys(name for own in added for name in own))
    arms = np.array([[own.count(name) for name in names] for own in added], float)
    design = add_on.arm_effects(network).weights
    shift = np.linalg.lstsq(design, arms, rcond=None)[0].round(9)
    return names, arms, builder.effects.weights @ shift if np.allclose(design @ shift, arms) else None
