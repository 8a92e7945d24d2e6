"""Ranks of treatments, among those that the evidence can compare."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nmafit.arrays import Floats, batches
from nmafit.fitting.fitted import Fitted
from nmafit.notices import NOT_ESTIMABLE, Caveats
from nmafit.results.columns import make_table
from nmafit.results.estimands import comparable_sets, effects_of
from nmafit.table import Table

LABELS = {"sucra": "SUCRA", "p_best": "P(best)", "median": "Median rank"}
TERMS_NOT_RANKED = (
    "Spelled-out `terms` may each be measured from a different therapy, so they are not ranked. "
    "--ignore-columns terms compares whole regimens."
)


class Ranked(NamedTuple):
    labels: dict[str, Any]
    """The treatment, and its part where there are several."""
    probabilities: Floats
    """Of each rank, best first; empty for a treatment that can be compared with no other."""
    caveat: Caveats


def ranks(fit: Fitted) -> Table:
    """Each treatment's rank with its interval, SUCRA and probability of being best. Rank 1 is best."""
    rows = []
    for labels, probabilities, caveat in _ranked(fit):
        row = dict.fromkeys(("mean_rank", "q025", "median", "q975", "sucra", "p_best"))
        if count := len(probabilities):
            mean = probabilities @ np.arange(1, count + 1)
            quantiles = 1 + np.searchsorted(probabilities.cumsum(), [0.025, 0.5, 0.975])
            row = dict(zip(row, (mean, *quantiles, (count - mean) / (count - 1), probabilities[0]), strict=True))
        rows.append(labels | row | {"caveat": caveat})
    return make_table("Ranks", rows, f"1 is best; {fit.spec.better} effects are better", _notes(fit, rows), LABELS)


def rank_probabilities(fit: Fitted) -> Table:
    rows = [
        labels | {"rank": rank + 1, "probability": probability, "cumulative": min(total, 1.0), "caveat": caveat}
        for labels, probabilities, caveat in _ranked(fit)
        for rank, (probability, total) in enumerate(zip(probabilities, probabilities.cumsum(), strict=True))
    ]
    return make_table("Rank probabilities", rows, "1 is best", _notes(fit, rows))


def _ranked(fit: Fitted) -> Iterator[Ranked]:
    effects = effects_of(fit)
    sign = effects.direction(fit.spec.better)
    sets = comparable_sets(effects) if effects.reference is not None else []
    for number, members in enumerate(sets):
        part = {"part": number + 1} if len(sets) > 1 else {}
        if len(members) == 1:
            yield Ranked({"treatment": effects.names[members[0]], **part}, np.empty(0), (NOT_ESTIMABLE,))
            continue
        against = np.full(len(members), members[0])
        probabilities = _probabilities(sign * effects.draws(members, against).reshape(len(members), -1))
        caveats = effects.caveats(members, against)
        for index in np.argsort(probabilities @ np.arange(len(members)), kind="stable"):
            yield Ranked({"treatment": effects.names[members[index]], **part}, probabilities[index], caveats[index])


def _probabilities(draws: Floats) -> Floats:
    """(treatments, ranks), from (treatments, draws) where higher is better. Equal treatments share their ranks."""
    count, size = draws.shape
    # Treatments that the model makes equal are so in every draw, and no others are in the first few.
    _, first, which, copies = np.unique(
        draws[:, :16] + 0.0, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    tally = np.zeros(len(first) * count)
    for batch in batches(size, count):
        order = np.argsort(-draws[first, batch].T, axis=1).ravel()
        places = np.repeat(order, copies[order]).reshape(-1, count) * count + np.arange(count)
        tally += np.bincount(places.ravel(), minlength=len(tally))
    return (tally.reshape(-1, count) / (size * copies[:, None]))[which.ravel()]


def _notes(fit: Fitted, rows: list[dict[str, Any]]) -> list[str]:
    notes = []
    if any("part" in row for row in rows):
        notes.append("Treatments are ranked within parts that the evidence compares, never across them.")
    if any(row["caveat"] not in ((), (NOT_ESTIMABLE,)) for row in rows):
        notes.append("A caveat on one treatment bears on the rank of every other in its part.")
    if fit.model.reference is None:
        notes.append(TERMS_NOT_RANKED)
    return notes
