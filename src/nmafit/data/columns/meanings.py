"""Decides, or asks, what the columns mean that other tools use in more than one way."""

from typing import get_args

import numpy as np

from nmafit.data.columns import synonyms
from nmafit.data.columns.cells import heading_key, name_key
from nmafit.data.columns.roles import ROLES, has_estimates, lacking
from nmafit.data.columns.sheet import Sheet
from nmafit.data.columns.synonyms import RATIOS, SPREADS
from nmafit.errors import InputError, listing
from nmafit.spec.reading import Measure, Reading

MEASURE_NAMES = [measure.replace("-", " ") for measure in get_args(Measure)]


def has_arm_outcome(sheet: Sheet) -> bool:
    counts = "events" in sheet and ("n" in sheet or "exposure" in sheet)
    spread = any(role in sheet for role in SPREADS)
    return counts or any(role in sheet for role in RATIOS) or (has_estimates(sheet) and spread)


def no_outcome(sheet: Sheet) -> InputError:
    """The error for a table whose outcome columns are not all there."""
    if has_estimates(sheet):
        doubtful = [name for name in sheet.columns if heading_key(name) in ("v", "var", "s", "error", "err")]
        if doubtful:
            name = doubtful[0]
            return InputError(
                f"{sheet.source}: the column '{name}' could be an SE, an SD or a variance. Say which: "
                f"--columns se={name}, sd={name} or variance={name} (the square of the SE).",
                option="columns",
                source=sheet.source,
            )
        return lacking(sheet, "there is no se or sd column, and no interval", ["se"])
    if "events" in sheet:
        return lacking(sheet, "there are events, but no n or exposure column", ["n"])
    numeric = [name for name in sheet.columns if name not in ROLES and not sheet.parsed(name)[1].any()]
    if "n" in sheet and "sd" not in sheet and numeric:
        return InputError(
            f"{sheet.source}: there is no events column. If one of {listing(numeric)} holds the events, say which, "
            f"as in --columns 'events={numeric[0]}'. For an ordered outcome, give --categories.",
            option="columns",
            source=sheet.source,
        )
    cause = "there are no outcome columns (events and n; events and exposure; mean, sd and n; or diff and se)"
    return lacking(
        sheet, cause, ["diff" if "comparator" in sheet else "mean"] if {*SPREADS} & {*sheet.columns} else ["events"]
    )


def settle_meanings(sheet: Sheet, reading: Reading) -> Sheet:
    if "y" in sheet and "mean" not in sheet and {*SPREADS} & {*sheet.columns}:
        sheet = sheet.renamed({"y": "mean" if "diff" in sheet else _meaning_of_y(sheet, reading)})
    if "mean" in sheet and "variance" in sheet and not {"se", "sd"} & {*sheet.columns}:
        name = sheet.heading("variance")
        if "variance" not in sheet.stated and heading_key(name) != "vi":
            raise InputError(
                f"{sheet.source}: '{name}' could be the variance of the patients or of their mean. If it is "
                f"the square of the SE, give --columns 'variance={name}'; otherwise add an sd column.",
                option="columns",
                source=sheet.source,
            )
    return with_measure(sheet, reading)


def with_measure(sheet: Sheet, reading: Reading) -> Sheet:
    """What the contrasts measure, from the headings and the user's word."""
    names = [sheet.heading("diff")] * ("diff" in sheet) + [role for role in RATIOS if role in sheet]
    said = {own for own, keys in synonyms.MEASURES.items() if {*map(heading_key, names)} & {*keys.split()}}
    said |= {measure.replace("-", " ") for measure in (sheet.measure, reading.measure) if measure}
    if names and (column := sheet.find("measure")):
        by_name = {own: own for own in MEASURE_NAMES} | {
            key: own for own, keys in synonyms.MEASURES.items() for key in keys.split()
        }
        listed = {by_name.get(name_key(name)) for name in sheet.labels(column).names if name}
        if None not in listed:
            said, sheet = said | set(filter(None, listed)), sheet.without(column)
    if len(said) > 1:
        raise InputError(
            f"{sheet.source}: one analysis cannot mix a {' and a '.join(sorted(said))}. "
            "Check --measure, or leave a column out with --ignore-columns.",
            option="measure",
            source=sheet.source,
        )
    return sheet.replace(measure=next(iter(said), None))


def _meaning_of_y(sheet: Sheet, reading: Reading) -> str:
    if reading.outcome_type in ("continuous", "contrast"):
        return "mean" if reading.outcome_type == "continuous" else "diff"
    if "sd" in sheet:
        return "mean"
    study, y = sheet.labels("study").code, sheet.parsed("y")[0]
    empty = np.bincount(study, ~sheet.filled("y"))
    if (empty == 1).all():
        return "diff"
    if not empty.any() and not (np.bincount(study, y == 0) == 1).all():
        return "mean"
    name = sheet.heading("y")
    odd = empty != 1 if (empty == 1).mean() > 0.5 else empty > 0
    problems = sheet.problems()
    problems.each(
        odd[study] & ((empty[study] == 0) | np.isnan(y)) if odd.any() else np.arange(len(y)) == np.argmax(y == 0),
        f"{name} could be arms' means (none empty) or contrasts (one empty in each study), and this row "
        f"fits neither. Mend it, or give --columns mean={name} or --columns diff={name}.",
    )
    problems.refuse()
    raise AssertionError
