"""The covariate values at which effects are given."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from nmafit.arrays import Floats
from nmafit.errors import InputError
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.covariates.covariate import stated_for, with_values
from nmafit.model.covariates.terms import Term
from nmafit.model.part import Part
from nmafit.spec import Spec

MAX_SETTINGS, MAX_UNASKED = 200, 24


class Setting(NamedTuple):
    label: str
    values: dict[str, float]
    """Of the covariates that are numbers."""
    effects: Linear


class Line(NamedTuple):
    """How effects change with a number across studies."""

    covariate: str
    at: float
    """Its value for the reported effects."""
    by_arm: Floats
    slopes: Linear


@dataclass(frozen=True, eq=False)
class Settings(Part):
    """Only a model whose effects depend on covariates has this part."""

    settings: list[Setting]
    """Effects are reported at the first."""
    lines: list[Line]

    results = "nmafit.results.families.regression:regression_results"

    def pinned_options(self, spec: Spec) -> dict[str, Any]:
        return {"at": with_values(spec.regression.at, self.settings[0].values)}


def add_settings(builder: ModelBuilder, terms: list[Term]) -> None:
    """Moves the reported effects to the first setting, and keeps every setting."""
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
        raise InputError(f"--at asks for more than {MAX_SETTINGS} combinations of values.", option="at")
    settings = []
    for values in product(*choices):
        effects = builder.effects
        for term, value, origin in zip(modifiers, values, origins, strict=True):
            if (value != origin).any():
                effects = effects.plus(term.shift(value - origin))
        pairs = [(term.covariate, value) for term, value in zip(modifiers, values, strict=True)]
        label = ", ".join(covariate.shown(value) for covariate, value in pairs)
        settings.append(Setting(label, {one.name: float(value[0]) for one, value in pairs if not one.groups}, effects))
    if builder.spec.structure.is_used and settings[0].effects is not builder.effects:
        raise InputError(
            "--at cannot move the effects of classes or components. Give the same first value to --centre, which can.",
            option="at",
        )
    builder.effects = settings[0].effects
    lines = [
        Line(one.name, settings[0].values[one.name], one.by_study[:, 0], term.shift(np.ones(1)))
        for term in modifiers
        if can_move and term.level != "within" and not ((one := term.covariate).groups or one.is_subgroup)
    ]
    builder.keep(Settings(settings, lines))
    builder.describe(f"effects at {settings[0].label}")
    builder.note(f"Effects depend on covariates, and are given at {settings[0].label}. --at chooses other values.")


def _asked(builder: ModelBuilder, term: Term) -> list[Floats]:
    covariate = term.covariate
    text = stated_for(covariate.name, builder.spec.regression.at)
    values = [] if text is None else [covariate.value_of(part.strip(), "--at") for part in text.split("|")]
    seen = covariate.known if term.level == "across" else covariate.patients
    if values and seen is not None and not covariate.groups:
        low, high = np.nanmin(seen), np.nanmax(seen)
        for value in values:
            if not low <= value[0] <= high:
                builder.note(
                    f"{covariate.shown(value)} lies outside the data ({low:.6g} to {high:.6g}): effects there "
                    f"are extrapolated."
                )
    return values


def _subgroups(term: Term, centre: list[Floats]) -> list[Floats]:
    """Every group of a covariate that sorts whole studies into groups, after the centre."""
    if not term.covariate.is_subgroup:
        return centre
    groups = np.eye(len(term.covariate.labels) + 1)[:, 1:]
    return [*centre, *(group for group in groups if (group != centre[0]).any())]
