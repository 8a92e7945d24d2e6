"""Matching-adjusted indirect comparison (Signorovitch et al. 2010)."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np

from nmafit.analyses.answer import Answer
from nmafit.analyses.effects.indirect.comparison import Comparisons, Row
from nmafit.analyses.effects.indirect.estimates import ClassicalEstimate, Endpoint, NoEstimate
from nmafit.analyses.effects.indirect.pairs import Pair
from nmafit.arrays import Bools, Floats
from nmafit.errors import InputError
from nmafit.fitting.subject import LazyFit
from nmafit.model.covariates.adjustment.covariates import Moments
from nmafit.results.columns import make_table
from nmafit.spec.options import Options, about
from nmafit.spec.population import Pairing
from nmafit.table import Table

FEW = 30
"""An effective sample size, in one arm, under which the sandwich variance is known to be too small."""
NO_OVERLAP = "no weights give these patients the target's covariates"


def matching_weights(values: Floats, target: Moments) -> Floats:
    """Weights with a mean of 1 that match each mean, and each SD that is not NaN, by the method of moments."""
    away, has_sd = values - target.mean, ~np.isnan(target.sd)
    moments = np.hstack([away, away[:, has_sd] ** 2 - target.sd[has_sd] ** 2])
    moments /= np.where(moments.any(0), np.sqrt((moments**2).mean(0)), 1)
    exponent = np.zeros(len(values))
    for _ in range(100):  # Newton's method on the sum of the weights, which is convex
        weights = np.exp(exponent - exponent.max())
        weights /= weights.sum()
        gap = weights @ moments
        if np.abs(gap).max() < 1e-9:
            return weights * len(weights)
        step = -moments @ np.linalg.lstsq(moments.T @ (weights[:, None] * moments), gap)[0]
        while weights @ np.exp(np.minimum(step, 700)) > 1 + 1e-12:
            step /= 2
        exponent += step
    raise NoEstimate(NO_OVERLAP)


def effective_size(weights: Floats) -> float:
    return float(weights.sum() ** 2 / max(weights @ weights, 1e-300))


class Matched(NamedTuple):
    labels: Row
    patients: Bools
    """Among `covariates.rows`."""
    target: Moments
    covariates: Bools
    weights: Floats | None


class Maic:
    def __init__(self, comparisons: Comparisons, match_sds: bool) -> None:
        if not (comparisons.options.unanchored or comparisons.modifiers.any()):
            raise InputError(
                "An anchored MAIC matches effect modifiers, but every covariate is in --prognostic.",
                option="prognostic",
            )
        self.comparisons, self.match_sds = comparisons, match_sds
        distinct = {self._key(pair): pair for pair in comparisons.pairs}
        self.found = {key: self._match(pair) for key, pair in distinct.items()}

    def _key(self, pair: Pair) -> tuple[int, int]:
        """An anchored comparison weights the whole study, which keeps its randomisation; an unanchored one an arm."""
        study = self.comparisons.network.study
        return (study[pair.own[0]], study[pair.target[0]]) if pair.is_anchored else (pair.own[0], pair.target[0])

    def _match(self, pair: Pair) -> Matched:
        held, network = self.comparisons, self.comparisons.network
        patients = held.patients_of(network.arms_of(network.study[pair.own[0]]) if pair.is_anchored else pair.own)
        chosen, target = held.modifiers | (not pair.is_anchored), held.target(pair)
        sd = np.where(~held.covariates.binary & self.match_sds, target.sd, np.nan)
        try:
            weights = matching_weights(
                held.covariates.values[patients][:, chosen], Moments(target.mean[chosen], sd[chosen])
            )
        except NoEstimate:
            weights = None
        labels = held.studies(pair) | ({} if pair.is_anchored else held.treatments(pair))
        return Matched(labels, patients, target, chosen, weights)

    def estimate(self, pair: Pair, endpoint: Endpoint) -> tuple[ClassicalEstimate, Row]:
        matched = self.found[self._key(pair)]
        if matched.weights is None:
            raise NoEstimate(NO_OVERLAP)
        arm = self.comparisons.covariates.arm[matched.patients]
        weights = matched.weights[np.isin(arm, pair.own)]
        least = min(effective_size(matched.weights[arm == own]) for own in pair.own)
        if least < 2:
            raise NoEstimate("the weights leave an arm with one patient in effect")
        caveat = f"an arm's effective size is only {least:.0f}, so the interval is too narrow" if least < FEW else ""
        cells: Row = {"n": len(weights), "ess": effective_size(weights), "caveat": caveat}
        return self.comparisons.weighted(pair, endpoint, weights), cells

    def weight_table(self) -> Table:
        rows: list[Row] = []
        for matched in self.found.values():
            row: Row = matched.labels | {"n": matched.patients.sum()}
            if matched.weights is None:
                rows.append(row | {"caveat": NO_OVERLAP})
                continue
            spread = zip(
                ("least", "q25", "median", "q75", "most"),
                np.quantile(matched.weights, np.linspace(0, 1, 5)),
                strict=True,
            )
            rows.append({**row, "ess": effective_size(matched.weights), **dict(spread)})
        return make_table("Weights", rows, "1 is an unweighted patient", labels={"q25": "25%", "q75": "75%"})

    def balance_table(self) -> Table:
        labels = {f"{side}_sd": "SD" for side in ("before", "after", "target")}
        return make_table("Covariates before and after weighting", self._balance(), "means", labels=labels)

    def _balance(self) -> Iterator[Row]:
        covariates = self.comparisons.covariates
        for matched in self.found.values():
            for index, name in enumerate(covariates.names):
                values = covariates.values[matched.patients, index]
                after = after_sd = None
                if matched.weights is not None:
                    after = np.average(values, weights=matched.weights)
                    after_sd = np.sqrt(np.average((values - after) ** 2, weights=matched.weights))
                yield matched.labels | {
                    "covariate": name,
                    "matched": matched.covariates[index],
                    "before": values.mean(),
                    "before_sd": values.std(),
                    "after": after,
                    "after_sd": after_sd,
                    "target": matched.target.mean[index],
                    "target_sd": matched.target.sd[index],
                }

    def patient_weights(self) -> list[Row]:
        """Each weight, with its patient's row in the file."""
        patients, rows = self.comparisons.network.patients, self.comparisons.covariates.rows
        assert patients
        return [
            one.labels | {"rows": patients.line[rows[one.patients]].tolist(), "weights": one.weights.tolist()}
            for one in self.found.values()
            if one.weights is not None
        ]


class Matching(Options, frozen=True):
    pairing: Pairing = Pairing()
    means_only: Annotated[bool, about("Match the covariates' means, and not their SDs as well.")] = False


def run(subject: LazyFit, options: Matching) -> Answer:
    from nmafit.analyses.effects.indirect.comparison import Comparisons, findings

    comparisons = Comparisons(subject.network, subject.spec, options.pairing)
    maic = Maic(comparisons, match_sds=not options.means_only)
    table = comparisons.table("Matching-adjusted indirect comparisons", {"MAIC": maic.estimate})
    tables = {"comparisons": table, "weights": maic.weight_table(), "balance": maic.balance_table()}
    return Answer(tables, findings(table, "MAIC"), {"patient_weights": maic.patient_weights()})
