"""From a plan's file to its TOML tables. A plan may come from anyone, so its size and depth are checked first."""

import re
import tomllib
from pathlib import Path
from typing import Any

from nmafit.errors import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 12
"""The deepest key of a plan, such as outcomes.A.scenarios.B.ask.maic.target.age_mean, has eight parts."""
MAX_BITS = 256

STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]|\\.|"(?!""))*+"{0,5}'
    r"|'''(?:[^']|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]|\\[^\n])*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*+",
    re.DOTALL,
)
LONG_KEY = re.compile(rf"(?:\.[^.=,\[\]{{}}\n]*+){{{MAX_DEPTH}}}")


def load_toml(path: Path) -> tuple[str, dict[str, Any]]:
    """The plan's text, and its top table."""
    if not path.is_file():
        raise InputError("There is no such plan. `nmafit init DATA` writes one.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"A plan may have at most {MAX_BYTES:,} bytes.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("A plan must be text, saved as UTF-8.") from None
    _check_depth(text)
    try:
        top = tomllib.loads(text)
    except ValueError as error:
        raise InputError(
            f"This is not valid TOML: {error}. Text needs quotes, and a path with backslashes needs single ones."
        ) from None
    _check_numbers(top)
    return text, top


def _check_depth(text: str) -> None:
    """The parser's memory grows with the square of a key's parts, and it recurses into each bracket."""
    structure = STRING_OR_COMMENT.sub("x", text)
    depth = deepest = 0
    for bracket in re.findall(r"[\[\]{}]", structure):
        depth += 1 if bracket in "[{" else -1
        deepest = max(deepest, depth)
    if deepest > MAX_DEPTH or LONG_KEY.search(structure):
        raise InputError(f"No key, table or list of a plan is nested more than {MAX_DEPTH} deep, but one here is.")


def _check_numbers(value: Any) -> None:
    """Python refuses to print a whole number of thousands of digits, even in a message."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_numbers(item)
    elif isinstance(value, int) and value.bit_length() > MAX_BITS:
        raise InputError("One of its numbers is too large.")
