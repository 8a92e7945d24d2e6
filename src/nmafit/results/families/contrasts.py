"""Tables of requested contrasts, of additions to each background, and of effects by design."""

import numpy as np

from nmafit.arrays import Floats
from nmafit.fitting.fitted import Fitted
from nmafit.model.effects.contrasts import Names, add_on_contrasts, requested_contrast
from nmafit.model.heterogeneity.designs import DesignEffects
from nmafit.results.families import PartResults
from nmafit.results.untyped import contrast_cells, contrast_table_of_cells
from nmafit.table import Table


def requested(fit: Fitted, texts: tuple[str, ...]) -> list[tuple[Names, Floats]]:
    return [({"contrast": text}, requested_contrast(fit.model, fit.network, text)) for text in texts]


def requested_table(fit: Fitted, *texts: str) -> Table | None:
    """Of these contrasts, or else of those that the specification asks for."""
    return _table(fit, "Requested contrasts", requested(fit, texts or fit.spec.bridge.contrast), diagnose=True)


def add_on_table(fit: Fitted) -> Table | None:
    return _table(fit, "Treatments added to each background", add_on_contrasts(fit.model, fit.network))


def design_table(fit: Fitted) -> Table | None:
    model, found = fit.model, []
    by_design = model.require(DesignEffects).by_design
    for design, (studied, deviations) in by_design.items():
        rows = model.effect_rows + deviations.over(len(model.names))
        found += [({"design": design, "treatment": model.effect_names[index]}, rows[index]) for index in studied]
    return _table(fit, "Effects in each design" + (f", against {model.reference}" if model.reference else ""), found)


def main_contrasts(fit: Fitted, pairs: bool) -> dict[str, Floats]:
    """What a reader is likely to act on, by name: requests, effects, additions, and `pairs` of additions."""
    model = fit.model
    found = {names["contrast"]: row for names, row in requested(fit, fit.spec.bridge.contrast)}
    for name, row in zip(model.effect_names, model.effect_rows, strict=True):
        if name != model.reference:
            found[name if model.reference is None else f"{name} vs {model.reference}"] = row
    for names, row in add_on_contrasts(model, fit.network):
        is_wanted = pairs or (model.reference is not None and names["against"] == "control")
        if is_wanted and not any(np.array_equal(row, other) for other in found.values()):
            found["{treatment} vs {against} on {background}".format(**names)] = row
    return found


def _table(fit: Fitted, title: str, found: list[tuple[Names, Floats]], diagnose: bool = False) -> Table | None:
    if not found:
        return None
    names, rows = zip(*found, strict=True)
    return contrast_table_of_cells(fit, title, list(names), contrast_cells(fit, np.array(rows), diagnose))


def add_on_results(fit: Fitted) -> PartResults:
    table = add_on_table(fit)
    return PartResults({} if table is None else {"add_on": table})


def design_results(fit: Fitted) -> PartResults:
    table = design_table(fit)
    return PartResults({} if table is None else {"by_design": table})
