"""Outcomes whose columns stand side by side: `rPASI90` and `nPASI90`, `OverallM` and `OverallSD`, `pain_r1`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nmafit.data.columns import synonyms
from nmafit.data.columns.cells import WORD, heading_key, heading_words
from nmafit.data.columns.guesses import count_columns, is_background, is_by_arm, is_share
from nmafit.data.columns.questions import Question
from nmafit.data.columns.roles import numbered, role_of, stated
from nmafit.data.columns.sheet import Sheet
from nmafit.errors import listing

OUTCOME_ROLES = frozenset([*synonyms.NUMERIC, "y"])
OF_ONE_OUTCOME = frozenset([*synonyms.ESTIMATES, *synonyms.SPREADS, "upper"])
"""Roles that two outcomes cannot share, as they can `n`."""
GLUED_BEFORE = ("events", "event", "mean", "sd", "se", "r", "n")
GLUED_AFTER = ("events", "mean", "sd", "se")
MAX_MARK_WORDS = 4
FILLERS = frozenset(["number", "no", "of", "in", "the", "per", "each", "arm", "group", "seen", "observed"])
"""Words that alone name no outcome, as in `Number of events in arm`."""


class Part(NamedTuple):
    """One way to read a heading as an outcome's name and a role."""

    outcome: str
    role: str
    """With its arm's number, if the heading has one."""
    is_glued: bool
    """Nothing sets the role apart from the name, as in `rsae`; but so too in `remission`."""


def _parts(heading: str) -> Iterator[Part]:
    """Every way in which some of the heading's words name a role, and the rest an outcome."""
    if role_of(heading) or len(heading) > 200:
        return
    spans = [word.span() for word in re.finditer(WORD, heading)]
    for length in range(1, min(len(spans), MAX_MARK_WORDS + 1)):
        for first in range(len(spans) - length + 1):
            start, end = spans[first][0], spans[first + length - 1][1]
            is_inner = first > 0 and first + length < len(spans)
            if is_inner and (heading[start - 1].isalnum() or heading[end].isalnum()):
                continue
            if role := _role_of_mark(heading[start:end]):
                name = heading[:start] + heading[end:].lstrip("_. ")
                yield Part(re.sub(r"^[\W_]+|[\W_]+$", "", name), role, False)
    if len(spans) == 1:
        word = heading[slice(*spans[0])]
        for mark in GLUED_BEFORE:
            if word.lower().startswith(mark):
                yield Part(word[len(mark) :], role_of(mark) or mark, True)
        for mark in GLUED_AFTER:
            if word.lower().endswith(mark):
                yield Part(word[: -len(mark)], role_of(mark) or mark, True)


def _role_of_mark(mark: str) -> str | None:
    stem, arm = (None if role_of(mark) else numbered(mark, prefixes="arm")) or (mark, "")
    role = "mean" if stem.lower() == "m" else role_of(stem)
    return f"{role}{arm}" if role in OUTCOME_ROLES else None


def columns_of(sheet: Sheet, outcome: str) -> dict[str, str]:
    """The column for each role that bears the outcome's name. Its bare name is left to the caller."""
    key = heading_key(outcome)
    claims = [(part, name) for name in sheet.columns for part in _parts(name) if heading_key(part.outcome) == key]
    columns = {part.role: name for part, name in sorted(claims, key=lambda claim: not claim[0].is_glued)}
    if "y" in columns and "mean" not in columns and "sd" in columns:
        columns["mean"] = columns.pop("y")
    return columns


def outcome_of(heading: str, role: str) -> str:
    """The outcome's name in a heading that fills this role: "change" in `change_mean`, or in `change`."""
    return next((part.outcome for part in _parts(heading) if part.role == role and not part.is_glued), heading)


def with_outcome(sheet: Sheet, columns: dict[str, str]) -> Sheet:
    """The sheet with these columns in their roles. Columns of other outcomes step aside, to be covariates at most."""
    roles = {role.rstrip("0123456789") for role in columns}
    taken = set(OF_ONE_OUTCOME)
    if roles.isdisjoint(synonyms.SPREADS) and "events" not in roles:
        taken -= {*synonyms.SPREADS, "upper"}  # it has no spread of its own, so the table's serves
    others = [
        name for name in sheet.columns if role_of(name) in taken and name not in {*columns.values(), *sheet.stated}
    ]
    sheet = sheet.renamed({name: f"{name} (other)" for name in others})
    # A role that the user gave stays theirs.
    return stated(sheet, {role: name for role, name in columns.items() if role not in sheet.stated})


def outcome_names(sheet: Sheet, *, with_means: bool = True) -> list[str]:
    """The outcomes that have all the columns that they need, and then the columns of counts over a common `n`.

    Beside a known outcome, `age_mean` and `age_sd` are a covariate; `with_means=False` passes over all such.
    """
    parts_by_key: dict[str, list[tuple[Part, str]]] = {}
    for name in sheet.columns:
        for part in _parts(name):
            parts_by_key.setdefault(heading_key(part.outcome), []).append((part, name))
    bare = {heading_key(name): name for name in sheet.columns if name not in synonyms.ROLES}
    sides = {word for side in synonyms.SIDES for word in side}
    names: list[str] = []
    used: set[str | None] = set()
    for key, claims in parts_by_key.items():
        if not key or key in sides or (len(claims) + (key in bare) < 2 and claims[0][0].is_glued):
            continue
        roles = {part.role.rstrip("0123456789") for part, _ in claims}
        if _is_filler(claims[0][0].outcome) or not _differs_by_arm(sheet, claims):
            used |= {name for _, name in claims}
        elif not with_means and not roles.isdisjoint(synonyms.SPREADS):
            used |= {bare.get(key), *(name for _, name in claims)}
        elif _is_complete(roles, has_bare_column=key in bare) and any(name not in used for _, name in claims):
            used |= {bare.get(key), *(name for _, name in claims)}
            names.append(claims[0][0].outcome)
    names = [name for name in names if not is_background(name) and not is_share(name)]
    counts = [name for name in count_columns(sheet) if name not in used] if "n" in sheet else []
    return [*names, *map(sheet.heading, counts)]


def _is_filler(name: str) -> bool:
    words = [word for word in heading_words(name.lower()) if not word.isdigit()]
    return bool(words) and FILLERS.issuperset(words)


def _differs_by_arm(sheet: Sheet, claims: list[tuple[Part, str]]) -> bool:
    """False for a study's total of events, typed on each of its rows."""
    counts = [name for part, name in claims if part.role == "events"]
    return all(is_by_arm(sheet, name, sheet.parsed(name)[0]) for name in counts if sheet.filled(name).any())


def _is_complete(roles: set[str], *, has_bare_column: bool) -> bool:
    if "events" in roles or (has_bare_column and "n" in roles):
        return True
    return (has_bare_column or not roles.isdisjoint(synonyms.ESTIMATES)) and not roles.isdisjoint(synonyms.SPREADS)


def which_outcome(source: str, names: list[str], advice: str = "") -> Question:
    """The question that offers each of these outcomes."""
    if len(names) > 1:
        cause = f"{source} holds several outcomes: {listing(names, 40)}. Pick one with --outcome NAME."
    else:
        cause = f"{source}: no heading says which column holds the outcome. Name it with --outcome NAME."
    answers = [{"outcome": name} for name in names]
    return Question(f"{cause} {advice}".strip(), answers, is_choice=True, option="outcome", source=source)
