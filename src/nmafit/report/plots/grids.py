"""Heat maps: the league of every comparison, and what each source contributes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from nmafit.arrays import Bools, Floats
from nmafit.notices import NOT_ESTIMABLE, Caveats, rests_on_prior
from nmafit.report.marks import UNKNOWN_SIZE, Footnotes
from nmafit.report.plots.caveats import left_out, records
from nmafit.report.plots.effects import MEDIANS, POSTERIOR, comparison
from nmafit.report.plots.lettering import BOLD, SMALL, height, width, wrap
from nmafit.report.plots.page import MARGIN, WIDTH, add_axes, add_key, add_notes, extend, new_figure, write
from nmafit.report.plots.panels import grouped
from nmafit.report.plots.scales import interval_text, measure, number_text
from nmafit.report.plots.style import GREY, INK, SWATCH, Style, points
from nmafit.table import Table

MAX_IN_LEAGUE, MAX_ESTIMATES, MAX_SOURCES = 60, 45, 50
MAX_WITH_INTERVALS = 8
MAX_WRITTEN = 160
"""Cells, past which colour stands in for the numbers."""
NAME_ROOM, MIN_CELL, WIDEST_CELL = 2.3, 0.14, 1.5
"""In inches."""
# Pale enough at both ends for black text.
DIVERGING = LinearSegmentedColormap.from_list("effects", ["#4d9fd6", "#f7f7f7", "#e8892b"])
SHARES = LinearSegmentedColormap.from_list("shares", colormaps["Blues"](np.linspace(0, 0.62, 8)))
CLEAR: Style = points({"marker": "o", "markersize": 2.2, "color": INK})
CAVEAT_SHAPES = "xos^D"

Cell = tuple[int, int]
"""A row and a column."""


class Grid:
    """Cells of `colours` (rows, columns, RGBA), with a name for each row and column.

    Its axes count cells from the top left. A cell is `tall` inches high, and `least_wide` inches wide or more.
    """

    def __init__(
        self,
        title: str,
        down: Sequence[str],
        across: Sequence[str],
        colours: Floats,
        tall: float,
        least_wide: float = MIN_CELL,
    ) -> None:
        row_names = [wrap(name, NAME_ROOM, 2 if tall > 0.25 else 1, SMALL) for name in down]
        self.left = MARGIN + max(width(name, SMALL) for name in row_names) + 0.08
        self.wide = float(np.clip((WIDTH - MARGIN - self.left) / len(across), least_wide, WIDEST_CELL))
        self.tall = tall
        column_names, rotation = self._column_names(across)
        head = max((width if rotation else height)(name, SMALL) for name in column_names) + 0.08
        self.figure = figure = new_figure(title, max(WIDTH, self.left + self.wide * len(across) + MARGIN))
        self.top = extend(figure, head + tall * len(down) + 0.12) + head
        self.axes: Axes = add_axes(figure, self.left, self.top, self.wide * len(across), tall * len(down))
        self.axes.set_axis_off()
        self.axes.pcolormesh(colours, edgecolor="white", linewidth=0.5)
        self.axes.set(xlim=(0, len(across)), ylim=(len(down), 0))
        for row, name in enumerate(row_names):
            write(figure, self.left - 0.06, self.top + (row + 0.5) * tall, name, SMALL, ha="right")
        for column, name in enumerate(column_names):
            x = self.left + (column + 0.5) * self.wide
            write(figure, x, self.top - 0.05, name, SMALL, ha="center", va="bottom", rotation=rotation)

    def _column_names(self, names: Sequence[str]) -> tuple[list[str], int]:
        """Wrapped, and the angle to write them at: upright if every word fits over its column."""
        room = self.wide - 0.06
        if self.wide > 1 or all(width(word, SMALL) < room for name in names for word in name.split()):
            return [wrap(name, room, 5, SMALL) for name in names], 0
        return [wrap(name, NAME_ROOM, 2 if self.wide > 0.27 else 1, SMALL) for name in names], 90

    def write(self, row: int, column: int, text: str, bold: bool = False) -> None:
        """In one cell, shrunk to fit."""
        size = min(SMALL, SMALL * (self.wide - 0.03) / width(text or " ", SMALL) / (BOLD if bold else 1))
        x, y = self.left + (column + 0.5) * self.wide, self.top + (row + 0.5) * self.tall
        write(self.figure, x, y, text, round(size, 1), bold, ha="center")

    def mark(self, cells: Sequence[Cell], style: Style) -> None:
        rows, columns = np.array(cells).T + 0.5
        self.axes.plot(columns, rows, **style)


class League(NamedTuple):
    """Each row's treatment against each column's."""

    names: list[str]
    effects: Floats
    """(rows, columns, 3): the median and its limits; NaN where the data do not bound them."""
    caveats: dict[Cell, Caveats]
    """For every cell off the diagonal."""

    @classmethod
    def of(cls, pairwise: Table, names: list[str]) -> "League":
        """From a table that gives every comparison once."""
        place = {name: index for index, name in enumerate(names)}
        effects, caveats = np.full((len(names), len(names), 3), np.nan), {}
        for record in records(pairwise):
            if record["treatment"] in place and record["against"] in place:
                row, column = place[record["treatment"]], place[record["against"]]
                median, low, high = np.array([record[name] for name in POSTERIOR], float)
                if not rests_on_prior(record["caveat"]):
                    effects[row, column], effects[column, row] = (median, low, high), (-median, -high, -low)
                caveats[row, column] = caveats[column, row] = record["caveat"]
        return cls(names, effects, caveats)

    @property
    def is_clear(self) -> Bools:
        """(rows, columns): where the interval lies on one side of no difference."""
        return self.effects[..., 1] * self.effects[..., 2] > 0

    @property
    def reach(self) -> float:
        """The size of effect that gets the strongest colour."""
        return float(np.nan_to_num(np.abs(self.effects[..., 0])).max()) or 1.0


def league_plot(pairwise: Table) -> Figure:
    """With intervals while there is room, then with medians alone, and then with colours and symbols alone."""
    everyone = list(dict.fromkeys([*pairwise["against"], *pairwise["treatment"]]))
    league, scale = League.of(pairwise, everyone[:MAX_IN_LEAGUE]), pairwise.scale
    has_intervals, has_numbers = len(league.names) <= MAX_WITH_INTERVALS, len(league.caveats) <= MAX_WRITTEN
    if has_intervals:
        tall, least_wide = 0.36, 0.85
    elif has_numbers:
        tall, least_wide = 0.3, 0.4
    else:
        tall, least_wide = 0.15, MIN_CELL
    reach = league.reach
    colours = DIVERGING(0.5 + league.effects[..., 0] / reach / 2)
    title = f"{measure(scale)} of each row against each column"
    grid = Grid(title, league.names, league.names, colours, tall, least_wide)
    steps = np.linspace(-1, 1, 5)
    key = [(number_text(reach * step, scale), SWATCH | {"color": DIVERGING(0.5 + step / 2)}) for step in steps]
    if has_numbers:
        notes = _write_league(grid, league, scale, has_intervals)
    else:
        key += _mark_league(grid, league)
        notes = ["Colours show posterior medians.", *left_out(len(league.names), len(everyone), "treatments")]
    add_key(grid.figure, key)
    return add_notes(grid.figure, notes)


def _write_league(grid: Grid, league: League, scale: str, has_intervals: bool) -> list[str]:
    """Writes the numbers in their cells, and gives the notes that explain them."""
    footnotes, is_clear = Footnotes(), league.is_clear
    for cell, caveats in league.caveats.items():
        median, low, high = league.effects[cell]
        if not np.isnan(median):
            point, interval = interval_text(median, low, high, scale).split(" ", 1)
            point += footnotes.mark(caveats)
            text = f"{point}\n{interval}" if has_intervals else point
        elif not has_intervals:
            text = footnotes.mark(caveats)
        elif rests_on_prior(caveats):
            text = UNKNOWN_SIZE + footnotes.mark(caveats)
        else:
            text = NOT_ESTIMABLE.label
        grid.write(*cell, text, bool(is_clear[cell]))
    shown = MEDIANS if has_intervals else "Posterior medians."
    return [*footnotes.notes, f"{shown} Bold: the 95% interval excludes no difference."]


def _mark_league(grid: Grid, league: League) -> list[tuple[str, Style]]:
    """Puts symbols in a grid that has no room for text, and gives their key."""
    key, is_clear = [], league.is_clear
    if clear := [cell for cell in league.caveats if is_clear[cell]]:
        grid.mark(clear, CLEAR)
        key.append(("95% interval excludes no difference", CLEAR))
    by_label: dict[str, list[Cell]] = {}
    for cell, caveats in league.caveats.items():
        for caveat in caveats:
            by_label.setdefault(caveat.label, []).append(cell)
    for index, (label, cells) in enumerate(by_label.items()):
        shape = CAVEAT_SHAPES[index % len(CAVEAT_SHAPES)]
        style = points({"marker": shape, "markersize": 6.5, "color": GREY, "fillstyle": "none", "mew": 0.6})
        grid.mark(cells, style)
        key.append((label, style))
    return key


def contribution_plot(table: Table) -> Figure:
    """A row for each of the network's estimates, and a column for each comparison, or else for each study."""
    source = "comparison" if "comparison" in table else "study"
    value = "contribution" if "contribution" in table else "weight"
    estimates = list(grouped(records(table), "treatment", "against").values())
    shown = estimates[:MAX_ESTIMATES]
    by_source = [{row[source]: row[value] for row in rows} for rows in shown]
    totals: dict[str, float] = {}
    for contributions in by_source:
        for name, share in contributions.items():
            totals[name] = totals.get(name, 0) + share
    sources = sorted(totals, key=lambda name: -totals[name])[:MAX_SOURCES]
    shares = np.array([[contributions.get(name, 0) for name in sources] for contributions in by_source])
    footnotes = Footnotes()
    names = [comparison(rows[0]) + footnotes.mark(rows[0]["caveat"]) for rows in shown]
    grid = Grid(f"{table.title} to each estimate (%)", names, sources, SHARES(shares), 0.3 if len(names) < 16 else 0.16)
    least = max(0.005, np.sort(shares, axis=None)[-MAX_WRITTEN - 1] if shares.size > MAX_WRITTEN else 0)
    for row, column in np.argwhere(shares > least).tolist():
        grid.write(row, column, f"{100 * shares[row, column]:.0f}")
    add_key(grid.figure, {f"{share:.0%}": SWATCH | {"color": SHARES(share)} for share in np.linspace(0, 1, 5)})
    notes = [
        *footnotes.notes,
        f"Rows are the network's estimates; columns are the evidence, by {source}. Numbers are each {value} over "
        f"{least:.1%}.",
        *left_out(len(names), len(estimates), "estimates"),
        *left_out(len(sources), len(totals), "columns, those that contribute most"),
    ]
    return add_notes(grid.figure, [*notes, *table.notes])
