"""The conditions of `--only` and `--only-studies`, such as year>=2000, and the rows that pass them."""

import operator
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Bools
from nmafit.data.columns import cells
from nmafit.data.columns.cells import heading_key, name_key
from nmafit.data.columns.sheet import Sheet
from nmafit.data.ratings import UNRATED, rated_as, rating_of
from nmafit.errors import InputError, unknown

ORDERINGS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


class Condition(NamedTuple):
    """One value of `only` or of `only_studies`."""

    text: str
    column: str
    relation: str
    value: str
    option: str

    @classmethod
    def of(cls, text: str, option: str = "only") -> "Condition":
        parts = re.fullmatch(r"(.+?)(>=|<=|!=|==?|>|<)(.*)", text)
        if not parts:
            flag = option.replace("_", "-")
            raise InputError(f"--{flag} takes COLUMN=VALUE, or !=, <, <=, > or >=, not '{text}'.", option=option)
        return cls(text, parts[1].strip(), parts[2], parts[3].strip(), option)

    @property
    def as_typed(self) -> str:
        return f"--{self.option.replace('_', '-')} '{self.text}'"

    def column_in(self, sheet: Sheet) -> str | None:
        """`rob` stands for the overall risk of bias, under any of its headings."""
        name = sheet.find(self.column)
        if name is None and heading_key(self.column) == "rob":
            ratings = [name for name in sheet.columns if rated_as(name) == "rob"]
            return ratings[0] if len(ratings) == 1 else None
        return name

    def passes(self, sheet: Sheet, name: str, seen: dict[str, str]) -> Bools:
        """Which rows pass. A column of text adds its values to `seen`."""
        if self.option == "only":
            return self._rows_pass(sheet, name, seen)
        # A study's value may be typed on one of its rows only.
        study, filled = sheet.labels("study").code, sheet.filled(name)
        judged = np.flatnonzero(filled | (np.bincount(study, filled) == 0)[study])
        passes = self._rows_pass(sheet.take(judged), name, seen)
        if self.relation in ("=", "=="):
            return (np.bincount(study[judged], passes) > 0)[study]
        return (np.bincount(study[judged], ~passes) == 0)[study]

    def _rows_pass(self, sheet: Sheet, name: str, seen: dict[str, str]) -> Bools:
        if self.relation in ORDERINGS:
            problems = sheet.problems()
            values = sheet.numbers(name, problems)
            problems.each(np.isnan(values), f"{self.column} is missing, so {self.as_typed} cannot judge it.")
            problems.refuse()
            return ORDERINGS[self.relation](values, self._number(self.value))
        wanted = self.value.split("|")
        numbers, unread = sheet.parsed(name)
        if (same_rating := _has_rating(sheet, name, wanted)) is not None:
            equal = same_rating
        elif unread.any() or name in ("study", "treatment") or not self.value:
            labels = sheet.labels(name)
            seen |= {name_key(text): text for text in (*labels.names, *sheet.codes)}
            codes = sheet.codes if name == "treatment" else {}
            equal = labels.among(name_key(codes.get(value, value)) for value in wanted)
        else:
            equal = np.any([numbers == self._number(value) for value in wanted], axis=0)
        return ~equal if self.relation == "!=" else equal

    def check_values(self, seen: dict[str, str]) -> None:
        """Refuses a value that no row of a column of text has: it is likely mistyped."""
        for value in self.value.split("|"):
            if seen and value and name_key(value) not in seen:
                raise unknown(f"{self.column} value", value, filter(None, seen.values()), self.option)

    def _number(self, text: str) -> float:
        try:
            return cells.number(text, cells.Marks("decimal"))
        except ValueError:
            raise InputError(f"{self.as_typed} needs a number, not '{text}'.", option=self.option) from None


def conditions_of(only: Iterable[str], only_studies: Iterable[str]) -> list[Condition]:
    """Those on whole studies come first, so that they see all of a study's arms."""
    return [*(Condition.of(text, "only_studies") for text in only_studies), *map(Condition.of, only)]


def _has_rating(sheet: Sheet, name: str, wanted: list[str]) -> Bools | None:
    """Which rows have one of these levels, where the column rates bias in another spelling than the user's."""
    if not rated_as(sheet.heading(name)):
        return None
    labels, levels = sheet.labels(name), set(map(rating_of, wanted))
    ratings = [rating_of(text) if text else UNRATED for text in labels.names]
    if None in levels or None in ratings or labels.among(map(name_key, wanted)).any():
        return None
    return np.isin(np.array(ratings), [level for level in levels if level])[labels.code]
