"""The covariate values at which effects are given."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats
from nmafit.errors import InputError
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.covariates.covariate import stated_for
from nmafit.model.covariates.terms import Term

MAX_SETTINGS, MAX_UNASKED = 200, 24


class Setting(NamedTuple):
    label: str
    values: dict[str, float]
    """Of the covariates that are numbers."""
    effects: Linear


class Line(NamedTuple):
    """How effects change with a number across studies; kept in `extras["lines"]`."""

    covariate: str
    at: float
    """Its value for the reported effects."""
    by_arm: Floats
    slopes: Linear


def add_settings(builder: ModelBuilder, terms: list[Term]) -> None:
    """Moves the reported effects to the first setting, and keeps every setting in `extras["settings"]`."""
    # Where a covariate modifies effects at both levels, that within arms is the one free of ecological bias.
    across = {term.covariate: term for term in terms if term.groups and term.level != "within"}
    modifiers = list(
        (across | {term.covariate: term for term in terms if term.groups and term.level == "within"}).values()
    )
    origins = [term.covariate.centre if term.covariate in across else term.covariate.mean for term in modifiers]
    asked = [_asked(builder, term) for term in modifiers]
    if not (across or any(asked)):
        return
    plain = [values or [origin] for values, origin in zip(asked, origins, strict=True)]
    subgroups = [values or _subgroups(term, own) for values, term, own in zip(asked, modifiers, plain, strict=True)]
    can_move = all(term.groups and term.groups.effects is not None for term in modifiers)
    choices = subgroups if can_move and math.prod(map(len, subgroups)) <= MAX_UNASKED else plain
    if math.prod(map(len, choices)) > MAX_SETTINGS:
        raise InputError(f"--at asks for more than {MAX_SETTINGS} combinations of values.")
    settings = []
    for values in product(*choices):
        effects = builder.effects
        for term, value, origin in zip(modifiers, values, origins, strict=True):
            if (value != origin).any():
                effects = effects.plus(term.shift(value - origin))
        pairs = [(term.covariate, value) for term, value in zip(modifiers, values, strict=True)]
        label = ", ".join(covariate.shown(value) for covariate, value in pairs)
        settings.append(Setting(label, {one.name: float(value[0]) for one, value in pairs if not one.groups}, effects))
    if builder.spec.structure and settings[0].effects is not builder.effects:
        raise InputError(
            "--at cannot move the effects of classes or components. Give the same first value to --centre, which can."
        )
    builder.effects, builder.extras["settings"] = settings[0].effects, settings
    builder.extras["lines"] = [
        Line(one.name, settings[0].values[one.name], one.by_study[:, 0], term.shift(np.ones(1)))
        for term in modifiers
        if can_move and term.level != "within" and not ((one := term.covariate).groups or one.is_subgroup)
    ]
    builder.description.append(f"effects at {settings[0].label}")
    builder.notes.append(
        f"Effects depend on covariates, and are given at {settings[0].label}. --at chooses other values."
    )


def _asked(builder: ModelBuilder, term: Term) -> list[Floats]:
    covariate = term.covariate
    text = stated_for(covariate.name, builder.spec.regression.at)
    values = [] if text is None else [covariate.value_of(part.strip(), "--at") for part in text.split("|")]
    seen = covariate.known if term.level == "across" else covariate.patients
    if values and seen is not None and not covariate.groups:
        low, high = np.nanmin(seen), np.nanmax(seen)
        builder.notes += [
            f"{covariate.shown(value)} lies outside the data ({low:.6g} to {high:.6g}): effects there are extrapolated."
            for value in values
            if not low <= value[0] <= high
        ]
    return values


def _subgroups(term: Term, centre: list[Floats]) -> list[Floats]:
    """Every group of a covariate that sorts whole studies into groups, after the centre."""
    if not term.covariate.is_subgroup:
        return centre
    groups = np.eye(len(term.covariate.labels) + 1)[:, 1:]
    return [*centre, *(group for group in groups if (group != centre[0]).any())]
