"""A column of the user's data as numbers for a design: by arm, by study and by patient."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.data.columns.cells import heading_key, name_key
from nmafit.data.columns.problems import listed_rows
from nmafit.data.network import Network
from nmafit.errors import InputError, listing, unknown
from nmafit.model.evidence import constructed_arms
from nmafit.spec.regression import Regression

BASELINE_RISK = "baseline risk"
IMPUTED = "imputed"
"""The code of a note on a covariate that was filled in."""
OUTCOMES = ("y", "mean", "diff", "events")
MAX_GROUPS = 30
NOISE = 1e-9
"""Variation below this share of a covariate's size is rounding."""


def arm_rows(network: Network) -> list[tuple[int, slice]]:
    """Each arm that has patients, with its rows."""
    if not network.patients:
        return []
    edges = np.searchsorted(network.patients.arm, np.arange(len(network) + 1)).tolist()
    return [(arm, slice(edges[arm], edges[arm + 1])) for arm in np.flatnonzero(network.has_patients).tolist()]


def patient_lines(network: Network, rows: Bools) -> str:
    """These patients' place in the user's file, for a message."""
    assert network.patients
    lines = np.sort(network.patients.line[rows]).tolist()
    return f"{network.patients.source}, {listed_rows(lines)}"


def stated_for(name: str, values: dict[str, str]) -> str | None:
    """What an option such as --at says of this covariate."""
    return next((value for key, value in values.items() if heading_key(key) == heading_key(name)), None)


def with_values(given: dict[str, str], values: dict[str, float], elsewhere: Iterable[str] = ()) -> dict[str, str]:
    """An option such as --at, with these values for any covariate that neither it nor another option names."""
    known = set(map(heading_key, [*given, *elsewhere]))
    return {name: repr(float(value)) for name, value in values.items() if heading_key(name) not in known} | given


