"""What every analysis returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from nmafit.errors import unknown
from nmafit.table import Table


@dataclass(frozen=True, repr=False)
class Answer:
    tables: Mapping[str, Table]
    """The main one first."""
    findings: tuple[str, ...] = ()
    """What the tables come to, in plain sentences that a report can open with."""
    document: Mapping[str, Any] = field(default_factory=dict)
    """Keys of the JSON beside the tables."""
    plotted: tuple[str, ...] = ()
    """Tables that are too long to read, and are there to be drawn."""

    def __getitem__(self, name: str) -> Table:
        if name not in self.tables:
            raise unknown("table", name, self.tables)
        return self.tables[name]

    def to_dict(self) -> dict[str, Any]:
        tables = {name: table.to_dict() for name, table in self.tables.items()}
        return {**self.document, "findings": list(self.findings), "tables": tables}

    def __repr__(self) -> str:
        shown = [str(table) for name, table in self.tables.items() if name not in self.plotted]
        return "\n\n".join([*shown, *self.findings])
