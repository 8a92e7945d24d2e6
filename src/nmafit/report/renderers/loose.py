"""A file for each table and each figure."""

import csv
from collections.abc import Sequence
from pathlib import Path

from nmafit.data.columns.cells import as_text
from nmafit.report.blocks import Section
from nmafit.results.untyped import join_labels


def write_tables(report: Section, folder: Path) -> None:
    """CSV has no place for notes, so the user's caveats stand in every row."""
    folder.mkdir()
    for sheet in report.sheets:
        columns = dict(sheet.table.columns)
        if sheet.caveats:
            own = columns.get("caveat", [None] * len(sheet.table))
            columns["caveat"] = [join_labels(str(cell or ""), *sheet.caveats) for cell in own]
        with (folder / f"{sheet.name}.csv").open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(
                [as_text(cell) if isinstance(cell, str) else cell for cell in row]
                for row in (columns, *zip(*columns.values(), strict=True))
            )


def write_figures(report: Section, folder: Path, forms: Sequence[str]) -> None:
    folder.mkdir()
    for picture in report.pictures:
        for form in forms:
            (folder / f"{picture.name}.{form}").write_bytes(picture.images[form])
