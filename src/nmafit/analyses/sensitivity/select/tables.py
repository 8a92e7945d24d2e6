"""Covariate selection, and the tables that show it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from nmafit.analyses.refits import NOT_CONVERGED
from nmafit.analyses.sensitivity.select.search import Score, Space, forward, scorer_for
from nmafit.data.network import Network
from nmafit.engine.marginal.subsets import Subset
from nmafit.errors import ConvergenceError
from nmafit.fitting.fit import fit_network
from nmafit.fitting.fitted import Fitted
from nmafit.model.covariates.covariate import IMPUTED
from nmafit.results.effects import relative_effects
from nmafit.results.parameters import parameters
from nmafit.spec import Spec
from nmafit.table import Table

EXPLORATORY = "exploratory"
LABELS = {"dic": "DIC", "pd": "pD", "dic_difference": "Above best", "dic_change": "Change"}


class Selection(NamedTuple):
    models: int
    best: dict[str, Any]
    """The covariates at each level, with `dic` and `pd`."""
    gain: float
    """In DIC, over the model with none of the candidates."""
    failures: int
    tables: dict[str, Table]


def select(
    network: Network, spec: Spec, candidates: Sequence[str], levels: Sequence[str], search: str, listed: int
) -> Selection:
    space, tables = Space(network, spec, candidates, levels), {}
    with threadpool_limits(1):
        scorer = scorer_for(space)
        if search == "forward":
            path, scores = forward(scorer, len(space.terms))
            count, tables["path"] = len(scores), _path(space, path, scores)
        else:
            count, scores = 2 ** len(space.terms), scorer.best(listed)
        none = scores.get(()) or scorer.some([()])[0]
    failed = [subset for subset, score in scores.items() if math.isnan(score.dic)]
    ranked = sorted((subset for subset in scores if subset not in failed), key=scores.__getitem__)
    if not ranked:
        raise ConvergenceError("No model converged, so none can be chosen.")
    best = scores[ranked[0]]
    rows = [
        {level: ", ".join(names) for level, names in space.names(subset).items()}
        | {"pd": scores[subset].pd, "dic": scores[subset].dic, "dic_difference": scores[subset].dic - best.dic}
        | ({"caveat": NOT_CONVERGED * (subset in failed)} if failed else {})
        for subset in [*ranked[:listed], *failed]
    ]
    fit = fit_network(network, space.spec_of(ranked[0]))
    imputed = [note.text for note in space.full.notes if note.code == IMPUTED]
    notes = [note for note in dict.fromkeys([scorer.method, *space.notes, *imputed]) if note not in fit.notes]
    tables["models"] = Table.of(f"The best of {count:,} models", rows, notes=notes, labels=LABELS)
    chosen = {**space.names(ranked[0]), "dic": best.dic, "pd": best.pd}
    return Selection(count, chosen, none.dic - best.dic, len(failed), tables | _chosen_tables(fit))


def _path(space: Space, path: list[Subset], scores: dict[Subset, Score]) -> Table:
    rows: list[dict[str, Any]] = [
        {"step": 0, "level": "", "covariate": "(none)", "pd": scores[()].pd, "dic": scores[()].dic}
    ]
    for subset in path[1:]:
        (level, covariate), (dic, pd) = space.terms[subset[-1]], scores[subset]
        added = {"step": len(subset), "level": level, "covariate": covariate.name}
        rows.append(added | {"pd": pd, "dic": dic, "dic_change": dic - rows[-1]["dic"]})
    return Table.of("Forward selection", rows, labels=LABELS)


def _chosen_tables(fit: Fitted) -> dict[str, Table]:
    tables = {key: table for key, table in parameters(fit).items() if key in ("slopes", "ecological_bias")}
    notes = tuple(note for note in fit.notes if note not in fit.network.notes)
    tables["effects"] = relative_effects(fit).replace(notes=notes)
    return {key: _exploratory(table) for key, table in tables.items()}


def _exploratory(table: Table) -> Table:
    caveats = ["; ".join(filter(None, [own, EXPLORATORY])) for own in map(str, _caveats(table))]
    columns = {name: column for name, column in table.columns.items() if name not in ("mcse", "ess", "rhat")}
    return table.replace(title=f"{table.title} in the chosen model", columns=columns | {"caveat": caveats})


def _caveats(table: Table) -> list[Any]:
    return [own or "" for own in table.columns.get("caveat", [""] * len(table))]
