"""Simulated treatment comparison: a regression in the patient rows, predicted in the aggregate study."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from nmafit.analyses.answer import Answer
from nmafit.analyses.effects.indirect.comparison import Comparisons, Row
from nmafit.analyses.effects.indirect.estimates import ClassicalEstimate, Endpoint, NoEstimate
from nmafit.analyses.effects.indirect.pairs import Pair
from nmafit.arrays import Floats
from nmafit.errors import InputError
from nmafit.fitting.subject import LazyFit
from nmafit.model.covariates.adjustment.copula import Copula, find_copula
from nmafit.model.covariates.adjustment.covariates import require_sds
from nmafit.model.links import LINKS, Bounded
from nmafit.spec.population import Pairing

POINTS = 4096


class Regression(NamedTuple):
    coefficients: Floats
    covariance: Floats


def regress(design: Floats, y: Floats, exposure: Floats, endpoint: Endpoint) -> Regression:
    """Maximum likelihood, by Fisher scoring."""
    if np.linalg.matrix_rank(design) < design.shape[1] or len(y) <= design.shape[1]:
        raise NoEstimate("the patient rows cannot tell the covariates' effects apart")
    if endpoint.outcome.kind == "continuous":
        coefficients, squares, *_ = np.linalg.lstsq(design, y)
        return Regression(coefficients, np.linalg.inv(design.T @ design) * squares[0] / (len(y) - design.shape[1]))
    link = LINKS[endpoint.outcome.link]
    start = link.forward(np.array((y.sum() + 0.5) / (exposure.sum() + endpoint.is_risk)))
    coefficients = np.linalg.lstsq(design, np.full(len(y), start))[0]
    for _ in range(100):
        eta = design @ coefficients
        mean, slope = link.inverse(eta), link.slope(eta)
        gain = slope / np.maximum(mean * (1 - mean * endpoint.is_risk), 1e-15)
        information = design.T @ ((exposure * gain * slope)[:, None] * design)
        if not np.linalg.cond(information) < 1e11:
            break
        step = np.linalg.solve(information, design.T @ (gain * (y - exposure * mean)))
        if (reach := np.abs(design @ step).max()) < 1e-8:
            return Regression(coefficients, np.linalg.inv(information))
        coefficients += step / max(1, reach / 3)
    raise NoEstimate("the regression has no finite estimate, as when a subgroup has no events or only events")


class Stc:
    def __init__(self, comparisons: Comparisons) -> None:
        outcome = comparisons.outcome
        if outcome.kind == "survival":
            raise InputError(
                "STC is not offered for survival times: use `nmafit maic`, or `nmafit fit --adjust`.", option="adjust"
            )
        if outcome.kind == "binary" and isinstance(LINKS[outcome.link], Bounded):
            raise InputError(
                f"STC cannot use --link {outcome.link}, under which risks may lie outside 0 to 1.", option="link"
            )
        self.comparisons = comparisons
        self._averaged: dict[bytes, Floats] = {}

    @cached_property
    def copula(self) -> Copula:
        held = self.comparisons
        return find_copula(held.network, held.covariates, held.spec.population)

    def marginal(self, pair: Pair, endpoint: Endpoint) -> tuple[ClassicalEstimate, Row]:
        """Averages the predicted outcomes over the target, so that both studies' effects are marginal."""
        held = self.comparisons
        if held.outcome.kind == "continuous":
            return self.at_means(pair, endpoint)
        arms = held.target_arms(pair)
        if arms.tobytes() not in self._averaged:
            require_sds(held.network, held.covariates, np.isin(np.arange(len(held.network)), arms))
            count = held.spec.population.integration_points or POINTS
            self._averaged[arms.tobytes()] = self.copula.points(held.target(pair), count)
        return self._predicted(pair, endpoint, self._averaged[arms.tobytes()])

    def at_means(self, pair: Pair, endpoint: Endpoint) -> tuple[ClassicalEstimate, Row]:
        return self._predicted(pair, endpoint, self.comparisons.target(pair).mean[None])

    def _predicted(self, pair: Pair, endpoint: Endpoint, points: Floats) -> tuple[ClassicalEstimate, Row]:
        held, link = self.comparisons, LINKS[self.comparisons.outcome.link]
        patients = held.patients_of(pair.own)
        values = held.covariates.values[patients]
        centre, unit = values.mean(0), np.where(np.ptp(values, axis=0) > 0, values.std(0), 1)
        # A covariate that has one value in both populations needs no adjustment.
        varies = np.ptp(np.concatenate([values, points]), axis=0) > 0

        def design(covariates: Floats, treated: Floats) -> Floats:
            standard = (covariates - centre) / unit
            modifiers = standard[:, held.modifiers & varies] * treated[:, None]
            return np.column_stack(
                [np.ones(len(treated)), standard[:, varies], *[treated, modifiers] * pair.is_anchored]
            )

        treated = 1.0 * (held.covariates.arm[patients] == pair.own[0])
        fitted = regress(design(values, treated), *endpoint.of_patients(held.covariates.rows[patients]), endpoint)
        designs = np.array([design(points, np.full(len(points), on)) for on in (1.0, 0.0)[: len(pair.own)]])
        eta = designs @ fitted.coefficients
        value, slopes = endpoint.linked(pair.own, link.inverse(eta).mean(1))
        gradient = np.einsum("a,ap,apc->c", slopes / len(points), link.slope(eta), designs)
        estimate = ClassicalEstimate(float(value), float(gradient @ fitted.covariance @ gradient))
        beyond = held.covariates.outside(held.target(pair).mean, patients)
        cells = {"n": len(values), "caveat": f"extrapolated: {'; '.join(beyond)}" if beyond else ""}
        return estimate.minus(endpoint.reported(pair.target)), cells


AT_MEANS = (
    "'STC at the means' is the plug-in of TSD 18. It sets a conditional estimate against a marginal one, which is "
    "biased on this scale; 'STC' averages over the target's covariates instead."
)


def run(subject: LazyFit, options: Pairing) -> Answer:
    from nmafit.analyses.effects.indirect.comparison import Comparisons, findings

    comparisons = Comparisons(subject.network, subject.spec, options, ("margins", "correlations", "integration_points"))
    stc, is_curved = Stc(comparisons), not comparisons.outcome.has_units
    methods = {"STC": stc.marginal} | ({"STC at the means": stc.at_means} if is_curved else {})
    table = comparisons.table("Simulated treatment comparisons", methods)
    return Answer({"comparisons": table.replace(notes=(*table.notes, *[AT_MEANS] * is_curved))}, findings(table, "STC"))
