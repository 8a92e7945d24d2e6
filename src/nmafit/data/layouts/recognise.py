"""Tells the layouts apart."""

import re

from nmafit.data.build.selection import Selection
from nmafit.data.build.studies import told_apart_by_year
from nmafit.data.columns import synonyms
from nmafit.data.columns.roles import numbered, role_of
from nmafit.data.columns.sheet import Sheet
from nmafit.data.columns.side_by_side import outcome_names, which_outcome
from nmafit.data.layouts import wide
from nmafit.data.layouts.slots import BY_STUDY, find_slots
from nmafit.errors import InputError
from nmafit.spec.reading import Reading


def reshape(sheet: Sheet, reading: Reading, selection: Selection) -> Sheet | None:
    """The selected studies with one row for each arm, or `None` if no row holds several arms."""
    if sheet.find("Analysis number") and sheet.find("Experimental N"):
        from nmafit.data.layouts.revman import as_pairs

        sheet = as_pairs(sheet, reading, selection)
    elif "treatment" not in sheet and sum(bool(re.match(r"[A-Za-z] ?:", name)) for name in sheet.columns) > 1:
        from nmafit.data.layouts.lecture import from_lecture

        return selection.without_excluded(from_lecture(sheet))
    _check_one_outcome(sheet)
    layout = find_slots(sheet)
    if layout is None:
        return None
    sheet, slots = layout
    sheet = told_apart_by_year(sheet, least=1)
    sheet = selection.of_outcome(selection.without_excluded(wide.with_studies(sheet, slots)))
    sheet = selection.filtered(sheet, among=sheet.columns.keys() - {"treatment"})
    if not sheet:
        raise InputError(f"{sheet.source}: no study is left to analyse.", source=sheet.source)
    if len(slots) > 2 or sheet.layout.startswith(BY_STUDY):
        return wide.by_study(sheet, slots)
    from nmafit.data.layouts.pairs import by_pair

    return by_pair(sheet, slots, reading)


def _check_one_outcome(sheet: Sheet) -> None:
    """In a table of numbered arms, headings such as `event1_ORR` and `event1_DCR` leave a choice of outcome."""
    stems = {role_of(parts[0]) for name in sheet.columns if (parts := numbered(name))}
    if (
        "treatment" in sheet
        or "treatment" not in stems
        or {*stems, *map(role_of, sheet.columns)} & {*synonyms.ESTIMATES}
    ):
        return
    if len(names := outcome_names(sheet)) > 1:
        raise which_outcome(sheet.source, names, "Or say what the columns hold with --columns.")
