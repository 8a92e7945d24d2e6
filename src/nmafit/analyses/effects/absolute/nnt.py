"""Numbers needed to treat (Altman 1998)."""

from typing import NamedTuple

from nmafit.results.estimate import Estimate

WORDS = {
    1: ("to benefit", "to harm"),
    -1: ("to harm", "to benefit"),
    0: ("for one more event", "for one fewer event"),
}
"""For a higher risk and a lower one: where events are good, where they are bad, and where nobody has said."""


class NeededToTreat(NamedTuple):
    nnt: float | None = None
    direction: str | None = None
    interval: str | None = None


def needed_to_treat(difference: Estimate, direction: int) -> NeededToTreat:
    """From quantiles of the risk difference: its reciprocal has no mean, and jumps where it changes sign.

    `direction` is a key of `WORDS`.
    """
    if not difference.is_estimable:
        return NeededToTreat()
    low, median, high = difference.q025, difference.median, difference.q975
    if low == high == 0:
        return NeededToTreat(direction="no difference")
    if median >= 0:
        (near, far), (toward, away) = (high, low), WORDS[direction]
    else:
        (near, far), (away, toward) = (low, high), WORDS[direction]
    interval = f"{_patients(near)} to {_patients(far)}"
    if low < 0 < high:
        interval = f"{_patients(near)} {toward}, through infinity, to {_patients(far)} {away}"
    return NeededToTreat(1 / abs(median) if median else None, toward, interval)


def _patients(difference: float) -> str:
    return f"{1 / abs(difference):,.1f}" if difference else "infinity"
