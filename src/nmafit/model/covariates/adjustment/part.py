"""Multilevel network meta-regression (ML-NMR; Phillippo et al. 2020), as likelihoods and results use it.

An arm's `eta` is the predictor at that arm's mean covariates. A patient's, or an integration point's, is
`eta` plus a row of `Adjustment` times `theta[columns]`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from nmafit.arrays import Bools, Floats, Ints
from nmafit.data.network import Network
from nmafit.model.covariates.adjustment.covariates import Covariates, Moments, require_sds
from nmafit.model.covariates.adjustment.terms import AdjustmentTerms
from nmafit.model.covariates.covariate import NOISE
from nmafit.model.covariates.values import with_values
from nmafit.model.outcomes.scale import family_of
from nmafit.model.part import Part
from nmafit.spec import Spec
from nmafit.spec.population import Population

if TYPE_CHECKING:
    from nmafit.model.covariates.adjustment.copula import Copula

FIRST_POINTS, FIRST_SURVIVAL_POINTS = 64, 256
"""For each aggregate arm. Survival times need more, and their likelihood's cost barely depends on the number."""
RESULT_POINTS = 512
"""For outcomes in a population, which are worked out once and not at every step."""


@dataclass(frozen=True, eq=False)
class Adjustment(Part):
    """The regression on patients' covariates, and the populations over which it is averaged."""

    network: Network
    options: Population
    covariates: Covariates
    terms: AdjustmentTerms
    columns: Ints
    """Of `theta`: one for each term, for one SD of its covariate."""
    centre: Floats
    """(covariates,): where effects are reported."""
    unit: Floats
    """(covariates,): the SD among all patients of the network."""
    seen: Floats
    """(columns, columns): projects the coefficients on to the combinations that are identified."""

    integration_error: float | None = None
    """In posterior SDs, once a fit has checked it."""

    results = "nmafit.results.families.population.effects:population_results"

    def pinned_options(self, spec: Spec) -> dict[str, Any]:
        centres = dict(zip(self.covariates.names, self.centre.tolist(), strict=True))
        return {"centre": with_values(spec.regression.centre, centres, spec.regression.at)}

    @property
    def point_count(self) -> int:
        """The number of integration points for each aggregate arm."""
        is_survival = family_of(self.network.kind).natural_scale == "time"
        return self.options.integration_points or (FIRST_SURVIVAL_POINTS if is_survival else FIRST_POINTS)

    @property
    def integrated(self) -> Bools:
        """The arms whose likelihood is an average over their covariates."""
        return ~self.covariates.observed & ~self.network.of_kind("contrast")

    @cached_property
    def copula(self) -> "Copula":
        """The covariates' joint distribution. It needs SciPy, which a continuous outcome can do without."""
        from nmafit.model.covariates.adjustment.copula import find_copula

        return find_copula(self.network, self.covariates, self.options)

    def rows(self, values: Floats, treatment: Ints | int, origin: Floats | None = None) -> Floats:
        """(..., columns): what `values` (..., covariates) add to a treatment's predictor at `origin` or the centre."""
        away = (values - (self.centre if origin is None else origin)) / self.unit
        return away[..., self.terms.covariate] * self.terms.applies[treatment]

    def patient_rows(self) -> Floats:
        """(patients, columns), for `covariates.rows` of `network.patients`."""
        covariates = self.covariates
        rows = self.rows(covariates.values, self.network.treatment[covariates.arm], covariates.means[covariates.arm])
        rows[np.abs(rows) < NOISE] = 0  # rounding must not pass for variation within an arm
        return rows

    def point_rows(self, arms: Ints) -> Floats:
        """(arms, points, columns); the points are equally weighted."""
        covariates = self.covariates
        require_sds(self.network, covariates, np.isin(np.arange(len(self.network)), arms))
        points = [
            self.copula.points(Moments(covariates.means[arm], covariates.sds[arm]), self.point_count) for arm in arms
        ]
        treatment = self.network.treatment[arms, None]
        return self.spread_rows(np.array(points), treatment, covariates.means[arms, None])

    def spread_rows(self, points: Floats, treatment: Ints | int, mean: Floats) -> Floats:
        """Like `rows`, for averaging over a population's points about their mean."""
        return self.rows(points, treatment, mean) @ self.seen

    def study_points(self, study: int) -> Floats:
        """(points, covariates) for a study's population: its own patients where they are known."""
        covariates, arms = self.covariates, self.network.study == study
        if covariates.observed[arms].all():
            return covariates.values[arms[covariates.arm]]
        return self.points(covariates.pooled(arms))

    def points(self, population: Moments) -> Floats:
        """(points, covariates), equally weighted, for a population that is known by its moments."""
        return self.copula.points(population, max(self.point_count, RESULT_POINTS))
