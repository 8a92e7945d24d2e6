"""Contrasts that users ask for: sums of effects, or additions to a background."""

import re
from itertools import combinations

import numpy as np

from nmafit.arrays import Floats
from nmafit.data.network import Network
from nmafit.data.regimens import Regimen, Step
from nmafit.errors import InputError, listing
from nmafit.model.builder import Linear
from nmafit.model.covariates.settings import Settings
from nmafit.model.effects.add_on.part import AddOn
from nmafit.model.effects.add_on.terms import parse_sum
from nmafit.model.identification import NOISE
from nmafit.model.model import Model

IN_WORDS = re.compile(r"(.+?)(?:\s+(?:vs\.?|versus|against)\s+(.+?))?(?:,?\s+(?:on|added to)\s+(.+))?", re.IGNORECASE)
Names = dict[str, str]


def requested_contrast(model: Model, network: Network, text: str) -> Floats:
    """As a row over `theta`."""
    add_on, words = model.part(AddOn), IN_WORDS.fullmatch(text.strip())
    if not words:
        raise InputError("--contrast is empty.", option="contrast")
    first, second, background = words.groups()
    try:
        weights = parse_sum(text.strip(), model.effect_names)
    except ValueError as error:
        unread = str(error)
    else:
        total = sum(weights.values())
        if model.reference is None or len(weights) == 1 or abs(total) < 1e-9 or abs(total - 1) < 1e-9:
            return np.array(list(weights.values())) @ model.effect_rows[list(map(model.effect_index, weights))]
        raise InputError(
            f"--contrast '{text}' would depend on the reference, because its coefficients add up to {total:g}. "
            f"Write {model.reference} into it, so that they add up to 0.",
            option="contrast",
        )
    if add_on and (background or (second and not {first, second} <= set(add_on.terms))):
        base = add_on.therapies.read(background or "")
        sides = [_addition(add_on, network, text, base, side or "") for side in (first, second)]
        return _as_reported(model, add_on, sides[0] - sides[1])
    if second and not background:
        return model.effect_rows[model.effect_index(first)] - model.effect_rows[model.effect_index(second)]
    raise InputError(
        f"--contrast '{text}' cannot be read from '{unread}' on. Write 'A vs B', 'A vs B on BACKGROUND', "
        f"or a sum such as 'A - 0.5*B - 0.5*C', of: {listing(model.effect_names)}.",
        option="contrast",
    )


def _as_reported(model: Model, add_on: AddOn, row: Floats) -> Floats:
    """From a row over the basic effects to one over `theta`, at the covariate values of the reported effects."""
    if model.part(Settings) is None:
        return Linear(add_on.columns, row[None]).over(len(model.names))[0]
    combined = np.linalg.lstsq(model.effect_rows[:, add_on.columns].T, row)[0] @ model.effect_rows
    return combined * (np.abs(combined) > NOISE * np.abs(model.effect_rows).max(0))


def _addition(add_on: AddOn, network: Network, text: str, background: Regimen, treatment: str) -> Floats:
    step = Step(background, add_on.therapies.read(treatment) - background)
    if background in add_on.regimens and step.regimen in add_on.regimens:
        return add_on.regimens[step.regimen] - add_on.regimens[background]
    steps = add_on.steps(network)
    if step in steps or not step.added:
        return steps.get(step, np.zeros(len(add_on.columns)))
    name = add_on.therapies.background_name
    studied = (f"{name(own.added)} on {name(own.background)}" for own in steps if own.added)
    raise InputError(
        f"--contrast '{text}': no study adds {treatment} to that background. There are: {listing(studied, 30)}.",
        option="contrast",
    )


def add_on_contrasts(model: Model, network: Network) -> list[tuple[Names, Floats]]:
    """On each background, each addition against none and against each other one."""
    add_on = model.part(AddOn)
    if not add_on or not any(network.texts.get("background", ())):
        return []
    name, found = add_on.therapies.background_name, []
    steps = {step: row for step, row in add_on.steps(network).items() if step.added}
    for background in sorted({step.background for step in steps}, key=lambda one: (len(one), name(one).casefold())):
        own = [(name(step.added), row) for step, row in steps.items() if step.background == background]
        for (against, base), (treatment, row) in combinations([("control", np.zeros(len(add_on.columns))), *own], 2):
            names = {"background": name(background), "treatment": treatment, "against": against}
            found.append((names, _as_reported(model, add_on, row - base)))
    return found
