"""The chance of each rank."""

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nmafit.notices import NOT_ESTIMABLE
from nmafit.report.plots.caveats import Footnotes, caveat_notes, left_out
from nmafit.report.plots.page import add_key, add_notes
from nmafit.report.plots.panels import grouped, numbers, one_panel
from nmafit.report.plots.rows import boxes, named_rows
from nmafit.report.plots.scales import label_axis
from nmafit.report.plots.style import BLUE, MAX_SERIES, PALE, series
from nmafit.table import Table

MAX_RANKED = 60
SUMMARIES = (
    ("P(best)", "{p_best:.0%}", ""),
    ("SUCRA", "{sucra:.0%}", ""),
    ("Mean rank (95%)", "{mean_rank:.1f} ({q025} to {q975})", NOT_ESTIMABLE.label),
)


def rankogram(probabilities: Table, ranks: Table) -> Figure:
    """A row of bars for each treatment."""
    rows, by_treatment = ranks.rows()[:MAX_RANKED], grouped(probabilities.rows(), "treatment")
    footnotes = Footnotes()
    lines: list[tuple[str, dict]] = []
    for part, members in grouped(rows, "part").items():
        lines += [(f"Part {part}", {})] * (part is not None)
        lines += [(row["treatment"] + footnotes.mark(row.get("caveat")), row) for row in members]
    cells = {
        head: [form.format(**row) if row.get("sucra") is not None else blank * bool(row) for _, row in lines]
        for head, form, blank in SUMMARIES
    }
    headings = {place for place, (_, row) in enumerate(lines) if not row}
    is_crowded = len(lines) > 12
    tall = 0.21 if is_crowded else 0.42
    figure, axes, middles = named_rows("Probability of each rank", [name for name, _ in lines], cells, headings, tall)
    highest, last = max(probabilities["probability"]), max(probabilities["rank"])
    bars = []
    for (_, row), floor in zip(lines, middles + tall / 2 - 0.02, strict=True):
        if row.get("treatment") in by_treatment:
            rank, chance = numbers(by_treatment[row["treatment"]], "rank", "probability")
            shares = chance / (chance.max() if is_crowded else highest)
            bars.append(boxes(rank - 0.42, floor, 0.84, -shares * (tall - 0.05))[shares > 0.002])
            axes.plot([0.5, len(rank) + 0.5], [floor] * 2, color=PALE, linewidth=0.5, zorder=0.5, scaley=False)
    axes.add_collection(PolyCollection(list(np.concatenate(bars)), color=BLUE, linewidth=0), False)
    axes.set_xlim(0.5, last + 0.5)
    label_axis(axes.xaxis, "Rank")
    axes.set_xticks(_rank_ticks(last))
    scaling = "Each row's bars are scaled to its tallest" if is_crowded else f"The tallest bar is {highest:.0%}"
    notes = [f"Rank {ranks.scale}. {scaling}.", *ranks.notes]
    return add_notes(figure, [*footnotes.notes, *notes, *left_out(len(rows), len(ranks), "treatments, from the top")])


def cumulative_ranks(probabilities: Table, ranks: Table) -> Figure:
    """The first part's best treatments: ranks in different parts do not belong on one axis."""
    rows = next(iter(grouped(probabilities.rows(), "part").values()))
    figure, axes = one_panel("Probability of each rank or a better one")
    key = {}
    for index, (name, own) in enumerate(list(grouped(rows, "treatment").items())[:MAX_SERIES]):
        key[name] = series(index)
        axes.plot(*numbers(own, "rank", "cumulative"), **key[name], markevery=1 + len(own) // 15)
    axes.set_ylim(-0.02, 1.02)
    label_axis(axes.xaxis, "Rank")
    label_axis(axes.yaxis, "Cumulative probability")
    axes.set_xticks(_rank_ticks(max(row["rank"] for row in rows)))
    add_key(figure, key)
    shown = left_out(len(key), len(ranks), "treatments, the best ranked" + " of one part" * ("part" in ranks.columns))
    return add_notes(figure, [*caveat_notes(rows), f"Rank {ranks.scale}.", *ranks.notes, *shown])


def _rank_ticks(last: int) -> list[float]:
    ticks = MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]).tick_values(1, last)
    return [1, *(tick for tick in ticks if 1 + last / 15 < tick <= last)]
