"""The covariates to adjust for: each patient's values, or an arm's summary of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Bools, Floats, Ints
from nmafit.data.columns.cells import heading_key
from nmafit.data.columns.problems import listed_rows
from nmafit.data.network import Network
from nmafit.errors import InputError, listing, unknown

MAX_COVARIATES = 32


class Moments(NamedTuple):
    """A population's mean and SD of each covariate."""

    mean: Floats
    sd: Floats


@dataclass(frozen=True, eq=False)
class Covariates:
    """Arrays have the covariate as their last axis, in its own units."""

    names: tuple[str, ...]
    binary: Bools
    observed: Bools
    """Which arms have patient rows with covariates."""
    rows: Ints
    """Those arms' rows in `network.patients`."""
    arm: Ints
    values: Floats
    means: Floats
    """By arm, as are `sds` and `sizes`."""
    sds: Floats
    """NaN where an aggregate arm gives none."""
    sizes: Floats

    def index(self, name: str, flag: str) -> int:
        keys = list(map(heading_key, self.names))
        if heading_key(name) not in keys:
            raise unknown(f"adjusted covariate for {flag} named", name, self.names)
        return keys.index(heading_key(name))

    def chosen(self, names: Sequence[str], flag: str) -> Bools:
        return np.isin(np.arange(len(self.names)), [self.index(name, flag) for name in names])

    def pooled(self, arms: Bools | Ints) -> Moments:
        """Of these arms' patients taken together."""
        share, means = self.sizes[arms] / self.sizes[arms].sum(), self.means[arms]
        mean = share @ means
        return Moments(mean, np.sqrt(share @ (np.nan_to_num(self.sds[arms]) ** 2 + (means - mean) ** 2)))

    def outside(self, mean: Floats, patients: Bools | slice = slice(None)) -> list[str]:
        """Says which of these means lie beyond all, or nearly all, of the patient rows."""
        values = self.values[patients]
        if not len(values):
            return []
        ends = np.quantile(values, [0, 0.025, 0.975, 1], axis=0)
        low, high = np.where(self.binary, ends[[0, 3]], ends[1:3])
        return [
            f"{self.names[index]} averages {mean[index]:.4g}, where 95% of the patient rows lie from "
            f"{low[index]:.4g} to {high[index]:.4g}"
            for index in np.flatnonzero((mean < low) | (mean > high))
        ]


def stated_number(flag: str, name: str, value: float | str) -> float:
    try:
        number = float(value)
    except ValueError:
        number = np.nan
    if not abs(number) < 1e100:
        raise InputError(f"{flag} takes one number for {name}, not '{value}'.")
    return number


def find_covariates(network: Network, asked: Sequence[str]) -> Covariates:
    if len(asked) > MAX_COVARIATES:
        raise InputError(f"--adjust takes at most {MAX_COVARIATES} covariates.", option="adjust")
    if len(set(map(heading_key, asked))) < len(asked):
        raise InputError(f"--adjust names a covariate twice: {listing(asked)}.", option="adjust")
    names = tuple(_name(network, name) for name in asked)
    observed, rows, arm, values = _patient_values(network, names)
    means = np.column_stack([_by_arm(network, f"{name}_mean", name) for name in names])
    sds = np.column_stack([_by_arm(network, f"{name}_sd") for name in names])
    counts = np.bincount(arm, minlength=len(network))[observed]
    if len(rows):
        starts = np.cumsum(counts) - counts
        means[observed] = np.add.reduceat(values, starts) / counts[:, None]
        sds[observed] = np.sqrt(np.add.reduceat((values - means[arm]) ** 2, starts) / counts[:, None])
        binary = ((values == 0) | (values == 1)).all(0)
    else:
        binary = np.isnan(sds).all(0) & ~((means < 0) | (means > 1)).any(0)
    for index, name in enumerate(names):
        _check_summary(network, name, means[:, index], sds[:, index], binary[index])
    sds[:, binary] = np.sqrt(means[:, binary] * (1 - means[:, binary]))
    return Covariates(names, binary, observed, rows, arm, values, means, sds, _sizes(network))


