"""Which rows belong to one study, where its name alone does not say."""

import numpy as np

from nmafit.arrays import Bools
from nmafit.data.columns.sheet import Sheet, packed
from nmafit.errors import listing

YEARS = ("year", "study year", "publication year", "year of publication", "pubyear")


def told_apart(sheet: Sheet) -> Sheet:
    """Where codes or years show that two studies share a name, adds them to the name. Rows are arms."""
    name = next(filter(None, map(sheet.find, ("studyn", "studyid", "id"))), "study")
    if name != "study":
        studies, codes = sheet.labels("study"), sheet.labels(name)
        pairs = set(zip(studies.code.tolist(), codes.code.tolist(), strict=True))
        # A code for each row, or for each treatment, is not a code for each study.
        if len(pairs) <= len(codes.names) and np.bincount(codes.code).min() > 1:
            sheet = _renamed(sheet, name, np.bincount([study for study, _ in pairs]) > 1)
    return told_apart_by_year(sheet, least=2)


def told_apart_by_year(sheet: Sheet, least: int) -> Sheet:
    """Smith in 2001 and Smith in 2005 are two trials, if each has the `least` rows that a trial takes."""
    name = next(filter(None, map(sheet.find, YEARS)), None)
    if name is None or "study" not in sheet:
        return sheet
    study, year = sheet.labels("study").code, sheet.labels(name).code
    _, first, study_year = np.unique(study * len(sheet) + year, return_index=True, return_inverse=True)
    sound = (np.abs(sheet.parsed(name)[0] - 2000) < 100) & (np.bincount(study_year)[study_year] >= least)
    shared = (np.bincount(study[first]) > 1) & (np.bincount(study, ~sound) == 0)
    # Where most studies have several years, those are times of measurement.
    return sheet if shared.sum() > max(1, len(shared) / 2) else _renamed(sheet, name, shared)


def _renamed(sheet: Sheet, column: str, shared: Bools) -> Sheet:
    """Adds the column's value to the names of the `shared` studies."""
    if not shared.any():
        return sheet
    studies, marks = sheet.labels("study"), sheet.labels(column)
    names = [
        f"{studies.at(row)} ({marks.at(row)})" if shared[study] and studies.at(row) else studies.at(row)
        for row, study in enumerate(studies.code)
    ]
    twice = listing(studies.names[study] for study in np.flatnonzero(shared))
    return sheet.having(study=packed(names)).noting(
        f"The column '{column}' tells apart studies of one name: {twice}. "
        f"If each name is one trial, give --ignore-columns '{column}'."
    )


def filled_down(sheet: Sheet) -> Sheet:
    """Extraction sheets name a study on its first row only. That is taken to be so if it is for every study."""
    if not (blank := np.array([not cell.strip() for cell in sheet.cells("study")])).any():
        return sheet
    starts = np.flatnonzero(~blank)
    if blank[0] or np.diff([*starts, len(sheet)]).min() < 2:
        return sheet
    names = np.array(sheet.cells("study"), object)[starts[np.cumsum(~blank) - 1]]
    note = f"{sheet.source} names each study on its first row only; the rows below are read as its other arms."
    return sheet.having(study=packed(names.tolist())).noting(note)
