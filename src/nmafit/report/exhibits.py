"""Turns tables and figures into a report's blocks: each with its own file name, and the user's caveats."""

import re
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import TYPE_CHECKING, Self

from nmafit.report.blocks import Block, Picture, TableBlock, Text
from nmafit.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NOT_DRAWN = "A figure could not be drawn"


def slug(text: str) -> str:
    """A name that any file system takes."""
    return "-".join(re.findall(r"[^\W_]+", text.casefold())).encode()[:180].decode(errors="ignore")


@dataclass(frozen=True)
class Exhibits:
    prefix: str = ""
    caveats: tuple[str, ...] = ()
    forms: frozenset[str] = frozenset()
    """The formats that figures are wanted in."""
    taken: set[str] = field(default_factory=set)

    def within(self, name: str, caveats: Iterable[str] = ()) -> Self:
        return replace(
            self, prefix=f"{self.prefix} {name[:40]}", caveats=tuple(dict.fromkeys((*self.caveats, *caveats)))
        )

    def sheets(self, tables: Mapping[str, Table], plotted: Container[str] = ()) -> list[Block]:
        return [
            TableBlock(
                self._name(key, "table"),
                table.replace(notes=(*table.notes, *self.caveats)),
                self.caveats,
                key in plotted,
            )
            for key, table in tables.items()
            if len(table)
        ]

    def pictures(self, draw: Callable[[ModuleType], Mapping[str, "Figure"]]) -> dict[str, Block]:
        """`draw` is given the package of plots, since Matplotlib loads only when a figure is wanted."""
        if not self.forms:
            return {}
        from nmafit.report import plots

        pictures: dict[str, Block] = {}
        try:
            for key, figure in draw(plots).items():
                plots.add_notes(figure, self.caveats)  # in the figure itself, since figures get copied to slides
                images = {form: plots.render(figure, form) for form in self.forms & {"svg"}}
                if drawn := self.forms - {"svg"}:
                    plots.add_notes(figure, plots.font_notes(figure))
                    images |= {form: plots.render(figure, form) for form in sorted(drawn)}
                pictures[key] = Picture(self._name(key, "figure"), str(figure.get_label()), images)
        except Exception as error:  # the numbers may have taken hours, and stand without a figure
            pictures["failure"] = Text(f"{NOT_DRAWN}: {type(error).__name__}: {error}")
        return pictures

    def _name(self, key: str, kind: str) -> str:
        stem = slug(self.prefix if self.prefix.endswith(f" {key}") else f"{self.prefix} {key}")
        name, count = stem, 1
        while f"{kind} {name}" in self.taken:
            count += 1
            name = f"{stem}-{count}"
        self.taken.add(f"{kind} {name}")
        return name
