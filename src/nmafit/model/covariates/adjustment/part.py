"""The regression of multilevel network meta-regression: slopes, and their interactions with treatment.

An arm's `eta` is the predictor at that arm's mean covariates. A patient's, or an integration point's, is
`eta` plus a row of `Adjustment` times `theta[columns]`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from nmafit.arrays import Bools, Floats, Ints
from nmafit.data.network import Network
from nmafit.errors import listing
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.covariates.adjustment.covariates import (
    Covariates,
    Moments,
    find_covariates,
    require_sds,
    stated_number,
)
from nmafit.model.covariates.adjustment.information import judge_coefficients
from nmafit.model.covariates.adjustment.interactions import Terms, find_terms
from nmafit.model.covariates.adjustment.target import target_notes
from nmafit.model.covariates.covariate import with_values
from nmafit.model.identification import leans_on, null_space
from nmafit.model.part import Part
from nmafit.model.priors import normal
from nmafit.spec import Spec
from nmafit.spec.population import Population

if TYPE_CHECKING:
    from nmafit.model.covariates.adjustment.copula import Copula

FIRST_POINTS = 64
RESULT_POINTS = 512
"""For outcomes in a population, which are worked out once and not at every step."""
SLOPE_SD = 2.5
"""By default, for one SD of a covariate, on the link scale."""
NORMAL_SLOPE_SD = 10
"""The same for a continuous outcome, in units of its largest SD or difference."""
AGGREGATE_SLOPE_SD = 1.0
"""The same, on a curved link, where no patient rows inform the coefficient. An absurd slope with an absurd effect
can match an arm's average risk, and a vague prior would put most of its weight there."""


@dataclass(frozen=True, eq=False)
class Adjustment(Part):
    network: Network
    options: Population
    covariates: Covariates
    terms: Terms
    columns: Ints
    """Of `theta`: one for each term, for one SD of its covariate."""
    centre: Floats
    """The covariates at which effects are reported."""
    unit: Floats
    seen: Floats
    """Projects the coefficients on to the combinations that are identified."""

    integration_error: float | None = None
    """In posterior SDs, once a fit has checked it."""

    results = "nmafit.results.families.population.effects:population_results"

    def pinned_options(self, spec: Spec) -> dict[str, Any]:
        centres = dict(zip(self.covariates.names, self.centre, strict=True))
        return {"centre": with_values(spec.regression.centre, centres, spec.regression.at)}

    @property
    def point_count(self) -> int:
        """Survival times need more, and their likelihood's cost barely depends on the number."""
        return self.options.integration_points or FIRST_POINTS * (4 if self.network.kind == "survival" else 1)

    @property
    def integrated(self) -> Bools:
        """The arms whose likelihood is an average over their covariates."""
        return ~self.covariates.observed & ~self.network.of_kind("contrast")

    @cached_property
    def copula(self) -> "Copula":
        from nmafit.model.covariates.adjustment.copula import find_copula

        return find_copula(self.network, self.covariates, self.options)

    def rows(self, values: Floats, treatment: Ints | int, origin: Floats | None = None) -> Floats:
        """Over `columns`: what these covariates add to a treatment's predictor at `origin`, or the centre."""
        away = (values - (self.centre if origin is None else origin)) / self.unit
        return away[..., self.terms.covariate] * self.terms.applies[treatment]

    def patient_rows(self) -> Floats:
        """(patients, columns), for `covariates.rows` of `network.patients`."""
        held = self.covariates
        rows = self.rows(held.values, self.network.treatment[held.arm], held.means[held.arm])
        rows[np.abs(rows) < 1e-9] = 0  # rounding must not pass for variation within an arm
        return rows

    def point_rows(self, arms: Ints) -> Floats:
        """(arms, points, columns); the points are equally weighted."""
        held = self.covariates
        require_sds(self.network, held, np.isin(np.arange(len(self.network)), arms))
        points = [self.copula.points(Moments(held.means[arm], held.sds[arm]), self.point_count) for arm in arms]
        treatment = self.network.treatment[arms, None]
        return self.spread_rows(np.array(points), treatment, held.means[arms, None])

    def spread_rows(self, points: Floats, treatment: Ints | int, mean: Floats) -> Floats:
        """Like `rows`, for averaging over a population's points about their mean."""
        return self.rows(points, treatment, mean) @ self.seen

    def study_points(self, study: int) -> Floats:
        """(points, covariates) for a study's population: its own patients where they are known."""
        held, arms = self.covariates, self.network.study == study
        if held.observed[arms].all():
            return held.values[arms[held.arm]]
        return self.points(held.pooled(arms))

    def points(self, population: Moments) -> Floats:
        return self.copula.points(population, max(self.point_count, RESULT_POINTS))


