"""Picks the rows and the outcome that the user asked for, before anything in them is checked."""

import operator
import re
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Bools
from nmafit.data.columns import cells
from nmafit.data.columns.cells import heading_key, name_key
from nmafit.data.columns.problems import counted
from nmafit.data.columns.roles import numbered, role_of, stated
from nmafit.data.columns.sheet import Sheet, coded
from nmafit.errors import InputError, listing, unknown
from nmafit.spec.reading import Reading

ORDERINGS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


class Condition(NamedTuple):
    text: str
    column: str
    relation: str
    value: str

    @classmethod
    def of(cls, text: str) -> "Condition":
        parts = re.fullmatch(r"(.+?)(>=|<=|!=|==?|>|<)(.*)", text)
        if not parts:
            raise InputError(f"--only takes COLUMN=VALUE, or !=, <, <=, > or >=, not '{text}'.", option="only")
        return cls(text, parts[1].strip(), parts[2], parts[3].strip())

    def passes(self, sheet: Sheet, name: str, seen: dict[str, str]) -> Bools:
        """Which rows pass. A column of text adds its values to `seen`."""
        if self.relation in ORDERINGS:
            problems = sheet.problems()
            values = sheet.numbers(name, problems)
            problems.each(np.isnan(values), f"{self.column} is missing, so --only '{self.text}' cannot judge it.")
            problems.refuse()
            return ORDERINGS[self.relation](values, self._number(self.value))
        wanted = self.value.split("|")
        numbers, unread = sheet.parsed(name)
        if unread.any() or name in ("study", "treatment") or not self.value:
            labels = sheet.labels(name)
            seen |= {name_key(own): own for own in (*labels.names, *sheet.codes)}
            equal = labels.among(name_key(sheet.codes.get(v, v) if name == "treatment" else v) for v in wanted)
        else:
            equal = np.any([numbers == self._number(value) for value in wanted], axis=0)
        return ~equal if self.relation == "!=" else equal

    def check_values(self, seen: dict[str, str]) -> None:
        """Refuses a value that no row of a column of text has: it is likely mistyped."""
        for value in self.value.split("|"):
            if seen and value and name_key(value) not in seen:
                raise unknown(f"{self.column} value", value, filter(None, seen.values()), "only")

    def _number(self, text: str) -> float:
        try:
            return cells.number(text, cells.Marks("decimal"))
        except ValueError:
            raise InputError(f"--only '{self.text}' needs a number, not '{text}'.", option="only") from None


