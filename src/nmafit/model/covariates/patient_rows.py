"""The likelihood of normal, binary and count patient rows."""

from dataclasses import dataclass, replace

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.engine import FIXED, Likelihood, Normal, Penalty, ScaledByHyperparameter
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.covariates.covariate import arm_rows, patient_error
from nmafit.model.likelihoods.binomial import Binomial
from nmafit.model.likelihoods.poisson import Poisson
from nmafit.model.likelihoods.probit_rows import ProbitRows
from nmafit.model.likelihoods.rows import RowDesign, Rows
from nmafit.model.links import LINKS
from nmafit.model.outcomes.scale import OutcomeScale, arm_estimates
from nmafit.model.part import Part
from nmafit.model.priors import Prior

SIGMA_FREEDOM, SIGMA_SPREAD = 4.0, 2.0
"""The default prior of a patients' SD is half-t, with this many pooled SDs as its scale."""


@dataclass(frozen=True, eq=False)
class NormalRows(Part):
    """Normal patient rows, which the engine sees only through their sums of squares."""

    design: RowDesign


def has_normal_rows(builder: ModelBuilder) -> bool:
    """Whether there are patient rows of a continuous outcome."""
    return bool(builder.network.patients) and builder.outcome.family.is_normal


def add_patients(builder: ModelBuilder, design: RowDesign) -> None:
    """Adds the likelihood of the arms that have patient rows. The design must be centred within each arm."""
    network = builder.network
    assert network.patients
    grams = {arm: design.gram(rows, arm) for arm, rows in arm_rows(network)}
    values, vectors = np.linalg.eigh(np.sum(list(grams.values()), axis=0))
    builder.informed.append(Linear(design.columns, vectors.T[values > 1e-11 * values.max(initial=0)]))
    sizes = np.bincount(network.patients.arm, minlength=len(network))
    builder.points = np.where(network.has_patients, sizes, builder.points)
    count = len(network.patients.arm)
    builder.describe(f"{count:,} patient rows", f"The outcomes of {count:,} patients were modelled individually.")
    if has_normal_rows(builder):
        builder.keep(NormalRows(design))
        _add_normal(builder, design, grams)
    else:
        _add_events(builder, design)


def _add_normal(builder: ModelBuilder, design: RowDesign, grams: dict[int, Floats]) -> None:
    """An arm's rows are its mean, with SD sigma / sqrt(n), and independently their spread about that mean.

    `grams` holds each arm's cross-products of the design, (columns, columns).
    """
    network, has_rows = builder.network, builder.network.has_patients
    assert network.patients
    y, variance = arm_estimates(network, builder.outcome)
    size, squares = builder.points * builder.weight, np.zeros(len(network))
    cross_products = {}
    for arm, rows in arm_rows(network):
        away = network.patients.numbers["y"][rows] - y[arm]
        squares[arm] = away @ away
        cross_products[arm] = (away @ design.values[rows])[design.source] * design.factor[arm]
    scale = _add_sigmas(builder, squares)
    for arm, linear in cross_products.items():
        power = builder.weight[arm]
        spread_about_mean = Penalty(
            columns=design.columns,
            matrix=power * grams[arm],
            scale=scale[arm],
            count=size[arm] - 1,
            linear=power * linear,
            constant=power * squares[arm],
            arm=arm,
        )
        builder.penalties.append(spread_about_mean)
    variance = np.where(has_rows, 1 / size, variance / builder.weight)
    builder.data = Normal(y, ScaledByHyperparameter(np.sqrt(variance), scale))
    builder.has_residual_deviance = False
    # The constants of -2 log likelihood. A contrast study has one datum fewer than it has pseudo-arms.
    precision = network.by_study(1 / variance)
    spare = network.of_kind("contrast") * np.log(2 * np.pi / precision) / (variance * precision)
    builder.deviance_shifts += np.where(has_rows, np.log(size), np.log(2 * np.pi * variance) - spare)


