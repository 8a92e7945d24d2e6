"""Everything estimated beside the effects, the priors that were used, and the overall fit."""

from nmafit.fitting.fitted import Fitted
from nmafit.model.builder import Linear
from nmafit.results.summary import summarise, summarise_contrasts
from nmafit.table import Table


def parameters(fit: Fitted) -> dict[str, Table]:
    """A table for each group: heterogeneity, baseline, slopes and so on."""
    groups: dict[str, list[dict]] = {}
    for quantity in fit.model.quantities:
        if isinstance(quantity.source, Linear):
            [summary] = summarise_contrasts(fit, quantity.source.over(len(fit.model.names)), diagnose=True)
            if not summary["caveat"]:
                del summary["caveat"]
        else:
            [summary] = summarise(fit.draws_of(quantity)[None], diagnose=True)
        groups.setdefault(quantity.group, []).append({"parameter": quantity.name, **summary})
    return {group: Table.of(group.replace("_", " ").capitalize(), rows) for group, rows in groups.items()}


def priors(fit: Fitted) -> Table:
    rows = (
        {"parameter": used.parameter, "prior": str(used.prior), "default": used.is_default} for used in fit.model.priors
    )
    return Table.of("Priors", rows, "scales are SDs")


def model_fit(fit: Fitted) -> Table:
    mean, plug_in = fit.deviances.sum(1)
    row = {
        "resdev": mean,
        "pd": mean - plug_in,
        "dic": 2 * mean - plug_in,
        "points": round(fit.model.points.sum()),
    }
    deviance = "Residual deviance" if fit.model.has_residual_deviance else "-2 log likelihood"
    return Table.of("Fit", [row], labels={"resdev": deviance, "pd": "pD", "dic": "DIC", "points": "Data points"})
