"""The covariate values at which effects are given."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from nmafit.arrays import Floats
from nmafit.errors import InputError
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.covariates.terms import Term
from nmafit.model.covariates.values import stated_for, with_values
from nmafit.model.part import Part
from nmafit.spec import Spec

MAX_SETTINGS, MAX_UNASKED = 200, 24
"""The most combinations of values: that --at may ask for, and of subgroups that are shown unasked."""


class Setting(NamedTuple):
    """The effects at one value of each covariate that modifies them."""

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
    """(arms,): its mean in each arm's study."""
    slopes: Linear
    """What one unit adds to each effect."""


@dataclass(frozen=True, eq=False)
class Settings(Part):
    """Only a model whose effects depend on covariates has this part."""

    settings: list[Setting]
    """Effects are reported at the first."""
    lines: list[Line]

    results = "nmafit.results.families.regression:regression_results"

    def pinned_options(self, spec: Spec) -> dict[str, Any]:
        return {"at": with_values(spec.regression.at, self.settings[0].values)}


class Modifier(NamedTuple):
    """A covariate that changes effects. Its values are arrays over its columns."""

    term: Term
    origin: Floats
    """The value at which the effects are parameters."""
    asked: list[Floats]
    """By --at."""


def add_settings(builder: ModelBuilder, terms: list[Term]) -> None:
    """Moves the reported effects to the first setting, and keeps every setting."""
    modifiers = _modifiers(builder, terms)
    varies_by_study = any(term.groups and term.level != "within" for term in terms)
    if not (varies_by_study or any(modifier.asked for modifier in modifiers)):
        return
    can_move = all(term.groups.effects is not None for term in terms if term.groups)
    settings = [_setting(builder, modifiers, values) for values in product(*_choices(modifiers, can_move))]
    first = settings[0]
    if builder.spec.structure.is_used and first.effects is not builder.effects:
        raise InputError(
            "--at cannot move the effects of classes or components. Give the same first value to --centre, which can.",
            option="at",
        )
    builder.effects = first.effects
    builder.keep(Settings(settings, _lines(modifiers, first) if can_move else []))
    builder.describe(f"effects at {first.label}", f"Effects are reported at {first.label}.")
    builder.note(f"Effects depend on covariates, and are given at {first.label}. --at chooses other values.")


def _modifiers(builder: ModelBuilder, terms: list[Term]) -> list[Modifier]:
    """Where a covariate modifies effects at both levels, that within arms is used: it is free of ecological bias."""
    across = {term.covariate: term for term in terms if term.groups and term.level != "within"}
    within = {term.covariate: term for term in terms if term.groups and term.level == "within"}
    return [
        Modifier(term, covariate.centre if covariate in across else covariate.mean, _asked(builder, term))
        for covariate, term in (across | within).items()
    ]


def _asked(builder: ModelBuilder, term: Term) -> list[Floats]:
    """The covariate's values in --at, with a note on any that lies outside the data."""
    covariate = term.covariate
    text = stated_for(covariate.name, builder.spec.regression.at)
    if text is None:
        return []
    values = [covariate.value_of(part.strip(), "at") for part in text.split("|")]
    seen = covariate.known if term.level == "across" else covariate.patients
    if seen is not None and not covariate.groups:
        low, high = np.nanmin(seen), np.nanmax(seen)
        # The ends of the patients' range are two patients' own values.
        data = f"the data ({low:.6g} to {high:.6g})" if term.level == "across" else "the patient rows"
        for value in values:
            if not low <= value[0] <= high:
                builder.note(f"{covariate.shown(value)} lies outside {data}: effects there are extrapolated.")
    return values


def _choices(modifiers: list[Modifier], can_move: bool) -> list[list[Floats]]:
    """Each covariate's values: those asked for, or else its origin and, where they are few, its other subgroups."""
    with_subgroups = [modifier.asked or _subgroups(modifier) for modifier in modifiers]
    if can_move and math.prod(map(len, with_subgroups)) <= MAX_UNASKED:
        return with_subgroups
    choices = [modifier.asked or [modifier.origin] for modifier in modifiers]
    if math.prod(map(len, choices)) > MAX_SETTINGS:
        raise InputError(f"--at asks for more than {MAX_SETTINGS} combinations of values.", option="at")
    return choices


def _subgroups(modifier: Modifier) -> list[Floats]:
    """The origin and then, if the covariate sorts whole arms into groups, each other group."""
    covariate = modifier.term.covariate
    if not covariate.is_subgroup:
        return [modifier.origin]
    groups = np.eye(len(covariate.labels) + 1)[:, 1:]
    return [modifier.origin, *(group for group in groups if (group != modifier.origin).any())]


def _setting(builder: ModelBuilder, modifiers: list[Modifier], values: tuple[Floats, ...]) -> Setting:
    effects, labels, numbers = builder.effects, [], {}
    for (term, origin, _), value in zip(modifiers, values, strict=True):
        if (value != origin).any():
            effects = effects.plus(term.shift(value - origin))
        labels.append(term.covariate.shown(value))
        if not term.covariate.groups:
            numbers[term.covariate.name] = float(value[0])
    return Setting(", ".join(labels), numbers, effects)


def _lines(modifiers: list[Modifier], setting: Setting) -> list[Line]:
    """Through this setting, for each continuous covariate of studies."""
    lines = []
    for term, _, _ in modifiers:
        covariate = term.covariate
        if term.level != "within" and not (covariate.groups or covariate.is_subgroup):
            at, slopes = setting.values[covariate.name], term.shift(np.ones(1))
            lines.append(Line(covariate.name, at, covariate.by_study[:, 0], slopes))
    return lines
