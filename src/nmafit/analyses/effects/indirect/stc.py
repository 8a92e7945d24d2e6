"""Simulated treatment comparison: a regression in the patient rows, predicted in the aggregate study.

The predictions are averaged over the target's covariates (G-computation; Remiro-Azócar, Heath and Baio 2022).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nmafit.analyses.answer import Answer
from nmafit.analyses.effects.indirect.comparison import Adjusted, Comparisons, Method
from nmafit.analyses.effects.indirect.estimates import ClassicalEstimate, Endpoint, NoEstimate
from nmafit.analyses.effects.indirect.pairs import Pair
from nmafit.analyses.effects.indirect.result import IndirectResult
from nmafit.arrays import Floats
from nmafit.errors import InputError, in_full
from nmafit.fitting.subject import LazyFit
from nmafit.model.covariates.adjustment.copula import Copula, find_copula
from nmafit.model.covariates.adjustment.covariates import require_sds
from nmafit.model.links import LINKS, Bounded
from nmafit.notices import Caveat
from nmafit.spec.population import Pairing
from nmafit.table import Table

POINTS = 4096
"""By default, that stand for the target's patients."""
AT_MEANS_NOTE = (
    "'STC at the means' is the plug-in of TSD 18. It sets a conditional estimate against a marginal one, which is "
    "biased on this scale; 'STC' averages over the target's covariates instead."
)


class Regression(NamedTuple):
    coefficients: Floats
    covariance: Floats


def regress(design: Floats, y: Floats, exposure: Floats, endpoint: Endpoint) -> Regression:
    """Maximum likelihood, by Fisher scoring. `design` is (patients, coefficients)."""
    count, size = design.shape
    if np.linalg.matrix_rank(design) < size or count <= size:
        raise NoEstimate("the patient rows cannot tell the covariates' effects apart")
    if endpoint.is_mean:
        coefficients, squares, *_ = np.linalg.lstsq(design, y)
        return Regression(coefficients, np.linalg.inv(design.T @ design) * squares[0] / (count - size))
    link = LINKS[endpoint.outcome.link]
    # Half an event keeps the starting value finite, and has no part in the estimate.
    overall = (y.sum() + 0.5) / (exposure.sum() + (1 if endpoint.is_risk else 0))
    coefficients = np.linalg.lstsq(design, np.full(count, link.forward(np.array(overall))))[0]
    for _ in range(100):
        eta = design @ coefficients
        mean, slope = link.inverse(eta), link.slope(eta)
        gain = slope / np.maximum(endpoint.variance(mean), 1e-15)
        information = design.T @ ((exposure * gain * slope)[:, None] * design)
        if not np.linalg.cond(information) < 1e11:
            break
        step = np.linalg.solve(information, design.T @ (gain * (y - exposure * mean)))
        largest_move = np.abs(design @ step).max()
        if largest_move < 1e-8:
            return Regression(coefficients, np.linalg.inv(information))
        coefficients += step / max(1, largest_move / 3)
    raise NoEstimate("the regression has no finite estimate, as when a subgroup has no events or only events")


