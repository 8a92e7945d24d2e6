"""Matching-adjusted indirect comparison (Signorovitch et al. 2010).

A weight is a function of one patient's covariates, and gives them away. So do the least weight, the greatest and any
quantile, each being some patient's. Unless they are asked for, only summaries over several patients are given.
"""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np

from nmafit.analyses.answer import Answer
from nmafit.analyses.effects.indirect.comparison import Adjusted, Comparisons, no_estimate_caveat
from nmafit.analyses.effects.indirect.estimates import Endpoint, NoEstimate
from nmafit.analyses.effects.indirect.pairs import Pair
from nmafit.analyses.effects.indirect.result import IndirectResult
from nmafit.analyses.effects.indirect.weights import NO_OVERLAP, effective_size, matching_weights
from nmafit.arrays import Bools, Floats
from nmafit.errors import InputError, in_full
from nmafit.fitting.subject import LazyFit
from nmafit.model.covariates.adjustment.covariates import Moments
from nmafit.notices import Caveat
from nmafit.results.columns import make_table
from nmafit.spec.options import Options, about
from nmafit.spec.population import Pairing
from nmafit.table import Table

MIN_EFFECTIVE_SIZE = 30
"""In one arm. Under it, the sandwich variance is known to be too small."""
MIN_SUMMARISED = 5
"""The fewest patients, real or effective, whose summary is shown unasked."""
LIGHT = 0.1
"""A weight under which a patient hardly counts."""
QUANTILES = {"least": 0, "q25": 0.25, "median": 0.5, "q75": 0.75, "most": 1}
WEIGHT_LABELS = {"light": f"Share under {LIGHT}", "top_tenth": "Held by top tenth", "q25": "25%", "q75": "75%"}


class Matching(Options, frozen=True):
    pairing: Pairing = Pairing()
    means_only: Annotated[bool, about("Match the covariates' means, and not their SDs as well.")] = False
    patient_weights: Annotated[
        bool, about("Also give each patient's weight, in JSON, and their quartiles. They reveal patients' covariates.")
    ] = False


class Weighting(NamedTuple):
    """One set of patient rows, weighted to one target."""

    labels: dict[str, str]
    patients: Bools
    """Among `covariates.rows`."""
    target: Moments
    is_matched: Bools
    """(covariates,)"""
    has_sd_matched: Bools
    """(covariates,)"""
    weights: Floats | None
    """For each of `patients`; None where no weights reach the target."""


class Maic:
    """Finds the weights for every pair, and estimates with them."""

    def __init__(self, design: Comparisons, match_sds: bool) -> None:
        if design.is_anchored and not design.modifiers.any():
            raise InputError(
                "An anchored MAIC matches effect modifiers, but every covariate is in --prognostic.",
                option="prognostic",
            )
        self.design, self.match_sds = design, match_sds
        distinct = {self._key(pair): pair for pair in design.pairs}
        self.weightings = {key: self._weigh(pair) for key, pair in distinct.items()}

    def _key(self, pair: Pair) -> tuple[int, ...]:
        """An anchored comparison weights the whole study, which keeps its randomisation; an unanchored one an arm."""
        arms = [pair.index_arms[0], pair.target_arms[0]]
        return tuple(self.design.network.study[arms] if pair.is_anchored else arms)

    def _weigh(self, pair: Pair) -> Weighting:
        design, network, names = self.design, self.design.network, self.design.names(pair)
        labels = {"index_study": names.index_study, "target_study": names.target_study}
        if pair.is_anchored:
            arms, is_matched = network.arms_of(network.study[pair.index_arms[0]]), design.modifiers
        else:
            arms, is_matched = pair.index_arms, np.ones_like(design.modifiers)
            labels |= {"treatment": names.treatment, "against": names.against}
        patients, target = design.patients_of(arms), design.target(pair)
        has_sd_matched = is_matched & ~design.covariates.binary & ~np.isnan(target.sd) & self.match_sds
        wanted = Moments(target.mean[is_matched], np.where(has_sd_matched, target.sd, np.nan)[is_matched])
        try:
            weights = matching_weights(design.covariates.values[patients][:, is_matched], wanted)
        except NoEstimate:
            weights = None
        return Weighting(labels, patients, target, is_matched, has_sd_matched, weights)

    def estimate(self, pair: Pair, endpoint: Endpoint) -> Adjusted:
        weighting = self.weightings[self._key(pair)]
        if weighting.weights is None:
            raise NoEstimate(NO_OVERLAP)
        patient_arms = self.design.covariates.arm[weighting.patients]
        weights = weighting.weights[np.isin(patient_arms, pair.index_arms)]
        least_size = min(effective_size(weighting.weights[patient_arms == arm]) for arm in pair.index_arms)
        if least_size < 2:
            raise NoEstimate("the weights leave an arm with one patient in effect")
        adjusted = Adjusted(self.design.weighted(pair, endpoint, weights), len(weights), effective_size(weights))
        if least_size >= MIN_EFFECTIVE_SIZE:
            return adjusted
        caveat = Caveat(
            "few_effective",
            f"an arm's effective size is only {least_size:.0f}, so the interval is too narrow",
            "a few patients carry most of the weight, and the sandwich variance then understates the uncertainty.",
        )
        return adjusted._replace(caveats=(caveat,))


