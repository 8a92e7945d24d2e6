"""How much each comparison and each study contributes to each estimate."""

from typing import Annotated

import numpy as np

from nmafit.analyses.answer import Answer
from nmafit.arrays import Floats, Ints, group_sum
from nmafit.data.pairs import Pairs
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
from nmafit.model.model import Model
from nmafit.model.pairs import pairs_of
from nmafit.notices import NOT_ESTIMABLE
from nmafit.results.columns import make_table
from nmafit.results.estimands import comparable_sets
from nmafit.results.linearised import linearise
from nmafit.spec.options import Options, about
from nmafit.table import Table

MIN_SHOWN = 1e-6
MAX_FOR_ALL_PAIRS = 10
"""Treatments, past which only effects against the reference are explained by default."""


class Flows:
    """Evidence as current in an electrical network, whose conductances are the comparisons' weights."""

    def __init__(self, pairs: Pairs, arm_weight: Floats) -> None:
        self.pairs = pairs
        weight = pairs.node_totals(arm_weight)
        in_study = np.maximum(np.bincount(pairs.node_study, weight), 1e-300)[pairs.study]
        self.pair_weight = weight[pairs.high] * weight[pairs.low] / in_study
        self.weight = np.bincount(pairs.comparison, self.pair_weight)
        count = len(pairs.network.treatments)
        self.conductance = np.zeros((count, count))
        self.conductance[pairs.treatment, pairs.against] = self.weight
        self.conductance += self.conductance.T
        self.resistance = np.linalg.pinv(np.diag(self.conductance.sum(1)) - self.conductance, 1e-12, hermitian=True)
        self.per_step = 1 / (1 + np.add.outer(np.arange(count), np.arange(count)))

    def of_comparisons(self, source: int, sink: int) -> Floats:
        """Shares by the random-walk method (Davies et al. 2022): a path's flow is split evenly among its steps.

        Paths can be very many, so they are summed by their number of steps before and after each comparison.
        """
        potential = self.resistance[source] - self.resistance[sink]
        flow = self.conductance * (potential[:, None] - potential)
        flow[flow < 1e-10] = 0
        step = flow / np.maximum(flow.sum(1, keepdims=True), 1e-300)
        before, after = _walk(source, step), _walk(sink, step.T)
        shares = step * (before.T @ self.per_step[: len(before), : len(after)] @ after)
        return (shares + shares.T)[self.pairs.treatment, self.pairs.against]

    def of_studies(self, of_comparisons: Floats) -> Floats:
        """Each comparison's share, divided among its studies by weight."""
        by_pair = (of_comparisons / np.maximum(self.weight, 1e-300))[self.pairs.comparison] * self.pair_weight
        return np.bincount(self.pairs.study, by_pair, len(self.pairs.network.studies))


def contribution_tables(fit: Fitted, all_pairs: bool = False) -> dict[str, Table]:
    model, linear = fit.model, linearise(fit)
    network, pairs = model.network, pairs_of(fit.model)
    names, ends, rows = _estimates(model, all_pairs or len(model.effect_rows) <= MAX_FOR_ALL_PAIRS)
    weights = group_sum(network.study, linear.influence(rows)[1]).T
    flows = Flows(pairs, linear.weight) if _follows_the_graph(fit, pairs) else None
    labels = ["{treatment} vs {against}".format(**pairs.names(one)) for one in range(len(pairs.treatment))]
    by_comparison, by_study = [], []
    for name, end, weight, caveat in zip(names, ends, weights, model.caveat_labels(rows), strict=True):
        columns = {"weight": weight}
        if flows:
            shares = flows.of_comparisons(*end)
            columns["contribution"] = flows.of_studies(shares)
            by_comparison += [
                {**name, "comparison": labels[one], "contribution": shares[one], "caveat": caveat}
                for one in _largest_first(shares)
            ]
        by_study += [
            {**name, "study": network.studies[one], **{key: own[one] for key, own in columns.items()}, "caveat": caveat}
            for one in _largest_first(weight)
        ]
    notes = [
        "Weight is the share of the information on the estimate that comes from the study's arms; "
        "priors and slopes hold any rest."
    ]
    if flows:
        notes.append("Contribution is its share of the flow of evidence, each path split evenly among its steps.")
    else:
        notes.append("Evidence in this model does not simply flow along comparisons, so there are only weights.")
    studies = {"studies": make_table("What each study contributes", by_study, "shares", notes)}
    return (
        {"comparisons": make_table("What each comparison contributes", by_comparison, "shares"), **studies}
        if flows
        else studies
    )


def _estimates(model: Model, all_pairs: bool) -> tuple[list[dict], list[tuple[int, int]], Floats]:
    """The estimable effects to explain: their names, their two treatments, and their rows over `theta`."""
    names = model.effect_names
    if model.reference is None:
        own = [
            index
            for index, caveat in enumerate(model.caveat_labels(model.effect_rows))
            if caveat != NOT_ESTIMABLE.label
        ]
        return [{"treatment": names[one], "against": None} for one in own], [(0, 0)] * len(own), model.effect_rows[own]
    ends = [
        (high, low)
        for members in comparable_sets(model)
        for place, low in enumerate(members[: None if all_pairs else 1].tolist())
        for high in members[place + 1 :].tolist()
        if (model.effect_rows[high] != model.effect_rows[low]).any()
    ]
    rows = np.array([model.effect_rows[high] - model.effect_rows[low] for high, low in ends]).reshape(
        -1, len(model.names)
    )
    return [{"treatment": names[high], "against": names[low]} for high, low in ends], ends, rows


def _follows_the_graph(fit: Fitted, pairs: Pairs) -> bool:
    spec, model = fit.spec, fit.model
    is_plain = not (
        spec.structure.is_used or spec.regression.is_used or spec.population.adjust or spec.consistency.is_relaxed
    )
    return is_plain and not spec.bridge.is_used and model.effect_names == pairs.network.treatments


def _largest_first(shares: Floats) -> Ints:
    return np.argsort(-shares, kind="stable")[: (shares > MIN_SHOWN).sum()]


def _walk(start: int, step: Floats) -> Floats:
    """Where a walk from `start` is after each number of steps. Flow has no cycles, so it ends."""
    places = [np.eye(1, len(step), start)[0]]
    while (onward := places[-1] @ step).any():
        places.append(onward)
    return np.array(places)


class Contributions(Options, frozen=True):
    all_pairs: Annotated[bool, about("Explain every pairwise estimate, even with more than 10 treatments.")] = False


def run(subject: LazyFit, options: Contributions) -> Answer:
    from nmafit.errors import listing

    tables = contribution_tables(subject.fit, options.all_pairs)
    reference = subject.fit.model.reference
    dominated = [
        "{treatment} ({study}, {weight:.0%})".format(**row)
        for row in tables["studies"].rows()
        if row["against"] == reference and row["weight"] > 0.5
    ]
    finding = f"One study gives over half the information on the effect of: {listing(dominated)}."
    return Answer(tables, (finding,) if dominated else ())
