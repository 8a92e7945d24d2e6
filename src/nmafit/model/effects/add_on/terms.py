"""Sums of named effects, as users write them: `b1+b3-b2`, `0.5*b1 + 0.5*b2`, `"Drug A" - "Drug B"`."""

import re
from collections.abc import Sequence

NUMBER = r"(?:\d+\.?\d*|\.\d+)"
TERM = r"[^\W\d][\w.]*"


def parse_sum(text: str, names: Sequence[str] | None = None) -> dict[str, float]:
    """Each name's coefficient. Raises `ValueError` with the part that it cannot read.

    Names that are known may hold any character: the longest that fits is taken, and quotes settle doubt.
    """
    name = TERM if names is None else "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    part = re.compile(
        rf"""\s*(?P<sign>[-+\u2212]?)\s*(?:(?P<factor>{NUMBER})\s*(?:\*|\s)\s*)??
        (?P<quote>["']?)(?P<name>{name})(?P=quote)(?:\s*/\s*(?P<divisor>(?=[.0]*[1-9]){NUMBER}))?\s*(?=[-+\u2212]|$)""",
        re.VERBOSE | re.IGNORECASE,
    )
    coefficients: dict[str, float] = {}
    position = 0
    while position < len(text):
        match = part.match(text, position)
        if not match:
            raise ValueError(text[position:].strip())
        term = match["name"]
        if names is not None and term not in names:
            term = next(known for known in names if re.fullmatch(re.escape(known), term, re.IGNORECASE))
        size = float(match["factor"] or 1) / float(match["divisor"] or 1)
        coefficients[term] = coefficients.get(term, 0) + (size if match["sign"] in ("", "+") else -size)
        position = match.end()
    return coefficients


def natural_order(name: str) -> list[str | int]:
    """A key that puts b2 before b10."""
    return [int(piece) if index % 2 else piece.casefold() for index, piece in enumerate(re.split(r"(\d+)", name))]