@dataclass(frozen=True, eq=False)
class MaicResult(IndirectResult):
    weightings: list[Weighting]
    shows_patients: bool
    """Whether the user asked for numbers that are single patients'."""

    def tables(self) -> dict[str, Table]:
        balance = [row for weighting in self.weightings for row in self._balance_rows(weighting)]
        balance_notes = []
        weight_sets = [weighting.weights for weighting in self.weightings if weighting.weights is not None]
        if not all(map(self._may_summarise, weight_sets)):
            balance_notes.append(f"A summary of under {MIN_SUMMARISED} patients, in effect, needs --patient-weights.")
        sd_labels = {f"{side}_sd": "SD" for side in ("before", "after", "target")}
        weights = map(self._weight_row, self.weightings)
        return {
            "comparisons": self.comparison_table("Matching-adjusted indirect comparisons"),
            "weights": make_table("Weights", weights, "1 is an unweighted patient", labels=WEIGHT_LABELS),
            "balance": make_table("Covariates before and after weighting", balance, "means", balance_notes, sd_labels),
        }

    def _may_summarise(self, weights: Floats) -> bool:
        return self.shows_patients or effective_size(weights) >= MIN_SUMMARISED

    def _weight_row(self, weighting: Weighting) -> dict[str, Any]:
        weights, count = weighting.weights, int(weighting.patients.sum())
        row: dict[str, Any] = {**weighting.labels, "n": count}
        if weights is None:
            return row | {"caveat": (no_estimate_caveat(NO_OVERLAP),)}
        heaviest = np.sort(weights)[count - count // 10 :]
        row["ess"] = effective_size(weights)
        row["light"] = (weights < LIGHT).mean()
        row["top_tenth"] = heaviest.sum() / count if self._may_summarise(heaviest) and len(heaviest) else None
        if self.shows_patients:
            row |= {name: np.quantile(weights, share) for name, share in QUANTILES.items()}
        return row

    def _balance_rows(self, weighting: Weighting) -> list[dict[str, Any]]:
        covariates = self.design.covariates
        values = covariates.values[weighting.patients]
        before, after = self._moments(values, np.ones(len(values))), self._moments(values, weighting.weights)
        rows = []
        for index, name in enumerate(covariates.names):
            row = {**weighting.labels, "covariate": name, "matched": weighting.is_matched[index]}
            for side, moments in {"before": before, "after": after, "target": weighting.target}.items():
                row |= {side: moments.mean[index], f"{side}_sd": moments.sd[index]}
            rows.append(row)
        return rows

    def _moments(self, values: Floats, weights: Floats | None) -> Moments:
        """Of `values` (patients, covariates); NaN without weights, or where they would describe a few patients."""
        if weights is None or not self._may_summarise(weights):
            return Moments(*np.full((2, values.shape[1]), np.nan))
        mean = np.average(values, 0, weights)
        return Moments(mean, np.sqrt(np.average((values - mean) ** 2, 0, weights)))

    def document(self) -> dict[str, Any]:
        """If asked for, each weight with its patient's row in the file."""
        if not self.shows_patients:
            return {}
        patients = self.design.network.patients
        assert patients
        lines = patients.line[self.design.covariates.rows]
        listed = [
            {**weighting.labels, "rows": lines[weighting.patients].tolist(), "weights": weighting.weights.tolist()}
            for weighting in self.weightings
            if weighting.weights is not None
        ]
        return {"patient_weights": listed}

    def methods(self) -> str:
        design = self.design
        matched = f"the target's mean of {in_full(design.covariate_names(self.weightings[0].is_matched))}"
        has_sd_matched = np.array([weighting.has_sd_matched for weighting in self.weightings])
        if has_sd_matched.any():
            matched += f", and its SD of {in_full(design.covariate_names(np.asarray(has_sd_matched.any(0))))}"
        if (has_sd_matched.any(0) & ~has_sd_matched.all(0)).any():
            matched += " where that was reported"
        if design.is_survival:
            estimation = (
                "Hazard ratios come from weighted Cox models, which assume proportional hazards, with Breslow's "
                "handling of ties and robust variances (Binder 1992). That assumption was tested on the unweighted "
                "patients (Grambsch and Therneau 1994), and a comparison is marked where it failed at the 1% level."
            )
        else:
            estimation = "Each arm's outcome is its weighted mean, with a sandwich variance."
        return (
            "A matching-adjusted indirect comparison was made (Signorovitch et al. 2010; Phillippo et al., NICE DSU "
            f"TSD 18). {self.studies_sentence()} Weights were found by the method of moments, to match {matched}. "
            f"{estimation} The weights were taken as fixed. {self.contrast_sentences()}"
        )


def run(subject: LazyFit, options: Matching) -> Answer:
    design = Comparisons(subject.network, subject.spec, options.pairing)
    maic = Maic(design, match_sds=not options.means_only)
    comparisons = design.compare({"MAIC": maic.estimate})
    return Answer.of(MaicResult(design, comparisons, list(maic.weightings.values()), options.patient_weights))
