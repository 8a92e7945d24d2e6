"""Absolute outcomes, and the differences, ratios and numbers needed to treat that follow from them."""

from collections.abc import Iterable

import numpy as np

from nmafit.arrays import Floats
from nmafit.notices import join_caveats
from nmafit.results.columns import make_table
from nmafit.results.estimate import STATISTICS
from nmafit.results.outcomes import Outcomes
from nmafit.results.untyped import Summary, summary_cells
from nmafit.table import Table


def summaries(draws: Floats) -> list[Summary]:
    """A row of NaN gets no numbers."""
    known = ~np.isnan(draws[:, 0])
    found = iter(summary_cells(draws[known]))
    return [next(found) if is_known else dict.fromkeys(STATISTICS) for is_known in known]


def outcome_tables(outcomes: Outcomes, against: int, better: str | None) -> dict[str, Table]:
    names, draws, measure = outcomes.treatments, outcomes.draws, outcomes.measure
    caveats = outcomes.caveats
    rows = ({"treatment": names[index], **own, "caveat": caveats[index]} for index, own in enumerate(summaries(draws)))
    tables = {"outcomes": make_table("Absolute outcomes", rows, measure, outcomes.notes)}
    others = [index for index in range(len(names)) if index != against]

    def table(title: str, cells: list[Summary], notes: Iterable[str] = ()) -> Table:
        rows = (
            {"treatment": names[index], "against": names[against], **own}
            | {"caveat": join_caveats(caveats[index], caveats[against])}
            for index, own in zip(others, cells, strict=True)
        )
        return make_table(title, rows, measure, notes, {"nnt": "NNT", "interval": "95% interval"})

    differences = summaries(draws[others] - draws[against])
    tables["differences"] = table("Differences", differences)
    if not measure.startswith("mean") and (draws[against] > 0).all():
        tables["ratios"] = table("Ratios", summaries(draws[others] / draws[against]))
    if measure.startswith("risk"):
        note = "One over the median difference. An interval that allows no difference passes through infinity."
        tables["nnt"] = table("Numbers needed to treat", [needed_to_treat(one, better) for one in differences], [note])
    return tables


def needed_to_treat(difference: Summary, better: str | None) -> Summary:
    """From quantiles of the risk difference: its reciprocal has no mean, and jumps where it changes sign."""
    low, median, high = difference["q025"], difference["median"], difference["q975"]
    if median is None or low == high == 0:
        return {"nnt": None, "direction": None if median is None else "no difference", "interval": None}
    more, fewer = {"higher": ("to benefit", "to harm"), "lower": ("to harm", "to benefit")}.get(
        better or "", ("for one more event", "for one fewer event")
    )
    near, far = (high, low) if median >= 0 else (low, high)
    toward, away = (more, fewer) if median >= 0 else (fewer, more)

    def count(value: float) -> str:
        return f"{1 / abs(value):,.1f}" if value else "infinity"

    spans = f"{count(near)} {toward}, through infinity, to {count(far)} {away}"
    interval = spans if low < 0 < high else f"{count(near)} to {count(far)}"
    return {"nnt": 1 / abs(median) if median else None, "direction": toward, "interval": interval}
