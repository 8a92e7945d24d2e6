"""Works out what each column holds, from its heading and the user's word."""

import re
from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np

from nmafit.data.columns import synonyms
from nmafit.data.columns.cells import heading_key
from nmafit.data.columns.sheet import Sheet
from nmafit.data.columns.synonyms import RATIOS
from nmafit.errors import InputError, listing

ARM_ROLES = synonyms.SHARED | synonyms.ARMS
ROLES = ARM_ROLES | synonyms.SURVIVAL
LEVEL = r"([89]\d(?:[.,]\d+)?) ?%"


@cache
def _meanings() -> dict[str, list[tuple[str, int]]]:
    found: dict[str, list[tuple[str, int]]] = {}
    for role, groups in ROLES.items():
        for rank, group in enumerate((heading_key(role), *groups)):
            for key in group.split():
                found.setdefault(key, []).append((role, rank))
    return found


def level_of(heading: str) -> float | None:
    """The level in a heading such as `Lower 90% CI`."""
    found = re.search(LEVEL, heading) if "%" in heading else None
    return found and float(found[1].replace(",", "."))


def _key(heading: str) -> str:
    """Equal for `HR (90% CI)` and `HR (95% CI)`."""
    return heading_key(re.sub(LEVEL, "95%", heading) if "%" in heading else heading)


def role_of(heading: str) -> str | None:
    """What a heading names in a table of arms, if the rest of the table is left aside."""
    key = _key(heading)
    certain = (role for role, _ in _meanings().get(key, ()))
    return next(certain, None) or next((r for r, keys in synonyms.FALLBACKS.items() if key in keys.split()), None)


def numbered(heading: str) -> tuple[str, int] | None:
    """The stem and the arm of a heading such as `r[,2]`, `N.2` or `arm2_events`."""
    if after := re.fullmatch(r"(?i)(.*?[^\W\d_])[\W_]*(?:(?<=[\W_])arm[\W_]*)?(\d{1,3})\W*", heading[:200]):
        return after[1], int(after[2])
    before = re.fullmatch(r"(?i)arm[\W_]*(\d{1,3})[\W_]*(\w.*)", heading)
    return (before[2], int(before[1])) if before else None


def known_headings(row: Iterable[str], stated: Iterable[str] = ()) -> int:
    """How many of these cells look like headings; the header is the row with most."""
    keys = {heading_key(heading) for heading in stated} | {"comparison"}

    def known(cell: str) -> bool:
        if heading_key(cell) in keys or role_of(cell):
            return True
        parts = numbered(cell) if cell[-1:] in "0123456789]" else None
        return parts is not None and role_of(parts[0]) not in (None, "study")

    return sum(known(cell) for cell in {cell.strip() for cell in row} if 0 < len(cell) < 60)


def named(sheet: Sheet, roles: Iterable[str]) -> Sheet:
    """The sheet with the columns for these roles under their own names."""
    wanted = set(roles) - sheet.stated
    claims: dict[str, dict[int, list[str]]] = {}
    for name in sheet.columns:
        for role, rank in _meanings().get(_key(name), ()):
            if role in wanted and name not in sheet.stated:
                claims.setdefault(role, {}).setdefault(rank, []).append(name)
    new = {}
    for role, by_rank in claims.items():
        first, *others = by_rank[min(by_rank)]
        if any(sheet.cells(other) != sheet.cells(first) for other in others):
            fraction = {first, *others} == {"n", "N"}
            raise InputError(
                f"{sheet.source}: each of the columns {listing([first, *others])} could be the {role}. "
                f"Say which, as in --columns '{role}={first}'."
                + " If n are the events among N, give --columns events=n,n=N."
                * fraction,
                option="columns",
                source=sheet.source,
            )
        new[first] = role
    return sheet.renamed(new)


def with_fallback(sheet: Sheet, role: str) -> Sheet:
    """Takes a doubtful heading for a role that the table needs and lacks."""
    found = [name for name in sheet.columns if heading_key(name) in synonyms.FALLBACKS[role].split()]
    return sheet if role in sheet or len(found) != 1 else sheet.renamed({found[0]: role})


