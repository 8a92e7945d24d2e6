"""The log hazard ratio of two groups of weighted patients, with its robust variance (Binder 1992)."""

import numpy as np

from nmafit.analyses.effects.indirect.estimates import ClassicalEstimate, NoEstimate
from nmafit.arrays import Bools, Floats, Ints
from nmafit.data.network import Patients


def cox(patients: Patients, rows: Ints, first: Bools, weights: Floats) -> ClassicalEstimate:
    """Of the `first` group against the rest. Ties are handled as by Breslow.

    `rows`, `first` and `weights` have one entry for each patient compared.
    """
    time, status = patients.numbers["time"][rows], patients.numbers["status"][rows]
    if (status > 1).any():
        raise NoEstimate("a Cox model cannot use left- or interval-censored times")
    entry = patients.numbers["entry"][rows] if "entry" in patients.numbers else np.zeros(len(rows))
    times = np.unique(time[status == 1])
    # A patient is at risk at the event times from `start` up to, but not including, `stop`.
    start, stop = np.searchsorted(times, entry, "right"), np.searchsorted(times, time, "right")

    def at_risk(counted: Floats) -> Floats:
        """(event times,): the sum of these weights over the patients at risk."""
        change = np.bincount(stop, counted, len(times) + 1) - np.bincount(start, counted, len(times) + 1)
        return np.maximum(np.cumsum(change[::-1])[::-1][1:], 1e-300)

    in_first, in_rest = at_risk(weights * first), at_risk(weights * ~first)
    events, estimate = np.bincount(stop, weights * status, len(times) + 1)[1:], 0.0
    for _ in range(60):  # Newton's method on the partial likelihood
        total = in_first * np.exp(estimate) + in_rest
        share = in_first * np.exp(estimate) / total
        information = events @ (share * (1 - share))
        if not information > 1e-9 * events.sum():
            break
        step = ((weights * status) @ first - events @ share) / information
        if abs(step) < 1e-10:
            # Each patient's score residual: their own event, less what their time at risk leads one to expect.
            hazard, expected = (np.append(0, np.cumsum(events / total * factor)) for factor in (1, share))
            exposed = first * (hazard[stop] - hazard[start]) - (expected[stop] - expected[start])
            scores = status * (first - share[stop - 1]) - np.exp(estimate * first) * exposed
            return ClassicalEstimate(estimate, float(((weights * scores) ** 2).sum() / information**2))
        estimate += float(np.clip(step, -1, 1))
    raise NoEstimate("an arm has no events while the other is at risk")
