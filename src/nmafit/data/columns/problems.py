"""Collects every bad row, so that the user can mend them all at once."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from nmafit.arrays import Bools, Ints
from nmafit.errors import InputError, listing

MAX_SHOWN = 200

Cause = str | Callable[[int], str]


def rows(lines: Iterable[int]) -> str:
    """Rows of a file in words: "row 7", "rows 5, 6" or "rows 5 to 7"."""
    ordered = sorted({int(line) for line in lines})
    if len(ordered) > 2 and ordered[-1] - ordered[0] == len(ordered) - 1:
        return f"rows {ordered[0]} to {ordered[-1]}"
    return listed_rows(ordered)


def listed_rows(lines: Sequence[int]) -> str:
    """As `rows`, but never as a range."""
    return f"row{'s' * (len(lines) > 1)} {listing(lines)}"


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def brief(text: str) -> str:
    return text if len(text) <= 80 else text[:77] + "..."


class Problems:
    """What is wrong with one table. Entries are positions in `line`; `study` names an entry's study."""

    def __init__(self, source: str, line: Ints, study: Callable[[int], str] = lambda _: "") -> None:
        self.source, self.line, self.study = source, line, study
        self.found: dict[str, int] = {}
        self.unshown = 0
        self.settled = np.zeros(len(line), bool)
        """Entries about which nothing more is said, since it would follow from what was."""

    def each(self, bad: Bools, cause: Cause, *, settles: bool = False) -> None:
        """One problem for each bad entry."""
        entries = np.flatnonzero(bad & ~self.settled)
        for entry in entries[:MAX_SHOWN].tolist():
            self.add([entry], cause if isinstance(cause, str) else cause(entry))
        self.unshown += len(entries[MAX_SHOWN:])
        if settles:
            self.settled |= bad

    def add(self, entries: Iterable[int], cause: str) -> None:
        """One problem that these entries, all of one study, have together."""
        held = list(entries)
        if not self.settled[held].any():
            study = brief(self.study(held[0]))
            place = f"{self.source}, {rows(self.line[held])}" + (f" ({study})" if study else "")
            self.found[f"{place}: {cause}"] = int(self.line[held].min())

    def refuse(self) -> None:
        """Raises if anything was found."""
        total = len(self.found) + self.unshown
        if not total:
            return
        shown = sorted(self.found, key=self.found.__getitem__)[:MAX_SHOWN]
        if total == 1:
            raise InputError(shown[0])
        rest = [f"and {total - len(shown):,} more"] if total > len(shown) else []
        raise InputError("\n  ".join([f"{total:,} problems in the data:", *shown, *rest]))
