"""Estimates as dictionaries and caveats as text, for callers that have not yet moved to `estimate`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nmafit.arrays import Floats
from nmafit.fitting.fitted import Fitted
from nmafit.notices import caveat_text
from nmafit.results.estimate import RATIOS, summarise, summarise_contrasts
from nmafit.table import Table

Summary = dict[str, Any]


def row_sign(row: Mapping[str, Any]) -> int | None:
    """1 or -1 where an effect's interval is wholly above or below no difference, else 0; `None` without one."""
    return None if row["q025"] is None else (row["q025"] > 0) - (row["q975"] < 0)


def with_ratio(fit: Fitted, summary: Summary) -> Summary:
    """Adds the median and interval on the ratio scale, where there is one."""
    if not fit.model.outcome.ratio:
        return summary
    return summary | {
        name: None if summary[source] is None else float(np.exp(min(summary[source], 700)))
        for name, source in RATIOS.items()
    }


def ratio_labels(fit: Fitted) -> dict[str, str]:
    return {
        "ratio": (fit.model.outcome.ratio or "").capitalize(),
        "ratio_q025": "2.5%",
        "ratio_q975": "97.5%",
    }


def contrast_table_of_cells(fit: Fitted, title: str, names: list[Summary], summaries: list[Summary]) -> Table:
    """Contrasts on the link and ratio scales, with a `caveat` column if any has one."""
    any_caveat = any(summary["caveat"] for summary in summaries)
    rows = []
    for name, summary in zip(names, summaries, strict=True):
        row = name | with_ratio(fit, summary)
        caveat = row.pop("caveat")
        rows.append(row | {"caveat": caveat} if any_caveat else row)
    return Table.of(title, rows, fit.model.outcome.measure.name, labels=ratio_labels(fit))


def posterior_cells(name: str, summary: Mapping[str, Any], point: str = "mean") -> dict[str, Any]:
    """A posterior mean or median and its 95% interval, as `NAME`, `NAME_q025` and `NAME_q975`."""
    return {name: summary[point], f"{name}_q025": summary["q025"], f"{name}_q975": summary["q975"]}


def join_labels(*caveats: str) -> str:
    """Several rows' caveats as one."""
    return "; ".join(dict.fromkeys(label for caveat in caveats for label in caveat.split("; ") if label))


def summary_cells(draws: Floats, diagnose: bool = False) -> list[Summary]:
    return [estimate.cells(diagnose) for estimate in summarise(draws, diagnose=diagnose)]


def contrast_cells(fit: Fitted, rows: Floats, diagnose: bool = False) -> list[Summary]:
    estimates = summarise_contrasts(fit, rows, diagnose)
    return [estimate.cells(diagnose) | {"caveat": caveat_text(estimate.caveats)} for estimate in estimates]
