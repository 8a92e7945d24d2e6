"""The forest plot: rows of estimates with their intervals."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from nmafit.notices import NOT_ESTIMABLE, Caveats, rests_on_prior
from nmafit.report.marks import UNKNOWN_SIZE, Footnotes
from nmafit.report.plots.caveats import Record, caveats_of, left_out
from nmafit.report.plots.page import add_key, add_notes
from nmafit.report.plots.rows import named_rows
from nmafit.report.plots.scales import effect_label, interval_text, label_axis, number_text, padded
from nmafit.report.plots.style import DASHED, GUIDE, hollow, points, series

MAX_ROWS = 400
PAGE_ROWS, MAX_PAGES = 48, 3
"""For a report."""
DODGE = 0.08
"""Inches between the intervals of one row."""
WIDEST = 6
"""Times the usual width, past which an interval is cut short so that it does not squash the others."""


class Interval(NamedTuple):
    """A point with its limits as it is drawn, on the link scale. It may be Bayesian or classical."""

    middle: float | None
    low: float | None
    high: float | None
    caveats: Caveats = ()
    series: int = 0
    """Chooses its colour and shape."""

    @classmethod
    def of(cls, row: Record, columns: Sequence[str], series: int = 0) -> "Interval":
        """From one of a table's `records`, and the columns that hold its middle and its ends."""
        middle, low, high = (row.get(column) for column in columns)
        return cls(middle, low, high, caveats_of(row), series)

    @property
    def numbers(self) -> tuple[float, float, float] | None:
        """None unless all three are finite."""
        middle, low, high = np.array([self.middle, self.low, self.high], float).tolist()
        return (middle, low, high) if math.isfinite(middle + low + high) else None


class Row(NamedTuple):
    name: str
    intervals: Sequence[Interval] = ()
    """One for each column of numbers; a heading has none."""


def under_headings(rows: Iterable[tuple[str, Row]]) -> list[Row]:
    """Rows that are given with their headings, gathered under each."""
    groups: dict[str, list[Row]] = {}
    for heading, row in rows:
        groups.setdefault(heading, [Row(heading)]).append(row)
    return [row for group in groups.values() for row in group]


class Forest(NamedTuple):
    """A forest plot that waits to learn whether it is wanted whole or in pages."""

    title: str
    rows: Sequence[Row]
    scale: str
    notes: Sequence[str] = ()
    columns: Sequence[str] = ()
    """Where intervals share a row, their names."""
    null: float | None = 0
    """Where the line of no difference goes."""

    def figure(self, most_rows: int = MAX_ROWS) -> Figure:
        return self.pages(most_rows, 1)[0]

    def pages(self, most_rows: int = PAGE_ROWS, most_pages: int = MAX_PAGES) -> list[Figure]:
        """Figures that share one axis."""
        pages = list(islice(_paged(list(self.rows), most_rows), most_pages))
        shown = [row for page in pages for row in page if row.intervals]
        intervals = [interval for row in shown for interval in row.intervals]
        ends = axis_range(intervals, [] if self.null is None else [self.null])
        cut = left_out(len(shown), sum(bool(row.intervals) for row in self.rows), "rows, from the top")
        figures = []
        for number, rows in enumerate(pages, 1):
            title = f"{self.title} ({number} of {len(pages)})" if len(pages) > 1 else self.title
            figures.append(add_notes(self._page(title, rows, ends), cut))
        return figures

    def _page(self, title: str, rows: Sequence[Row], ends: tuple[float, float]) -> Figure:
        footnotes, scale = Footnotes(), self.scale
        cells = {
            heading: [cell_text(row.intervals[place], scale, footnotes) if row.intervals else "" for row in rows]
            for place, heading in enumerate(self.columns or ["Estimate (95% interval)"])
        }
        headings = {place for place, row in enumerate(rows) if not row.intervals}
        figure, axes, middles = named_rows(title, [row.name for row in rows], cells, headings, self._row_height(rows))
        placed = [
            (y + DODGE * (place - (len(row.intervals) - 1) / 2), interval)
            for y, row in zip(middles, rows, strict=True)
            for place, interval in enumerate(row.intervals)
        ]
        axes.set_xlim(ends)
        if self.null is not None:
            axes.axvline(self.null, **GUIDE)
        symbols = draw_intervals(axes, placed)
        label_axis(axes.xaxis, effect_label(scale), scale)
        add_key(figure, {name: series(place) for place, name in enumerate(self.columns)})
        return add_notes(figure, [*footnotes.notes, *self.notes, *symbols])

    def _row_height(self, rows: Sequence[Row]) -> float:
        if len(rows) < 12:
            return 0.26
        return 0.22 if self.columns else 0.18


