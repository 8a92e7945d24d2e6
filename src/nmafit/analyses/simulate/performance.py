"""How well each model did, with Monte Carlo errors (Morris, White and Crowther 2019)."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nmafit.analyses.refits import Failure
from nmafit.analyses.simulate.replicates import Analysis, Estimate, Replicate
from nmafit.arrays import Bools, Floats
from nmafit.table import Table

MEASURES = ("bias", "empirical_se", "rmse", "coverage", "power", "width")
LABELS = {"empirical_se": "Emp. SE", "rmse": "RMSE"} | {f"{name}_mcse": "(MCSE)" for name in MEASURES}
NOTES = (
    "The data are simulated. Estimates are posterior means, and intervals are 95% credible intervals.",
    "Power is the share of intervals that exclude 0: where the truth is 0, it is the false-positive rate.",
    "Each measure is over the replicates used, and has its Monte Carlo standard error (MCSE) beside it.",
)


def measures(estimates: Sequence[Estimate], truth: float) -> dict[str, float]:
    """Each measure and its Monte Carlo error; all NaN without two estimates."""
    found = dict.fromkeys(MEASURES, (math.nan, math.nan))
    if (count := len(estimates)) > 1:
        mean, low, high, _ = np.array(estimates, float).T
        squares, squares_error = _mean((mean - truth) ** 2)
        # The fourth moment, since estimates from sparse data are far from normal.
        variance, variance_error = _mean((mean - mean.mean()) ** 2 * count / (count - 1))
        found = {
            "bias": _mean(mean - truth),
            "empirical_se": _root(variance, variance_error),
            "rmse": _root(squares, squares_error),
            "coverage": _share((low <= truth) & (truth <= high)),
            "power": _share((low > 0) | (high < 0)),
            "width": _mean(high - low),
        }
    return {name + end: value for name, pair in found.items() for end, value in zip(("", "_mcse"), pair, strict=True)}


def _mean(values: Floats) -> tuple[float, float]:
    return float(values.mean()), float(values.std(ddof=1)) / math.sqrt(len(values))


def _root(square: float, error: float) -> tuple[float, float]:
    return math.sqrt(square), error / (2 * math.sqrt(square)) if square else 0.0


def _share(hits: Bools) -> tuple[float, float]:
    """None or all of a few replicates is no certainty, so the error is then that of one replicate the other way."""
    count = len(hits)
    share = min(max(hits.sum(), 1), count - 1) / count
    return float(hits.mean()), math.sqrt(share * (1 - share) / count)


def performance_table(replicates: Sequence[Replicate], truths: Mapping[str, float], scale: str) -> Table:
    """In every row `used`, `failed` and `not_estimable` add up to the number of replicates."""
    rows = []
    for parameter, truth in truths.items():
        for model in replicates[0]:
            analyses = _analyses(replicates, model)
            if analyses and not any(parameter in one.estimates for one in analyses):
                continue
            estimates = [own for one in analyses if (own := one.estimates.get(parameter))]
            row: dict[str, Any] = {"parameter": parameter, "model": model, "truth": truth}
            row |= measures(estimates, truth)
            if parameter == "tau":  # no interval for an SD holds 0
                row |= dict.fromkeys(("power", "power_mcse", *("coverage", "coverage_mcse") * (truth == 0)))
            counts = {
                "used": len(estimates),
                "failed": len(replicates) - len(analyses),
                "not_estimable": len(analyses) - len(estimates),
                "from_prior": sum(one.from_prior for one in estimates),
            }
            rows.append(row | counts)
    notes = list(NOTES)
    if any(row["from_prior"] for row in rows):
        notes.append("'From prior' counts the replicates used in which the data did not bound the estimate.")
    return Table.of(f"Performance over {len(replicates):,} simulated networks", rows, scale, notes, LABELS)


def failures_table(replicates: Sequence[Replicate]) -> Table:
    counts = Counter(
        (model, own.cause) for model in replicates[0] for one in replicates if isinstance(own := one[model], Failure)
    )
    rows = ({"model": model, "replicates": count, "cause": cause} for (model, cause), count in counts.items())
    return Table.of("Simulated networks without a result", rows)


def selection_table(replicates: Sequence[Replicate], models: Sequence[str]) -> Table:
    rows = []
    for model in models:
        chosen = [one.selected or ("nothing",) for one in _analyses(replicates, model)]
        for term in sorted({term for own in chosen for term in own}):
            share, error = _share(np.array([term in own for own in chosen]))
            rows.append({"model": model, "term": term, "share": share, "share_mcse": error})
    return Table.of("What selection chose in the simulated networks", rows, labels={"share_mcse": "(MCSE)"})


def estimates_table(replicates: Sequence[Replicate], scale: str) -> Table:
    rows = (
        {"replicate": number, "model": model, "parameter": parameter, **estimate._asdict()}
        for number, replicate in enumerate(replicates, 1)
        for model, analysis in replicate.items()
        if isinstance(analysis, Analysis)
        for parameter, estimate in analysis.estimates.items()
        if estimate
    )
    return Table.of("Estimates from each simulated network", rows, scale)


def _analyses(replicates: Sequence[Replicate], model: str) -> list[Analysis]:
    return [own for replicate in replicates if isinstance(own := replicate[model], Analysis)]
