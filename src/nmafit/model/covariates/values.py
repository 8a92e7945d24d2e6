"""Values that options such as --at and --centre state for covariates, as COVARIATE=VALUE."""

import math
from collections.abc import Iterable, Mapping

from nmafit.data.columns.cells import heading_key
from nmafit.errors import InputError
from nmafit.spec.options import flag_of

MAX_STATED = 1e100
"""Past this, a value's square would soon overflow."""


def stated_for(name: str, values: Mapping[str, str]) -> str | None:
    """What an option says of this covariate, however the user spelled its name."""
    return next((value for key, value in values.items() if heading_key(key) == heading_key(name)), None)


def with_values(given: dict[str, str], values: Mapping[str, object], elsewhere: Iterable[str] = ()) -> dict[str, str]:
    """An option as `given`, with these values for any covariate that neither it nor another option names."""
    named = set(map(heading_key, [*given, *elsewhere]))
    return {name: str(value) for name, value in values.items() if heading_key(name) not in named} | given


def finite(text: float | str) -> float | None:
    """The number that this is, or None."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def stated_number(option: str, name: str, text: float | str) -> float:
    """The number that this option gives for this covariate."""
    number = finite(text)
    if number is None or abs(number) > MAX_STATED:
        raise InputError(f"{flag_of(option)} needs one number for {name}, not '{text}'.", option=option)
    return number
