"""Posterior summaries of draws."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nmafit.arrays import Floats, batches
from nmafit.engine import bulk_ess_and_rhat, mcse
from nmafit.fitting.fitted import Fitted
from nmafit.model.identification import NOT_ESTIMABLE

Summary = dict[str, Any]
STATISTICS = ("mean", "sd", "q025", "median", "q975")
DIAGNOSTICS = ("mcse", "ess", "rhat")
RATIOS = {"ratio": "median", "ratio_q025": "q025", "ratio_q975": "q975"}


def summarise(draws: Floats, diagnose: bool = False) -> list[Summary]:
    """One summary for each leading entry. To `diagnose`, draws must be (quantities, chains, draws)."""
    if not len(draws):
        return []
    flat = np.sort(draws.reshape(len(draws), -1), axis=1)
    below, share = np.divmod(np.array([0.025, 0.5, 0.975]) * (flat.shape[1] - 1), 1)
    low, high = flat[:, below.astype(int)], flat[:, np.ceil(below + share).astype(int)]
    columns = dict(zip(STATISTICS, (flat.mean(1), flat.std(1, ddof=1), *(low + share * (high - low)).T), strict=True))
    if diagnose:
        varies = flat[:, 0] < flat[:, -1]  # a contrast can be fixed by the model, as within a common class
        ess, rhat = bulk_ess_and_rhat(draws[varies])
        for name, found in zip(DIAGNOSTICS, (mcse(draws[varies]), ess.round().astype(int), rhat), strict=True):
            columns[name] = np.full(len(draws), None)
            columns[name][varies] = found.tolist()
    values = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in values]


def interval_sign(row: Mapping[str, Any]) -> int | None:
    """1 or -1 where an effect's interval is wholly above or below no difference, else 0; `None` without one."""
    return None if row["q025"] is None else (row["q025"] > 0) - (row["q975"] < 0)


def with_ratio(fit: Fitted, summary: Summary) -> Summary:
    """Adds the median and interval on the ratio scale, where there is one."""
    if not fit.model.outcome.ratio:
        return summary
    return summary | {
        name: None if summary[source] is None else float(np.exp(min(summary[source], 700)))
        for name, source in RATIOS.items()
    }


def ratio_labels(fit: Fitted) -> dict[str, str]:
    return {
        "ratio": (fit.model.outcome.ratio or "").capitalize(),
        "ratio_q025": "2.5%",
        "ratio_q975": "97.5%",
    }


def summarise_contrasts(fit: Fitted, rows: Floats, diagnose: bool = False) -> list[Summary]:
    """Of combinations of `theta`, each with its `caveat`. One that is not estimable has no numbers."""
    empty = dict.fromkeys(STATISTICS + DIAGNOSTICS * diagnose)
    caveats = fit.model.caveats_of(rows)
    wanted = rows[[caveat != NOT_ESTIMABLE for caveat in caveats]]
    cost = fit.posterior.theta[:, :, 0].size
    found = (one for part in batches(len(wanted), cost) for one in summarise(fit.combine(wanted[part]), diagnose))
    return [(empty if caveat == NOT_ESTIMABLE else next(found)) | {"caveat": caveat} for caveat in caveats]