class Stc:
    """Fits the regression of each pair's index arms, and predicts from it."""

    def __init__(self, design: Comparisons) -> None:
        outcome = design.outcome
        if design.is_survival:
            raise InputError(
                "STC is not offered for survival times: use `nmafit maic`, or `nmafit fit --adjust`.", option="adjust"
            )
        if outcome.family.natural_scale == "risk" and isinstance(LINKS[outcome.link], Bounded):
            raise InputError(
                f"STC cannot use --link {outcome.link}, under which risks may lie outside 0 to 1.", option="link"
            )
        self.design = design
        self._points: dict[bytes, Floats] = {}

    @cached_property
    def copula(self) -> Copula:
        return find_copula(self.design.network, self.design.covariates, self.design.spec.population)

    def marginal(self, pair: Pair, endpoint: Endpoint) -> Adjusted:
        """Averages the predicted outcomes over the target, so that both studies' effects are marginal."""
        if endpoint.is_mean:
            return self.at_means(pair, endpoint)
        design, arms = self.design, self.design.population_arms(pair)
        if arms.tobytes() not in self._points:
            require_sds(design.network, design.covariates, np.isin(np.arange(len(design.network)), arms))
            self._points[arms.tobytes()] = self.copula.points(design.target(pair), _point_count(design))
        return self._predicted(pair, endpoint, self._points[arms.tobytes()])

    def at_means(self, pair: Pair, endpoint: Endpoint) -> Adjusted:
        """Predicts for one patient with the target's mean covariates."""
        return self._predicted(pair, endpoint, self.design.target(pair).mean[None])

    def _predicted(self, pair: Pair, endpoint: Endpoint, points: Floats) -> Adjusted:
        """From the average prediction at `points` (points, covariates), with its variance by the delta method."""
        design, covariates, link = self.design, self.design.covariates, LINKS[self.design.outcome.link]
        patients = design.patients_of(pair.index_arms)
        values = covariates.values[patients]
        centre, unit = values.mean(0), np.where(np.ptp(values, axis=0) > 0, values.std(0), 1)
        # A covariate that has one value in both populations needs no adjustment.
        varies = np.ptp(np.concatenate([values, points]), axis=0) > 0

        def matrix(rows: Floats, treated: Floats) -> Floats:
            standard = (rows - centre) / unit
            columns = [np.ones(len(rows)), standard[:, varies]]
            if pair.is_anchored:
                columns += [treated, standard[:, design.modifiers & varies] * treated[:, None]]
            return np.column_stack(columns)

        treated = (covariates.arm[patients] == pair.index_arms[0]).astype(float)
        regression = regress(matrix(values, treated), *endpoint.of_patients(covariates.rows[patients]), endpoint)
        arms_treated = (1.0, 0.0) if pair.is_anchored else (1.0,)
        matrices = np.array([matrix(points, np.full(len(points), on)) for on in arms_treated])
        eta = matrices @ regression.coefficients  # (arms, points)
        value, slopes = endpoint.linked(pair.index_arms, link.inverse(eta).mean(1))
        gradient = np.einsum("a,ap,apc->c", slopes / len(points), link.slope(eta), matrices)
        predicted = ClassicalEstimate(float(value), float(gradient @ regression.covariance @ gradient))
        adjusted = Adjusted(predicted.minus(endpoint.reported(pair.target_arms)), len(values))
        if beyond := covariates.outside(design.target(pair).mean, patients):
            meaning = "the target lies beyond the patient rows, so the result rests on the regression's form."
            return adjusted._replace(caveats=(Caveat("extrapolated", f"extrapolated: {'; '.join(beyond)}", meaning),))
        return adjusted


def _point_count(design: Comparisons) -> int:
    return design.spec.population.integration_points or POINTS


@dataclass(frozen=True, eq=False)
class StcResult(IndirectResult):
    def tables(self) -> dict[str, Table]:
        notes = [] if self.design.outcome.has_units else [AT_MEANS_NOTE]
        return {"comparisons": self.comparison_table("Simulated treatment comparisons", *notes)}

    def methods(self) -> str:
        design = self.design
        terms = in_full(design.covariates.names)
        if design.is_anchored:
            terms += " and treatment"
        if design.is_anchored and design.modifiers.any():
            terms += f", with the interactions of treatment and {in_full(design.covariate_names(design.modifiers))}"
        if design.outcome.has_units:
            prediction = "Outcomes were predicted at the target's mean covariates"
        else:
            prediction = (
                f"Predicted outcomes were averaged over {_point_count(design):,} points from a Gaussian copula with "
                "the target's means and SDs (Remiro-Azócar, Heath and Baio 2022)"
            )
        return (
            f"A simulated treatment comparison was made (Phillippo et al., NICE DSU TSD 18). {self.studies_sentence()} "
            f"The outcome was regressed on {terms}, by maximum likelihood under the {design.outcome.link} link. "
            f"{prediction}, with variances by the delta method. {self.contrast_sentences()}"
        )


def run(subject: LazyFit, options: Pairing) -> Answer:
    design = Comparisons(subject.network, subject.spec, options, ("margins", "correlations", "integration_points"))
    stc = Stc(design)
    methods: dict[str, Method] = {"STC": stc.marginal}
    if not design.outcome.has_units:  # under the identity link the two are the same
        methods["STC at the means"] = stc.at_means
    return Answer.of(StcResult(design, design.compare(methods)))
