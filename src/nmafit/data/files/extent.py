"""Measures a zipped workbook before it is opened.

The workbook reader sets memory aside for every cell up to the furthest that holds something, so a small
file with one value in a far corner, or one that unpacks to gigabytes, would exhaust the machine.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator

from nmafit.data.columns.limits import within
from nmafit.data.files.open_document import Outline, outlines
from nmafit.errors import InputError

CELLS = "cells in a workbook"
BLOCK = 1 << 22


def measured(content: bytes, source: str) -> list[Outline]:
    """Refuses a workbook past the limits. For an OpenDocument one, gives the outlines that measuring it found."""
    if not content.startswith(b"PK"):
        return []
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _measured(archive, source)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError) as error:
        raise InputError(f"{source} cannot be opened as a workbook: {error}.", source=source) from None


def _measured(archive: zipfile.ZipFile, source: str) -> list[Outline]:
    within("bytes in an unpacked workbook", sum(part.file_size for part in archive.infolist()), source)
    sheets: list[Outline] = []
    for name in archive.namelist():
        if name == "content.xml":
            within(CELLS, sum(block.count(b"<table:table-") for block in _blocks(archive, name)), source)
            sheets = list(outlines(archive.read(name)))
            within(CELLS, sum(sheet.cells for sheet in sheets), source)
        elif re.fullmatch(r"(?i)xl/(worksheets/[^/]*|sharedStrings)\.xml", name):
            _check_excel_part(_blocks(archive, name), source)
    return sheets


def _blocks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """The part in pieces that end between tags."""
    rest = b""
    with archive.open(name) as part:
        while block := part.read(BLOCK):
            whole, mark, tail = block.rpartition(b"<")
            yield rest + whole
            rest = mark + tail


def _check_excel_part(blocks: Iterator[bytes], source: str) -> None:
    """Cells that are formatted but empty end in `/>`, and take no memory. A cell need not give its place."""
    values = height = width = 0
    for block in blocks:
        values += block.count(b"<v>") + block.count(b"<is>") + block.count(b"<si>")
        if places := re.findall(rb' r="([A-Z]{1,3})(\d{1,9})"[^/>]*>', block):
            letters, rows = zip(*places, strict=True)
            height, width = max(height, *map(int, set(rows))), max(width, *map(_column_number, set(letters)))
        within(CELLS, max(values, height * width), source)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))
