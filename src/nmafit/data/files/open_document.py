"""Where an OpenDocument workbook's values and merged cells are. The workbook reader tells neither beforehand."""

import re
from collections.abc import Iterator
from typing import NamedTuple

Merge = tuple[tuple[int, int], tuple[int, int]]
"""The first and the last cell, each as its row and column from 0."""


class Outline(NamedTuple):
    cells: int
    """Up to the furthest value."""
    merges: list[Merge]


def outlines(xml: bytes) -> Iterator[Outline]:
    """One for each sheet. Rows and cells say how often they repeat."""
    for table in re.split(rb"<table:table[ >]", xml)[1:]:
        row = column = height = width = 0
        merges: list[Merge] = []
        for element in re.finditer(rb"<table:(table-row|(?:covered-)?table-cell)[ />]([^<>]*)", table):
            tag, attributes = element.groups()
            times = _count(attributes, b"-repeated")
            if tag == b"table-row":
                row, column = row + times, 0
                continue
            if b"value" in attributes:
                height, width = row, max(width, column + times)
                if (span := _count(attributes, b"-rows-spanned")) > 1:
                    repeats = range(column, column + min(times, 100))
                    merges += [((row - 1, left), (row + span - 2, left)) for left in repeats]
            column += times
        yield Outline(height * width, merges)


def _count(attributes: bytes, name: bytes) -> int:
    said = re.search(name + rb'="(\d{1,18})"', attributes) if name in attributes else None
    return int(said[1]) if said else 1
