"""The forest plot: rows of estimates with their intervals."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from nmafit.notices import FROM_PRIOR, NOT_ESTIMABLE
from nmafit.report.plots.caveats import Footnotes, left_out
from nmafit.report.plots.page import add_key, add_notes
from nmafit.report.plots.rows import named_rows
from nmafit.report.plots.scales import effect_label, interval_text, label_axis, number_text, padded
from nmafit.report.plots.style import DASHED, GUIDE, hollow, points, series

MAX_ROWS = 400
PAGE_ROWS, MAX_PAGES = 48, 3
"""For a report."""
DODGE = 0.08
"""Inches between the estimates of one row."""
WIDEST = 6
"""Times the usual width, past which an interval is cut short so that it does not squash the others."""


class Estimate(NamedTuple):
    middle: float | None
    low: float | None
    high: float | None
    caveat: str = ""
    series: int = 0

    @classmethod
    def of(cls, row: Mapping[str, Any], names: Sequence[str], series: int = 0) -> "Estimate":
        """From the columns that hold its middle and its ends."""
        middle, low, high = (row.get(name) for name in names)
        return cls(middle, low, high, row.get("caveat") or "", series)

    @property
    def numbers(self) -> tuple[float, float, float] | None:
        middle, low, high = np.array(self[:3], float).tolist()
        return (middle, low, high) if math.isfinite(middle + low + high) else None


class Row(NamedTuple):
    name: str
    estimates: Sequence[Estimate] = ()
    """One for each column of numbers; a heading has none."""


def under_headings(groups: Iterable[tuple[str, Row]]) -> list[Row]:
    grouped: dict[str, list[Row]] = {}
    for heading, row in groups:
        grouped.setdefault(heading, [Row(heading)]).append(row)
    return [row for rows in grouped.values() for row in rows]


class Forest(NamedTuple):
    title: str
    rows: Sequence[Row]
    scale: str
    notes: Sequence[str] = ()
    columns: Sequence[str] = ()
    """Where estimates share a row, their names."""
    null: float | None = 0
    """Where the line of no difference goes."""

    def figure(self, most_rows: int = MAX_ROWS) -> Figure:
        return self.pages(most_rows, 1)[0]

    def pages(self, most_rows: int = PAGE_ROWS, most_pages: int = MAX_PAGES) -> list[Figure]:
        """Figures that share one axis."""
        pages = list(islice(_paged(list(self.rows), most_rows), most_pages))
        shown = [row for page in pages for row in page if row.estimates]
        ends = limits([one for row in shown for one in row.estimates], [] if self.null is None else [self.null])
        cut = left_out(len(shown), sum(bool(row.estimates) for row in self.rows), "rows, from the top")
        titles = [f"{self.title} ({number} of {len(pages)})" for number in range(1, len(pages) + 1)]
        return [
            add_notes(self._page(title if len(pages) > 1 else self.title, page, ends), cut)
            for title, page in zip(titles, pages, strict=True)
        ]

    def _page(self, title: str, rows: Sequence[Row], ends: tuple[float, float]) -> Figure:
        footnotes, scale = Footnotes(), self.scale
        cells = {
            heading: [cell_text(row.estimates[place], scale, footnotes) if row.estimates else "" for row in rows]
            for place, heading in enumerate(self.columns or ["Estimate (95% interval)"])
        }
        headings = {place for place, row in enumerate(rows) if not row.estimates}
        tall = 0.26 if len(rows) < 12 else 0.22 if self.columns else 0.18
        figure, axes, middles = named_rows(title, [row.name for row in rows], cells, headings, tall)
        placed = [
            (y + DODGE * (place - (len(row.estimates) - 1) / 2), estimate)
            for y, row in zip(middles, rows, strict=True)
            for place, estimate in enumerate(row.estimates)
        ]
        axes.set_xlim(ends)
        if self.null is not None:
            axes.axvline(self.null, **GUIDE)
        symbols = draw_estimates(axes, placed)
        label_axis(axes.xaxis, effect_label(scale), scale)
        add_key(figure, {name: series(place) for place, name in enumerate(self.columns)})
        return add_notes(figure, [*footnotes.notes, *self.notes, *symbols])


def named_pages(name: str, pages: Iterable[Figure]) -> dict[str, Figure]:
    return {name if number == 1 else f"{name}_{number}": page for number, page in enumerate(pages, 1)}


def limits(estimates: Sequence[Estimate], held: Sequence[float]) -> tuple[float, float]:
    """A range that holds `held`, and all but the intervals that are far wider than the rest."""
    known = [one for one in estimates if one.numbers]
    known = [one for one in known if FROM_PRIOR.label not in one.caveat] or known
    numbers = np.array([one.numbers for one in known]).reshape(-1, 3)
    widths = numbers[:, 2] - numbers[:, 1]
    usual = widths <= WIDEST * np.median(widths[widths > 0]) if widths.any() else widths == 0
    return padded([*numbers[usual].ravel(), *numbers[:, 0], *held])


def draw_estimates(axes: Axes, placed: Iterable[tuple[float, Estimate]]) -> list[str]:
    """Within the x limits as they stand. Gives the notes that explain its own symbols."""
    start, end = axes.get_xlim()
    kinds: dict[tuple[int, bool], list[tuple[float, ...]]] = {}
    for place, estimate in placed:
        if estimate.numbers:
            kinds.setdefault((estimate.series, bool(estimate.caveat)), []).append((place, *estimate.numbers))
    notes = []
    for (index, has_caveat), numbers in kinds.items():
        y, middle, low, high = np.array(numbers).T
        style = series(index)
        ends = np.stack([np.c_[low.clip(start, end), y], np.c_[high.clip(start, end), y]], 1)
        dashes: Any = [DASHED] if has_caveat else "solid"
        axes.add_collection(LineCollection(list(ends), color=style["color"], linewidth=1.3, linestyle=dashes), False)
        axes.plot(middle, y, **points(hollow(style) if has_caveat else style))
        for past, x, arrow in ((low < start, start, "<"), (high > end, end, ">")):
            if past.any():
                axes.plot(np.full(past.sum(), x), y[past], **points(style | {"marker": arrow}), clip_on=False)
                notes.append("An arrowhead marks an interval that runs past the axis.")
        notes += ["Hollow and dashed estimates carry a caveat."] * has_caveat
    return notes


def cell_text(estimate: Estimate, scale: str, footnotes: Footnotes) -> str:
    if numbers := estimate.numbers:
        text = interval_text(*numbers, scale) if numbers[1] < numbers[2] else number_text(numbers[0], scale)
        return text + footnotes.mark(estimate.caveat)
    return (
        NOT_ESTIMABLE.label
        if NOT_ESTIMABLE.label in estimate.caveat
        else "no estimate" + footnotes.mark(estimate.caveat)
    )


def _paged(rows: list[Row], most: int) -> Iterator[list[Row]]:
    """Pages end between groups where they can; a group that runs over has its heading again."""
    while len(rows) > most:
        starts = [place for place, row in enumerate(rows[: most + 1]) if not row.estimates]
        if starts and starts[-1] > most // 2:
            page, rows = rows[: starts[-1]], rows[starts[-1] :]
        else:
            page, rows = rows[:most], [*(rows[start] for start in starts[-1:]), *rows[most:]]
        yield page
    yield rows
