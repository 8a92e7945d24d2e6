"""Forest plots of the tables that hold estimates."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nmafit.report.plots.caveats import left_out
from nmafit.report.plots.forest import MAX_PAGES, PAGE_ROWS, Estimate, Forest, Row, named_pages, under_headings
from nmafit.report.plots.panels import grouped
from nmafit.report.plots.scales import sentence
from nmafit.results import columns as results_columns
from nmafit.table import Table

MAX_REFITS = 10
POSTERIOR = ("median", "q025", "q975")
MEDIANS = "Posterior medians with 95% credible intervals."
CLASSICAL = ("estimate", "lower", "upper")


def posterior(name: str) -> tuple[str, str, str]:
    return name, f"{name}_q025", f"{name}_q975"


def classical(name: str) -> tuple[str, str, str]:
    return name, f"{name}_lower", f"{name}_upper"


def comparison(row: Mapping[str, Any]) -> str:
    return f"{row['treatment']} vs {row['against']}" if row.get("against") else str(row["treatment"])


def summary_columns(table: Table) -> tuple[tuple[str, str, str], str]:
    """The point that the tables and the report give, and a note that says which it is."""
    if "estimate" in table.columns:
        return CLASSICAL, "Estimates with 95% confidence intervals."
    if "median" in table.columns:
        return POSTERIOR, MEDIANS
    return ("mean", "q025", "q975"), "Posterior means with 95% credible intervals."


def estimates_plot(table: Table, by: str = "", lead: str = "", null: float | None = 0) -> Forest:
    """The table's rows. Each value of the column `by`, after the words `lead`, heads its own."""
    columns, note = summary_columns(table)
    rows = [(f"{lead}{row.get(by)}", Row(_name(row), [Estimate.of(row, columns)])) for row in table.rows()]
    shown = under_headings(rows) if by in table.columns else [row for _, row in rows]
    return Forest(table.title, shown, table.scale, [note, *table.notes], null=null)


def scenario_forest(tables: Mapping[str, Table]) -> Figure:
    """Each treatment's effect under each analysis. The tables are relative effects, on one scale and reference."""
    return _scenarios(tables).figure(PAGE_ROWS * MAX_PAGES)


def scenario_pages(tables: Mapping[str, Table]) -> dict[str, Figure]:
    """The same for a report, where one tall figure would be shrunk past reading."""
    return named_pages("forest", _scenarios(tables).pages())


def _scenarios(tables: Mapping[str, Table]) -> Forest:
    first = next(iter(tables.values()))
    columns, note = summary_columns(first)
    rows = under_headings(
        (_name(row), Row(name, [Estimate.of(row, columns, index)]))
        for index, (name, table) in enumerate(tables.items())
        for row in table.rows()
    )
    return Forest(f"{first.title}, under each analysis", rows, first.scale, [note])


def direct_plot(comparisons: Table) -> Forest:
    kinds = {"Direct": classical("direct"), "Network": posterior("network")}
    return _paired(comparisons, kinds, f"Direct: 95% confidence intervals. Network: {MEDIANS.lower()}")


def studies_plot(trials: Table) -> Forest:
    kinds = {"Observed": classical("observed"), "Shrunken": posterior("shrunken")}
    rows = under_headings((comparison(row), Row(row["study"], _pair(row, kinds))) for row in trials.rows())
    note = f"Observed: 95% confidence intervals. Shrunken: {MEDIANS.lower()}"
    return Forest(trials.title, rows, trials.scale, [note, *_notes(trials)], list(kinds))


def unrelated_plot(table: Table) -> Forest:
    kinds = {"Unrelated": posterior("unrelated"), "Network": posterior("network")}
    return _paired(table, kinds, MEDIANS)


def new_study_plot(table: Table) -> Forest:
    kinds = {"Mean effect": posterior("effect"), "In a new study": POSTERIOR}
    return _paired(table, kinds, MEDIANS)


