"""Threshold analysis (Phillippo et al. 2018): how far evidence must move to change the best treatment."""

from typing import Any

import numpy as np

from nmafit.analyses.answer import Answer
from nmafit.arrays import Floats, group_sum
from nmafit.errors import InputError, listing
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
from nmafit.model.outcomes.scale import require_better
from nmafit.model.pairs import pairs_of
from nmafit.results.columns import Z95, classical_columns, make_table
from nmafit.results.direct import direct_estimates
from nmafit.results.estimands import comparable_sets
from nmafit.results.linearised import linearise
from nmafit.results.observed import observed_arms
from nmafit.results.ranks import TERMS_NOT_RANKED
from nmafit.results.untyped import join_labels
from nmafit.spec.options import Options
from nmafit.table import Table

MIN_INFLUENCE = 1e-4
"""Below this, evidence reaches an effect only through the vague priors, and gives no limit."""
LABELS = {"invariant_lower": "Best holds from", "invariant_upper": "to"}


class Thresholds:
    """The best treatment is that with the best mean effect, in each part that the evidence compares."""

    def __init__(self, fit: Fitted) -> None:
        self.fit, model, sign = fit, fit.model, fit.model.outcome.direction(fit.spec.better)
        if model.reference is None:
            raise InputError(TERMS_NOT_RANKED)
        theta = fit.posterior.theta.mean((0, 1))
        sets = [members for members in comparable_sets(model) if len(members) > 1]
        best = [members[(sign * model.effect_rows[members] @ theta).argmax()] for members in sets]
        contests = [
            (winner, rival)
            for winner, members in zip(best, sets, strict=True)
            for rival in members
            if (model.effect_rows[rival] != model.effect_rows[winner]).any()
        ]
        if not contests:
            raise InputError("This model compares no two treatments, so it has no best one.")
        rows = sign * np.array([model.effect_rows[winner] - model.effect_rows[rival] for winner, rival in contests])
        self.best = [
            " and ".join(np.array(model.effect_names)[(model.effect_rows == model.effect_rows[winner]).all(1)])
            for winner in best
        ]
        """Treatments that the model makes equal are best together."""
        self._rivals = [model.effect_names[rival] for _, rival in contests]
        self._leads, self.caveat = rows @ theta, join_labels(*model.caveat_labels(rows))
        self._pairs, self._observed = pairs_of(model), observed_arms(model)
        self._by_node = self._pairs.node_totals(linearise(fit).influence(rows)[0])
        # As in a node split, half of a shift goes on each of the two treatments.
        self._by_pair = (self._by_node[self._pairs.high] - self._by_node[self._pairs.low]) / 2

    def comparisons(self) -> Table:
        """Every study of a comparison moves together."""
        pairs = self._pairs
        moves = zip(*direct_estimates(self.fit, pairs), group_sum(pairs.comparison, self._by_pair), strict=True)
        return self._table("comparison", [pairs.names(one) | self._row(*move) for one, move in enumerate(moves)])

    def studies(self) -> Table:
        pairs, network, observed = self._pairs, self._pairs.network, self._observed
        estimate, variance = observed.of_pairs(pairs)
        moves = zip(estimate, np.sqrt(variance), self._by_pair, strict=True)
        rows = [{"study": None} | pairs.pair_names(pair) | self._row(*move) for pair, move in enumerate(moves)]
        for arm in np.flatnonzero(network.arm_counts[network.study] == 1):
            names = {
                "study": network.studies[network.study[arm]],
                "treatment": network.treatments[network.treatment[arm]],
            }
            move = observed.y[arm], np.sqrt(observed.variance[arm]), self._by_node[pairs.node[arm]]
            rows.append({**names, "against": None, **self._row(*move)})
        return self._table("study", rows)

    def _row(self, estimate: float, se: float, influence: Floats) -> dict[str, Any]:
        shifts = -self._leads / np.where(np.abs(influence) > MIN_INFLUENCE, influence, np.nan)
        row, nearest = classical_columns("estimate", estimate, se), np.inf
        rivals = {}
        for end, side, sign in (("lower", "below", -1), ("upper", "above", 1)):
            distances = np.where(sign * shifts > 0, sign * shifts, np.inf)
            distance = distances.min() if np.isfinite(estimate) else np.inf
            row[f"invariant_{end}"] = estimate + sign * distance if distance < np.inf else None
            rivals[f"best_{side}"] = self._rivals[distances.argmin()] if distance < np.inf else None
            nearest = min(nearest, distance)
        standard = nearest / se if nearest < np.inf else None
        return row | rivals | {"distance": standard, "sensitive": bool(nearest < Z95 * se), "caveat": self.caveat}

    def _table(self, unit: str, rows: list[dict[str, Any]]) -> Table:
        rows.sort(key=lambda row: np.inf if row["distance"] is None else row["distance"])
        notes = [
            "While the estimate stays between these limits the best treatment is the same; a blank is no limit.",
            "Distance is to the nearer limit in standard errors; sensitive means inside the 95% interval.",
            "The limits are linear approximations that hold heterogeneity at its median.",
            *self._observed.notes,
        ]
        return make_table(f"Thresholds for each {unit}", rows, self.fit.model.outcome.measure.name, notes, LABELS)


def run(subject: LazyFit, options: Options) -> Answer:

    require_better(subject.spec.better)
    thresholds = Thresholds(subject.fit)
    tables = {"comparisons": thresholds.comparisons(), "studies": thresholds.studies()}
    fragile = {
        "comparison": [
            "{treatment} against {against}".format(**row) for row in tables["comparisons"].rows() if row["sensitive"]
        ],
        "study": list(dict.fromkeys(row["study"] for row in tables["studies"].rows() if row["sensitive"])),
    }
    where = " in each part" if len(thresholds.best) > 1 else ""
    caveat = f" ({thresholds.caveat})" if thresholds.caveat else ""
    findings = [f"The best mean effect{where} is that of {listing(thresholds.best)}{caveat}."]
    findings += [
        f"A change within one {unit}'s 95% interval would make another treatment best: {listing(names)}."
        if names
        else f"No change within one {unit}'s 95% interval would make another treatment best."
        for unit, names in fragile.items()
    ]
    return Answer(tables, tuple(findings), {"best": thresholds.best})
