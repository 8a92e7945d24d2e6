"""Priors, such as `halfnormal(1)`. A scale is always an SD."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats
from nmafit.distributions import read_distribution
from nmafit.engine import Hyperparameter
from nmafit.errors import InputError

SMALLEST, LARGEST = 1e-12, 1e8
"""The range in which an SD is sought, as multiples of its prior's typical value."""


class PriorFamily(NamedTuple):
    parameters: tuple[str, ...]
    log_density: Callable[..., Floats]
    typical: Callable[..., float]


def _log_normal(x: Floats, mean: float, sd: float) -> Floats:
    return -0.5 * ((np.log(x) - mean) / sd) ** 2 - np.log(x)


FAMILIES = {
    "normal": PriorFamily(("mean", "sd"), lambda x, mean, sd: -0.5 * ((x - mean) / sd) ** 2, max),
    "halfnormal": PriorFamily(("sd",), lambda x, sd: -0.5 * (x / sd) ** 2, lambda sd: sd / 2),
    "halfcauchy": PriorFamily(("scale",), lambda x, scale: -np.log1p((x / scale) ** 2), lambda scale: scale),
    "halft": PriorFamily(
        ("df", "scale"),
        lambda x, df, scale: -(df + 1) / 2 * np.log1p((x / scale) ** 2 / df),
        lambda df, scale: scale,
    ),
    "uniform": PriorFamily(
        ("lower", "upper"), lambda x, lower, upper: 0 * x, lambda lower, upper: lower + (upper - lower) / 4
    ),
    "lognormal": PriorFamily(("mean", "sd"), _log_normal, lambda mean, sd: math.exp(mean)),
    "lognormal_squared": PriorFamily(
        ("mean", "sd"),
        lambda x, mean, sd: _log_normal(x, mean / 2, sd / 2),
        lambda mean, sd: math.exp(mean / 2),
    ),
    "logt_squared": PriorFamily(
        ("df", "mean", "scale"),
        lambda x, df, mean, scale: -(df + 1) / 2 * np.log1p(((2 * np.log(x) - mean) / scale) ** 2 / df) - np.log(x),
        lambda df, mean, scale: math.exp(mean / 2),
    ),
}


class Prior(NamedTuple):
    family: str
    values: tuple[float, ...]

    def __str__(self) -> str:
        return f"{self.family}({', '.join(f'{value:.6g}' for value in self.values)})"

    def log_density(self, x: Floats) -> Floats:
        """Up to a constant, inside the support."""
        return FAMILIES[self.family].log_density(x, *self.values)

    def for_sd(self) -> Hyperparameter:
        """As the prior of an SD; a normal is cut off at zero."""
        typical = FAMILIES[self.family].typical(*self.values)
        lower, upper = self.values if self.family == "uniform" else (0, LARGEST * typical)
        return Hyperparameter(self.log_density, max(lower, SMALLEST * typical), upper, typical)


def distribution(scale: Hyperparameter, points: int = 4001) -> tuple[Floats, Floats]:
    """Points across an SD's range, and its prior's mass below each."""
    grid = np.geomspace(scale.lower, scale.upper, points)
    log_density = scale.log_prior((grid[1:] + grid[:-1]) / 2)
    mass = np.append(0, np.cumsum(np.exp(log_density - log_density.max()) * np.diff(grid)))
    return grid, mass / mass[-1]


def normal(mean: float, sd: float) -> Prior:
    return Prior("normal", (float(mean), float(sd)))


def halfnormal(sd: float) -> Prior:
    return Prior("halfnormal", (float(sd),))


def parse_prior(text: str, flag: str, families: tuple[str, ...] = tuple(FAMILIES)) -> Prior:
    forms = ", ".join(f"{name}({','.join(FAMILIES[name].parameters)})" for name in families)

    def refuse(cause: str) -> InputError:
        return InputError(f"{flag} cannot be '{text}': {cause}. It takes {forms}.")

    family, values = read_distribution(text, {name: FAMILIES[name].parameters for name in families}, refuse)
    for name, value in zip(FAMILIES[family].parameters, values, strict=True):
        if not abs(value) < (200 if family.startswith("log") else 1e50):
            raise refuse(f"its {name} is out of range")
        if name in ("sd", "scale", "df") and value < 1e-50:
            raise refuse(f"its {name} must be above zero")
    if family == "uniform" and not 0 <= values[0] < values[1]:
        raise refuse("its limits must rise from zero or above")
    return Prior(family, values)
