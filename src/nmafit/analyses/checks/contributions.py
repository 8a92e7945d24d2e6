"""How much each comparison and each study contributes to each estimate. It describes, and raises no alarm."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from nmafit.analyses.answer import Answer, Result
from nmafit.analyses.checks.flows import Flows
from nmafit.arrays import Floats, Ints, group_sum
from nmafit.data.pairs import Pairs
from nmafit.errors import in_full
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
from nmafit.model.pairs import pairs_of
from nmafit.notices import NOT_ESTIMABLE, Caveats, Finding
from nmafit.results.columns import make_table
from nmafit.results.estimands import LinearEffects, comparable_sets, require_linear_effects
from nmafit.results.linearised import linearise
from nmafit.spec.options import Options, about
from nmafit.table import Table

MIN_SHOWN = 1e-6
MAX_FOR_ALL_PAIRS = 10
"""Treatments, past which only effects against the reference are explained by default."""


class Contributions(Options, frozen=True):
    all_pairs: Annotated[bool, about("Explain every pairwise estimate, even with more than 10 treatments.")] = False


class Shares(NamedTuple):
    """Where one estimate comes from."""

    treatment: str
    against: str | None
    caveats: Caveats
    weights: Floats
    """(studies,): of the information (Riley et al. 2018)."""
    comparison_flow: Floats | None = None
    study_flow: Floats | None = None
    """(comparisons,) and (studies,): of the flow of evidence, where that follows the comparisons."""


@dataclass(frozen=True)
class ContributionResult(Result):
    pairs: Pairs
    reference: str | None
    estimates: list[Shares]
    has_flows: bool

    def tables(self) -> dict[str, Table]:
        if self.has_flows:
            return {"comparisons": self._comparison_table(), "studies": self._study_table()}
        return {"studies": self._study_table()}

    def _comparison_table(self) -> Table:
        rows = [
            {
                "treatment": shares.treatment,
                "against": shares.against,
                "comparison": "{treatment} vs {against}".format(**self.pairs.names(comparison)),
                "contribution": shares.comparison_flow[comparison],
                "caveat": shares.caveats,
            }
            for shares in self.estimates
            if shares.comparison_flow is not None
            for comparison in _largest_first(shares.comparison_flow)
        ]
        return make_table("What each comparison contributes", rows, "shares")

    def _study_table(self) -> Table:
        rows = []
        for shares in self.estimates:
            for study in _largest_first(shares.weights):
                row = {"treatment": shares.treatment, "against": shares.against}
                row |= {"study": self.pairs.network.studies[study], "weight": shares.weights[study]}
                if shares.study_flow is not None:
                    row["contribution"] = shares.study_flow[study]
                rows.append({**row, "caveat": shares.caveats})
        notes = [
            "Weight is the share of the information on the estimate that comes from the study's arms; "
            "priors and slopes hold any rest."
        ]
        if self.has_flows:
            notes.append("Contribution is its share of the flow of evidence, each path split evenly among its steps.")
        else:
            notes.append("Evidence in this model does not simply flow along comparisons, so there are only weights.")
        return make_table("What each study contributes", rows, "shares", notes)

    def findings(self) -> list[Finding]:
        led = [shares for shares in self.estimates if shares.against == self.reference and shares.weights.max() > 0.5]
        if not led:
            return []
        led.sort(key=lambda shares: -shares.weights.max())
        studies = self.pairs.network.studies
        names = [
            f"{shares.treatment} ({studies[shares.weights.argmax()]}, {shares.weights.max():.0%})" for shares in led
        ]
        # Many shares tie at 100%, so no order would make it safe to cut this list.
        return [Finding(f"One study gives over half the information on the effect of: {in_full(names)}.")]

    def methods(self) -> str:
        text = "Each study's share of the information on each estimate was worked out (Riley et al. 2018)"
        if self.has_flows:
            text += ", and so was each comparison's share of the flow of evidence (Davies et al. 2022)"
        return f"{text}."


def run(subject: LazyFit, options: Contributions) -> Answer:
    fit = subject.fit
    require_linear_effects(fit, "Working out contributions")
    model, effects, linear, pairs = fit.model, LinearEffects(fit), linearise(fit), pairs_of(fit.model)
    treatment, against = _to_explain(effects, options.all_pairs or len(effects.names) <= MAX_FOR_ALL_PAIRS)
    weights = group_sum(model.network.study, linear.influence(effects.rows(treatment, against))[1]).T
    flows = Flows(pairs, linear.weight) if _follows_the_graph(fit, pairs) else None
    estimates = []
    for row, caveats in enumerate(effects.caveats(treatment, against)):
        comparator = None if against is None else effects.names[against[row]]
        shares = Shares(effects.names[treatment[row]], comparator, caveats, weights[row])
        if flows and against is not None:
            flow = flows.of_comparisons(treatment[row], against[row])
            shares = shares._replace(comparison_flow=flow, study_flow=flows.of_studies(flow))
        estimates.append(shares)
    return Answer.of(ContributionResult(pairs, model.reference, estimates, flows is not None))


def _to_explain(effects: LinearEffects, all_pairs: bool) -> tuple[Ints, Ints | None]:
    """The estimable effects, as treatments and what each is against. Spelled-out terms are against nothing."""
    if effects.reference is None:
        caveats = effects.caveats(np.arange(len(effects.names)), None)
        return np.flatnonzero([NOT_ESTIMABLE not in attached for attached in caveats]), None
    rows, contrasts = effects.model.effect_rows, []
    for members in comparable_sets(effects):
        for place, against in enumerate(members if all_pairs else members[:1]):
            contrasts += [(later, against) for later in members[place + 1 :] if (rows[later] != rows[against]).any()]
    treatments, comparators = np.array(contrasts, np.intp).reshape(-1, 2).T
    return treatments, comparators


def _follows_the_graph(fit: Fitted, pairs: Pairs) -> bool:
    """Whether each effect is informed only by chains of head-to-head comparisons."""
    spec = fit.spec
    if spec.structure.is_used or spec.regression.is_used or spec.population.adjust:
        return False
    if spec.consistency.is_relaxed or spec.bridge.is_used:
        return False
    return fit.model.effect_names == pairs.network.treatments


def _largest_first(shares: Floats) -> Ints:
    return np.argsort(-shares, kind="stable")[: (shares > MIN_SHOWN).sum()]