class Selection:
    """Applies to each table the choices that it has the columns for, and at the end refuses any left over."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.conditions = [Condition.of(text) for text in reading.only]
        self.used: set[tuple[str, str]] = set()
        self.studies: dict[str, str] = {}
        self.headings: dict[str, None] = {}
        self.values: dict[str, dict[str, str]] = {}
        self.left_out: set[tuple[str, str]] = set()
        """Arms that a condition removed, as keys; a study that went altogether has "" for its treatment."""

    def rows(self, sheet: Sheet) -> Sheet:
        return self.filtered(self.of_outcome(self.without_excluded(sheet)))

    def without_excluded(self, sheet: Sheet) -> Sheet:
        if not self.reading.exclude or "study" not in sheet:
            return sheet
        studies = sheet.labels("study")
        self.studies |= {name_key(name): name for name in studies.names}
        gone = studies.among(map(name_key, self.reading.exclude))
        return self._kept(sheet, ~gone, "--exclude")

    def of_outcome(self, sheet: Sheet) -> Sheet:
        """The rows of the chosen outcome, where a column names several."""
        wanted = self.reading.outcome
        if "outcome" not in sheet or not lists_outcomes(sheet):
            return sheet
        outcomes = sheet.labels("outcome")
        if wanted is None and len(outcomes.names) > 1:
            heading = sheet.heading("outcome")
            raise InputError(
                f"{sheet.source} holds several outcomes: {listing(name or '(empty)' for name in outcomes.names)}. "
                f"Pick one with --outcome NAME, or several that are the same with --outcome 'NAME|NAME'. "
                f"If all are one outcome, give --ignore-columns '{heading}'.",
                option="outcome",
                source=sheet.source,
            )
        if wanted is None:
            return sheet
        for name in wanted.split("|"):
            if not outcomes.among([name_key(name)]).any():
                raise unknown("outcome", name, outcomes.names)
        problems = sheet.problems()
        problems.each(outcomes.among([""]), "the outcome is not named.")
        problems.refuse()
        self.used.add(("outcome", wanted))
        return sheet.take(np.flatnonzero(outcomes.among(map(name_key, wanted.split("|")))))

    def filtered(self, sheet: Sheet, *, among: Container[str] | None = None, fallback: bool = False) -> Sheet:
        """`among` limits the columns. With `fallback`, only the conditions apply whose column no other table had."""
        self.headings |= dict.fromkeys(sheet.columns)
        for condition in self.conditions:
            name = sheet.find(condition.column)
            if name is None or not len(sheet) or (condition.text, sheet.source) in self.used:
                continue
            if (fallback and ("only", condition.text) in self.used) or (among and name not in among):
                continue
            self.used |= {("only", condition.text), (condition.text, sheet.source)}
            keep = condition.passes(sheet, name, self.values.setdefault(condition.text, {}))
            arms = _arms(sheet)
            kept = {arm for arm, passed in zip(arms, keep.tolist(), strict=True) if passed}
            self.left_out |= {arm for arm in set(arms) - kept if arm[1] and among is None}
            self.left_out |= {(study, "") for study in {arm[0] for arm in arms} - {arm[0] for arm in kept}}
            sheet = self._kept(sheet, keep, f"--only '{condition.text}'")
        return sheet

    def in_step(self, sheet: Sheet) -> Sheet:
        """Leaves out what a condition removed from another table, which alone had its column."""
        if not self.left_out or not len(sheet):
            return sheet
        gone = [arm in self.left_out or (arm[0], "") in self.left_out for arm in _arms(sheet)]
        return self._kept(sheet, ~np.array(gone), "--only")

    def finish(self) -> None:
        for name in self.reading.exclude:
            if name_key(name) not in self.studies:
                raise unknown("study", name, self.studies.values())
        for condition in self.conditions:
            if ("only", condition.text) not in self.used:
                raise unknown("column", condition.column, self.headings)
            condition.check_values(self.values[condition.text])
        if (outcome := self.reading.outcome) and ("outcome", outcome) not in self.used:
            raise unknown("outcome", outcome, self.headings)

    def outcome_columns(self, sheet: Sheet) -> Sheet:
        """Where outcomes stand side by side, as `pain_mean` and `death_r`, names the chosen one's columns."""
        wanted = self.reading.outcome
        if wanted is None or ("outcome" in sheet and lists_outcomes(sheet)):
            return sheet
        key, found = heading_key(wanted), {}
        for name in sheet.columns:
            own = heading_key(name)
            if own != key and (own.startswith(key) or own.endswith(key)):
                rest = own.removeprefix(key) if own.startswith(key) else own.removesuffix(key)
                stem, arm = numbered(rest) or (rest, "")
                if role := role_of(stem):
                    found[f"{role}{arm}"] = name
        roles = {role_of(name) for name in sheet.columns} | found.keys()
        if (own_column := sheet.find(wanted)) and not {"events", "mean", "diff"} & found.keys():
            spread, size = {"sd", "se"} & roles, {"n", "exposure"} & roles
            patients = size != {"n"} and len(sheet) > 2 * len(set(_arms(sheet)))
            found["y" if patients else "mean" if spread else "events" if size else "y"] = own_column
        if found:
            self.used.add(("outcome", wanted))
        return stated(sheet, found)

    def _kept(self, sheet: Sheet, keep: Bools, why: str) -> Sheet:
        if keep.all():
            return sheet
        return sheet.take(np.flatnonzero(keep)).noting(left_out_note(sheet, keep, why))


def left_out_note(sheet: Sheet, keep: Bools, why: str) -> str:
    """Names the studies that lose all their rows, and those that lose some."""
    studies = sheet.labels("study")
    remaining = np.bincount(studies.code, keep)
    gone = [studies.names[study] for study in np.flatnonzero(remaining == 0)]
    cut = [studies.names[study] for study in np.flatnonzero((remaining > 0) & (remaining < np.bincount(studies.code)))]
    parts = [f"{lead} {listing(names)}" for lead, names in (("all of", gone), ("part of", cut)) if names]
    return f"{why} leaves out {counted(int((~keep).sum()), 'row')} of {sheet.source}: {'; '.join(parts)}."


def lists_outcomes(sheet: Sheet) -> bool:
    """Whether the column `outcome` names outcomes, and does not hold the values of one."""
    if sheet.top(200).parsed("outcome")[1].any():
        return True
    arms = set(_arms(sheet))
    outcomes = len(sheet.labels("outcome").names)
    has_sizes = any(heading_key(name) in ("n", "n1", "se", "sete", "samplesize") for name in sheet.columns)
    return has_sizes and outcomes < len(arms) < len(sheet)


def _arms(sheet: Sheet) -> list[tuple[str, str]]:
    """Each row's study and treatment, as keys."""
    keys = []
    for role in ("study", "treatment"):
        distinct, code = coded(sheet.cells(role))
        keys.append(np.array(list(map(name_key, distinct)), object)[code].tolist())
    return list(zip(*keys, strict=True))
