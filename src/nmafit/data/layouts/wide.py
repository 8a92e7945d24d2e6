"""Stacks the arms that a row holds side by side."""

import numpy as np

from nmafit.arrays import Ints
from nmafit.data.columns.cells import heading_key, label
from nmafit.data.columns.guesses import guessed
from nmafit.data.columns.limits import within
from nmafit.data.columns.problems import rows
from nmafit.data.columns.questions import Question
from nmafit.data.columns.roles import named_arms, role_of, with_fallback
from nmafit.data.columns.sheet import Column, Sheet, packed
from nmafit.data.columns.synonyms import ESTIMATES
from nmafit.data.layouts.slots import BY_STUDY, Slot


def with_studies(sheet: Sheet, slots: list[Slot]) -> Sheet:
    """Rows without a study column are numbered."""
    within("arms", len(sheet), sheet.source)
    if "study" in sheet:
        return sheet
    sheet = sheet.having(study=np.arange(1.0, len(sheet) + 1)).replace(origins=sheet.origins | {"study": "(each row)"})
    if len(slots) > 2 or sheet.layout.startswith(BY_STUDY):
        return sheet
    return sheet.noting(
        f"{sheet.source} has no study column, so each row is a study of its own. A multi-arm trial needs one."
    )


def by_study(sheet: Sheet, slots: list[Slot]) -> Sheet:
    """The arms of a table in which each row is a whole study."""
    studies = sheet.labels("study")
    shared = (np.bincount(studies.code) > 1)[studies.code] & ~studies.unnamed()
    if shared.any():
        names = [
            f"{studies.at(row)} (row {sheet.line[row]})" if again else studies.at(row)
            for row, again in enumerate(shared)
        ]
        sheet = sheet.having(study=packed(names)).noting(
            f"{sheet.source}, {rows(sheet.line[shared])}: rows with one name are read as separate studies."
        )
    arms, row, slot = stacked(sheet, slots)
    problems = sheet.problems()
    count = np.bincount(row, minlength=len(sheet))
    if name := next((name for name in arms.columns if heading_key(name) in ("na", "narms")), None):
        said = sheet.numbers(name, problems)
        problems.each(
            (said != count) & (said > 0), lambda at: f"{name} is {said[at]:.10g}, but the row has {count[at]} arms."
        )
        arms = arms.without(name)
    problems.refuse()
    if "time[]" in arms and "n" in arms and "events" in arms and "followup" not in arms:
        arms = arms.renamed({"time[]": "followup"})
    if "y" in arms and "sd" not in arms and not arms.filled("y")[slot == 0].any():
        arms = arms.renamed({"y": "diff"})
    if "diff" in arms and "variance_baseline" not in arms and (name := arms.find("v")):
        arms = arms.renamed({name: "variance_baseline"})
    return arms.replace(layout=sheet.layout or BY_STUDY)


def stacked(sheet: Sheet, slots: list[Slot]) -> tuple[Sheet, Ints, Ints]:
    """One row for each arm that is there, with the row and the slot that it came from."""
    present = np.column_stack([_present(sheet, slot) for slot in slots])
    problems = sheet.problems()
    problems.each(present.sum(axis=1) == 0, "the row has no arm. Fill it in, or delete it.")
    problems.refuse()
    row, place = np.nonzero(present)
    within("arms", len(row), sheet.source)
    shared = sheet.without(*(name for slot in slots for name in slot.columns.values()))
    within("cells", len(row) * len(shared.columns), sheet.source)
    cells_by_stem: dict[str, np.ndarray] = {}
    for index, slot in enumerate(slots):
        here = np.flatnonzero(place == index)
        for stem, name in slot.columns.items():
            texts = np.array(sheet.cells(name), object)[row[here]]
            cells_by_stem.setdefault(stem, np.full(len(row), "", object))[here] = texts
        if slot.treatment:
            cells_by_stem.setdefault("treatment", np.full(len(row), "", object))[here] = slot.treatment
    columns: dict[str, Column] = {stem: packed(texts.tolist()) for stem, texts in cells_by_stem.items()}
    origins = {stem: _origin(sheet, slots, stem) for stem in cells_by_stem}
    origins.setdefault("treatment", "(the headings)")
    if len(cells_by_stem) == 3 and "time" in cells_by_stem and "events" in map(role_of, cells_by_stem):
        columns["exposure"] = columns.pop("time")  # netmeta's name for an arm's person-time
        origins["exposure"] = origins["time"]
    stated = {stem for slot in slots for stem, name in slot.columns.items() if name in sheet.stated}
    arms = named_arms(
        sheet.replace(columns=columns, line=sheet.line[row], stated=frozenset(stated), headings={}, origins=origins)
    )
    arms = with_fallback(arms, "treatment")
    if "study" in arms and heading_key(arms.heading("study")) == "name":
        arms = arms.renamed({"study": arms.heading("study")})  # as in `trt1name`, the name is the arm's
    # A row's own `n` is the sum of its arms'.
    shared = shared.without(
        *(name for name in shared.columns if name in arms or role_of(name) in arms.columns.keys() - {"y"})
    ).take(row)
    _check_not_shared(named_arms(shared), arms)
    whole = shared.replace(
        columns=shared.columns | arms.columns,
        headings=shared.headings | arms.headings,
        origins=shared.origins | arms.origins,
    )
    return whole.replace(stated=sheet.stated | stated), row, place


def _check_not_shared(shared: Sheet, arms: Sheet) -> None:
    """A row's one n is the study's total, unless the user says that it is each arm's."""
    if "n" in shared and "n" not in shared.stated and "exposure" not in arms and ("events" in arms or "sd" in arms):
        heading = shared.heading("n")
        raise Question(
            f"{shared.source}: each row has several arms and one '{heading}', which may be their total. Name the "
            f"arms' own sizes with --columns n=STEM; or, if every arm has that size, give --columns 'n={heading}'.",
            guessed(arms, "n"),
            option="columns",
            source=shared.source,
        )


def _origin(sheet: Sheet, slots: list[Slot], stem: str) -> str:
    names = {slot.columns.get(stem) for slot in slots}
    headings = [sheet.origin(name) for name in sheet.columns if name in names]
    if len(headings) > 3:
        return f"{headings[0]} ... {headings[-1]}"
    return " / ".join(headings) or "(the headings)"


def _present(sheet: Sheet, slot: Slot) -> np.ndarray:
    """WinBUGS files pad an unused arm's `n` with 1, so a size alone shows an arm only under its treatment's name."""
    present = np.zeros(len(sheet), bool)
    for stem, name in slot.columns.items():
        role = role_of(stem)
        if role == "treatment":
            present |= np.array([bool(label(cell)) for cell in sheet.cells(name)], bool)
        elif role in ESTIMATES or (slot.treatment and role == "n"):
            present |= sheet.filled(name)
    return present
