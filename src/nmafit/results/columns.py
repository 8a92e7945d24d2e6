"""Columns that the tables of several checks share."""

from collections.abc import Iterable, Mapping
from typing import Any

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


def posterior_columns(name: str, summary: Mapping[str, Any], point: str = "mean") -> dict[str, Any]:
    """A posterior mean or median and its 95% interval, as `NAME`, `NAME_q025` and `NAME_q975`."""
    return {name: summary[point], f"{name}_q025": summary["q025"], f"{name}_q975": summary["q975"]}


def classical_columns(name: str, estimate: float, se: float) -> dict[str, Any]:
    """An estimate and its 95% confidence interval, as `NAME`, `NAME_lower` and `NAME_upper`."""
    return {name: estimate, f"{name}_lower": estimate - Z95 * se, f"{name}_upper": estimate + Z95 * se}


def join_labels(*caveats: str) -> str:
    """Several rows' caveats as one."""
    return "; ".join(dict.fromkeys(label for caveat in caveats for label in caveat.split("; ") if label))
