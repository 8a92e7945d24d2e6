"""A quantity as users state it: a number, or a distribution such as `gamma(4,0.01)`. A scale is always an SD."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from nmafit.arrays import Floats
from nmafit.distributions import FORM, read_distribution
from nmafit.errors import InputError


class Family(NamedTuple):
    parameters: str
    draw: Callable[..., Floats]
    is_valid: Callable[..., bool]
    rule: str


def _constant(rng: Generator, value: float, size: int) -> Floats:
    return np.full(size, value)


FAMILIES = {
    "normal": Family("mean,sd", Generator.normal, lambda mean, sd: sd >= 0, "its sd cannot be negative"),
    "lognormal": Family(
        "meanlog,sdlog",
        Generator.lognormal,
        lambda mean, sd: abs(mean) < 50 and 0 <= sd <= 5,
        "its values are on the log scale, with meanlog within 50 and sdlog from 0 to 5",
    ),
    "gamma": Family(
        "shape,rate",
        lambda rng, shape, rate, size: rng.gamma(shape, 1 / rate, size),
        lambda shape, rate: min(shape, rate) > 1e-30,
        "both values must be above zero",
    ),
    "beta": Family("a,b", Generator.beta, lambda a, b: min(a, b) > 0, "both values must be above zero"),
    "uniform": Family("lower,upper", Generator.uniform, lambda lower, upper: lower < upper, "its limits must rise"),
    "fixed": Family("value", _constant, math.isfinite, ""),
    "risk": Family("value", _constant, lambda value: 0 < value < 1, "a risk lies between 0 and 1"),
    "rate": Family("value", _constant, lambda value: value > 0, "a rate is above zero"),
}
AMOUNTS = ("normal", "lognormal", "gamma", "beta", "uniform", "fixed")


class Uncertain(NamedTuple):
    family: str
    values: tuple[float, ...]

    def __str__(self) -> str:
        numbers = ", ".join(f"{value:.6g}" for value in self.values)
        return numbers if self.family == "fixed" else f"{self.family}({numbers})"

    def draw(self, rng: Generator, size: int) -> Floats:
        return FAMILIES[self.family].draw(rng, *self.values, size)


def parse_uncertain(stated: str | float, called: str, families: tuple[str, ...] = AMOUNTS) -> Uncertain:
    def refuse(cause: str) -> InputError:
        forms = ", ".join(f"{name}({FAMILIES[name].parameters})" for name in families)
        return InputError(f"{called} cannot be '{stated}': {cause}. It takes a number or {forms}.")

    is_bare = not FORM.fullmatch(str(stated))
    if is_bare and "," in str(stated):
        raise refuse("write a number without commas, or a distribution with its brackets")
    parameters = {name: FAMILIES[name].parameters.split(",") for name in families}
    name, values = read_distribution(f"fixed({stated})" if is_bare else str(stated), parameters, refuse)
    family = FAMILIES[name]
    if not all(abs(value) < 1e30 for value in values):
        raise refuse("a value is out of range")
    if not family.is_valid(*values):
        raise refuse(family.rule)
    return Uncertain(name, values)
