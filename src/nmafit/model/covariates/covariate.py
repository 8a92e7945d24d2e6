"""A column of the user's data as numbers for a design: by arm, by study and by patient."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.data.columns.problems import listed_rows
from nmafit.data.network import Network, Patients
from nmafit.errors import InputError, blaming, listing
from nmafit.model.covariates.categories import Cells, as_cells, group_index, indicators, ordered_groups
from nmafit.model.covariates.values import finite, stated_for, stated_number
from nmafit.model.evidence import constructed_arms
from nmafit.model.outcomes.scale import family_of
from nmafit.spec.regression import Regression

BASELINE_RISK = "baseline risk"
IMPUTED = "imputed"
"""The code of a note on a covariate that was filled in."""
OUTCOMES, SURVIVAL_OUTCOMES = ("y", "mean", "diff", "events"), ("time", "status")
MAX_GROUPS = 30
NOISE = 1e-9
"""Variation below this share of a covariate's size is rounding."""

Column = Floats | Cells | None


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


def patient_error(network: Network, rows: Bools, cause: str, option: str | None = None) -> InputError:
    """The error for these patients, as `Network.error` is for arms."""
    assert network.patients
    source, lines = network.patients.source, network.patients.line[rows]
    return InputError(f"{patient_lines(network, rows)}: {cause}", option=option, source=source, rows=lines)


