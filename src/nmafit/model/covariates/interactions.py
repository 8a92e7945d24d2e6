"""Which treatments have an interaction with a covariate, and which of them have the same one (NICE TSD 3)."""

from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.errors import InputError
from nmafit.model.builder import ModelBuilder
from nmafit.model.control import known_control, require_control
from nmafit.model.effects.add_on.part import AddOn
from nmafit.model.effects.classes import treatment_classes
from nmafit.spec.regression import Sharing


class Groups(NamedTuple):
    """The treatments that share each interaction. That of the control's group is zero, and has no column."""

    kind: Sharing
    control: str
    """What interactions are measured against."""
    has_control: bool
    """False where the reference stands in for want of a control. Nothing may then set its group apart."""
    names: list[str]
    labels: list[str]
    """Each treatment's group, the control's too."""
    treatments: Floats
    """(treatments, groups): 1 where the treatment is in the group."""
    arms: Floats
    """(arms, groups): how often each interaction enters each arm."""
    effects: Floats | None
    """(effects, groups): the same for the reported effects, unless these do not follow the treatments."""


def interaction_groups(builder: ModelBuilder, kind: Sharing | None = None) -> Groups:
    """The groups under this kind of sharing, or else under --interactions or its default."""
    network, kind = builder.network, kind or _sharing(builder)
    # Population adjustment predicts each treatment's outcome, so its interactions always follow the treatments.
    add_on = None if builder.spec.population.adjust else builder.part(AddOn)
    control = _control(builder, kind) if add_on is None else None
    origin = builder.reference if control is None else control
    labels = _labels(builder, kind, origin)
    names = [label for label in dict.fromkeys(labels) if label != labels[origin]]
    members = np.array([[label == name for name in names] for label in labels], float)
    effects = members - members[builder.reference] if builder.effect_names == network.treatments else None
    arms = members[network.treatment]
    groups = Groups(kind, network.treatments[origin], control is not None, names, labels, members, arms, effects)
    if add_on is not None:
        groups = _by_added_therapy(builder, add_on, groups)
    if not groups.names and not builder.spec.population.adjust:
        raise InputError(
            f"{network.source}: every treatment is in one class, so give --interactions shared.",
            option="interactions",
            source=network.source,
        )
    if kind == "exchangeable" and len(groups.names) < 2:
        raise InputError(
            "--interactions exchangeable needs at least two treatments beside the control.", option="interactions"
        )
    return groups


def sharing_sentence(groups: Groups, verb: str) -> str:
    """Says how interactions are shared; `verb` is "are" for a note, and "were" for the methods."""
    sharing = {"shared": "the same for every treatment", "class": "the same within a class"}
    return f"Interactions {verb} measured against {groups.control}, and {verb} {sharing.get(groups.kind, groups.kind)}."


def even_out_prior(builder: ModelBuilder, interactions: Ints, slope: Ints) -> None:
    """Correlates the priors of one covariate's coefficients, so that they are the same from whichever group is seen.

    `interactions` and `slope` (one, or none) are elements of `theta` whose priors are independent, with one SD. They
    keep it. Each group's slope becomes a common part plus its own, each with half of the variance.
    """
    columns = np.concatenate([slope, interactions])
    if builder.prior_mean[columns].any():
        require_control(builder.network, builder.spec, "--prior-slope expects other treatments to differ from it")
    # The origin's own part is in the slope, and is taken off every interaction.
    origin_part = np.concatenate([np.ones(len(slope)), -np.ones(len(interactions))])
    correlation = (np.eye(len(columns)) + np.outer(origin_part, origin_part)) / 2
    precision = builder.prior_precision[columns[0], columns[0]]
    builder.prior_precision[np.ix_(columns, columns)] = precision * np.linalg.inv(correlation)


def _sharing(builder: ModelBuilder) -> Sharing:
    if builder.spec.regression.interactions:
        return builder.spec.regression.interactions
    if any(builder.network.texts.get("class", ())):
        return "class"
    # Patient rows can tell treatments' interactions apart, as a few study means seldom can.
    return "independent" if builder.spec.population.adjust else "shared"


def _control(builder: ModelBuilder, kind: Sharing) -> int | None:
    """None where no control is known and the groups would be the same under any."""
    network, spec = builder.network, builder.spec
    if kind in ("shared", "exchangeable") and len(network.treatments) > 2:
        alike = "has the same interaction" if kind == "shared" else "has an exchangeable interaction"
        return require_control(network, spec, f"every other treatment {alike} (see --interactions)")
    return known_control(network, spec)


def _labels(builder: ModelBuilder, kind: Sharing, control: int) -> list[str]:
    """Each treatment's group."""
    treatments, is_adjusted = builder.network.treatments, bool(builder.spec.population.adjust)
    if kind == "class":
        return _class_labels(builder)
    if kind == "shared" and (is_adjusted or len(treatments) > 2):
        shared = "active" if is_adjusted else "treatment"
        return ["" if index == control else shared for index in range(len(treatments))]
    return list(treatments)


def _class_labels(builder: ModelBuilder) -> list[str]:
    """The name of each treatment's class."""
    network = builder.network
    has_class = np.array([bool(cell) for cell in network.texts.get("class", ())], bool)
    if not has_class.any():
        raise InputError(
            f"--interactions class needs a `class` column, and {network.source} has none.",
            option="interactions",
            source=network.source,
        )
    classes, member = treatment_classes(network)
    labels = [classes[index] for index in member]
    if builder.spec.population.adjust:  # its slopes are keyed COVARIATE:TREATMENT where a treatment has no class
        for index in np.setdiff1d(np.arange(len(labels)), network.treatment[has_class]):
            labels[index] = network.treatments[index]
    return labels


def _by_added_therapy(builder: ModelBuilder, add_on: AddOn, groups: Groups) -> Groups:
    """A therapy has one interaction on any background, and an arm that adds several has their sum."""
    therapies, network = add_on.therapies, builder.network
    stated = dict(zip(map(therapies.read, network.treatments), groups.labels, strict=True))

    def label(therapy: str) -> str:
        alone = frozenset([therapy])
        return stated.get(alone) or ("treatment" if groups.kind == "shared" else therapies.name(alone))

    added = [[label(therapy) for therapy in sorted(step.added)] for step in therapies.steps(network)]
    names = list(dict.fromkeys(name for in_arm in added for name in in_arm))
    arms = np.array([[in_arm.count(name) for name in names] for in_arm in added], float)
    design = add_on.arm_effects(network).weights
    shift = np.linalg.lstsq(design, arms, rcond=None)[0].round(9)
    effects = builder.effects.weights @ shift if np.allclose(design @ shift, arms) else None
    return groups._replace(control="adding nothing", has_control=True, names=names, arms=arms, effects=effects)
