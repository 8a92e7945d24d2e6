"""A fit as JSON."""

from typing import Any

from nmafit import __version__
from nmafit.fitting.fitted import Fitted
from nmafit.results.effects import pairwise, relative_effects
from nmafit.results.estimands import effects_of
from nmafit.results.overview import family_tables, model_line
from nmafit.results.parameters import model_fit, parameters, priors
from nmafit.table import Table


def fit_document(fit: Fitted) -> dict[str, Any]:
    model, posterior = fit.model, fit.posterior
    groups = {group: keyed(table) for group, table in parameters(fit).items()}
    return {
        "reference": model.reference,
        "measure": effects_of(fit).measure.name,
        "effects": keyed(relative_effects(fit)),
        "tau": _main_tau(groups.get("heterogeneity", {})),
        **groups,
        "pairwise": pairwise(fit).rows(),
        **{key: table.to_dict() for key, table in family_tables(fit).items()},
        "fit": model_fit(fit).rows()[0],
        "notes": list(fit.notes),
        "model": {"description": model_line(fit), "link": model.outcome.link, "options": fit.spec.given()},
        "priors": priors(fit).rows(),
        "convergence": {
            "rhat": posterior.worst_rhat,
            "ess": round(posterior.least_ess),
            "chains": posterior.theta.shape[0],
            "draws": posterior.theta.shape[1],
            "seed": fit.spec.seed,
            "method": posterior.method,
        },
        "version": __version__,
    }


def _main_tau(scales: dict[str, Any]) -> dict[str, Any] | None:
    """Null means a common effect, so where none is named plain "tau" the first stands here, with its name."""
    name = next((name for name in scales if name.startswith("tau")), None)
    return None if name is None else scales[name] | ({} if name == "tau" else {"parameter": name})


def keyed(table: Table) -> dict[str, Any]:
    """Summaries by the table's first column; `None` for one that is not estimable."""
    key = next(iter(table.columns))
    return {row.pop(key): row if row["mean"] is not None else None for row in table.rows()}
