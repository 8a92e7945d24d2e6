"""The likelihoods of binary, count and continuous outcomes under population adjustment."""

from dataclasses import replace

import numpy as np

from nmafit.arrays import Ints
from nmafit.engine import Likelihood
from nmafit.errors import InputError
from nmafit.model.builder import ModelBuilder
from nmafit.model.covariates.adjustment.part import Adjustment
from nmafit.model.covariates.covariate import NOISE
from nmafit.model.covariates.patient_rows import add_patients
from nmafit.model.likelihoods.integrated_poisson import IntegratedPoisson
from nmafit.model.likelihoods.ordered import OrderedArms
from nmafit.model.likelihoods.poisson import Poisson
from nmafit.model.likelihoods.rows import RowDesign
from nmafit.model.links import LINKS, Bounded


def add_adjusted_outcome(builder: ModelBuilder, adjustment: Adjustment) -> None:
    """An arm's mean of a continuous outcome is linear in its mean covariates, so it needs no integral."""
    network, outcome, covariates = builder.network, builder.outcome, adjustment.covariates
    if outcome.family.natural_scale == "risk" and isinstance(LINKS[outcome.link], Bounded):
        raise InputError(
            f"--adjust cannot use --link {outcome.link}, under which some patients' risks would lie outside 0 to 1. "
            "Use logit, probit or cloglog: `nmafit populations` then gives each population's risks.",
            option="link",
        )
    if network.patients and len(covariates.rows) < len(network.patients.arm):
        builder.note(
            f"{network.where(network.has_patients & ~covariates.observed)}: the patient rows have none of the "
            "covariates, so these arms enter through their summaries."
        )
        with_covariates = network.patients.take(covariates.rows) if len(covariates.rows) else None
        builder.network = replace(network, patients=with_covariates)
    if builder.network.patients:
        values, terms = (covariates.values - covariates.means[covariates.arm]) / adjustment.unit, adjustment.terms
        values[np.abs(values) < NOISE] = 0
        add_patients(builder, RowDesign(adjustment.columns, values, terms.covariate, terms.applies[network.treatment]))
    if not outcome.family.is_normal and len(arms := np.flatnonzero(adjustment.integrated)):
        builder.add_likelihood(_integrated(builder, adjustment, arms))


def _integrated(builder: ModelBuilder, adjustment: Adjustment, arms: Ints) -> Likelihood:
    """Of aggregate arms, at their average rate or risk. A binary outcome is an ordered one with two categories."""
    network, points, weight = builder.network, adjustment.point_rows(arms), builder.weight[arms]
    events = network.column("events")[arms]
    if builder.outcome.family.natural_scale == "rate":
        at_rate = Poisson(arms, events, network.column("exposure")[arms], weight)
        return IntegratedPoisson(at_rate, adjustment.columns, points)
    counts = np.column_stack([network.column("n")[arms] - events, events])
    return OrderedArms(arms, adjustment.columns, counts, weight, LINKS[builder.outcome.link], points)
