"""A workbook: the report's words on the first sheet, and a sheet of numeric cells for each table."""

import math
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook

from nmafit.report.blocks import Block, Code, Points, Section, TableBlock, Text
from nmafit.report.readable import caption, first_rows, intervals
from nmafit.table import Table, show

MAX_ROWS = 1_048_000
MAX_SHEET_NAME = 31
TEXT_WIDTH = 130
FORMATS: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 14},
    "heading": {"bold": True, "font_size": 12, "font_color": "#0B5C93"},
    "lead": {"bold": True},
    "text": {"text_wrap": True, "valign": "top"},
    "warning": {"text_wrap": True, "valign": "top", "bg_color": "#FFF7E6"},
    "code": {"font_name": "Courier New", "font_size": 9},
    "header": {"bold": True, "bg_color": "#EDF2F6", "bottom": 1, "text_wrap": True},
    "number": {"num_format": "0.000"},
}


def write(report: Section, path: Path) -> None:
    buffer = BytesIO()  # so that a full disk is one plain OSError
    with Workbook(buffer, {"in_memory": True}) as book:
        formats = {name: book.add_format(look) for name, look in FORMATS.items()}
        front, numbers = book.add_worksheet("Report"), report.numbers()
        front.set_column(0, 0, TEXT_WIDTH)
        front.hide_gridlines(2)
        front.write_string(0, 0, report.title, formats["title"])
        for row, line in enumerate(_lines(report.blocks), 1):
            if isinstance(line, TableBlock):
                number = numbers[id(line)]
                name = f"{number} {line.name}"[:MAX_SHEET_NAME]
                title = f"Table {number}. {caption(line.table)}"
                front.write_url(row, 0, f"internal:'{name}'!A1", string=title)
                _write_table(book.add_worksheet(name), title, first_rows(line.table, MAX_ROWS), formats)
            else:
                text, look = line
                front.write_string(row, 0, text, formats[look])
    path.write_bytes(buffer.getvalue())


def _lines(blocks: Sequence[Block]) -> Iterator[TableBlock | tuple[str, str]]:
    """Tables, and texts with the names of their formats."""
    for block in blocks:
        match block:
            case Section():
                yield from (("", "text"), (block.title, "heading"))
                yield from _lines(block.blocks)
            case Text():
                yield block.text, "text"
            case Code():
                yield from ((line, "code") for line in block.text.splitlines())
            case Points():
                if block.lead:
                    yield block.lead, "lead"
                yield from ((item, "warning" if block.warns else "text") for item in block.items)
            case TableBlock():
                yield block


def _write_table(sheet: Any, title: str, table: Table, formats: dict[str, Any]) -> None:
    """Each cell is written by its type, so that no name becomes a formula or a link."""
    sheet.write_string(0, 0, title, formats["lead"])
    for row, note in enumerate(table.notes, 1):
        sheet.write_string(row, 0, note)
    top = len(table.notes) + 2
    headings = _headings(table)
    for column, (name, cells) in enumerate(table.columns.items()):
        sheet.write_string(top, column, headings[name], formats["header"])
        longest = max((len(cell) for cell in cells if isinstance(cell, str)), default=0)
        sheet.set_column(column, column, min(max(longest + 2, 12), 70))
        for row, cell in enumerate(cells, top + 1):
            if isinstance(cell, str | bool) or (cell is not None and not math.isfinite(cell)):
                sheet.write_string(row, column, show(cell))
            elif cell is not None:
                is_rounded = isinstance(cell, float) and abs(cell) >= 0.01
                sheet.write_number(row, column, cell, formats["number"] if is_rounded else None)
    sheet.freeze_panes(top + 1, 0)


def _headings(table: Table) -> dict[str, str]:
    """A limit such as "2.5%" says what it is a limit of."""
    headings = {name: table.heading(name) for name in table.columns}
    for point, (*limits, _) in intervals(table).items():
        for name in limits:
            if name.startswith(point) and headings[point] not in headings[name]:
                headings[name] = f"{headings[point]} {headings[name]}"
    return headings