def finite(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None


class Covariate:
    """A number is one column. A categorical covariate has an indicator for each of its `groups` but the first."""

    groups: tuple[str, ...] = ()

    def __init__(
        self, network: Network, options: Regression, name: str, note: Callable[..., None] = lambda text, code: None
    ) -> None:
        self.network, self.options, self.note, self.name = network, options, note, name
        if name in (*OUTCOMES, *network.categories):
            raise InputError(
                f"{name} is the outcome, so it cannot be a covariate. "
                "To relate effects to the control arm's outcome, give --baseline-risk.",
                option="baseline_risk",
            )
        held = [part.texts.get(name, part.numbers.get(name)) if part else None for part in (network, network.patients)]
        is_coded = name in map(network.column_name, options.categorical)
        if is_coded or any(isinstance(column, tuple) for column in held):
            arms, self.patients = self._indicators(held, is_coded)
        else:
            arms, self.patients = (None if column is None else np.asarray(column)[:, None] for column in held)
        self.labels = [f"{name}={group}" for group in self.groups[1:]] or [name]
        self.known = np.full((len(network), len(self.labels)), np.nan) if arms is None else arms.copy()
        """Each arm's mean; NaN where it is missing."""
        for arm, rows in arm_rows(network):
            if self.patients is not None and not (lacks := np.isnan(self.patients[rows, 0])).all():
                self.known[arm] = (self.patients[rows][~lacks] if lacks.any() else self.patients[rows]).mean(0)
        if np.isnan(self.known).all():
            raise InputError(f"{network.source}: {name} has no value in any study that is used.", source=network.source)

    def _indicators(self, held: list, is_coded: bool) -> list[Floats | None]:
        network, name = self.network, self.name
        if held[0] is not None and held[1] is not None and not isinstance(held[0], tuple):
            held = [np.where(network.has_patients, np.nan, held[0]), held[1]]  # a mean of codes is no group
        cells = [column if column is None or isinstance(column, tuple) else _as_text(column) for column in held]
        distinct = sorted({cell for column in cells for cell in set(column or ())} - {""})
        spelling = {name_key(cell): cell for cell in reversed(distinct)}
        groups = sorted(spelling.values(), key=lambda group: (finite(group) or 0, name_key(group)))
        words = [group for group in groups if finite(group) is None]
        if not is_coded and words and len(words) <= len(groups) / 2:
            arms = np.array([cell in words for cell in cells[0] or ()], bool)
            place = network.where(arms) if arms.any() else patient_lines(network, np.isin(cells[1] or (), words))
            raise InputError(
                f"{place}: {name} is {listing(map(repr, words))}, but a number elsewhere. "
                f"Correct it, or give --categorical {name} if these are groups.",
                option="categorical",
            )
        if not 2 <= len(groups) <= MAX_GROUPS:
            raise InputError(f"{name} has {len(groups)} groups, and a categorical covariate needs 2 to {MAX_GROUPS}.")
        self.groups = tuple(groups)
        if (first := stated_for(name, self.options.centre)) is not None:
            groups.insert(0, groups.pop(self._group(first)))
            self.groups = tuple(groups)
        code = {cell: self._group(cell) for cell in distinct} | {"": len(groups)}
        rows = np.vstack([np.eye(len(groups)), np.full(len(groups), np.nan)])[:, 1:]
        return [None if column is None else rows[list(map(code.__getitem__, column))] for column in cells]

    def _group(self, text: str) -> int:
        keys = [name_key(group) for group in self.groups]
        if name_key(text) not in keys:
            raise unknown(f"{self.name} group", text, self.groups)
        return keys.index(name_key(text))

    def value_of(self, text: str, flag: str) -> Floats:
        """The columns for a value that the user typed."""
        if self.groups:
            return np.eye(len(self.groups))[self._group(text), 1:]
        if (number := finite(text)) is None:
            raise InputError(f"{flag} needs a number for {self.name}, not '{text}'.")
        return np.array([number])

    @cached_property
    def by_arm(self) -> Floats:
        """Each arm's mean, with none missing."""
        network, missing = self.network, np.isnan(self.known[:, 0])
        can_impute = self.patients is not None and not np.isnan(self.patients).all()
        if not missing.any():
            return self.known
        if not (can_impute and self.options.impute_covariates):
            remedy = "give --impute-covariates to use the mean of the patient rows"
            raise network.error(
                missing,
                f"{self.name} is missing. Fill it in or --exclude the study"
                + (f", or {remedy}." if can_impute else "; there are no patient rows to impute it from."),
                option="exclude",
            )
        assert self.patients is not None
        mean = np.nanmean(self.patients, axis=0)
        for arm in np.flatnonzero(missing):
            self.note(
                f"Imputed from the patient rows: {self.shown(mean)} for {network.where(np.array([arm]))}, "
                f"arm {network.treatments[network.treatment[arm]]}.",
                code=IMPUTED,
            )
        return np.where(missing[:, None], mean, self.known)

    @cached_property
    def by_study(self) -> Floats:
        """For each arm, its study's mean: weighted by the arms' sizes where they are all known."""
        network, arms = self.network, self.by_arm
        size = network.column("n")
        size = np.where(np.isnan(network.by_study(size)), 1, size)
        first = arms[network.first_arm[network.study]]
        away = np.column_stack([network.by_study(size * column) for column in (arms - first).T])
        return first + away / network.by_study(size)[:, None]

    @cached_property
    def varies_within_arms(self) -> bool:
        if self.patients is None:
            return False
        assert self.network.patients
        return self.exceeds_rounding(self.patients - self.known[self.network.patients.arm])

    def exceeds_rounding(self, differences: Floats) -> bool:
        return bool((np.abs(differences) > NOISE * np.nanmax(np.abs(self.known))).any())

    @cached_property
    def within_arms(self) -> Floats:
        """Each patient's value less the arm's mean."""
        network = self.network
        assert network.patients and self.patients is not None
        away, missing = self.patients - self.known[network.patients.arm], np.isnan(self.patients[:, 0])
        if missing.any() and not self.options.impute_covariates:
            raise InputError(
                f"{patient_lines(network, missing)}: {self.name} is missing. Give --complete-cases {self.name} to "
                "leave such patients out, or --impute-covariates to give them their arm's mean.",
                option="complete_cases",
            )
        if missing.any():
            away[missing] = 0
            self.note(f"Imputed as the arm's mean: {self.name} for {patient_lines(network, missing)}.", code=IMPUTED)
        return away

    @cached_property
    def is_subgroup(self) -> bool:
        """Whether each arm lies wholly in one group."""
        return bool(np.isin(self.known[~np.isnan(self.known)], (0, 1)).all())

    @cached_property
    def mean(self) -> Floats:
        """Over the arms of comparative studies, so that effects are given at one value with and without a bridge."""
        network, known = self.network, ~np.isnan(self.known[:, 0])
        compared = known & (network.by_study(~constructed_arms(network)) > 1)
        return self.known[compared if compared.any() else known].mean(0)

    @cached_property
    def centre(self) -> Floats:
        """The value at which effects and baselines are parameters."""
        if (text := stated_for(self.name, self.options.centre)) is not None:
            return self.value_of(text, "--centre")
        return 0 * self.mean if self.is_subgroup else self.mean

    @cached_property
    def spread(self) -> Floats:
        """The yardstick of a slope: the SD between arms and patients together, or 1 for an indicator."""
        if self.groups or self.is_subgroup:
            return np.ones(len(self.labels))
        variance = np.nanvar(self.known, axis=0)
        if self.varies_within_arms:
            assert self.network.patients and self.patients is not None
            variance = variance + np.nanvar(self.patients - self.known[self.network.patients.arm], axis=0)
        return np.sqrt(np.where(variance > 0, variance, 1))

    def shown(self, value: Floats) -> str:
        if self.groups and np.isin(value, (0, 1)).all():
            return f"{self.name} = {self.groups[int(value @ np.arange(1, len(self.groups)))]}"
        labels = [f"share of {label}" for label in self.labels] if self.groups else self.labels
        return ", ".join(f"{label} = {number:.6g}" for label, number in zip(labels, value, strict=True))


def _as_text(numbers: Floats) -> tuple[str, ...]:
    distinct, index = np.unique(numbers, return_inverse=True)
    texts = np.array(["" if np.isnan(number) else f"{number:.12g}" for number in distinct], object)
    return tuple(texts[index])
