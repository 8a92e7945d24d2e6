"""Relative effects: against any reference, and between every two treatments."""

import numpy as np

from nmafit.arrays import Ints, batches
from nmafit.fitting.fitted import Fitted
from nmafit.results.summary import Summary, ratio_labels, summarise_contrasts, with_ratio
from nmafit.table import Table


def relative_effects(fit: Fitted, reference: str | None = None) -> Table:
    model = fit.model
    name = model.reference if reference is None else str(reference)
    against = None if name is None else model.effect_index(name)
    others = [index for index in range(len(model.effect_rows)) if index != against]
    rows = model.effect_rows[others] - (0 if against is None else model.effect_rows[against])
    names: list[Summary] = [{"treatment": model.effect_names[index]} for index in others]
    title = "Effects" if against is None else f"Effects against {model.effect_names[against]}"
    return contrast_table(fit, title, names, summarise_contrasts(fit, rows, diagnose=True))


def pairwise(fit: Fitted) -> Table:
    return _pairs_table(fit, "All pairwise comparisons", *np.triu_indices(len(fit.model.effect_rows), 1))


def effects_in_other_parts(fit: Fitted) -> list[Table]:
    """One table, or none: effects that cannot be compared with the reference, against the first of their part."""
    anchors = fit.model.anchors()
    others = np.flatnonzero((anchors >= 0) & (anchors != np.arange(len(anchors))))
    return [_pairs_table(fit, "Effects within other parts", anchors[others], others)] if len(others) else []


def _pairs_table(fit: Fitted, title: str, against: Ints, treatment: Ints) -> Table:
    model = fit.model
    summaries: list[Summary] = []
    for part in batches(len(against), len(model.names)):
        summaries += summarise_contrasts(fit, model.effect_rows[treatment[part]] - model.effect_rows[against[part]])
    names: list[Summary] = [
        {"treatment": model.effect_names[first], "against": model.effect_names[second]}
        for first, second in zip(treatment, against, strict=True)
    ]
    return contrast_table(fit, title, names, summaries)


def contrast_table(fit: Fitted, title: str, names: list[Summary], summaries: list[Summary]) -> Table:
    """Contrasts on the link and ratio scales, with a `caveat` column if any has one."""
    any_caveat = any(summary["caveat"] for summary in summaries)
    rows = []
    for name, summary in zip(names, summaries, strict=True):
        row = name | with_ratio(fit, summary)
        caveat = row.pop("caveat")
        rows.append(row | {"caveat": caveat} if any_caveat else row)
    return Table.of(title, rows, fit.model.outcome.measure, labels=ratio_labels(fit))
