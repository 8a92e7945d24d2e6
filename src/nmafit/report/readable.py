"""Tables as a page shows them: an estimate and its interval in one cell, and no wider than the page."""

from collections.abc import Mapping
from itertools import takewhile

from nmafit.table import Cell, Table, show

MAX_KEYS = 4
LIMITS = {("q025", "q975"): "95% CrI", ("lower", "upper"): "95% CI"}


def interval(point: Cell, low: Cell, high: Cell) -> str:
    if low is None and high is None:
        return show(point)
    return f"{show(point)} ({show(low) or 'no limit'} to {show(high) or 'no limit'})".strip()


def intervals(table: Table) -> dict[str, tuple[str, str, str]]:
    """For each column that has an interval: the columns of its limits, and what the interval is."""
    found = {}
    for (low, high), kind in LIMITS.items():
        bare = "median" if low == "q025" else "estimate"
        for point in table.columns:
            limits = (low, high) if point == bare else (f"{point}_{low}", f"{point}_{high}")
            if all(name in table.columns and table.is_numeric(name) for name in (point, *limits)):
                found[point] = (*limits, kind)
    return found


def readable(table: Table) -> tuple[Table, set[str]]:
    """The table as text, and which of its columns hold numbers."""
    joined = intervals(table)
    absorbed = {name for low, high, _ in joined.values() for name in (low, high)}
    columns: dict[str, list[Cell]] = {}
    labels = dict(table.labels)
    for name in table.columns:
        if name in joined:
            low, high, kind = joined[name]
            columns[name] = list(map(interval, table[name], table[low], table[high]))
            labels[name] = f"{table.heading(name)} ({kind})"
        elif name not in absorbed:
            columns[name] = list(table.shown(name))
    return table.replace(columns=columns, labels=labels), set(filter(table.is_numeric, columns))


def first_rows(table: Table, most: int) -> Table:
    """A long table cut short, with a note that says so."""
    if len(table) <= most:
        return table
    note = f"These are the first {most:,} of {len(table):,} rows. The Excel report has them all."
    return table.replace(
        columns={name: cells[:most] for name, cells in table.columns.items()}, notes=(note, *table.notes)
    )


def split_columns(table: Table, numeric: set[str], widths: Mapping[str, float], room: float) -> list[Table]:
    """Parts that each fit in `room`. Each repeats the leading names and any caveat; the last has the notes."""
    names = list(table.columns)
    leading = takewhile(lambda name: name not in numeric, names[:MAX_KEYS] if numeric else ())
    keys = dict.fromkeys([names[0], *leading, *({"caveat"} & {*names})])
    parts: list[list[str]] = [[]]
    for name in names:
        if name not in keys:
            if parts[-1] and sum(widths[one] for one in (*keys, *parts[-1], name)) > room:
                parts.append([])
            parts[-1].append(name)
    tables = [table.select(*(name for name in names if name in keys or name in part)) for part in parts]
    return [one.replace(notes=()) for one in tables[:-1]] + tables[-1:]


def caption(table: Table) -> str:
    return f"{table.title} ({table.scale})" if table.scale else table.title
