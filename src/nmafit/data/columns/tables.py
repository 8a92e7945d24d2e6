"""Opens the user's tables, tells arms from patients, and names and selects what is in them."""

from collections.abc import Container
from contextlib import suppress
from typing import Any, NamedTuple

from nmafit.data.build.selection import Selection
from nmafit.data.build.studies import filled_down, told_apart
from nmafit.data.columns import roles, synonyms
from nmafit.data.columns.compound import taken_apart
from nmafit.data.columns.limits import within
from nmafit.data.columns.meanings import has_arm_outcome, no_outcome, settle_meanings
from nmafit.data.columns.sheet import Sheet
from nmafit.data.files.load import load
from nmafit.errors import InputError, unknown
from nmafit.spec.reading import Reading

PATIENT_ROLES = ("y", *synonyms.SURVIVAL)


class Tables(NamedTuple):
    """Sheets with one row for each arm or patient. None of them is empty."""

    arms: Sheet | None
    patients: list[Sheet]
    covariates: Sheet | None
    notes: list[str]
    """Of the sheets in which nothing was left."""
    inputs: tuple[str, ...]


def gather(data: Any, reading: Reading, patients: Any) -> Tables:
    if patients is not None and reading.ipd:
        raise InputError("Give the patient rows once: as `patients` or as `ipd`.")
    further = reading.ipd if patients is None else patients
    main = load(data, reading, sheet=reading.sheet)
    ipd = None if further is None else load(further, reading, called="patients")
    covariates = load(reading.covariates, reading) if reading.covariates else None
    names = load(reading.treatment_names, reading) if reading.treatment_names else None
    _check_headings([sheet for sheet in (main, ipd, covariates) if sheet], reading)

    selection = Selection(reading)
    arms = _as_arms(_prepared(main, reading, selection, without=PATIENT_ROLES[1:]), reading, selection)
    rows = [] if arms is not None else [_as_patients(main, reading, selection, alone=True)]
    if ipd:
        rows.append(_as_patients(ipd, reading, selection, survival=bool(rows) and "y" not in rows[0]))
    if covariates:
        covariates = _prepared(covariates, reading, None, without=[*synonyms.ARMS, *PATIENT_ROLES])
    sheets = [*([] if arms is None else [arms]), *rows]
    if names or sheets[0].codes:
        *sheets, covariates = _with_names([*sheets, covariates], names)
    sheets = [selection.filtered(sheet) for sheet in sheets]
    if covariates:
        selection.filtered(covariates, fallback=True)
    sheets = [selection.in_step(sheet) for sheet in sheets]
    selection.finish()
    _check_complete_cases(rows, reading)
    if not any(sheets):
        raise InputError(f"{main.source}: no study is left to analyse.", source=main.source)
    notes = [note for sheet in sheets if not sheet for note in sheet.notes]
    inputs = tuple(path for sheet in (*sheets, covariates, names) if sheet is not None for path in sheet.inputs)
    if arms is not None:
        arms = sheets.pop(0)
    arms = settle_meanings(arms, reading) if arms else None
    return Tables(arms, list(filter(None, sheets)), covariates, notes, inputs)


def _check_headings(sheets: list[Sheet], reading: Reading) -> None:
    for role in reading.columns:
        if role.rstrip("0123456789") not in roles.ROLES and role not in roles.ROLES:
            raise unknown("--columns role", role, roles.ROLES)
    for heading in (*reading.columns.values(), *reading.ignore_columns):
        if not any(sheet.find(heading) or roles.stems(sheet, heading, "") for sheet in sheets):
            raise unknown("column", heading, dict.fromkeys(name for sheet in sheets for name in sheet.columns))


def _check_complete_cases(rows: list[Sheet], reading: Reading) -> None:
    for name in reading.complete_cases:
        if not any(sheet.find(name) for sheet in rows):
            raise unknown("column of patient rows", name, [own for sheet in rows for own in sheet.columns])


def _prepared(sheet: Sheet, reading: Reading, selection: Selection | None, without: Container[str]) -> Sheet:
    """The sheet with the user's word on its columns applied, apart from the roles in `without`."""
    for heading in reading.ignore_columns:
        sheet = sheet.without(*([name] if (name := sheet.find(heading)) else roles.stems(sheet, heading, "")))
    columns = {role: heading for role, heading in reading.columns.items() if role not in without}
    if "y" in columns and list(columns.values()).count(columns["y"]) > 1:
        del columns["y"]  # one heading in both files: the arms' events and the patients' y
    sheet = roles.named_labels(roles.stated(sheet, columns))
    return selection.outcome_columns(sheet) if selection and reading.outcome else sheet


def _as_arms(sheet: Sheet, reading: Reading, selection: Selection) -> Sheet | None:
    """The sheet with one row for each arm, or `None` if its rows seem to be patients."""
    sheet = roles.named(sheet, ["comparator"])
    reshaped = None
    if "treatment" not in sheet or "comparator" in sheet or not has_arm_outcome(roles.named_arms(sheet)):
        from nmafit.data.layouts.recognise import reshape

        reshaped = reshape(sheet, reading, selection)
    sheet = roles.named_arms(sheet if reshaped is None else reshaped)
    roles.require(sheet, "study", "treatment")
    if reading.categories:
        from nmafit.data.convert.ordered import has_counts, named_counts

        if reshaped is None and not has_counts(sheet, reading):
            return None
        sheet = named_counts(sheet, reading)
    elif not has_arm_outcome(sheet := taken_apart(sheet)):
        if reshaped is not None or not _has_patients(sheet):
            raise no_outcome(sheet)
        return None
    if reshaped is None:
        within("arms", len(sheet), sheet.source)
        sheet = selection.of_outcome(selection.without_excluded(told_apart(filled_down(sheet))))
    if reading.only and sheet:
        # A condition could remove the empty cells that mark contrasts; but it may also be what makes them clear.
        with suppress(InputError):
            sheet = settle_meanings(sheet, reading)
    return sheet


def _has_patients(sheet: Sheet) -> bool:
    """Arms with several rows each; an arm may be repeated, but not most of them."""
    studies, treatments = sheet.labels("study"), sheet.labels("treatment")
    arms = len(set((studies.code * len(treatments.names) + treatments.code).tolist()))
    return len(sheet) >= 2 * arms


def _as_patients(
    sheet: Sheet, reading: Reading, selection: Selection, *, alone: bool = False, survival: bool = False
) -> Sheet:
    from nmafit.data.build.patients import complete_cases, has_patient_outcome, named_patients

    sheet = _prepared(sheet, reading, selection, without=synonyms.ARMS)
    roles.require(sheet, "study", "treatment")
    sheet = named_patients(sheet, survival or reading.outcome_type == "survival")
    if alone and not reading.categories and not has_patient_outcome(sheet):
        raise roles.lacking(
            sheet, "there are no outcome columns, for arms (such as events and n) or for patients (y)", ["y"]
        )
    sheet = selection.of_outcome(selection.without_excluded(sheet))
    return complete_cases(sheet, reading.complete_cases) if sheet else sheet


def _with_names(sheets: list[Any], table: Sheet | None) -> list[Any]:
    from nmafit.data.build.treatments import read_names, with_names

    names, origin = sheets[0].codes, "The key above the table"
    if table:
        names, origin = read_names(table, sheets[0].labels("treatment").names), table.source
    return [with_names(sheet, names, origin) if sheet and "treatment" in sheet else sheet for sheet in sheets]
