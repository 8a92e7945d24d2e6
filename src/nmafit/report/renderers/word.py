"""A Word document with native tables and styles, so that it can be edited."""

import re
from collections.abc import Mapping, Sequence
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt, RGBColor

from nmafit.report.blocks import Block, Code, Picture, Points, Section, TableBlock, Text
from nmafit.report.readable import caption, first_rows, readable, split_columns
from nmafit.table import Table

MAX_ROWS = 500
MAX_UNBROKEN_ROWS = 12
"""A table this short is kept on one page."""
ELSEWHERE = "Its own tables, {} to {}, are in the HTML and Excel reports and among the CSV files."
ONE_LINE = 120
"""Letters; a text this short introduces what follows it."""
WIDTH, HEIGHT, MARGIN = Mm(210), Mm(297), Mm(20)
ROOM = int((WIDTH - 2 * MARGIN) / 635)
"""Across the page, in the twentieths of a point that tables are measured in."""
LETTER, PADDING, MAX_LETTERS = 84, 170, 16
"""A table's average letter and a cell's margins in those units, and the length past which a cell may wrap."""
NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
W = nsdecls("w")
TABLE_STYLE = f"""<w:style {W} w:type="table" w:customStyle="1" w:styleId="Results"><w:name w:val="Results"/>
<w:tblPr><w:tblBorders><w:top w:val="single" w:sz="8"/><w:bottom w:val="single" w:sz="8"/>
<w:insideH w:val="single" w:sz="2" w:color="D5DBE1"/></w:tblBorders><w:tblCellMar><w:top w:w="25" w:type="dxa"/>
<w:left w:w="70" w:type="dxa"/><w:bottom w:w="25" w:type="dxa"/><w:right w:w="70" w:type="dxa"/>
</w:tblCellMar></w:tblPr>
<w:tblStylePr w:type="firstRow"><w:rPr><w:b/></w:rPr><w:tcPr><w:shd w:val="clear" w:fill="EDF2F6"/></w:tcPr>
</w:tblStylePr></w:style>"""


def write(report: Section, path: Path) -> None:
    document = _blank(_clean(report.title))
    document.add_heading(_clean(report.title), 0)
    _Writer(document, report.numbers()).add(report.blocks, 1)
    buffer = BytesIO()  # so that a full disk is one plain OSError
    document.save(buffer)
    path.write_bytes(buffer.getvalue())


