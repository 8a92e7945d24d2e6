"""Every comparison in one grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nmafit.analyses.answer import Answer, Result
from nmafit.fitting.subject import LazyFit
from nmafit.model.outcomes.base import Measure
from nmafit.notices import Caveats, caveat_text, join_caveats, rests_on_prior
from nmafit.results.effects import Contrast, all_contrasts
from nmafit.results.estimands import effects_of
from nmafit.results.estimate import MAX_EXPONENT
from nmafit.spec.options import Options
from nmafit.table import Table, show

MARKS = "*†‡§¶#"


@dataclass(frozen=True)
class League(Result):
    treatments: tuple[str, ...]
    measure: Measure
    contrasts: Sequence[Contrast]
    """Every pair once."""

    def tables(self) -> dict[str, Table]:
        """Each row's treatment against each column's: the median and 95% interval, as a ratio where there is one."""
        cells: dict[tuple[str | None, str | None], str] = {}
        marks: dict[Caveats, str] = {}
        row_caveats: dict[str | None, Caveats] = dict.fromkeys(self.treatments, ())
        for treatment, against, estimate in self.contrasts:
            caveats = estimate.caveats
            if caveats:
                for name in (treatment, against):
                    row_caveats[name] = join_caveats(row_caveats[name], caveats)
            if not estimate.is_estimable or rests_on_prior(caveats):
                cells[treatment, against] = cells[against, treatment] = caveat_text(caveats)
                continue
            mark = marks.setdefault(caveats, _mark(len(marks))) if caveats else ""
            cells[treatment, against] = self._cell(estimate.median, estimate.q025, estimate.q975) + mark
            cells[against, treatment] = self._cell(-estimate.median, -estimate.q975, -estimate.q025) + mark
        first_column = "treatment"
        while first_column in self.treatments:
            first_column += " "
        rows = (
            {first_column: name} | {other: cells.get((name, other), "") for other in self.treatments}
            for name in self.treatments
        )
        table = Table.of(
            "League table: row against column",
            rows,
            f"{self.measure.ratio_name or self.measure.name}, median and 95% interval",
            (f"{mark} {caveat_text(caveats)}" for caveats, mark in marks.items()),
            {name: name for name in self.treatments},
        )
        if any(row_caveats.values()):
            table = table.replace(row_caveats=tuple(row_caveats.values()))
        return {"league": table}

    def _cell(self, median: float, low: float, high: float) -> str:
        values = [median, low, high]
        if self.measure.ratio_name:
            values = np.exp(np.minimum(values, MAX_EXPONENT)).tolist()
        return "{} ({}, {})".format(*map(show, values))

    def methods(self) -> str:
        return (
            f"The league table gives the posterior median and 95% credible interval of the "
            f"{self.measure.ratio_name or self.measure.name} for every pair of treatments that the data can compare."
        )


def _mark(number: int) -> str:
    """A footnote's symbol, counted from 0. The symbols are doubled once they run out."""
    repeats, index = divmod(number, len(MARKS))
    return MARKS[index] * (1 + repeats)


def run(subject: LazyFit, options: Options) -> Answer:
    effects = effects_of(subject.fit)
    return Answer.of(League(effects.names, effects.measure, all_contrasts(subject.fit)))
