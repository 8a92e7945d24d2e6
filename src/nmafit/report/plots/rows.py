"""The layout of named rows: names on the left, one plot in the middle, columns of numbers on the right."""

from collections.abc import Container, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from nmafit.arrays import Floats
from nmafit.report.plots.lettering import BOLD, SIZE, SMALL, height, width, wrap
from nmafit.report.plots.page import MARGIN, WIDTH, add_axes, extend, inches, new_figure, write
from nmafit.report.plots.style import BAND, SKY

NAME_ROOM, CELL_ROOM, MIN_PLOT = 2.4, 2.4, 2.2
GAP, INDENT = 0.14, 0.1


def named_rows(
    title: str,
    names: Sequence[str],
    columns: Mapping[str, Sequence[str]],
    headings: Container[int] = (),
    row_height: float = 0.2,
) -> tuple[Figure, Axes, Floats]:
    """A figure with the names and the columns of text written, and empty axes between them.

    `headings` are the places in `names` of rows that head a group. Also gives each row's middle (rows,) on the y
    axis, which counts inches downwards.
    """
    indent = INDENT if any(row in headings for row in range(len(names))) else 0
    texts = [wrap(name, NAME_ROOM, 3) for name in names]
    cells = {head: list(map(_fitted, column)) for head, column in columns.items()}
    rooms = [max(width(head, SMALL) * BOLD, *(width(cell, SMALL) for cell in cells[head])) + GAP for head in cells]
    left = MARGIN + indent + max(0.4, *(width(text) for row, text in enumerate(texts) if row not in headings)) + GAP
    wide = max(WIDTH, left + MIN_PLOT + sum(rooms) + MARGIN)
    right = wide - MARGIN - sum(rooms)
    for row, name in enumerate(names):
        if row in headings:  # it may run across the whole figure
            texts[row] = wrap(name, (wide - 2 * MARGIN) / BOLD, 1)
    lines = zip(texts, *cells.values(), strict=True)
    heights = np.array(
        [
            max(row_height, height(text) + 0.05, *(height(cell, SMALL) + 0.05 for cell in beside))
            for text, *beside in lines
        ]
    )
    middles, tall = heights.cumsum() - heights / 2, heights.sum()

    figure = new_figure(title, wide)
    head = 0.18 if columns else 0
    top = extend(figure, head + tall + 0.45) + head
    axes = add_axes(figure, left, top, right - left, tall)
    axes.set(ylim=(tall, 0), yticks=[])
    axes.spines["left"].set_visible(False)
    shaded = [row for row in range(len(texts)) if (row in headings if indent else row % 2 == 0)]
    bands = boxes(MARGIN / 2, top + (middles - heights / 2)[shaded], wide - MARGIN, heights[shaded])
    # Headings lie over the plot, so that no line runs through their words.
    layer = 1 if indent else -1
    figure.add_artist(PolyCollection(list(bands), color=BAND, linewidth=0, transform=inches(figure), zorder=layer))
    for row, text in enumerate(texts):
        is_heading = row in headings
        write(figure, MARGIN if is_heading else MARGIN + indent, top + middles[row], text, SIZE, is_heading)
    for (heading, column), x in zip(cells.items(), right + np.cumsum(rooms), strict=True):
        write(figure, x, top - 0.1, heading, SMALL, bold=True, ha="right")
        for y, cell in zip(middles, column, strict=True):
            write(figure, x, top + y, cell, SMALL, ha="right")
    return figure, axes, middles


def draw_bars(
    axes: Axes, middles: Floats, start: Floats | float, end: Floats, colour: str = SKY, thick: float = 0.12
) -> None:
    """A level bar from `start` to `end` at each of `middles`."""
    corners = boxes(start, middles - thick / 2, end - start, thick)
    axes.add_collection(PolyCollection(list(corners), color=colour, linewidth=0, zorder=0.5), False)


def boxes(x: Floats | float, y: Floats | float, wide: Floats | float, tall: Floats | float) -> Floats:
    """The corners (rectangles, 4, 2) of rectangles, for one collection."""
    x, y, wide, tall = np.broadcast_arrays(x, y, wide, tall)
    return np.stack([np.stack([x, x + wide, x + wide, x], -1), np.stack([y, y, y + tall, y + tall], -1)], -1)


def _fitted(cell: str) -> str:
    return "\n".join(wrap(line, CELL_ROOM, 1, SMALL) for line in cell.split("\n"))
