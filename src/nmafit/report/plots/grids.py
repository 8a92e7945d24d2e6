"""Heat maps: the league of every comparison, and what each source contributes."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from nmafit.arrays import Floats
from nmafit.notices import FROM_PRIOR, NOT_ESTIMABLE
from nmafit.report.plots.caveats import Footnotes, left_out
from nmafit.report.plots.effects import comparison, summary_columns
from nmafit.report.plots.lettering import SMALL, height, width, wrap
from nmafit.report.plots.page import MARGIN, WIDTH, add_axes, add_key, add_notes, extend, new_figure, write
from nmafit.report.plots.panels import grouped
from nmafit.report.plots.scales import interval_text, measure, number_text
from nmafit.report.plots.style import GREY, INK, SWATCH, points
from nmafit.table import Table

MAX_IN_LEAGUE, MAX_ESTIMATES, MAX_SOURCES = 60, 45, 50
MAX_WITH_INTERVALS = 8
MAX_WRITTEN = 160
"""Cells, past which colour stands in for the numbers."""
NAME_ROOM, MIN_CELL, WIDEST_CELL = 2.3, 0.14, 1.5
# Pale enough at both ends for black text.
DIVERGING = LinearSegmentedColormap.from_list("effects", ["#4d9fd6", "#f7f7f7", "#e8892b"])
SHARES = LinearSegmentedColormap.from_list("shares", colormaps["Blues"](np.linspace(0, 0.62, 8)))


class Grid:
    """Cells of colour, with a name for each row and column. Its axes count cells from the top left."""

    def __init__(
        self,
        title: str,
        down: Sequence[str],
        across: Sequence[str],
        colours: Floats,
        tall: float,
        least: float = MIN_CELL,
    ) -> None:
        rows = [wrap(name, NAME_ROOM, 1 + (tall > 0.25), SMALL) for name in down]
        self.left = MARGIN + max(width(name, SMALL) for name in rows) + 0.08
        self.wide = float(np.clip((WIDTH - MARGIN - self.left) / len(across), least, WIDEST_CELL))
        self.tall = tall
        words = [word for name in across for word in name.split()]
        is_upright = all(width(word, SMALL) < self.wide - 0.06 for word in words) or self.wide > 1
        room, lines = (self.wide - 0.06, 5) if is_upright else (NAME_ROOM, 1 + (self.wide > 0.27))
        heads = [wrap(name, room, lines, SMALL) for name in across]
        head = max((height if is_upright else width)(name, SMALL) for name in heads) + 0.08
        self.figure = figure = new_figure(title, max(WIDTH, self.left + self.wide * len(across) + MARGIN))
        self.top = extend(figure, head + tall * len(down) + 0.12) + head
        self.axes: Axes = add_axes(figure, self.left, self.top, self.wide * len(across), tall * len(down))
        self.axes.set_axis_off()
        self.axes.pcolormesh(colours, edgecolor="white", linewidth=0.5)
        self.axes.set(xlim=(0, len(across)), ylim=(len(down), 0))
        for row, name in enumerate(rows):
            write(figure, self.left - 0.06, self.top + (row + 0.5) * tall, name, SMALL, ha="right")
        for column, name in enumerate(heads):
            x, turn = self.left + (column + 0.5) * self.wide, 0 if is_upright else 90
            write(figure, x, self.top - 0.05, name, SMALL, ha="center", va="bottom", rotation=turn)

    def write(self, row: int, column: int, text: str, bold: bool = False) -> None:
        size = min(SMALL, SMALL * (self.wide - 0.03) / width(text or " ", SMALL) / (1.15 if bold else 1))
        x, y = self.left + (column + 0.5) * self.wide, self.top + (row + 0.5) * self.tall
        write(self.figure, x, y, text, round(size, 1), bold, ha="center")

    def mark(self, cells: Sequence[tuple[int, int]], style: dict) -> None:
        self.axes.plot(*(np.array(cells)[:, ::-1].T + 0.5), **style)


def league_plot(pairwise: Table) -> Figure:
    """From every comparison, each given once."""
    everyone = list(dict.fromkeys([*pairwise["against"], *pairwise["treatment"]]))
    place = {name: index for index, name in enumerate(everyone[:MAX_IN_LEAGUE])}
    count, scale, (columns, note) = len(place), pairwise.scale, summary_columns(pairwise)
    effects, caveats = np.full((count, count, 3), np.nan), {}
    for row in pairwise.rows():
        if row["treatment"] in place and row["against"] in place:
            own, other = place[row["treatment"]], place[row["against"]]
            effects[own, other] = np.array([row[name] for name in columns], float)
            effects[other, own] = -effects[own, other, [0, 2, 1]]
            caveats[own, other] = caveats[other, own] = row.get("caveat") or ""
    middle, is_clear = effects[..., 0], effects[..., 1] * effects[..., 2] > 0
    sizes = {cell: abs(middle[cell]) for cell in caveats if np.isfinite(middle[cell])}
    reach = (
        max(
            [size for cell, size in sizes.items() if FROM_PRIOR.label not in caveats[cell]] or sizes.values(), default=0
        )
        or 1
    )
    is_written = len(caveats) <= MAX_WRITTEN
    title = f"{measure(scale)} of each row against each column"
    names, has_room = list(place), count <= MAX_WITH_INTERVALS
    cell = (0.36, 0.85) if has_room else (0.3, 0.4) if is_written else (0.15, MIN_CELL)
    grid = Grid(title, names, names, DIVERGING(0.5 + middle / reach / 2), *cell)
    steps = reach * np.linspace(-1, 1, 5)
    key = [(number_text(step, scale), SWATCH | {"color": DIVERGING(0.5 + step / reach / 2)}) for step in steps]
    if not is_written:
        add_key(grid.figure, key + _symbols(grid, caveats, is_clear))
        return add_notes(grid.figure, [note, *left_out(count, len(everyone), "treatments")])
    footnotes = Footnotes()
    for (row_at, column), caveat in caveats.items():
        if np.isnan(middle[row_at, column]):
            grid.write(row_at, column, NOT_ESTIMABLE.label if has_room else footnotes.mark(NOT_ESTIMABLE.label))
        else:
            own_middle, low, high = effects[row_at, column]
            point, interval = interval_text(own_middle, low, high, scale).split(" ", 1)
            text = point + footnotes.mark(caveat) + f"\n{interval}" * has_room
            grid.write(row_at, column, text, bool(is_clear[row_at, column]))
    add_key(grid.figure, key)
    note = note if has_room else note.partition(" with ")[0] + "."
    return add_notes(grid.figure, [*footnotes.notes, f"{note} Bold: the 95% interval excludes no difference."])


def contribution_plot(table: Table) -> Figure:
    """Of comparisons, or else of studies."""
    source = "comparison" if "comparison" in table.columns else "study"
    value = "contribution" if "contribution" in table.columns else "weight"
    estimates = list(grouped(table.rows(), "treatment", "against").values())
    totals: dict[str, float] = {}
    for row in (row for rows in estimates[:MAX_ESTIMATES] for row in rows):
        totals[row[source]] = totals.get(row[source], 0) + row[value]
    sources = sorted(totals, key=lambda name: -totals[name])[:MAX_SOURCES]
    found = [{row[source]: row[value] for row in rows} for rows in estimates[:MAX_ESTIMATES]]
    shares = np.array([[own.get(name, 0) for name in sources] for own in found])
    footnotes = Footnotes()
    names = [comparison(rows[0]) + footnotes.mark(rows[0].get("caveat")) for rows in estimates[:MAX_ESTIMATES]]
    grid = Grid(f"{table.title} to each estimate (%)", names, sources, SHARES(shares), 0.3 if len(names) < 16 else 0.16)
    least = max(0.005, np.sort(shares, axis=None)[-MAX_WRITTEN - 1] if shares.size > MAX_WRITTEN else 0)
    for row_at, column in np.argwhere(shares > least).tolist():
        grid.write(row_at, column, f"{100 * shares[row_at, column]:.0f}")
    add_key(grid.figure, {f"{share:.0%}": SWATCH | {"color": SHARES(share)} for share in np.linspace(0, 1, 5)})
    notes = [
        *footnotes.notes,
        f"Rows are the network's estimates; columns are the evidence, by {source}. Numbers are each {value} over "
        f"{least:.1%}.",
        *left_out(len(names), len(estimates), "estimates"),
        *left_out(len(sources), len(totals), "columns, those that contribute most"),
    ]
    return add_notes(grid.figure, [*notes, *table.notes])


def _symbols(grid: Grid, caveats: dict[tuple[int, int], str], is_clear: Floats) -> list[tuple[str, dict]]:
    """Marks a grid that has no room for text, and gives the key."""
    kinds = {"95% interval excludes no difference": [cell for cell in caveats if is_clear[cell]]}
    for cell, caveat in caveats.items():
        for label in filter(None, caveat.split("; ")):
            kinds.setdefault(label, []).append(cell)
    key = []
    for index, (label, cells) in enumerate(kinds.items()):
        shape = {"marker": "xos^D"[index % 5 - 1], "markersize": 6.5, "color": GREY, "fillstyle": "none", "mew": 0.6}
        style = points(shape if index else {"marker": "o", "markersize": 2.2, "color": INK})
        if cells:
            grid.mark(cells, style)
            key.append((label, style))
    return key
