"""How well each model did, with Monte Carlo errors (Morris, White and Crowther 2019)."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nmafit.analyses.refits import FailedRefit
from nmafit.analyses.simulate.replicates import ModelResult, Replicate
from nmafit.analyses.simulate.truth import TAU
from nmafit.arrays import Bools, Floats
from nmafit.notices import rests_on_prior
from nmafit.results.estimate import Estimate
from nmafit.table import Table

MEASURES = ("bias", "empirical_se", "rmse", "coverage", "power", "width")
LABELS = {"empirical_se": "Emp. SE", "rmse": "RMSE"} | {f"{name}_mcse": "(MCSE)" for name in MEASURES}
NOTES = (
    "The data are simulated. Estimates are posterior means, and intervals are 95% credible intervals.",
    "Power is the share of intervals that exclude 0: where the truth is 0, it is the false-positive rate.",
    "Each measure is over the replicates used, and has its Monte Carlo standard error (MCSE) beside it.",
)


class Measured(NamedTuple):
    value: float = math.nan
    mcse: float = math.nan


class Performance(NamedTuple):
    """Of one model, for one parameter. `used`, `failed` and `not_estimable` add up to the number of replicates."""

    parameter: str
    model: str
    truth: float
    measures: dict[str, Measured]
    used: int
    failed: int
    not_estimable: int
    from_prior: int
    """Of those used."""

    def cells(self) -> dict[str, Any]:
        cells: dict[str, Any] = {"parameter": self.parameter, "model": self.model, "truth": self.truth}
        for name, measured in self.measures.items():
            cells |= {name: measured.value, f"{name}_mcse": measured.mcse}
        return cells | {name: getattr(self, name) for name in ("used", "failed", "not_estimable", "from_prior")}


def measures(estimates: Sequence[Estimate], truth: float) -> dict[str, Measured]:
    """Each of `MEASURES`; all NaN without two estimates."""
    count = len(estimates)
    if count < 2:
        return dict.fromkeys(MEASURES, Measured())
    mean, low, high = np.array([(estimate.mean, estimate.q025, estimate.q975) for estimate in estimates]).T
    return {
        "bias": _mean(mean - truth),
        # Its error comes from the fourth moment, since estimates from sparse data are far from normal.
        "empirical_se": _root(_mean((mean - mean.mean()) ** 2 * count / (count - 1))),
        "rmse": _root(_mean((mean - truth) ** 2)),
        "coverage": _share((low <= truth) & (truth <= high)),
        "power": _share((low > 0) | (high < 0)),
        "width": _mean(high - low),
    }


def _mean(values: Floats) -> Measured:
    return Measured(float(values.mean()), float(values.std(ddof=1)) / math.sqrt(len(values)))


def _root(square: Measured) -> Measured:
    """With its error by the delta method."""
    root = math.sqrt(square.value)
    return Measured(root, square.mcse / (2 * root) if root else 0.0)


def _share(hits: Bools) -> Measured:
    """None or all of a few replicates is no certainty, so the error is then that of one replicate the other way."""
    count = len(hits)
    share = min(max(hits.sum(), 1), count - 1) / count
    return Measured(float(hits.mean()), math.sqrt(share * (1 - share) / count))


def performances(replicates: Sequence[Replicate], truths: Mapping[str, float]) -> list[Performance]:
    """For each parameter, of each model that has it."""
    rows = []
    for parameter, truth in truths.items():
        for model in replicates[0]:
            results = _results(replicates, model)
            estimates = [result.estimates[parameter] for result in results if parameter in result.estimates]
            if results and not estimates:
                continue
            used = [estimate for estimate in estimates if estimate.is_estimable]
            measured = measures(used, truth)
            if parameter == TAU:  # no interval for an SD holds 0
                measured["power"] = Measured()
                if truth == 0:
                    measured["coverage"] = Measured()
            failed, not_estimable = len(replicates) - len(results), len(results) - len(used)
            from_prior = sum(rests_on_prior(estimate.caveats) for estimate in used)
            rows.append(Performance(parameter, model, truth, measured, len(used), failed, not_estimable, from_prior))
    return rows


def performance_table(replicates: Sequence[Replicate], truths: Mapping[str, float], scale: str) -> Table:
    rows, notes = performances(replicates, truths), list(NOTES)
    if any(row.from_prior for row in rows):
        notes.append("'From prior' counts the replicates used in which the data did not bound the estimate.")
    title = f"Performance over {len(replicates):,} simulated networks"
    return Table.of(title, (row.cells() for row in rows), scale, notes, LABELS)


def failures_table(replicates: Sequence[Replicate]) -> Table:
    counts = Counter(
        (model, result.cause)
        for model in replicates[0]
        for replicate in replicates
        if isinstance(result := replicate[model], FailedRefit)
    )
    rows = ({"model": model, "replicates": count, "cause": cause} for (model, cause), count in counts.items())
    return Table.of("Simulated networks without a result", rows)


def selection_table(replicates: Sequence[Replicate], models: Sequence[str]) -> Table:
    """How often the search of each of these models chose each term."""
    rows = []
    for model in models:
        choices = [result.selected or ("nothing",) for result in _results(replicates, model)]
        for term in sorted({term for choice in choices for term in choice}):
            share, mcse = _share(np.array([term in choice for choice in choices]))
            rows.append({"model": model, "term": term, "share": share, "share_mcse": mcse})
    return Table.of("What selection chose in the simulated networks", rows, labels={"share_mcse": "(MCSE)"})


def estimates_table(replicates: Sequence[Replicate], scale: str) -> Table:
    rows = (
        {
            "replicate": number,
            "model": model,
            "parameter": parameter,
            "mean": estimate.mean,
            "q025": estimate.q025,
            "q975": estimate.q975,
            "from_prior": rests_on_prior(estimate.caveats),
        }
        for number, replicate in enumerate(replicates, 1)
        for model, result in replicate.items()
        if isinstance(result, ModelResult)
        for parameter, estimate in result.estimates.items()
        if estimate.is_estimable
    )
    return Table.of("Estimates from each simulated network", rows, scale)


def _results(replicates: Sequence[Replicate], model: str) -> list[ModelResult]:
    """Without the failures."""
    return [result for replicate in replicates if isinstance(result := replicate[model], ModelResult)]
