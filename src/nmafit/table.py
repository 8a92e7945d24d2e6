"""The one form that every result takes; text, JSON, Excel, Word and HTML all render from it."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from nmafit.notices import Caveats, caveat_text, join_caveats

Cell = str | float | int | bool | None

LABELS = {
    "q025": "2.5%",
    "q975": "97.5%",
    "sd": "SD",
    "se": "SE",
    "mcse": "MCSE",
    "ess": "ESS",
    "rhat": "R-hat",
    "n": "n",
    "p": "p",
}


class Table(msgspec.Struct, frozen=True):
    """Named columns of plain cells. `None` is a cell without a value, never a number that failed."""

    title: str
    columns: dict[str, list[Cell]]
    scale: str = ""
    notes: tuple[str, ...] = ()
    labels: dict[str, str] = {}
    """Headings for people, where the column's name will not do."""

    row_caveats: tuple[Caveats, ...] = ()
    """For each row, what its `caveat` cell stands for; empty where no row has a caveat."""

    @classmethod
    def of(
        cls,
        title: str,
        rows: Iterable[Mapping[str, Any]],
        scale: str = "",
        notes: Iterable[str] = (),
        labels: Mapping[str, str] | None = None,
    ) -> "Table":
        """A table from one mapping for each row. NumPy scalars become plain, and NaN becomes `None`.

        A row's `caveat` is a tuple of `Caveat`; the column holds their labels.
        """
        records = list(rows)
        attached = tuple(record["caveat"] if isinstance(record.get("caveat"), tuple) else () for record in records)
        names = dict.fromkeys(name for record in records for name in record)
        columns = {name: [_plain(record.get(name)) for record in records] for name in names}
        return cls(title, columns, scale, tuple(notes), dict(labels or {}), attached if any(attached) else ())

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, column: str) -> list[Any]:
        return self.columns[column]

    def __iter__(self) -> Iterator[str]:
        """The columns' names, as a data frame gives them."""
        return iter(self.columns)

    def __contains__(self, column: object) -> bool:
        return column in self.columns

    @property
    def caveats(self) -> Caveats:
        """Every caveat that some row has."""
        return join_caveats(*self.row_caveats)

    def caveats_at(self, row: int) -> Caveats:
        """The caveats of one row, counted from 0."""
        return self.row_caveats[row] if self.row_caveats else ()

    def take(self, rows: Iterable[int]) -> "Table":
        """These rows alone, counted from 0."""
        chosen = list(rows)
        columns = {name: [cells[row] for row in chosen] for name, cells in self.columns.items()}
        attached = tuple(self.caveats_at(row) for row in chosen)
        return self.replace(columns=columns, row_caveats=attached if any(attached) else ())

    def rows(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*self.columns.values(), strict=True)]

    def row(self, **match: Cell) -> dict[str, Any]:
        """The first row with these values, as in `table.row(treatment="B")`."""
        for row in self.rows():
            if all(row[name] == value for name, value in match.items()):
                return row
        raise KeyError(match)

    def replace(self, **changes: Any) -> "Table":
        return msgspec.structs.replace(self, **changes)

    def select(self, *names: str) -> "Table":
        """These columns alone; those that the table lacks are passed over."""
        return self.replace(columns={name: self.columns[name] for name in names if name in self.columns})

    def heading(self, column: str) -> str:
        words = column.replace("_", " ")
        return self.labels.get(column) or LABELS.get(column) or words[:1].upper() + words[1:]

    def is_numeric(self, column: str) -> bool:
        return not any(isinstance(cell, str | bool) for cell in self.columns[column])

    def shown(self, column: str) -> list[str]:
        """A column as people read it."""
        return [show(cell) for cell in self.columns[column]]

    def to_dict(self) -> dict[str, Any]:
        return {"title": self.title, "scale": self.scale, "rows": self.rows(), "notes": list(self.notes)}

    def to_json(self) -> str:
        return msgspec.json.encode(self.to_dict()).decode()

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self.columns)

    def to_polars(self) -> Any:
        import polars

        return polars.DataFrame(self.columns, strict=False)

    def __str__(self) -> str:
        padded = []
        for column in self.columns:
            cells = [self.heading(column), *self.shown(column)]
            width = max(map(len, cells))
            pad = str.rjust if self.is_numeric(column) else str.ljust
            padded.append([pad(cell, width) for cell in cells])
        body = ["  " + "  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]
        title = f"{self.title} ({self.scale})" if self.scale else self.title
        return "\n".join([title, *body, *(f"  {note}" for note in self.notes)])

    __repr__ = __str__


def show(cell: Cell) -> str:
    """A cell as text, with at least two significant figures in a number."""
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if not isinstance(cell, float):
        return str(cell)
    size = abs(cell)
    if size and not 1e-4 <= size < 1e9:
        return f"{cell:.2e}"
    if size >= 100:
        return f"{cell:.{1 if size < 10_000 else 0}f}"
    return f"{cell:.{3 if size >= 0.01 or not size else 1 - math.floor(math.log10(size))}f}"


def _plain(value: Any) -> Cell:
    if isinstance(value, tuple):
        return caveat_text(value)
    cell = value.item() if hasattr(value, "item") else value
    return None if isinstance(cell, float) and math.isnan(cell) else cell