def _add_sigmas(builder: ModelBuilder, squares: Floats) -> Ints:
    """(arms,): the element of `phi` that is each arm's SD, given the sums of squares about the arms' means."""
    network, has_rows = builder.network, builder.network.has_patients
    freedom = np.where(has_rows, builder.points - 1, 0)
    if builder.spec.regression.sigma == "common":
        groups = {"all studies": has_rows}
    else:
        groups = {
            network.studies[study]: has_rows & (network.study == study) for study in np.unique(network.study[has_rows])
        }
    for arms in groups.values():
        if not squares[arms].sum() > 0:
            remedy = " Give --sigma common to take it from the other studies." if squares.any() else ""
            cause = f"y does not vary within any arm, so the patients' SD is unknown.{remedy}"
            raise network.error(arms, cause, option="sigma")
    default = Prior("halft", (SIGMA_FREEDOM, SIGMA_SPREAD * float(np.sqrt(squares.sum() / freedom.sum()))))
    prior = builder.prior("prior_sigma", "the patients' SD", default, for_sd=True).prior.for_sd()
    scale = np.full(len(network), FIXED)
    for name, arms in groups.items():
        typical = float(np.clip(np.sqrt(squares[arms].sum() / freedom[arms].sum()), prior.lower, prior.upper))
        scale[arms] = builder.add_hyperparameter("sigma", name, replace(prior, typical=typical))
    return scale


def events_likelihood(outcome: OutcomeScale, arms: Ints, events: Floats, size: Floats, weight: Floats) -> Likelihood:
    """Binomial where `size` counts patients, and Poisson where it is time at risk."""
    if outcome.family.natural_scale == "risk":
        return Binomial(arms, events, size, weight, LINKS[outcome.link])
    return Poisson(arms, events, size, weight)


def _add_events(builder: ModelBuilder, design: RowDesign) -> None:
    """The deviance is that of the rows with or without covariates, so that DICs can be compared."""
    network, patients = builder.network, builder.network.patients
    assert patients
    y, is_binary = patients.numbers["y"], builder.outcome.family.natural_scale == "risk"
    size = np.ones(len(y)) if is_binary else patients.numbers["exposure"]

    def of_rows(rows: slice) -> Likelihood:
        numbered, weight = np.arange(len(y[rows])), builder.weight[patients.arm[rows]]
        if builder.outcome.link == "probit":
            return ProbitRows(numbered, y[rows], weight)
        return events_likelihood(builder.outcome, numbered, y[rows], size[rows], weight)

    arms = np.flatnonzero(network.has_patients)
    events, sizes = (np.bincount(patients.arm, column)[arms] for column in (y, size))
    totals = events_likelihood(builder.outcome, arms, events, sizes, builder.weight[arms])
    offset = _row_offsets(builder)
    if len(design.columns) or offset is not None:
        builder.data = (Rows(patients.arm, design, of_rows, totals.start(), offset),)
        return
    # An arm's total is all that its rows say; their deviance about the arm's own mean is a constant.
    mean = np.repeat(events / sizes, np.bincount(patients.arm)[arms])
    about_mean = np.bincount(patients.arm, of_rows(slice(None)).plug_in(mean))[arms]
    builder.deviance_shifts[:, arms] -= 2 * about_mean
    builder.data = (totals,)


def _row_offsets(builder: ModelBuilder) -> Floats | None:
    """What each patient's own follow-up adds to that of the arm, under the cloglog link."""
    patients = builder.network.patients
    assert patients
    if builder.outcome.link != "cloglog" or "followup" not in patients.numbers:
        return None
    followup = patients.numbers["followup"]
    if (bad := ~(followup > 0)).any():
        raise patient_error(builder.network, bad, "`followup` must be above zero for the cloglog link.", option="link")
    return np.log(followup) - builder.offset[patients.arm]
