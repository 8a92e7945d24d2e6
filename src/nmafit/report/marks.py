"""Caveats as marks beside numbers, in figures and in tables that have no room for a column of them."""

from nmafit.notices import EXPLORATORY, FROM_PRIOR, NOT_ESTIMABLE, UNANCHORED, UNRANDOMISED, Caveats

MARKS = {FROM_PRIOR: "*", UNANCHORED: "†", UNRANDOMISED: "‡", EXPLORATORY: "§", NOT_ESTIMABLE: "¶"}
"""The same everywhere. Other caveats are numbered within their figure or table."""
UNKNOWN_SIZE = "unknown size"
"""Stands before its mark in place of numbers that would come from the prior."""


class Footnotes:
    """Hands out marks, and remembers which of them the foot must explain."""

    def __init__(self) -> None:
        self._marks: dict[str, str] = {}
        self._numbered = 0

    def mark(self, caveats: Caveats) -> str:
        for caveat in caveats:
            if caveat in MARKS:
                self._marks[caveat.label] = MARKS[caveat]
            elif caveat.label not in self._marks:
                self._numbered += 1
                self._marks[caveat.label] = f"[{self._numbered}]"
        return "".join(self._marks[caveat.label] for caveat in caveats)

    @property
    def notes(self) -> list[str]:
        return [f"{mark} {label}" for label, mark in self._marks.items()]
