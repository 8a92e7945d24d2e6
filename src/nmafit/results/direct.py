"""Direct against mixed evidence: each comparison's own studies beside the network."""

import numpy as np

from nmafit.arrays import Floats
from nmafit.data.pairs import Pairs
from nmafit.fitting.fitted import Fitted
from nmafit.model.effects.add_on.part import AddOn
from nmafit.model.model import Model
from nmafit.model.pairs import pairs_of
from nmafit.results.columns import MEDIANS, classical_columns, make_table
from nmafit.results.linearised import pair_heterogeneity
from nmafit.results.marginalise import (
    CONDITIONAL,
    as_observed,
    depends_on_covariates,
    mean_predictors,
    stays_conditional,
)
from nmafit.results.observed import observed_arms, pooled
from nmafit.results.untyped import Summary, contrast_cells, join_labels, posterior_cells, summary_cells
from nmafit.table import Table

IN_OWN_STUDIES = (
    "Effects depend on covariates, so Network is what the model expects those same studies to observe, pooled with "
    "the same weights. It differs from the effects at the stated covariates, which the league table gives."
)


def comparison_rows(model: Model, pairs: Pairs) -> Floats:
    """The network's effect for each comparison, over `theta`. Spelled-out terms are averaged over its studies."""
    if model.effect_names == pairs.network.treatments:
        return model.effect_rows[pairs.treatment] - model.effect_rows[pairs.against]
    add_on = model.require(AddOn)
    return pairs.averages(pairs.differences(add_on.arm_effects(model.network).over(len(model.names))))


def direct_estimates(fit: Fitted, pairs: Pairs) -> tuple[Floats, Floats]:
    """Each comparison's pooled estimate from its own studies, with the network's heterogeneity, and its SE."""
    estimate, variance = observed_arms(fit.model).of_pairs(pairs)
    direct, direct_variance = pooled(pairs, estimate, variance + pair_heterogeneity(fit, pairs))
    return direct, np.sqrt(direct_variance)


def direct_and_mixed(fit: Fitted) -> Table:
    model, pairs = fit.model, pairs_of(fit.model)
    observed = observed_arms(model)
    estimate, variance = observed.of_pairs(pairs)
    common, _ = pooled(pairs, estimate, variance)
    q = np.bincount(pairs.comparison, np.nan_to_num((estimate - common[pairs.comparison]) ** 2 / variance))
    df = np.bincount(pairs.comparison, np.isfinite(estimate)) - 1
    i2 = np.where(df > 0, 1 - df / np.maximum(q, np.maximum(df, 1)), np.nan)
    direct, se = direct_estimates(fit, pairs)
    is_matched = depends_on_covariates(fit) and not fit.spec.consistency.is_relaxed
    networks = _in_own_studies(fit, pairs) if is_matched else contrast_cells(fit, comparison_rows(model, pairs))
    rows = [
        {
            **pairs.names(one),
            "studies": pairs.study_counts[one],
            **classical_columns("direct", direct[one], se[one]),
            "i2": i2[one],
            **posterior_cells("network", network, "median"),
            "caveat": join_labels(network["caveat"], CONDITIONAL * stays_conditional(fit)),
        }
        for one, network in enumerate(networks)
    ]
    weights = "inverse variance" if model.problem.arm_sd is None else "inverse variance, with the network's median tau"
    notes = [f"Direct pools the comparison's own studies by {weights}.", MEDIANS, *observed.notes, *_unadjusted(fit)]
    notes += [IN_OWN_STUDIES] * is_matched
    return make_table("Direct and mixed evidence", rows, model.outcome.measure.name, notes, {"i2": "I-squared"})


def study_estimates(fit: Fitted) -> Table:
    """Each study's own estimate and the model's for that study, grouped by comparison."""
    model, pairs = fit.model, pairs_of(fit.model)
    observed, problem = observed_arms(model), model.problem
    estimate, variance = observed.of_pairs(pairs)
    shrunken = summary_cells(pairs.differences(as_observed(fit, fit.posterior.arms.eta.T), 1 / observed.variance))
    caveats = model.caveat_labels(pairs.differences(problem.design))
    rows = [
        {
            **pairs.pair_names(pair),
            **classical_columns("observed", estimate[pair], np.sqrt(variance[pair])),
            **posterior_cells("shrunken", shrunken[pair], "median"),
            "corrected": observed.corrected[model.network.first_arm[study]],
            "caveat": join_labels(caveats[pair], CONDITIONAL * stays_conditional(fit)),
        }
        for pair, study in enumerate(pairs.study)
    ]
    notes = [MEDIANS, *observed.notes, *_unadjusted(fit)]
    return make_table("Each study's observed and shrunken effect", rows, model.outcome.measure.name, notes)


def _in_own_studies(fit: Fitted, pairs: Pairs) -> list[Summary]:
    """The model's mean effects in each comparison's studies, pooled as their own estimates are."""
    observed, heterogeneity = observed_arms(fit.model), pair_heterogeneity(fit, pairs)
    draws, rows = (
        observed.pooled_like(pairs, heterogeneity, by_arm)
        for by_arm in (as_observed(fit, mean_predictors(fit)), fit.model.problem.design)
    )
    return [
        one | {"caveat": caveat}
        for one, caveat in zip(summary_cells(draws), fit.model.caveat_labels(rows), strict=True)
    ]


def _unadjusted(fit: Fitted) -> list[str]:
    changed = depends_on_covariates(fit) or fit.spec.bridge.quality or fit.spec.bridge.power_prior
    return ["Classical estimates are neither adjusted for covariates nor down-weighted."] if changed else []