def named_pages(name: str, pages: Iterable[Figure]) -> dict[str, Figure]:
    """As `forest`, `forest_2` and so on."""
    return {name if number == 1 else f"{name}_{number}": page for number, page in enumerate(pages, 1)}


def axis_range(intervals: Sequence[Interval], required: Sequence[float]) -> tuple[float, float]:
    """It holds the `required` values, and every interval but those that rest on the prior or are far the widest."""
    drawn = [interval for interval in intervals if interval.numbers]
    bounded = [interval for interval in drawn if not rests_on_prior(interval.caveats)] or drawn
    numbers = np.array([interval.numbers for interval in bounded]).reshape(-1, 3)
    widths = numbers[:, 2] - numbers[:, 1]
    is_usual = widths <= WIDEST * np.median(widths[widths > 0]) if widths.any() else widths == 0
    return padded([*numbers[is_usual].ravel(), *numbers[:, 0], *required])


def draw_intervals(axes: Axes, placed: Iterable[tuple[float, Interval]]) -> list[str]:
    """Each at its height, within the x limits as they stand. Gives the notes that explain its own symbols."""
    start, end = axes.get_xlim()
    by_look: dict[tuple[int, bool], list[tuple[float, ...]]] = {}
    for height, interval in placed:
        if interval.numbers:
            by_look.setdefault((interval.series, bool(interval.caveats)), []).append((height, *interval.numbers))
    notes = []
    for (index, has_caveat), numbers in by_look.items():
        y, middle, low, high = np.array(numbers).T
        style = series(index)
        ends = np.stack([np.c_[low.clip(start, end), y], np.c_[high.clip(start, end), y]], 1)
        dashes: Any = [DASHED] if has_caveat else "solid"
        axes.add_collection(LineCollection(list(ends), color=style["color"], linewidth=1.3, linestyle=dashes), False)
        axes.plot(middle, y, **points(hollow(style) if has_caveat else style))
        for is_past, x, arrow in ((low < start, start, "<"), (high > end, end, ">")):
            if is_past.any():
                axes.plot(np.full(is_past.sum(), x), y[is_past], **points(style | {"marker": arrow}), clip_on=False)
                notes.append("An arrowhead marks an interval that runs past the axis.")
        if has_caveat:
            notes.append("Hollow and dashed estimates carry a caveat.")
    return notes


def cell_text(interval: Interval, scale: str, footnotes: Footnotes) -> str:
    """The numbers beside an interval, with the marks of its caveats."""
    if NOT_ESTIMABLE in interval.caveats and interval.numbers is None:
        return NOT_ESTIMABLE.label
    if rests_on_prior(interval.caveats):
        return UNKNOWN_SIZE + footnotes.mark(interval.caveats)
    if interval.numbers is None:
        return "no estimate" + footnotes.mark(interval.caveats)
    middle, low, high = interval.numbers
    text = interval_text(middle, low, high, scale) if low < high else number_text(middle, scale)
    return text + footnotes.mark(interval.caveats)


def _paged(rows: list[Row], most: int) -> Iterator[list[Row]]:
    """Pages end between groups where they can; a group that runs over has its heading again."""
    while len(rows) > most:
        headings = [place for place, row in enumerate(rows[: most + 1]) if not row.intervals]
        if headings and headings[-1] > most // 2:
            page, rows = rows[: headings[-1]], rows[headings[-1] :]
        elif headings:
            page, rows = rows[:most], [rows[headings[-1]], *rows[most:]]
        else:
            page, rows = rows[:most], rows[most:]
        yield page
    yield rows
