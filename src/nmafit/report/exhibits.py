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
MAX_NAME_BYTES = 180


def slug(text: str) -> str:
    """A name that any file system takes."""
    words = re.findall(r"[^\W_]+", text.casefold())
    return "-".join(words).encode()[:MAX_NAME_BYTES].decode(errors="ignore")


@dataclass(frozen=True)
class Exhibits:
    """A place in the report, such as one analysis of one scenario, and what its tables and figures inherit there."""

    prefix: str = ""
    """Of their names."""
    caveats: tuple[str, ...] = ()
    """The plan's and the data's own words."""
    forms: frozenset[str] = frozenset()
    """The formats that figures are wanted in."""
    taken: set[tuple[str, str]] = field(default_factory=set)
    """The kind and name of every exhibit so far; all places in a report share it."""

    def within(self, name: str, caveats: Iterable[str] = ()) -> Self:
        """A place inside this one."""
        inherited = tuple(dict.fromkeys((*self.caveats, *caveats)))
        return replace(self, prefix=f"{self.prefix} {name[:40]}", caveats=inherited)

    def tables(self, tables: Mapping[str, Table], plotted: Container[str] = ()) -> list[Block]:
        """A block for each table that has rows."""
        blocks: list[Block] = []
        for key, table in tables.items():
            if len(table):
                noted = table.replace(notes=(*table.notes, *self.caveats))
                blocks.append(TableBlock(self._new_name(key, "table"), noted, self.caveats, key in plotted))
        return blocks

    def pictures(self, draw: Callable[[ModuleType], Mapping[str, "Figure"]]) -> dict[str, Block]:
        """`draw` is given the package of plots, since Matplotlib loads only when a figure is wanted."""
        if not self.forms:
            return {}
        from nmafit.report import plots

        pictures: dict[str, Block] = {}
        try:
            for key, figure in draw(plots).items():
                plots.add_notes(figure, self.caveats)  # in the figure itself, since figures get copied to slides
                images = {"svg": plots.render(figure, "svg")} if "svg" in self.forms else {}
                if with_our_fonts := sorted(self.forms - {"svg"}):
                    plots.add_notes(figure, plots.font_notes(figure))
                    images |= {form: plots.render(figure, form) for form in with_our_fonts}
                pictures[key] = Picture(self._new_name(key, "figure"), str(figure.get_label()), images)
        except Exception as error:  # the numbers may have taken hours, and stand without a figure
            pictures["failure"] = Text(f"{NOT_DRAWN}: {type(error).__name__}: {error}")
        return pictures

    def _new_name(self, key: str, kind: str) -> str:
        stem = slug(self.prefix if self.prefix.endswith(f" {key}") else f"{self.prefix} {key}")
        name, count = stem, 1
        while (kind, name) in self.taken:
            count += 1
            name = f"{stem}-{count}"
        self.taken.add((kind, name))
        return name
