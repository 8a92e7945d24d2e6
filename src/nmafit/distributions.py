"""Distributions as users write them, such as `halfnormal(1)` or `gamma(4,0.01)`."""

import re
from collections.abc import Callable, Mapping, Sequence

from nmafit.errors import InputError

FORM = re.compile(r"\s*([A-Za-z][A-Za-z _-]*)\((.*)\)\s*")


def read_distribution(
    text: str, parameters: Mapping[str, Sequence[str]], refuse: Callable[[str], InputError]
) -> tuple[str, tuple[float, ...]]:
    """The family, which is a key of `parameters`, and its values. `refuse` makes the error for a cause."""
    match = FORM.fullmatch(text)
    by_letters = {name.replace("_", ""): name for name in parameters}
    family = by_letters.get(re.sub("[ _-]", "", match[1].lower())) if match else None
    if not match or not family:
        raise refuse("that is not one of its distributions")
    try:
        values = tuple(float(value.replace("\u2212", "-")) for value in match[2].split(","))
    except ValueError:
        raise refuse("its values must be numbers") from None
    if len(values) != len(parameters[family]):
        raise refuse(f"{family} needs {' and '.join(parameters[family])}")
    return family, values
