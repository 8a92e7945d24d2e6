"""Survival times: patients' own, or those reconstructed from Kaplan-Meier curves."""

from dataclasses import dataclass

import numpy as np

from nmafit.arrays import Ints
from nmafit.model.builder import PATIENT_LEVEL_ESS, ModelBuilder
from nmafit.model.covariates.adjustment.part import Adjustment
from nmafit.model.outcomes.survival.covariates import NO_COVARIATES, Covariates
from nmafit.model.outcomes.survival.likelihood import SurvivalTimes
from nmafit.model.outcomes.survival.records import Records
from nmafit.model.outcomes.survival.scope import check_data, check_options, describe
from nmafit.model.outcomes.survival.shapes import Shapes, add_shapes
from nmafit.model.part import Part


@dataclass(frozen=True, eq=False)
class Hazards(Part):
    """What results need of a survival model."""

    records: Records
    shapes: Shapes
    adjustment: Adjustment | None

    results = "nmafit.results.families.survival.summaries:survival_results"


def add_survival(builder: ModelBuilder) -> None:
    network, adjustment = builder.network, builder.part(Adjustment)
    builder.default_ess = PATIENT_LEVEL_ESS
    check_options(network, builder.spec)
    assert network.patients is not None and isinstance(builder.data, tuple)
    records = Records.of(network.patients)
    check_data(network, records)
    describe(builder)
    shapes = add_shapes(builder, records)
    weighted = records._replace(weight=builder.weight[records.arm])
    for stratum in shapes.strata:
        is_mixed = adjustment is not None and len(set(adjustment.integrated[stratum.arms])) > 1
        for arms in stratum.arms[:, None] if shapes.by_treatment or is_mixed else [stratum.arms]:
            shape = shapes.of(stratum, network.treatment[arms[0]])
            covariates = _covariates(adjustment, arms)
            builder.add_likelihood(SurvivalTimes(arms, weighted.of_arms(arms), stratum.family, shape, covariates))
    builder.points = np.where(network.has_patients, network.column("n"), builder.points)
    builder.has_residual_deviance = False
    builder.keep(Hazards(records, shapes, adjustment))


def _covariates(adjustment: Adjustment | None, arms: Ints) -> Covariates:
    if adjustment is None:
        return NO_COVARIATES
    if adjustment.integrated[arms].all():
        return Covariates(adjustment.columns, points=adjustment.point_rows(arms))
    return Covariates(adjustment.columns, own=adjustment.patient_rows()[np.isin(adjustment.covariates.arm, arms)])