def require_sds(network: Network, covariates: Covariates, arms: Bools) -> None:
    for name, sds in zip(covariates.names, covariates.sds.T, strict=True):
        if (missing := arms & np.isnan(sds)).any():
            raise network.error(
                missing,
                f"{name}_sd is missing. The outcome depends on how widely {name} varies in "
                f"an arm, so give {name}_mean and {name}_sd (0 if everyone has one value), or code {name} as 0 or 1.",
            )


def _find(columns: Mapping[str, object], name: str) -> str | None:
    return next((own for own in columns if heading_key(own) == heading_key(name)), None)


def _name(network: Network, name: str) -> str:
    """The covariate as the data spell it."""
    patients = network.patients
    if _find(network.numbers, f"{name}_mean") and not (
        patients and _find({**patients.numbers, **patients.texts}, name)
    ):
        return name
    own = network.column_name(name)
    if own in network.texts or (patients and own in patients.texts):
        source = patients.source if patients and own in patients.texts else network.source
        raise InputError(
            f"{source}: {own} holds text, and --adjust needs numbers. Code a category as 0 or 1 for patients and as a "
            "proportion for arms, with one column for each level but the first.",
            option="adjust",
            source=source,
        )
    if own in ("y", "time", "status", "events", "mean", "diff", *network.categories):
        raise InputError(f"--adjust cannot name {own}, which is the outcome.", option="adjust")
    return own


def _by_arm(network: Network, *names: str) -> Floats:
    """From the first of these columns that gives each arm a value."""
    found = np.full(len(network), np.nan)
    for name in names:
        if own := _find(network.numbers, name):
            found = np.where(np.isnan(found), network.numbers[own], found)
    return found


def _patient_values(network: Network, names: tuple[str, ...]) -> tuple[Bools, Ints, Ints, Floats]:
    patients, none = network.patients, np.empty(0, np.intp)
    if not patients:
        return np.zeros(len(network), bool), none, none, np.empty((0, len(names)))
    empty = np.full(len(patients.arm), np.nan)
    values = np.column_stack([patients.numbers.get(name, empty) for name in names])
    observed = np.bincount(patients.arm, ~np.isnan(values).all(1), len(network)) > 0
    rows = np.flatnonzero(observed[patients.arm])
    missing = np.isnan(values[rows])
    if missing.any():
        if absent := [name for name in names if name not in patients.numbers]:
            raise InputError(
                f"{patients.source} has no column {listing(absent)}, which --adjust needs for each patient.",
                option="adjust",
                source=patients.source,
            )
        lacking = [name for name, lacks in zip(names, missing.any(0), strict=True) if lacks]
        lines = patients.line[rows[missing.any(1)]]
        raise InputError(
            f"{patients.source}, {listed_rows(np.sort(lines).tolist())}: {' or '.join(lacking)} is "
            f"missing. Fill these in or, to leave such patients out, give --complete-cases {','.join(lacking)}.",
            option="complete_cases",
            source=patients.source,
        )
    return observed, rows, patients.arm[rows], values[rows]


def _check_summary(network: Network, name: str, means: Floats, sds: Floats, binary: bool) -> None:
    column = f"{name}, as a proportion," if binary else f"{name}_mean"
    for wrong, cause in (
        (np.isnan(means), f"{column} is missing, and --adjust needs it for every arm without patient values"),
        (binary & ((means < 0) | (means > 1)), f"patients have {name} as 0 or 1, so an arm's must be a proportion"),
        (sds < 0, f"{name}_sd is below zero"),
    ):
        if wrong.any():
            raise network.error(wrong, f"{cause}.")
    if np.ptp(means) == 0 and not (sds > 0).any():
        raise InputError(f"{name} is {means[0]:g} throughout, so there is nothing to adjust for: leave it out.")


def _sizes(network: Network) -> Floats:
    """Sizes only weigh arms in an average, so one that is not given counts as a typical one."""
    n = network.column("n")
    return np.where(np.isnan(n), np.nanmean(n) if np.isfinite(n).any() else 1, n)
