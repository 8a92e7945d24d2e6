"""Binary outcomes that lack `events` or `n`, which follow from non-events, or from a percentage or a proportion."""

import numpy as np

from nmafit.data.columns import synonyms
from nmafit.data.columns.cells import half_of_last_digit, heading_key
from nmafit.data.columns.roles import with_fallback
from nmafit.data.columns.sheet import Sheet, packed

WHOLES = {"percent": 100, "proportion": 1}


def with_counts(sheet: Sheet) -> Sheet:
    """For a sheet with one row for each arm."""
    for role in WHOLES.keys() & sheet.stated & sheet.columns.keys():
        if "n" in (sized := with_fallback(sheet, "n")):
            return _with_events(sized, role)
    if "non_events" in sheet and "non_events" in sheet.stated:
        name = "non_events"
    elif "n" not in sheet and "exposure" not in sheet:
        name = next((name for name in sheet.columns if heading_key(name) in synonyms.NON_EVENTS), "")
    else:
        return sheet
    return _with_n(sheet, name) if name and "events" in sheet else sheet


def _with_n(sheet: Sheet, name: str) -> Sheet:
    problems = sheet.problems()
    events, non_events = (sheet.numbers(column, problems, counts=True) for column in ("events", name))
    problems.each(non_events < 0, f"{sheet.heading(name)} must be 0 or more.")
    problems.refuse()
    origins = sheet.origins | {"n": f"{sheet.origin('events')} + {sheet.origin(name)}"}
    return sheet.without(name).having(n=events + non_events).replace(origins=origins, stated=sheet.stated | {"n"})


def _with_events(sheet: Sheet, role: str) -> Sheet:
    """A share that no whole count gives, to the digits printed, stays a fraction, and is refused as one."""
    whole, heading = WHOLES[role], sheet.heading(role)
    if role == "percent":
        sheet = sheet.having(percent=packed([cell.replace("%", "") for cell in sheet.cells(role)]))
    problems = sheet.problems()
    share, n = sheet.numbers(role, problems) / whole, sheet.numbers("n", problems, counts=True)
    problems.each((share < 0) | (share > 1), f"{heading} must be from 0 to {whole}, if it is a {role}.")
    problems.refuse()
    events, nearest = share * n, np.floor(share * n + 0.5)
    rounding = n * np.array(list(map(half_of_last_digit, sheet.cells(role)))) / whole
    events = np.where(np.abs(events - nearest) <= rounding + 1e-6, nearest, events)
    origins = sheet.origins | {"events": f"{sheet.origin(role)} ({role} of n)"}
    sheet = sheet.without(role).having(events=events).replace(origins=origins, stated=sheet.stated | {"events"})
    return sheet.noting(f"Events are worked out from '{heading}', as the nearest whole count among each arm's n.")