def add_adjustment(builder: ModelBuilder) -> Adjustment:
    """Adds the coefficients, and their part in each arm's `eta`."""
    network, options = builder.network, builder.spec.population
    covariates = find_covariates(network, options.adjust)
    terms = find_terms(network, covariates, builder.spec, builder.reference)
    everyone = covariates.pooled(np.ones(len(network), bool))
    centre, unit = _centre(builder, covariates, everyone.mean), everyone.sd
    columns = len(builder.names) + np.arange(len(terms.names))
    adjustment = Adjustment(network, options, covariates, terms, columns, centre, unit, np.eye(len(columns)))
    within = np.asarray(np.linalg.qr(adjustment.patient_rows(), mode="r"))
    between = null_space(within)
    mean, sd = _priors(builder, adjustment, leans_on(np.eye(len(columns)), between))
    builder.add_columns([f"slope[{name}]" for name in terms.names], None, mean, sd**-2)
    builder.informed.append(Linear(columns, within))
    builder.set_design(columns, adjustment.rows(covariates.means, network.treatment))
    for name, column, covariate in zip(terms.names, columns.tolist(), terms.covariate, strict=True):
        builder.report("slopes", name, [column], 1 / unit[covariate])
    averaged = adjustment.integrated & (not builder.outcome.has_units)
    adjustment = replace(adjustment, seen=judge_coefficients(builder, columns, terms, between, averaged))
    builder.describe(f"adjusted for {listing(covariates.names)}")
    builder.note(*_notes(builder, adjustment))
    builder.note(*target_notes(network, covariates, options))
    builder.keep(adjustment)
    return adjustment


def _centre(builder: ModelBuilder, covariates: Covariates, mean: Floats) -> Floats:
    centre, regression = mean.copy(), builder.spec.regression
    for flag, stated in (("--centre", regression.centre), ("--at", regression.at)):
        for name, text in stated.items():
            centre[covariates.index(name, flag)] = stated_number(f"With --adjust, {flag}", name, text)
    return centre


def _priors(builder: ModelBuilder, adjustment: Adjustment, lacks_patients: Bools) -> Floats:
    """The mean and SD of each coefficient, for one SD of its covariate."""
    network, terms, size = builder.network, adjustment.terms, SLOPE_SD
    if builder.outcome.has_units:
        spreads = network.column("se") * np.sqrt(network.column("n"))
        size = NORMAL_SLOPE_SD * float(np.nanmax([builder.unit(), *spreads, *np.abs(np.diff(network.column("mean")))]))
    priors = []
    for name, covariate, lacks in zip(terms.names, terms.covariate, lacks_patients, strict=True):
        label, sd = f"coefficients of {adjustment.covariates.names[covariate]}", size
        if builder.spec.regression.prior_slope:
            label = "each slope and interaction"
        elif lacks and not builder.outcome.has_units:
            label, sd = f"{name}, which no patient rows inform", AGGREGATE_SLOPE_SD
        priors.append(builder.prior("prior_slope", label, normal(0, sd / adjustment.unit[covariate])).prior.values)
    return np.array(priors).T * adjustment.unit[terms.covariate]


def _notes(builder: ModelBuilder, adjustment: Adjustment) -> list[str]:
    network, covariates = builder.network, adjustment.covariates
    values = ", ".join(f"{name} {value:.4g}" for name, value in zip(covariates.names, adjustment.centre, strict=True))
    is_stated = builder.spec.regression.centre or builder.spec.regression.at
    place = "these covariates" if is_stated else "the network's mean covariates"
    notes = [f"Effects are conditional, at {place}: {values}.", *adjustment.terms.notes]
    if is_stated and (beyond := covariates.outside(adjustment.centre)):
        notes.append(f"The effects are extrapolated beyond the patient data: {'; '.join(beyond)}.")
    for study in np.unique(network.study[~covariates.observed]):
        if beyond := covariates.outside(covariates.pooled(network.study == study).mean):
            notes.append(
                f"{network.studies[study]} lies outside the patient data: {'; '.join(beyond)}. Check that both use "
                "the same units; if they do, the adjustment extrapolates."
            )
    if (contrasts := network.of_kind("contrast")).any() and not builder.outcome.has_units:
        notes.append(
            f"{network.where(contrasts)}: contrasts are taken as conditional effects at their arms' mean covariates. "
            "An unadjusted ratio is marginal, and nearer to no effect where the covariates are strongly prognostic."
        )
    if adjustment.integrated.any() and not len(covariates.rows) and not builder.outcome.has_units:
        notes.append("With no patient rows, covariates are normal or binary and uncorrelated unless options say more.")
    return notes
