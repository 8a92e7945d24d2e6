"""Tables as a page shows them: an estimate and its interval in one cell, and no wider than the page."""

from collections.abc import Mapping
from itertools import takewhile
from typing import NamedTuple

from nmafit.table import Cell, Table, show

MAX_KEYS = 4
"""Leading columns of text that are repeated in each part of a wide table."""


class Limits(NamedTuple):
    """The columns that hold the ends of an interval, and what kind of interval it is."""

    low: str
    high: str
    kind: str


LIMITS = {"median": Limits("q025", "q975", "95% CrI"), "estimate": Limits("lower", "upper", "95% CI")}
"""By the column that they belong to. Any other column's limits have its name in front, as in `direct_lower`."""


def interval(point: Cell, low: Cell, high: Cell) -> str:
    if low is None and high is None:
        return show(point)
    return f"{show(point)} ({show(low) or 'no limit'} to {show(high) or 'no limit'})".strip()


def intervals(table: Table) -> dict[str, Limits]:
    """The limits of each column that has an interval."""
    by_column = {}
    for plain_column, (low, high, kind) in LIMITS.items():
        for column in table:
            prefix = "" if column == plain_column else f"{column}_"
            limits = Limits(prefix + low, prefix + high, kind)
            if all(name in table and table.is_numeric(name) for name in (column, limits.low, limits.high)):
                by_column[column] = limits
    return by_column


def readable(table: Table) -> tuple[Table, set[str]]:
    """The table as text, and which of its columns hold numbers."""
    joined = intervals(table)
    absorbed = {name for low, high, _ in joined.values() for name in (low, high)}
    columns: dict[str, list[Cell]] = {}
    labels = dict(table.labels)
    for name in table:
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
    return table.take(range(most)).replace(notes=(note, *table.notes))


def split_columns(table: Table, numeric: set[str], widths: Mapping[str, float], room: float) -> list[Table]:
    """Parts that each fit in `room`. Each repeats the leading names and any caveat; the last has the notes."""
    names = list(table)
    repeated = {names[0], "caveat"} & set(names)
    if numeric:
        repeated.update(takewhile(lambda name: name not in numeric, names[:MAX_KEYS]))
    parts = [set(repeated)]
    for name in names:
        if name in repeated:
            continue
        if parts[-1] != repeated and sum(widths[column] for column in (*parts[-1], name)) > room:
            parts.append(set(repeated))
        parts[-1].add(name)
    *earlier, last = (table.select(*(name for name in names if name in part)) for part in parts)
    return [*(part.replace(notes=()) for part in earlier), last]


def caption(table: Table) -> str:
    return f"{table.title} ({table.scale})" if table.scale else table.title
