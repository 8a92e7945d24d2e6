"""What MAIC and STC share: the comparisons to be made, the unadjusted estimate, and the table of results."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from nmafit.analyses.effects.indirect.cox import cox
from nmafit.analyses.effects.indirect.estimates import ClassicalEstimate, Endpoint, NoEstimate
from nmafit.analyses.effects.indirect.pairs import Pair, find_pairs
from nmafit.arrays import Bools, Floats, Ints
from nmafit.data.network import Network
from nmafit.errors import InputError
from nmafit.model.covariates.adjustment.covariates import Moments, find_covariates
from nmafit.model.outcomes.scale import choose_outcome
from nmafit.results.columns import Z95, make_table
from nmafit.spec import Spec
from nmafit.spec.options import declared
from nmafit.spec.population import Pairing
from nmafit.table import Table, show

Row = dict[str, Any]
Method = Callable[[Pair, Endpoint], tuple[ClassicalEstimate, Row]]
"""Gives the comparison, and any further cells of its row."""

USED = ("link", "reference", "adjust", "prognostic", "target_study")
ANCHORED = "Anchored comparisons assume that every effect modifier, on this scale, has been adjusted for."
UNANCHORED = (
    "Unanchored comparisons assume that every prognostic factor and effect modifier has been adjusted for. That is "
    "rarely so, and the intervals do not allow for the bias that remains."
)


class Comparisons:
    def __init__(self, network: Network, spec: Spec, options: Pairing, also_used: tuple[str, ...] = ()) -> None:
        if not spec.population.adjust:
            raise InputError("Name the covariates to adjust for in --adjust.", option="adjust")
        if spec.population.target:
            raise InputError(
                "MAIC and STC hold only in an aggregate study's population: give --target-study instead.",
                option="target_study",
            )
        self.network, self.spec, self.options = network, spec, options
        self.outcome = choose_outcome(network, spec)
        self.covariates = find_covariates(network, spec.population.adjust)
        self.modifiers: Bools = ~self.covariates.chosen(spec.population.prognostic, "--prognostic")
        self.pairs = find_pairs(network, self.covariates, spec, options)
        known = declared(Spec)
        self.unused = [
            known[name].flag for name in spec.given() if name not in USED + also_used and known[name].group != "reading"
        ]

    def target_arms(self, pair: Pair) -> Ints:
        """Those whose patients make the target population: the whole study if anchored, and else the one arm."""
        return self.network.arms_of(self.network.study[pair.target[0]]) if pair.is_anchored else pair.target

    def target(self, pair: Pair) -> Moments:
        """An SD is NaN where some arm gives none."""
        arms = self.target_arms(pair)
        mean, sd = self.covariates.pooled(arms)
        return Moments(mean, np.where(np.isnan(self.covariates.sds[arms]).any(0), np.nan, sd))

    def patients_of(self, arms: Ints) -> Bools:
        """Among `covariates.rows`."""
        return np.isin(self.covariates.arm, arms)

    def weighted(self, pair: Pair, endpoint: Endpoint, weights: Floats) -> ClassicalEstimate:
        """`weights` are for the patients of `pair.own`."""
        rows, patients = self.covariates.rows[self.patients_of(pair.own)], self.network.patients
        assert patients
        if self.outcome.kind != "survival":
            return endpoint.weighted(pair.own, rows, weights).minus(endpoint.reported(pair.target))
        theirs = np.flatnonzero(np.isin(patients.arm, pair.target))
        if not pair.is_anchored:
            rows, weights = np.append(rows, theirs), np.append(weights, np.ones(len(theirs)))
            return cox(patients, rows, patients.arm[rows] == pair.own[0], weights)
        own = cox(patients, rows, patients.arm[rows] == pair.own[0], weights)
        if not len(theirs):
            return own.minus(endpoint.reported(pair.target))
        return own.minus(cox(patients, theirs, patients.arm[theirs] == pair.target[0], np.ones(len(theirs))))

    def _unadjusted(self, pair: Pair, endpoint: Endpoint) -> tuple[ClassicalEstimate, Row]:
        return self.weighted(pair, endpoint, np.ones(self.patients_of(pair.own).sum())), {}

    def studies(self, pair: Pair) -> Row:
        network = self.network
        return {
            "index_study": network.studies[network.study[pair.own[0]]],
            "target_study": network.studies[network.study[pair.target[0]]],
        }

    def treatments(self, pair: Pair) -> Row:
        arms = {"treatment": pair.own[0], "against": pair.target[0]}
        arms |= {"anchor": pair.own[1]} if pair.is_anchored else {}
        return {role: self.network.treatments[self.network.treatment[arm]] for role, arm in arms.items()}

    def _endpoints(self) -> Iterator[tuple[Row, Endpoint]]:
        network = self.network
        if self.outcome.kind != "ordered":
            yield {}, Endpoint(network, self.outcome)
        for threshold, name in enumerate(network.categories[1:], 1):
            yield {"category": name}, Endpoint(network, self.outcome, threshold)

    def table(self, title: str, methods: Mapping[str, Method]) -> Table:
        rows = [
            self.studies(pair) | self.treatments(pair) | labels | {"method": name} | self._cells(method, pair, endpoint)
            for pair in self.pairs
            for labels, endpoint in self._endpoints()
            for name, method in {**methods, "unadjusted": self._unadjusted}.items()
        ]
        notes = [
            UNANCHORED if self.options.unanchored else ANCHORED,
            "Each estimate holds in its target study's population alone. Intervals are 95% confidence intervals.",
            *[f"Not used here: {', '.join(self.unused)}."] * bool(self.unused),
        ]
        table = make_table(
            title, rows, self.outcome.measure.name, notes, {"ratio": (self.outcome.ratio or "").capitalize()}
        )
        return table.select(*sorted(table.columns, key="caveat".__eq__))

    def _cells(self, method: Method, pair: Pair, endpoint: Endpoint) -> Row:
        try:
            (estimate, variance), more = method(pair, endpoint)
        except NoEstimate as cause:
            estimate, variance, more = np.nan, np.nan, {"caveat": f"not estimable: {cause}"}
        se = np.sqrt(variance)
        cells = {"estimate": estimate, "se": se, "lower": estimate - Z95 * se, "upper": estimate + Z95 * se}
        if self.outcome.ratio:
            ratios = np.exp(np.minimum([cells[name] for name in ("estimate", "lower", "upper")], 700))
            cells |= dict(zip(("ratio", "ratio_lower", "ratio_upper"), ratios, strict=True))
        return cells | more


def findings(table: Table, method: str, most: int = 6) -> tuple[str, ...]:
    rows = [row for row in table.rows() if row["method"] == method]
    if len(rows) > most:
        made = sum(row["estimate"] is not None for row in rows)
        return (
            f"{method} gave {made} of {len(rows)} comparisons; --index-study and --target-study choose among them.",
        )
    return tuple(
        f"{row['treatment']} ({row['index_study']}) against {row['against']} in the population of {row['target_study']}"
        + (f", for {row['category']}" if "category" in row else "")
        + (
            f": {row['caveat']}."
            if row["estimate"] is None
            else f": {table.scale} {show(row['estimate'])} ({show(row['lower'])} to {show(row['upper'])})"
            + (f"; {row['caveat']}." if row.get("caveat") else ".")
        )
        for row in rows
    )
