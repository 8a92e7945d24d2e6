"""The covariates to adjust for, side by side: each patient's values, or an arm's summary of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Bools, Floats, Ints
from nmafit.data.columns.cells import heading_key
from nmafit.data.network import Network
from nmafit.errors import InputError, blaming, listing, unknown
from nmafit.model.covariates.covariate import Covariate, patient_error
from nmafit.spec.regression import Regression

MAX_COVARIATES = 32


class Moments(NamedTuple):
    """A population's mean and SD of each covariate."""

    mean: Floats
    sd: Floats


@dataclass(frozen=True, eq=False)
class Covariates:
    """Several numeric `Covariate`s, with the SDs that integration needs. Each is in its own units."""

    names: tuple[str, ...]
    binary: Bools
    """(covariates,): which are 0 or 1 in every patient."""
    observed: Bools
    """(arms,): which have patient rows with covariates."""
    rows: Ints
    """(patients,): those arms' rows in `network.patients`."""
    arm: Ints
    """(patients,)"""
    values: Floats
    """(patients, covariates)"""
    means: Floats
    """(arms, covariates)"""
    sds: Floats
    """(arms, covariates): NaN where an aggregate arm gives none."""
    sizes: Floats
    """(arms,)"""

    def index(self, name: str, flag: str) -> int:
        """The place of the covariate that the user named in this flag."""
        keys = list(map(heading_key, self.names))
        if heading_key(name) not in keys:
            option = flag.removeprefix("--").replace("-", "_")
            raise unknown(f"adjusted covariate for {flag} named", name, self.names, option)
        return keys.index(heading_key(name))

    def chosen(self, names: Sequence[str], flag: str) -> Bools:
        """(covariates,): which the user named in this flag."""
        return np.isin(np.arange(len(self.names)), [self.index(name, flag) for name in names])

    def pooled(self, arms: Bools | Ints) -> Moments:
        """Of these arms' patients taken together."""
        share, means = self.sizes[arms] / self.sizes[arms].sum(), self.means[arms]
        mean = share @ means
        return Moments(mean, np.sqrt(share @ (np.nan_to_num(self.sds[arms]) ** 2 + (means - mean) ** 2)))

    def outside(self, mean: Floats, patients: Bools | slice = slice(None)) -> list[str]:
        """Says which of these means (covariates,) lie beyond the central 95% of the patient rows.

        It gives the side and not the limits, which in a small study are single patients' values.
        """
        values = self.values[patients]
        if not len(values):
            return []
        least, lower, upper, greatest = np.quantile(values, [0, 0.025, 0.975, 1], axis=0)
        is_below, is_above = mean < np.where(self.binary, least, lower), mean > np.where(self.binary, greatest, upper)
        return [
            f"{self.names[index]} averages {mean[index]:.4g}, {'below' if is_below[index] else 'above'} the central "
            "95% of the patient rows"
            for index in np.flatnonzero(is_below | is_above)
        ]


def find_covariates(network: Network, asked: Sequence[str]) -> Covariates:
    """The covariates of --adjust. An arm without patient rows gives NAME_mean and NAME_sd, or a proportion as NAME."""
    if len(asked) > MAX_COVARIATES:
        raise InputError(f"--adjust takes at most {MAX_COVARIATES} covariates.", option="adjust")
    if len(set(map(heading_key, asked))) < len(asked):
        raise InputError(f"--adjust names a covariate twice: {listing(asked)}.", option="adjust")
    covariates = [_covariate(network, name) for name in asked]
    names = tuple(covariate.name for covariate in covariates)
    observed, rows, arm, values = _patient_values(network, covariates)
    means = np.hstack([covariate.known for covariate in covariates])
    sds = np.column_stack([_summary(network, f"{name}_sd") for name in names])
    if len(rows):
        counts = np.bincount(arm, minlength=len(network))[observed]
        squares = np.add.reduceat((values - means[arm]) ** 2, np.cumsum(counts) - counts)
        sds[observed] = np.sqrt(squares / counts[:, None])
        binary = ((values == 0) | (values == 1)).all(0)
    else:
        binary = np.isnan(sds).all(0) & ~((means < 0) | (means > 1)).any(0)
    for index, name in enumerate(names):
        _check_summary(network, name, means[:, index], sds[:, index], binary[index])
    sds[:, binary] = np.sqrt(means[:, binary] * (1 - means[:, binary]))
    return Covariates(names, binary, observed, rows, arm, values, means, sds, _sizes(network))


