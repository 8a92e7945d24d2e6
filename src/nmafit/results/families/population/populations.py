"""The populations that an adjusted fit can speak of, and each treatment's predictor in one."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.errors import InputError
from nmafit.fitting.fitted import Fitted
from nmafit.model.covariates.adjustment.covariates import Moments, require_sds
from nmafit.model.covariates.adjustment.part import Adjustment
from nmafit.model.covariates.adjustment.target import stated_target, study_index
from nmafit.notices import Caveats
from nmafit.spec import Spec

TARGET = "target"


@dataclass(frozen=True, eq=False)
class Population:
    """The patients of one study, or a target that the user describes."""

    name: str
    moments: Moments
    study: int | None
    """In `model.network`; None for a target that is no study."""
    adjustment: Adjustment

    @property
    def mean(self) -> Floats:
        return self.moments.mean

    @cached_property
    def points(self) -> Floats:
        """(points, covariates), equally weighted."""
        adjustment = self.adjustment
        if self.study is not None:
            require_sds(adjustment.network, adjustment.covariates, adjustment.network.study == self.study)
            return adjustment.study_points(self.study)
        for name, margin, mean, sd in zip(
            adjustment.covariates.names, adjustment.copula.margins, *self.moments, strict=True
        ):
            if not margin.allows(mean, sd):
                raise InputError(
                    f"--target: no {margin.family} distribution has this mean and SD of {name}. Check its units, or "
                    f"give --margins {name}=normal.",
                    option="target",
                )
        return adjustment.points(self.moments)


class Level(NamedTuple):
    """Draws of one known predictor, from which the model gives every other."""

    draws: Floats
    """One for each of `posterior.arms.kept`."""
    row: Floats
    """Over `theta`: what that predictor adds to the reference's at the centre."""
    treatment: int
    """Whose predictor it is, or one of those that it averages."""


def require_adjustment(spec: Spec) -> None:
    """It needs no fit, so call it before one."""
    if not spec.population.adjust:
        raise InputError("Results by population need covariates: give --adjust.", option="adjust")


def adjustment_of(fit: Fitted) -> Adjustment:
    require_adjustment(fit.spec)
    return fit.model.require(Adjustment)


def has_treatment_effects(fit: Fitted) -> bool:
    """Whether each treatment has one effect: not so in inconsistency models and add-on designs."""
    return not fit.spec.consistency.is_relaxed and fit.model.effect_names == fit.model.network.treatments


def populations(fit: Fitted) -> list[Population]:
    """The target if one is stated, and then each study."""
    adjustment, network = adjustment_of(fit), fit.model.network
    covariates, options = adjustment.covariates, fit.spec.population
    listed = [
        Population(name, covariates.pooled(network.study == study), study, adjustment)
        for study, name in enumerate(network.studies)
    ]
    if options.target:
        listed.insert(0, Population(TARGET, stated_target(covariates, options).moments, None, adjustment))
    return listed


def target_population(fit: Fitted) -> Population | None:
    """That of --target or --target-study, if either is given."""
    options = fit.spec.population
    if options.target_study:
        return populations(fit)[study_index(fit.model.network, options.target_study, "--target-study")]
    return populations(fit)[0] if options.target else None


def predictor_rows(fit: Fitted, values: Floats, treatments: Ints | None = None) -> Floats:
    """(treatments, theta): each one's predictor at these covariates, less the reference's at the centre.

    `values` is (covariates,), or (treatments, covariates).
    """
    if not has_treatment_effects(fit):
        raise InputError("Results by population need a consistency model with one effect for each treatment.")
    adjustment = adjustment_of(fit)
    treatments = np.arange(len(fit.model.effect_rows)) if treatments is None else treatments
    rows = fit.model.effect_rows[treatments]
    rows[:, adjustment.columns] += adjustment.rows(values, treatments)
    return rows


def crossing_caveats(fit: Fitted, treatment: int, against: int) -> Caveats:
    """Where only a class or component model joins the two, which no row over `theta` shows."""
    crossing = fit.model.crossing
    return (crossing.caveat,) if crossing and crossing.parts[treatment] != crossing.parts[against] else ()


def kept_theta(fit: Fitted) -> Floats:
    """(theta, draws), for the draws whose arms were kept."""
    return fit.posterior.theta.reshape(-1, len(fit.model.names))[fit.posterior.arms.kept].T


def study_level(fit: Fitted, study: int) -> Level:
    """From the study's reference arm or, if it has none, from all its arms."""
    network = fit.model.network
    arms = network.arms_of(study)
    on_reference = arms[network.treatment[arms] == network.treatment_index(fit.model.reference or "")]
    arms = on_reference if len(on_reference) else arms
    rows = predictor_rows(fit, adjustment_of(fit).covariates.means[arms], network.treatment[arms])
    return Level(fit.posterior.arms.eta[:, arms].mean(1), rows.mean(0), int(network.treatment[arms[0]]))