def bridge_plot(table: Table) -> Forest:
    return _paired(table, {"With": POSTERIOR, "Without": [f"{name}_without" for name in POSTERIOR]}, MEDIANS)


def nodesplit_plot(splits: Table) -> Forest:
    rows = []
    for row in splits.rows():
        rows.append(Row(comparison(row) + ("" if row.get("p") is None else f" ({_p_text(row['p'])})")))
        for index, kind in enumerate(("direct", "indirect", "network")):
            rows.append(Row(sentence(kind), [Estimate.of(row, posterior(kind), index)]))
    notes = [f"{MEDIANS} Each p is two-sided, for a difference between direct and indirect evidence."]
    return Forest("Node-splits: direct against indirect evidence", rows, splits.scale, notes)


def adjusted_plot(comparisons: Table) -> Forest:
    """Each comparison by MAIC or STC, beside the same without adjustment."""
    methods = list(dict.fromkeys(comparisons["method"]))
    same = ("target_study", "index_study", "anchor", "treatment", "against", "category")
    rows = []
    for (target, index, anchor, *_), own in grouped(comparisons.rows(), *same).items():
        by_method = {row["method"]: row for row in own}
        estimates = [Estimate.of(by_method.get(method, {}), CLASSICAL, place) for place, method in enumerate(methods)]
        heading = f"{index} in the population of {target}" + (f", through {anchor}" if anchor else "")
        rows.append((heading, Row(_name(own[0]), estimates)))
    notes = [summary_columns(comparisons)[1], *comparisons.notes]
    return Forest(comparisons.title, under_headings(rows), comparisons.scale, notes, list(map(sentence, methods)))


def refits_plot(effects: Table, by: str, title: str) -> Forest:
    """The fit itself comes first. Where refits are many, each treatment shows those that move it most."""
    by_treatment = grouped(effects.rows(), "treatment")
    most = int(np.clip((PAGE_ROWS - 4) * MAX_PAGES // len(by_treatment) - 2, 1, MAX_REFITS))
    columns, note = summary_columns(effects)
    rows, count = [], 0
    for treatment, (own, *refits) in by_treatment.items():
        count = len(refits)
        if count > most:
            refits.sort(key=lambda row: -math.inf if row["shift"] is None else -abs(row["shift"]))
        rows += [Row(treatment), Row(own[by], [Estimate.of(own, columns)])]
        rows += [Row(row[by], [Estimate.of(row, columns, 1)]) for row in refits[:most]]
    cut = left_out(most, count, "refits for each treatment, those that move it most")
    return Forest(title, rows, effects.scale, [f"{effects.title}. {note}", *cut])


def predictions_plot(table: Table) -> Forest:
    """Arms that the model did not see, against what it predicts for them."""
    kinds = {"Predicted": ("predicted", "q025", "q975"), "Observed": ("observed",) * 3}
    rows = []
    for row in table.rows():
        name = ": ".join(filter(None, [row["study"], row.get("treatment")]))
        rows.append(Row(name + " (outside)" * (row.get("inside") is False), _pair(row, kinds)))
    return Forest(table.title, rows, table.scale, ["Medians with 95% predictive intervals."], list(kinds), None)


def _paired(table: Table, kinds: Mapping[str, Sequence[str]], note: str) -> Forest:
    rows = [Row(_name(row), _pair(row, kinds)) for row in table.rows()]
    return Forest(table.title, rows, table.scale, [note, *_notes(table)], list(kinds))


def _notes(table: Table) -> list[str]:
    """A plot says for itself what its points are."""
    return [note for note in table.notes if note != results_columns.MEDIANS]


def _pair(row: Mapping[str, Any], kinds: Mapping[str, Sequence[str]]) -> list[Estimate]:
    return [Estimate.of(row, names, index) for index, names in enumerate(kinds.values())]


def _p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _name(row: Mapping[str, Any]) -> str:
    name = row.get("contrast") or comparison(row)
    return f"{name}, {row['category']}" if row.get("category") else name
