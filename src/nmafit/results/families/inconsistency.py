"""What a fit under an inconsistency model estimates."""

from typing import Any

import numpy as np

from nmafit.fitting.fitted import Fitted
from nmafit.model.effects.inconsistency import SPLIT, ByDesign, RelaxedConsistency, Split, Unrelated
from nmafit.model.model import Model
from nmafit.results.columns import make_table
from nmafit.results.families import PartResults
from nmafit.results.untyped import Summary, contrast_cells, contrast_table_of_cells
from nmafit.table import Table


def inconsistency_tables(fit: Fitted) -> dict[str, Table]:
    held = fit.model.require(RelaxedConsistency)
    if isinstance(held, Unrelated):
        return {"unrelated": unrelated_means(fit, held)}
    if isinstance(held, ByDesign):
        return {"designs": design_deviations(fit, held)}
    found = split_summaries(fit)
    evidence = ("direct", "indirect", "difference")
    title = "Direct and indirect evidence on {treatment} against {against}".format(**found)
    table = contrast_table_of_cells(
        fit, title, [{"evidence": name} for name in evidence], [found[name] for name in evidence]
    )
    shown = table.replace(notes=(f"Two-sided Bayesian p for a difference: {found['p']:.3f}",))
    return {"split": shown.select(*(name for name in table.columns if name not in ("ess", "rhat")))}


def split_summaries(fit: Fitted) -> dict[str, Any]:
    """Of a node-split fit: the direct and indirect effects, their difference, and its two-sided tail probability."""
    model, split = fit.model, fit.model.require(Split)
    indirect = model.effect_rows[split.treatment] - model.effect_rows[split.against]
    difference = np.eye(len(indirect))[split.difference]
    summaries = contrast_cells(fit, np.array([indirect + difference, indirect, difference]), diagnose=True)
    above = float((fit.posterior.theta[:, :, split.difference] > 0).mean())
    return {
        "treatment": model.effect_names[split.treatment],
        "against": model.effect_names[split.against],
        "studies": int(split.studies),
        **{name: _own(one) for name, one in zip(("direct", "indirect", "difference"), summaries, strict=True)},
        "p": 2 * min(above, 1 - above),
    }


def unrelated_summaries(fit: Fitted, held: Unrelated) -> list[Summary]:
    """Each comparison's mean; in a regression, at the covariate values where effects are reported."""
    rows = held.means.over(len(fit.model.names))
    return contrast_cells(fit, rows + _beyond_basic(fit.model, held))


def unrelated_means(fit: Fitted, held: Unrelated) -> Table:
    pairs = held.pairs
    names: list[Summary] = [{**pairs.names(one), "studies": count} for one, count in enumerate(pairs.study_counts)]
    return contrast_table_of_cells(fit, "Unrelated mean effects", names, unrelated_summaries(fit, held))


def design_deviations(fit: Fitted, held: ByDesign) -> Table:
    network, rows = held.pairs.network, []
    for design, deviation in held.deviations.items():
        weights = deviation.over(len(fit.model.names))
        studies = len(set(network.study[held.pairs.designs[design]].tolist()))
        names = {"design": held.pairs.design_name(design), "studies": studies}
        against, treatment = np.triu_indices(len(design), 1)
        summaries = contrast_cells(fit, weights[treatment] - weights[against])
        rows += [
            {**names, "treatment": network.treatments[design[high]], "against": network.treatments[design[low]], **one}
            for high, low, one in zip(treatment, against, summaries, strict=True)
        ]
    return make_table("How far each design strays from the network's effect", rows, fit.model.outcome.measure.name)


def _beyond_basic(model: Model, held: Unrelated) -> np.ndarray:
    """What other parts of the model add to each comparison's effect."""
    rows = model.effect_rows[held.pairs.treatment] - model.effect_rows[held.pairs.against]
    rows[:, : held.means.columns[0]] = 0
    return rows


def _own(summary: Summary) -> Summary:
    """Without the label that warns against reading these parameters as the network's."""
    labels = [label for label in summary["caveat"].split("; ") if label != SPLIT.label]
    return summary | {"caveat": "; ".join(labels)}


def inconsistency_results(fit: Fitted) -> PartResults:
    return PartResults(inconsistency_tables(fit))
