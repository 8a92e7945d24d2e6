"""Collects every bad row, so that the user can mend them all at once."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from nmafit.arrays import Bools, Ints
from nmafit.data.columns.questions import Options, Question
from nmafit.errors import listing

MAX_SHOWN = 200
MAX_EXCLUDED = 5
"""Leaving out the studies at fault is offered only if they are this few."""
SKIP_INCOMPLETE: Options = {"skip_incomplete": True}

Cause = str | Callable[[int], str]
"""What is wrong: a text, or a function that words it for one entry."""


def rows(lines: Iterable[int]) -> str:
    """Rows of a file in words: "row 7", "rows 5, 6" or "rows 5 to 7"."""
    ordered = sorted({int(line) for line in lines})
    if len(ordered) > 2 and ordered[-1] - ordered[0] == len(ordered) - 1:
        return f"rows {ordered[0]} to {ordered[-1]}"
    return listed_rows(ordered)


def listed_rows(lines: Sequence[int]) -> str:
    """As `rows`, but never as a range."""
    return f"{'rows' if len(lines) > 1 else 'row'} {listing(lines)}"


def counted(count: int, singular: str, plural: str = "") -> str:
    """A count with its noun: "1 arm", "1,200 arms"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def brief(text: str) -> str:
    """A cell's text, cut to fit in a message."""
    return text if len(text) <= 80 else text[:77] + "..."


class Problems:
    """What is wrong with one table. Entries are positions in `line`; `study` names an entry's study."""

    def __init__(self, source: str, line: Ints, study: Callable[[int], str] = lambda _: "") -> None:
        self.source, self.line, self.study = source, line, study
        self.first_lines: dict[str, int] = {}
        """Each message, with the row that places it among the others."""
        self.unshown = 0
        self.answers: list[Options] = []
        self.incomplete = np.zeros(len(line), bool)
        """Entries that report only a part of the outcome."""
        self.faulty = np.zeros(len(line), bool)
        self.settled = np.zeros(len(line), bool)
        """Entries about which nothing more is said, since it would follow from what was."""

    def each(self, bad: Bools, cause: Cause, *, settles: bool = False, answers: Sequence[Options] = ()) -> None:
        """One problem for each bad entry."""
        entries = np.flatnonzero(bad & ~self.settled)
        for entry in entries[:MAX_SHOWN].tolist():
            self.add([entry], cause if isinstance(cause, str) else cause(entry), answers=answers)
        self.unshown += len(entries[MAX_SHOWN:])
        self.faulty[entries] = True
        if settles:
            self.settled |= bad

    def missing(self, bad: Bools, cause: Cause, *, answers: Sequence[Options] = ()) -> None:
        """As `each`, for entries that lack a part of the outcome, and which the user may have left out."""
        self.incomplete |= bad & ~self.settled
        self.each(bad, cause, answers=[SKIP_INCOMPLETE, *answers])

    def add(self, entries: Iterable[int], cause: str, *, answers: Sequence[Options] = ()) -> None:
        """One problem that these entries, all of one study, have together."""
        together = list(entries)
        if self.settled[together].any():
            return
        place = f"{self.source}, {rows(self.line[together])}"
        if study := brief(self.study(together[0])):
            place += f" ({study})"
        self.first_lines[f"{place}: {cause}"] = int(self.line[together].min())
        self.faulty[together] = True
        self.answers += [answer for answer in answers if answer not in self.answers]

    def refuse(self) -> None:
        """Raises if anything was found."""
        if self.first_lines:
            raise self.question()

    def question(self) -> Question:
        """One error, with the file, every row at fault and the options that might get past them."""
        total = len(self.first_lines) + self.unshown
        lines = sorted(self.first_lines, key=self.first_lines.__getitem__)[:MAX_SHOWN]
        if total > len(lines):
            lines.append(f"and {total - len(lines):,} more")
        if total > 1:
            lines.insert(0, f"{total:,} problems in the data:")
        at_fault = self.line[self.faulty].tolist()
        question = Question("\n  ".join(lines), self.answers, is_choice=True, source=self.source, rows=at_fault)
        studies = tuple(dict.fromkeys(map(self.study, np.flatnonzero(self.faulty)[:MAX_SHOWN].tolist())))
        if not self.answers and not self.unshown and all(studies) and len(studies) <= MAX_EXCLUDED:
            question.answers.append({"exclude": studies})
        return question
