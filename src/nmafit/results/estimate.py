"""Posterior summaries of draws."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from nmafit.arrays import Floats, batches
from nmafit.engine import bulk_ess_and_rhat, mcse
from nmafit.fitting.fitted import Fitted
from nmafit.notices import NOT_ESTIMABLE, Caveats

STATISTICS = ("mean", "sd", "q025", "median", "q975")
DIAGNOSTICS = ("mcse", "ess", "rhat")
RATIOS = {"ratio": "median", "ratio_q025": "q025", "ratio_q975": "q975"}
"""Each column on the ratio scale, with the statistic that it is the exponential of."""
MAX_EXPONENT = 700
"""Past which `exp` overflows."""


class Estimate(msgspec.Struct, frozen=True):
    """One quantity's posterior. Where it has no numbers they are NaN, and its caveats say why."""

    mean: float = math.nan
    sd: float = math.nan
    q025: float = math.nan
    median: float = math.nan
    q975: float = math.nan
    mcse: float | None = None
    """Of the mean. The three diagnostics are None unless they were asked for and the quantity varies."""
    ess: int | None = None
    rhat: float | None = None
    caveats: Caveats = ()

    @property
    def is_estimable(self) -> bool:
        return not math.isnan(self.mean)

    @property
    def interval_sign(self) -> int | None:
        """1 or -1 where the 95% interval lies wholly above or below 0, and otherwise 0; None without an interval."""
        if not self.is_estimable:
            return None
        return (self.q025 > 0) - (self.q975 < 0)

    def with_caveats(self, caveats: Caveats) -> "Estimate":
        """The same numbers, with these caveats in place of its own."""
        return msgspec.structs.replace(self, caveats=caveats)

    def cells(self, diagnostics: bool = False) -> dict[str, float | None]:
        """The numbers by name, for a table or for JSON, with None for NaN."""
        names = STATISTICS + DIAGNOSTICS if diagnostics else STATISTICS
        values = [getattr(self, name) for name in names]
        return {name: None if value != value else value for name, value in zip(names, values, strict=True)}

    def ratio_cells(self) -> dict[str, float | None]:
        """The median and the interval's limits on the ratio scale."""
        if not self.is_estimable:
            return dict.fromkeys(RATIOS)
        return {name: float(np.exp(min(getattr(self, source), MAX_EXPONENT))) for name, source in RATIOS.items()}


def summarise(draws: Floats, caveats: Sequence[Caveats] | None = None, *, diagnose: bool = False) -> list[Estimate]:
    """An estimate for each leading entry of `draws`, with that entry's caveats.

    To `diagnose`, `draws` must be (quantities, chains, draws). An entry marked `NOT_ESTIMABLE` gets no numbers.
    """
    if not len(draws):
        return []
    ordered = np.sort(draws.reshape(len(draws), -1), axis=1)
    # Linear interpolation between order statistics, as `np.quantile` does, without its cost in start-up.
    below, share = np.divmod(np.array([0.025, 0.5, 0.975]) * (ordered.shape[1] - 1), 1)
    low, high = ordered[:, below.astype(int)], ordered[:, np.ceil(below + share).astype(int)]
    numbers = np.column_stack([ordered.mean(1), ordered.std(1, ddof=1), low + share * (high - low)]).tolist()
    if diagnose:
        varies = np.flatnonzero(ordered[:, 0] < ordered[:, -1])  # a common class fixes some contrasts at zero
        ess, rhat = bulk_ess_and_rhat(draws[varies])
        diagnostics = zip(mcse(draws[varies]).tolist(), ess.round().astype(int).tolist(), rhat.tolist(), strict=True)
        for index, values in zip(varies, diagnostics, strict=True):
            numbers[index] += values
    estimates = []
    for values, attached in zip(numbers, caveats or [()] * len(numbers), strict=True):
        estimate = Estimate() if NOT_ESTIMABLE in attached else Estimate(*values)
        estimates.append(estimate.with_caveats(attached))
    return estimates


def summarise_contrasts(fit: Fitted, rows: Floats, diagnose: bool = False) -> list[Estimate]:
    """An estimate, with its caveats, for each row of `rows` (contrasts, theta)."""
    caveats = fit.model.caveats_of(rows)
    estimable = np.flatnonzero([NOT_ESTIMABLE not in attached for attached in caveats])
    estimates = [Estimate(caveats=attached) for attached in caveats]
    for batch in batches(len(estimable), fit.posterior.theta[:, :, 0].size):
        chosen = estimable[batch].tolist()
        summaries = summarise(fit.combine(rows[chosen]), [caveats[row] for row in chosen], diagnose=diagnose)
        for row, estimate in zip(chosen, summaries, strict=True):
            estimates[row] = estimate
    return estimates