def require_sds(network: Network, covariates: Covariates, arms: Bools) -> None:
    """Refuses any of these arms that lacks a covariate's SD."""
    for name, sds in zip(covariates.names, covariates.sds.T, strict=True):
        if (missing := arms & np.isnan(sds)).any():
            raise network.error(
                missing,
                f"{name}_sd is missing. The outcome depends on how widely {name} varies in "
                f"an arm, so give {name}_mean and {name}_sd (0 if everyone has one value), or code {name} as 0 or 1.",
                option="adjust",
            )


def _spelling(columns: Iterable[str], name: str) -> str | None:
    return next((column for column in columns if heading_key(column) == heading_key(name)), None)


def _summary(network: Network, name: str) -> Floats:
    """(arms,): this column however it is spelled, or NaN."""
    return network.column(_spelling(network.numbers, name) or name)


def _covariate(network: Network, asked: str) -> Covariate:
    """With any column NAME_mean standing for NAME."""
    patients = network.patients
    in_patients = patients is not None and _spelling([*patients.numbers, *patients.texts], asked) is not None
    has_means = _spelling(network.numbers, f"{asked}_mean") is not None
    with blaming("adjust"):
        name = asked if has_means and not in_patients else network.column_name(asked)
    for table in (patients, network):
        if table is not None and name in table.texts:
            raise InputError(
                f"{table.source}: {name} holds text, and --adjust needs numbers. Code a category as 0 or 1 for "
                "patients and as a proportion for arms, with one column for each level but the first.",
                option="adjust",
                source=table.source,
            )
    means = _summary(network, f"{name}_mean")
    means = np.where(np.isnan(means), _summary(network, name), means)
    return Covariate(network.having(**{name: means}), Regression(), name)


def _patient_values(network: Network, covariates: list[Covariate]) -> tuple[Bools, Ints, Ints, Floats]:
    """The fields `observed`, `rows`, `arm` and `values`. An arm's patients must have every covariate, or none."""
    patients, no_rows = network.patients, np.empty(0, np.intp)
    if not patients:
        return np.zeros(len(network), bool), no_rows, no_rows, np.empty((0, len(covariates)))
    empty = np.full((len(patients.arm), 1), np.nan)
    values = np.hstack([empty if covariate.patients is None else covariate.patients for covariate in covariates])
    observed = np.bincount(patients.arm, ~np.isnan(values).all(1), len(network)) > 0
    missing = np.isnan(values) & observed[patients.arm, None]
    if missing.any():
        if absent := [covariate.name for covariate in covariates if covariate.patients is None]:
            raise InputError(
                f"{patients.source} has no column {listing(absent)}, which --adjust needs for each patient.",
                option="adjust",
                source=patients.source,
            )
        lacking = [covariate.name for covariate, lacks in zip(covariates, missing.any(0), strict=True) if lacks]
        raise patient_error(
            network,
            missing.any(1),
            f"{' or '.join(lacking)} is missing. Fill these in or, to leave such patients out, give "
            f"--complete-cases {','.join(lacking)}.",
            option="complete_cases",
        )
    rows = np.flatnonzero(observed[patients.arm])
    return observed, rows, patients.arm[rows], values[rows]


def _check_summary(network: Network, name: str, means: Floats, sds: Floats, binary: bool) -> None:
    """Of one covariate's `means` and `sds`, (arms,)."""
    if (missing := np.isnan(means)).any():
        column = f"{name}, as a proportion," if binary else f"{name}_mean"
        cause = f"{column} is missing, and --adjust needs it for every arm without patient values."
        raise network.error(missing, cause, option="adjust")
    if binary and (beyond := (means < 0) | (means > 1)).any():
        raise network.error(beyond, f"patients have {name} as 0 or 1, so an arm's must be a proportion.")
    if (negative := sds < 0).any():
        raise network.error(negative, f"{name}_sd is below zero.")
    if np.ptp(means) == 0 and not (sds > 0).any():
        cause = f"{name} is {means[0]:g} throughout, so there is nothing to adjust for: leave it out."
        raise InputError(cause, option="adjust", source=network.source)


def _sizes(network: Network) -> Floats:
    """Sizes only weigh arms in an average, so one that is not given counts as a typical one."""
    n = network.column("n")
    return np.where(np.isnan(n), np.nanmean(n) if np.isfinite(n).any() else 1, n)