def named_arms(sheet: Sheet) -> Sheet:
    """Names the columns of a table that has one row for each arm."""
    if not any(role_of(name) in ("events", "mean", "y", "diff", *RATIOS) for name in sheet.columns):
        sheet = _without_units(sheet)
    sheet = with_fallback(named_labels(named(sheet, ARM_ROLES)), "y")
    if not any(role in sheet for role in ("se", "se_diff", "lower", "variance")) and any(
        map(sheet.find, ("n", "y", "time"))
    ):
        # With nothing to give its precision, `hr` is a covariate such as the heart rate.
        plain = [role for role in RATIOS if role in sheet and not sheet.parsed(role)[1].any()]
        plain = [] if interval_column(sheet) else plain
        sheet = sheet.renamed({role: role.upper() for role in plain})
    if not has_estimates(sheet):
        sheet = with_fallback(sheet, "events")
    if "events" in sheet and ("n" not in sheet or sheet.find("e")):
        sheet = with_fallback(sheet, "exposure")
    if "sd" in sheet or ("events" in sheet and "exposure" not in sheet):
        sheet = with_fallback(sheet, "n")
    if not any(role in sheet for role in ("se", "se_diff", "sd")):
        sheet = with_fallback(sheet, "variance")
    return sheet


def _without_units(sheet: Sheet) -> Sheet:
    """`Mean (mmHg)` is the mean, if it is the only one. `Events (%)` are not the events."""
    claims: dict[str | None, list[str]] = {}
    for name in sheet.columns:
        parts = re.fullmatch(r"(.+?) ?[(\[][^%]*[)\]]", name[:200])
        claims.setdefault(role_of(name) or (parts and role_of(parts[1])), []).append(name)
    new = {
        own[0]: role for role in synonyms.WITH_UNITS if len(own := claims.get(role, [])) == 1 and not role_of(own[0])
    }
    if not {"mean", "events"} & {*new.values()}:
        return sheet
    said = listing(f"'{name}' as {role}" for name, role in new.items())
    return sheet.renamed(new).noting(f"{sheet.source}: the outcome is read from {said}.")


def named_labels(sheet: Sheet) -> Sheet:
    """Names the columns that tables of arms and of patients share."""
    sheet = named(sheet, synonyms.SHARED)
    by_arm = with_fallback(sheet, "treatment")
    # Arms numbered 1, 2 within each study are not treatments.
    if by_arm is not sheet and np.isnan(by_arm.parsed("treatment")[0]).all():
        sheet = by_arm
    return sheet.renamed({name: name[6:] for name in sheet.columns if re.match(r"(?i)covar\..", name)})


def interval_column(sheet: Sheet) -> str | None:
    """The column that holds both ends of an interval."""
    return next((name for name in sheet.columns if _key(name) in synonyms.INTERVALS), None)


def has_estimates(sheet: Sheet) -> bool:
    return any(role in sheet for role in ("mean", "y", "diff", *RATIOS))


def stated(sheet: Sheet, columns: Mapping[str, str]) -> Sheet:
    """Applies those of the user's ROLE=HEADING pairs whose heading this sheet has."""
    new: dict[str, str] = {}
    for role, heading in columns.items():
        found = {name: role} if (name := sheet.find(heading)) else stems(sheet, heading, role)
        if clash := new.keys() & found.keys():
            raise InputError(f"--columns gives two meanings to the column {listing(clash)}.", option="columns")
        new |= found
    return sheet.renamed(new).replace(stated=sheet.stated | {*new.values()})


def stems(sheet: Sheet, stem: str, role: str) -> dict[str, str]:
    """New names for the columns STEM1, STEM2 ... of a table with several arms in a row."""
    split = {name: parts for name in sheet.columns if (parts := numbered(name))}
    return {name: f"{role}{arm}" for name, (own, arm) in split.items() if heading_key(own) == heading_key(stem)}


def require(sheet: Sheet, *roles: str) -> None:
    if missing := [role for role in roles if role not in sheet]:
        raise lacking(sheet, f"there is no {' or '.join(missing)} column", missing)


def lacking(sheet: Sheet, cause: str, roles: Iterable[str]) -> InputError:
    """The error for columns that were not found."""
    example = ",".join(f"{role}=HEADING" for role in roles)
    headings = listing((sheet.heading(name)[:40] for name in sheet.columns), 30)
    return InputError(
        f"{sheet.source}: {cause}. The columns are: {headings}. Say what they hold with --columns {example}.",
        option="columns",
        source=sheet.source,
    )