class Covariate:
    """One covariate, for meta-regression, patient-level regression and population adjustment alike.

    A number has one column. A categorical covariate has an indicator for each of its groups but the first.
    The last axis of every array runs over these columns.

    Attributes
    ----------
    groups : tuple of str
        With the base first; empty for a number.
    labels : list of str
        The columns' names.
    patients : (patients, columns) or None
        NaN where a value is missing.
    known : (arms, columns)
        Each arm's mean, from its patients if it has any; NaN where it is missing.
    """

    def __init__(
        self, network: Network, options: Regression, name: str, note: Callable[..., None] = lambda text, code: None
    ) -> None:
        """`name` is the column's own. `note(text, code=...)` is told of every value that is filled in."""
        self.network, self.options, self.note, self.name = network, options, note, name
        _refuse_outcome(network, name)
        of_arms, of_patients = _column(network, name), _column(network.patients, name)
        self.groups: tuple[str, ...] = ()
        with blaming("categorical"):
            is_coded = name in map(network.column_name, options.categorical)
        if is_coded or isinstance(of_arms, tuple) or isinstance(of_patients, tuple):
            if isinstance(of_arms, np.ndarray) and of_patients is not None:
                of_arms = np.where(network.has_patients, np.nan, of_arms)  # a mean of codes is no group
            of_arms, of_patients = (None if column is None else as_cells(column) for column in (of_arms, of_patients))
            self.groups = self._find_groups(of_arms or (), of_patients or (), is_coded)
        self.labels = [f"{name}={group}" for group in self.groups[1:]] or [name]
        self.patients = self._numbers(of_patients)
        self.known = self._arm_means(self._numbers(of_arms))
        if np.isnan(self.known).all():
            raise InputError(f"{network.source}: {name} has no value in any study that is used.", source=network.source)

    def _numbers(self, column: Column) -> Floats | None:
        if column is None:
            return None
        return indicators(column, self.groups) if isinstance(column, tuple) else column[:, None]

    def _arm_means(self, stated: Floats | None) -> Floats:
        means = np.full((len(self.network), len(self.labels)), np.nan) if stated is None else stated.copy()
        if self.patients is None:
            return means
        for arm, rows in arm_rows(self.network):
            has_value = ~np.isnan(self.patients[rows, 0])
            if has_value.any():
                means[arm] = self.patients[rows][has_value].mean(0)
        return means

    def _find_groups(self, of_arms: Cells, of_patients: Cells, is_coded: bool) -> tuple[str, ...]:
        """In their default order, but with any that --group-order names in front, and before those the --centre."""
        groups = ordered_groups((*of_arms, *of_patients))
        words = [group for group in groups if finite(group) is None]
        if not is_coded and words and len(words) <= len(groups) / 2:
            raise self._stray_words_error(words, of_arms, of_patients)
        if not 2 <= len(groups) <= MAX_GROUPS:
            raise InputError(
                f"{self.name} has {len(groups)} groups, and a categorical covariate needs 2 to {MAX_GROUPS}.",
                source=self.network.source,
            )
        for option in ("group_order", "centre"):
            if (text := stated_for(self.name, self.options.value_of(option))) is not None:
                names = text.split("|") if option == "group_order" and text not in groups else [text]
                first = [groups[group_index(self.name, groups, name.strip(), option)] for name in names]
                groups = list(dict.fromkeys([*first, *groups]))
        return tuple(groups)

    def _stray_words_error(self, words: list[str], of_arms: Cells, of_patients: Cells) -> InputError:
        cause = (
            f"{self.name} is {listing(map(repr, words))}, but a number elsewhere. "
            f"Correct it, or give --categorical {self.name} if these are groups."
        )
        arms = np.array([cell in words for cell in of_arms], bool)
        if arms.any():
            return self.network.error(arms, cause, option="categorical")
        return patient_error(self.network, np.isin(of_patients, words), cause, option="categorical")

    def value_of(self, text: str, option: str) -> Floats:
        """(columns,) for a value that the user typed in this option."""
        if self.groups:
            return np.eye(len(self.groups))[group_index(self.name, self.groups, text, option), 1:]
        return np.array([stated_number(option, self.name, text)])

    @cached_property
    def by_arm(self) -> Floats:
        """(arms, columns): each arm's mean, with none missing."""
        network, missing = self.network, np.isnan(self.known[:, 0])
        if not missing.any():
            return self.known
        cause = f"{self.name} is missing. Fill it in, or leave such studies out with --complete-studies {self.name}"
        if self.patients is None or np.isnan(self.patients).all():
            raise network.error(
                missing, f"{cause}; there are no patient rows to impute it from.", option="complete_studies"
            )
        if not self.options.impute_covariates:
            remedy = "give --impute-covariates to use the mean of the patient rows"
            raise network.error(missing, f"{cause}, or {remedy}.", option="complete_studies")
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
        """(arms, columns): the mean of each arm's study, weighted by the arms' sizes where they are all known."""
        network, arms = self.network, self.by_arm
        size = network.column("n")
        size = np.where(np.isnan(network.by_study(size)), 1, size)
        # Measured from the first arm, so that a value that all arms share comes back exactly.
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
        """Whether any of these differences between its values is real."""
        return bool((np.abs(differences) > NOISE * np.nanmax(np.abs(self.known))).any())

    @cached_property
    def within_arms(self) -> Floats:
        """(patients, columns): each patient's value less the arm's mean."""
        network = self.network
        assert network.patients and self.patients is not None
        away, missing = self.patients - self.known[network.patients.arm], np.isnan(self.patients[:, 0])
        if missing.any() and not self.options.impute_covariates:
            raise patient_error(
                network,
                missing,
                f"{self.name} is missing. Give --complete-cases {self.name} to leave such patients out, "
                "or --impute-covariates to give them their arm's mean.",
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
            return self.value_of(text, "centre")
        return np.zeros_like(self.mean) if self.is_subgroup else self.mean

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
        """A value (columns,) in words, such as "age = 60" or "sex = male"."""
        if self.groups and np.isin(value, (0, 1)).all():
            return f"{self.name} = {self.groups[int(value @ np.arange(1, len(self.groups)))]}"
        labels = [f"share of {label}" for label in self.labels] if self.groups else self.labels
        return ", ".join(f"{label} = {number:.6g}" for label, number in zip(labels, value, strict=True))


def _column(table: Network | Patients | None, name: str) -> Column:
    return None if table is None else table.texts.get(name, table.numbers.get(name))


def _refuse_outcome(network: Network, name: str) -> None:
    is_survival = family_of(network.kind).natural_scale == "time"
    if name in (*OUTCOMES, *network.categories) or (is_survival and name in SURVIVAL_OUTCOMES):
        raise InputError(
            f"{name} is the outcome, so it cannot be a covariate. "
            "To relate effects to the control arm's outcome, give --baseline-risk.",
            option="baseline_risk",
        )
