"""A report's content, free of any format. HTML, Word and Excel each render these blocks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from nmafit.table import Table


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str


@dataclass(frozen=True)
class Points:
    """A bulleted list."""

    items: Sequence[str]
    warns: bool = False
    """Whether it is set off as a warning."""
    lead: str = ""
    """A heading that is too slight for the contents."""


@dataclass(frozen=True)
class Code:
    """A command or a plan, shown letter for letter."""

    text: str


@dataclass(frozen=True)
class TableBlock:
    name: str
    """Of its file, without the ending."""
    table: Table
    caveats: tuple[str, ...] = ()
    """The user's own, which are among the table's notes too."""
    is_plotted: bool = False
    """A figure's numbers: too many for a page, but wanted in a spreadsheet."""


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    images: Mapping[str, bytes]
    """By format."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence["Block"]
    is_detail: bool = False
    """Folded away on a screen."""

    def walk(self) -> Iterator["Block"]:
        """Every block within, in reading order."""
        for block in self.blocks:
            yield block
            if isinstance(block, Section):
                yield from block.walk()

    @property
    def tables(self) -> list[TableBlock]:
        return [block for block in self.walk() if isinstance(block, TableBlock)]

    @property
    def pictures(self) -> list[Picture]:
        return [block for block in self.walk() if isinstance(block, Picture)]

    def numbers(self) -> dict[int, int]:
        """Each table's and each figure's number, by its `id`; the same in every format."""
        tables = sorted(self.tables, key=lambda block: block.is_plotted)  # a page leaves these out, so they come last
        return {id(block): number for kind in (tables, self.pictures) for number, block in enumerate(kind, 1)}


Block = Text | Points | Code | TableBlock | Picture | Section


def points(items: Sequence[str], warns: bool = False) -> list[Block]:
    """One list, or no block at all if there are no items."""
    return [Points(items, warns)] if items else []
