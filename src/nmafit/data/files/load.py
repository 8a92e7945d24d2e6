"""Opens whatever the user gave."""

import os
from pathlib import Path
from typing import Any

from nmafit.data.columns.limits import LIMITS, within
from nmafit.data.columns.sheet import Sheet
from nmafit.data.files.location import path_of
from nmafit.errors import InputError
from nmafit.spec.reading import Reading

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def load(data: Any, reading: Reading, *, sheet: str | None = None, called: str = "data") -> Sheet:
    """The table in a file or a frame. `BOOK.xlsx#SHEET` is one sheet of a workbook."""
    if not isinstance(data, str | os.PathLike):
        from nmafit.data.files.frame import from_frame

        return from_frame(data, reading, called)
    source, named_sheet = _located(os.fspath(data))
    return _from_file(source, named_sheet or sheet, reading).replace(inputs=(str(path_of(source).absolute()),))


def _from_file(source: str, sheet: str | None, reading: Reading) -> Sheet:
    if Path(source).suffix.lower() in WORKBOOKS:
        from nmafit.data.files.workbook import from_workbook

        return from_workbook(_bytes(source, "bytes in a workbook"), source, sheet, reading)
    if sheet:
        raise InputError(f"--sheet is for workbooks, and {source} is read as text.", option="sheet", source=source)
    from nmafit.data.files.text import from_text

    return from_text(_bytes(source, "bytes"), source, reading)


def _located(name: str) -> tuple[str, str | None]:
    """The file and the sheet that a name stands for."""
    book, _, sheet = name.rpartition("#")
    return (book, sheet) if book.lower().endswith(WORKBOOKS) else (name, None)


def _bytes(source: str, limit: str) -> bytes:
    try:
        with path_of(source).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            within(limit, size, source)
            content = file.read((size or LIMITS[limit]) + 1)  # a pipe has no size
    except OSError as error:
        raise InputError(f"{source} cannot be read: {error.strerror}.", source=source) from None
    within(limit, len(content), source)
    return content
