"""Survival as observed, with no model."""

from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.model.outcomes.survival.records import Records
from nmafit.results.columns import Z95

MAX_ROUNDS = 5000
"""Of Turnbull's iteration. Without intervals the second changes nothing, and ends it."""


class Steps(NamedTuple):
    """Survival at each time, those at risk just before it, and the events since the time before."""

    time: Floats
    survival: Floats
    lower: Floats
    upper: Floats
    at_risk: Floats
    events: Floats


def kaplan_meier(records: Records) -> Steps:
    """The product-limit estimate, with a 95% interval on the log-log scale by Greenwood's formula.

    Events within intervals are shared among the times that they could have had, until the estimate reproduces itself
    (Turnbull 1976). Greenwood's formula then fails, so there is no interval.
    The times are zero, those of events, and the end of follow-up.
    """
    ended = records.has_event
    time = np.unique(np.concatenate([[0.0, records.last_time], records.end[ended]]))

    def tally(places: Ints, weights: Floats | None = None) -> Floats:
        """For each time, the total whose place is no later."""
        return np.bincount(places, weights, len(time) + 1).cumsum()[:-1]

    after = np.searchsorted(time, records.time, "right")
    present = tally(np.searchsorted(time, records.entry, "right")) - tally(after[~ended])
    exact = np.bincount(after[records.is_exact] - 1, minlength=len(time))
    first, last = after[records.is_interval], np.searchsorted(time, records.end[records.is_interval], "right")
    hazard = np.full(len(time), 1 / len(time))
    for _ in range(MAX_ROUNDS):
        # Short of 1, so that those who enter after everyone at risk has had the event still have a curve.
        before = np.concatenate([[1.0], np.cumprod(1 - np.minimum(hazard, 1 - 1e-6))])
        shares = 1 / np.maximum(before[first] - before[last], 1e-300)
        events = exact + hazard * before[:-1] * np.maximum(tally(first, shares) - tally(last, shares), 0)
        at_risk = present - (events.cumsum() - events)
        previous, hazard = hazard, np.minimum(events / np.maximum(at_risk, 1e-12), 1)
        if np.abs((hazard - previous) * before[:-1]).max() < 1e-9:
            break
    survival = np.cumprod(1 - hazard)
    with np.errstate(all="ignore"):
        spread = Z95 * np.sqrt(np.cumsum(np.nan_to_num(hazard / (at_risk - events)))) / -np.log(survival)
        spread[survival == 0] = np.nan
        if records.is_interval.any():
            spread[:] = np.nan
        lower, upper = (np.where(np.isnan(spread), np.nan, survival ** np.exp(side * spread)) for side in (1, -1))
    at_risk[0] = np.count_nonzero(records.entry == 0)
    return Steps(time, survival, lower, upper, at_risk, events)


def kaplan_meier_at(records: Records, grid: Floats) -> Steps:
    """The same at these times, which rise from zero. For `at_risk`, an event within an interval is at its middle."""
    steps = kaplan_meier(records)
    latest = np.searchsorted(steps.time, grid, "right") - 1
    at_risk = np.where(grid > 0, records.at_risk(grid), steps.at_risk[0])
    events = np.diff(steps.events.cumsum()[latest], prepend=0)
    return Steps(grid, steps.survival[latest], steps.lower[latest], steps.upper[latest], at_risk, events)
