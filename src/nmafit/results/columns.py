"""Columns that the tables of several checks share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from nmafit.model.outcomes.base import Measure
from nmafit.results.estimate import Estimate
from nmafit.table import Table

Z95 = 1.959963984540054
"""Standard errors from an estimate to each end of its 95% interval."""

MEDIANS = "Bayesian estimates are posterior medians."
ENDS = {"q025": "2.5%", "q975": "97.5%", "lower": "Lower", "upper": "Upper"}


def make_table(
    title: str,
    rows: Iterable[Mapping[str, Any]],
    scale: str = "",
    notes: Iterable[str] = (),
    labels: Mapping[str, str] | None = None,
) -> Table:
    """A table with a `caveat` column only if some row has one, and short headings for the ends of intervals."""
    table = Table.of(title, rows, scale, notes)
    columns = {name: cells for name, cells in table.columns.items() if name != "caveat" or any(cells)}
    headings = {name: ENDS[end] for name in columns if (end := name.rpartition("_")[2]) in ENDS}
    return table.replace(columns=columns, labels=headings | dict(labels or {}))


def classical_columns(name: str, estimate: float, se: float) -> dict[str, Any]:
    """An estimate and its 95% confidence interval, as `NAME`, `NAME_lower` and `NAME_upper`."""
    return {name: estimate, f"{name}_lower": estimate - Z95 * se, f"{name}_upper": estimate + Z95 * se}


def posterior_columns(name: str, estimate: Estimate, point: Literal["mean", "median"] = "mean") -> dict[str, Any]:
    """A posterior mean or median and its 95% interval, as `NAME`, `NAME_q025` and `NAME_q975`."""
    cells = estimate.cells()
    return {name: cells[point], f"{name}_q025": cells["q025"], f"{name}_q975": cells["q975"]}


def contrast_table(
    title: str,
    measure: Measure,
    labels: Iterable[Mapping[str, Any]],
    estimates: Sequence[Estimate],
    diagnostics: bool = False,
) -> Table:
    """A row for each estimate: its labels, its numbers on the link and ratio scales, and any caveats."""
    has_caveats = any(estimate.caveats for estimate in estimates)
    rows = []
    for label, estimate in zip(labels, estimates, strict=True):
        row: dict[str, Any] = {**label, **estimate.cells(diagnostics)}
        if measure.ratio_name:
            row |= estimate.ratio_cells()
        if has_caveats:
            row["caveat"] = estimate.caveats
        rows.append(row)
    return Table.of(title, rows, measure.name, labels=ratio_headings(measure))


def ratio_headings(measure: Measure) -> dict[str, str]:
    return {"ratio": (measure.ratio_name or "").capitalize(), "ratio_q025": "2.5%", "ratio_q975": "97.5%"}
