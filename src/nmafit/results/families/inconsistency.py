"""What a fit under an inconsistency model estimates."""

from typing import NamedTuple

import numpy as np

from nmafit.fitting.fitted import Fitted
from nmafit.model.effects.inconsistency import SPLIT, ByDesign, RelaxedConsistency, Split, Unrelated
from nmafit.results.columns import contrast_table, make_table
from nmafit.results.estimate import Estimate, summarise_contrasts
from nmafit.results.families import PartResults
from nmafit.table import Table


class SplitEstimates(NamedTuple):
    direct: Estimate
    indirect: Estimate
    difference: Estimate
    p: float
    """Twice the smaller posterior tail of the difference."""


def inconsistency_results(fit: Fitted) -> PartResults:
    """The table of whichever model relaxes consistency: unrelated mean effects, by design, or one split."""
    part = fit.model.require(RelaxedConsistency)
    if isinstance(part, Unrelated):
        return PartResults({"unrelated": _unrelated_table(fit, part)})
    if isinstance(part, ByDesign):
        return PartResults({"designs": design_table(fit)})
    return PartResults({"split": _split_table(fit)})


def split_estimates(fit: Fitted) -> SplitEstimates:
    """Of a node-split fit."""
    model, split = fit.model, fit.model.require(Split)
    indirect = model.effect_rows[split.treatment] - model.effect_rows[split.against]
    difference = np.eye(len(indirect))[split.difference]
    estimates = summarise_contrasts(fit, np.array([indirect + difference, indirect, difference]), diagnose=True)
    # `SPLIT` warns against reading these parameters as the network's, and here they are not presented as such.
    direct_effect, indirect_effect, gap = (
        estimate.with_caveats(tuple(caveat for caveat in estimate.caveats if caveat != SPLIT)) for estimate in estimates
    )
    above = float((fit.posterior.theta[:, :, split.difference] > 0).mean())
    return SplitEstimates(direct_effect, indirect_effect, gap, 2 * min(above, 1 - above))


def unrelated_estimates(fit: Fitted) -> list[Estimate]:
    """Each comparison's mean; in a regression, at the covariate values where effects are reported."""
    model, part = fit.model, fit.model.require(Unrelated)
    from_other_parts = model.effect_rows[part.pairs.treatment] - model.effect_rows[part.pairs.against]
    from_other_parts[:, : part.means.columns[0]] = 0  # the basic parameters, which this model does not use
    return summarise_contrasts(fit, part.means.over(len(model.names)) + from_other_parts)


def design_table(fit: Fitted) -> Table:
    """Of a design-by-treatment fit: the deviation of each contrast in each design."""
    part = fit.model.require(ByDesign)
    network, rows = part.pairs.network, []
    for design, deviation in part.deviations.items():
        weights = deviation.over(len(fit.model.names))
        studies = len(set(network.study[part.pairs.designs[design]].tolist()))
        against, treatment = np.triu_indices(len(design), 1)
        estimates = summarise_contrasts(fit, weights[treatment] - weights[against])
        rows += [
            {
                "design": part.pairs.design_name(design),
                "studies": studies,
                "treatment": network.treatments[design[high]],
                "against": network.treatments[design[low]],
                **estimate.cells(),
                "caveat": estimate.caveats,
            }
            for high, low, estimate in zip(treatment, against, estimates, strict=True)
        ]
    return make_table("How far each design strays from the network's effect", rows, fit.model.outcome.measure.name)


def _unrelated_table(fit: Fitted, part: Unrelated) -> Table:
    counts = enumerate(part.pairs.study_counts)
    labels = [{**part.pairs.names(comparison), "studies": count} for comparison, count in counts]
    return contrast_table("Unrelated mean effects", fit.model.outcome.measure, labels, unrelated_estimates(fit))


def _split_table(fit: Fitted) -> Table:
    names, part, split = fit.model.effect_names, fit.model.require(Split), split_estimates(fit)
    table = contrast_table(
        f"Direct and indirect evidence on {names[part.treatment]} against {names[part.against]}",
        fit.model.outcome.measure,
        [{"evidence": evidence} for evidence in ("direct", "indirect", "difference")],
        [split.direct, split.indirect, split.difference],
        diagnostics=True,
    )
    table = table.select(*(column for column in table if column not in ("ess", "rhat")))
    return table.replace(notes=(f"Two-sided Bayesian p for a difference: {split.p:.3f}",))
