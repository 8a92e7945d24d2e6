"""Finds the arms in headings that stand side by side: `t[,1] r[,1]`, `T.1,R.1`, `dPlacebo`, `event.e,event.c`."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from nmafit.data.columns import synonyms
from nmafit.data.columns.cells import heading_key
from nmafit.data.columns.roles import lacking, named_arms, numbered, role_of, with_fallback
from nmafit.data.columns.sheet import Sheet
from nmafit.data.columns.synonyms import ESTIMATES, RATIOS
from nmafit.errors import listing

BY_STUDY = "one row for each study"
ARM_COLUMNS = {"treatment", *ESTIMATES, "n", "exposure", "sd", "se", "se_diff", "lower", "upper"}


class Slot(NamedTuple):
    """The place of one arm in each row."""

    columns: dict[str, str]
    """The sheet's column for each of the arm's."""
    treatment: str | None = None
    """Where the headings name it."""


def find_slots(sheet: Sheet) -> tuple[Sheet, list[Slot]] | None:
    """The places of the arms, if the headings show several."""
    if slots := _sided(sheet):
        return sheet.replace(layout=sheet.layout or "one row for each treatment and comparator"), slots
    if "treatment" in sheet:
        return None
    if slots := _numbered(sheet):
        pasted_listing = not sheet.layout and any("[," in name for name in sheet.columns)
        return sheet.replace(layout=f"{BY_STUDY} (WinBUGS)") if pasted_listing else sheet, slots
    if slots := _by_treatment(sheet):
        return sheet.replace(layout=f"{BY_STUDY}, with treatments in the headings"), slots
    return None


def _numbered(sheet: Sheet) -> list[Slot]:
    """Arms whose headings end in their number or letter, and each of which has a column of treatments."""
    by_arm: dict[int, dict[str, str]] = {}
    spelling: dict[str, str] = {}
    for name in sheet.columns:
        stem, arm = numbered(name) or _lettered(name) or ("", 0)
        if stem:
            stem = "treatment" if role_of(stem) == "treatment" and name in sheet.stated else stem
            by_arm.setdefault(arm, {})[spelling.setdefault(heading_key(stem), stem)] = name
    arms = [arm for arm in sorted(by_arm) if "treatment" in map(role_of, by_arm[arm])]
    for arm in by_arm.keys() - {*arms} if len(arms) > 1 else ():
        if lost := [
            name for stem, name in by_arm[arm].items() if role_of(stem) in ESTIMATES and sheet.filled(name).any()
        ]:
            raise lacking(sheet, f"no column names the treatment of {listing(lost)}", [f"treatment{arm}"])
    # `year1` is not an arm's; a column that several arms have, or that is known, is.
    uses = Counter(stem for arm in arms for stem in by_arm[arm])
    arm_columns = [
        {stem: name for stem, name in by_arm[arm].items() if uses[stem] > 1 or role_of(stem) in ARM_COLUMNS}
        for arm in arms
    ]
    return [Slot(columns) for columns in arm_columns] if len(arms) > 1 else []


def _lettered(heading: str) -> tuple[str, int] | None:
    """`treatment_a`, `n B`."""
    parts = re.fullmatch(r"(?i)(.+?)[\W_]+([a-f])", heading[:200])
    return parts and (parts[1], ord(parts[2].lower()) - ord("a") + 1)


def _sided(sheet: Sheet) -> list[Slot]:
    """A treatment and its comparator, each with columns such as `Control N` or `event.e`, or with neither."""
    sides: list[dict[str, str]] = [{}, {}]
    for name in sheet.columns:
        words = re.findall(r"[^\W_]+", name.lower())
        for side, marks in zip(sides, synonyms.SIDES, strict=True):
            for mark, rest in ((words[:1], words[1:]), (words[-1:], words[:-1])):
                if rest and mark[0] in marks and role_of("".join(rest)) in ARM_COLUMNS - {"treatment"}:
                    side["".join(rest)] = name
    shared = [stem for stem in sides[0] if stem in sides[1]]
    first, second = ({stem: side[stem] for stem in shared} for side in sides)
    if "treatment" not in sheet and (column := sheet.find("experimental")):
        first["treatment"] = column
    elif "treatment" in sheet:
        first["treatment"] = "treatment"
    if "comparator" in sheet and "treatment" in first and (shared or _compares(sheet)):
        return [Slot(first), Slot(second | {"treatment": "comparator"})]
    if not shared or ("treatment" not in first and (_numbered(sheet) or len(_by_treatment(sheet)) > 2)):
        return []
    if "treatment" in first or _text_columns(sheet):
        raise lacking(sheet, "the two treatments of each row are not both named", ["treatment", "comparator"])
    return [Slot(first, "Experimental"), Slot(second, "Control")]


def _compares(sheet: Sheet) -> bool:
    """Whether rows give an effect against `comparator`, with no row of their own for it."""
    named = with_fallback(named_arms(sheet), "diff")
    estimates = [named.filled(role) for role in ("diff", "y", *RATIOS) if role in named]
    arms = {(study, name) for study, name in zip(named.cells("study"), named.cells("treatment"), strict=True)}
    baselines = ~np.any(estimates, axis=0) & np.array(
        [pair in arms for pair in zip(named.cells("study"), named.cells("comparator"), strict=True)]
    )
    if not estimates or baselines.any() or ("y" in named and "sd" in named):
        return False
    return bool(sheet.parsed("comparator")[1].any() or not sheet.parsed("treatment")[1].any())


def _text_columns(sheet: Sheet) -> list[str]:
    return [name for name in sheet.columns if name not in synonyms.SHARED and sheet.parsed(name)[1].any()]


def _by_treatment(sheet: Sheet) -> list[Slot]:
    """Stata's form, in which what follows the variable's name is the treatment's."""
    for stems in synonyms.STUBS:
        by_stem = [
            {name[len(stem) :].strip("_. "): name for name in sheet.columns if name.lower().startswith(stem)}
            for stem in stems
        ]
        names = [name for name in by_stem[0] if name and all(name in by_name for by_name in by_stem)]
        if len(names) < 2:
            continue
        if all(map(str.isdigit, names)) and any(map(numbered, _text_columns(sheet))):
            raise lacking(sheet, "it is not clear which columns name the treatments", ["treatment"])
        unpaired = [
            by_name[name]
            for by_name in by_stem
            for name in by_name
            if name not in names and not sheet.filled(by_name[name]).all()
        ]
        if unpaired := [name for name in unpaired if not sheet.parsed(name)[1].any() and not role_of(name)]:
            raise lacking(
                sheet,
                f"{listing(unpaired)} lacks one of {listing(stems)}; mend the headings, or give --ignore-columns",
                ["treatment"],
            )
        return [
            Slot({stem: by_name[name] for stem, by_name in zip(stems, by_stem, strict=True)}, name) for name in names
        ]
    return []