def _blank(title: str) -> Any:
    """An A4 document with the report's styles and page numbers, and no author."""
    document = docx.Document()
    properties, page, styles = document.core_properties, document.sections[0], document.styles
    properties.title, properties.author, properties.comments = title[:255], "", ""
    page.page_width, page.page_height = WIDTH, HEIGHT
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = MARGIN
    styles["Normal"].font.name, styles["Normal"].font.size = "Arial", Pt(10)
    styles["Normal"].paragraph_format.space_after = Pt(6)
    styles["Caption"].paragraph_format.space_before = Pt(10)
    for name, base, size in (
        ("Cell", "Normal", 8),
        ("Note", "Normal", 8),
        ("Code", "Normal", 8),
        ("Caveat", "List Bullet", 10),
    ):
        style: Any = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.base_style, style.font.size = styles[base], Pt(size)
    styles["Cell"].paragraph_format.space_after, styles["Cell"].paragraph_format.line_spacing = 0, 1
    styles["Note"].paragraph_format.space_before = styles["Note"].paragraph_format.space_after = Pt(2)
    styles["Code"].font.name = "Courier New"
    styles["Caveat"].font.color.rgb = RGBColor(0x7A, 0x42, 0x00)
    styles.element.append(parse_xml(TABLE_STYLE))
    footer = page.footer.paragraphs[0]
    footer._p.append(parse_xml(f'<w:fldSimple {W} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))
    return document


class _Writer:
    """Appends blocks to a document. `numbers` are those of `Section.numbers`."""

    def __init__(self, document: Any, numbers: Mapping[int, int]) -> None:
        self.document, self.numbers = document, numbers
        self.style_ids = {style.name: style.style_id for style in document.styles}

    def add(self, blocks: Sequence[Block], level: int) -> None:
        for block in blocks:
            match block:
                case Section():
                    self.paragraph(block.title, f"Heading {level}")
                    self.add(self.abridged(block.blocks) if block.is_detail else block.blocks, level + 1)
                case Text():
                    self.paragraph(block.text).paragraph_format.keep_with_next = len(block.text) < ONE_LINE
                case Code():
                    self.paragraph(block.text, "Code")
                case Points():
                    if block.lead:
                        self.paragraph(block.lead, f"Heading {level + 1}")
                    for item in block.items:
                        self.paragraph(item, "Caveat" if block.warns else "List Bullet")
                case TableBlock(is_plotted=False):
                    self.table(block.table, self.numbers[id(block)])
                case Picture():
                    self.picture(block)

    def abridged(self, blocks: Sequence[Block]) -> list[Block]:
        """Paper cannot fold a variant's own tables away, and its estimates already stand beside the others'."""
        kept: list[Block] = []
        for is_table, run in groupby(blocks, lambda block: isinstance(block, TableBlock)):
            if is_table:
                numbers = [self.numbers[id(block)] for block in run]
                kept.append(Text(ELSEWHERE.format(min(numbers), max(numbers))))
            else:
                kept += run
        return kept

    def paragraph(self, text: str, style: str = "Normal") -> Any:
        paragraph = self.document.add_paragraph(_clean(text))
        paragraph._p.style = self.style_ids[style]  # finding a style by name takes a millisecond each time
        return paragraph

    def picture(self, picture: Picture) -> None:
        holder = self.paragraph("")
        holder.paragraph_format.keep_with_next = True
        shape = holder.add_run().add_picture(BytesIO(picture.images["png"]))
        shrink = min(1, (WIDTH - 2 * MARGIN) / shape.width, (HEIGHT - 4 * MARGIN) / shape.height)
        shape.width, shape.height = int(shape.width * shrink), int(shape.height * shrink)
        shape._inline.docPr.set("descr", _clean(picture.caption))
        self.paragraph(f"Figure {self.numbers[id(picture)]}. {picture.caption}", "Caption")

    def table(self, table: Table, number: int) -> None:
        shown, numeric = readable(first_rows(table, MAX_ROWS))
        widths = {name: _least_width(shown, name, numeric) for name in shown.columns}
        for index, part in enumerate(split_columns(shown, numeric, widths, ROOM)):
            title = f"Table {number}, continued" if index else f"Table {number}. {caption(table)}"
            heading = self.paragraph(title, "Caption")
            heading.paragraph_format.keep_with_next = True
            heading._p.addnext(parse_xml(_table_xml(part, numeric)))
            for note in part.notes or [""]:
                self.paragraph(note, "Note")


def _width(table: Table, name: str, most: int) -> float:
    """Of a column that holds its longest cell, up to `most` letters. A heading may take two lines."""
    words = table.heading(name).split()
    heading = max((len(word) + 0.6 * sum(map(str.isupper, word)) + 0.5 for word in words), default=0)
    return PADDING + LETTER * min(max(heading, len(table.heading(name)) / 2, *map(len, table[name])), most)


def _least_width(table: Table, name: str, numeric: set[str]) -> float:
    """Words may wrap, but an estimate stays on one line with its interval."""
    return _width(table, name, 2 * MAX_LETTERS if name in numeric else MAX_LETTERS)


def _column_widths(table: Table, numeric: set[str]) -> list[int]:
    """Each column gets its least width, and then the same share of what more it could use."""
    least = [_least_width(table, name, numeric) for name in table.columns]
    wanted = [_width(table, name, 100) - width for name, width in zip(table.columns, least, strict=True)]
    share = min(1, max(0, ROOM - sum(least)) / (sum(wanted) or 1))
    shrink = min(1, ROOM / sum(least))
    return [int((width + share * more) * shrink) for width, more in zip(least, wanted, strict=True)]


def _table_xml(table: Table, numeric: set[str]) -> str:
    """Written whole, since python-docx takes quadratic time to fill a table cell by cell."""
    widths = _column_widths(table, numeric)
    aligns = ['<w:jc w:val="right"/>' if name in numeric else "" for name in table.columns]

    def row(cells: Sequence[Any], is_header: bool = False) -> str:
        keep = "<w:keepNext/>" if is_header or len(table) <= MAX_UNBROKEN_ROWS else ""
        repeat = "<w:tblHeader/>" if is_header else ""
        inner = "".join(
            f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/></w:tcPr><w:p><w:pPr><w:pStyle w:val="Cell"/>{keep}'
            f'{align}</w:pPr><w:r><w:t xml:space="preserve">{escape(_clean(cell))}</w:t></w:r></w:p></w:tc>'
            for cell, width, align in zip(cells, widths, aligns, strict=True)
        )
        return f"<w:tr><w:trPr><w:cantSplit/>{repeat}</w:trPr>{inner}</w:tr>"

    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    body = "".join(map(row, zip(*table.columns.values(), strict=True)))
    return (
        f'<w:tbl {W}><w:tblPr><w:tblStyle w:val="Results"/><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        '<w:tblLayout w:type="fixed"/><w:tblLook w:val="0020" w:firstRow="1"/></w:tblPr>'
        f"<w:tblGrid>{grid}</w:tblGrid>{row(list(map(table.heading, table.columns)), True)}{body}</w:tbl>"
    )


def _clean(text: str) -> str:
    return NOT_IN_XML.sub("\ufffd", text)
