"""One estimate in words: its numbers, what it shows, and on what condition."""

import math
from enum import Enum, auto

from nmafit.analyses.wording import assumption
from nmafit.model.outcomes.base import Measure
from nmafit.notices import caveat_text, rests_on_prior
from nmafit.results.estimate import MAX_EXPONENT, Estimate

LIMIT_NOISE = 10
"""An interval's limit has three or four times the Monte Carlo SE of the mean, and may be three of those off."""


class Standing(Enum):
    """Where an effect's 95% interval lies against no difference."""

    HIGHER = auto()
    LOWER = auto()
    BORDERLINE = auto()
    UNCLEAR = auto()
    UNKNOWN_SIZE = auto()
    NOT_ESTIMABLE = auto()


CLEAR = (Standing.HIGHER, Standing.LOWER)
WITHOUT_NUMBERS = (Standing.UNKNOWN_SIZE, Standing.NOT_ESTIMABLE)
VERDICTS = {
    Standing.HIGHER: "very probably higher",
    Standing.LOWER: "very probably lower",
    Standing.BORDERLINE: "on the border of a clear difference",
    Standing.UNCLEAR: "no clear difference",
    Standing.UNKNOWN_SIZE: "of unknown size",
    Standing.NOT_ESTIMABLE: "not estimable",
}


def standing(estimate: Estimate) -> Standing:
    if not estimate.is_estimable:
        return Standing.NOT_ESTIMABLE
    if rests_on_prior(estimate.caveats):
        return Standing.UNKNOWN_SIZE
    # Another seed might move such a limit across no difference.
    if min(abs(estimate.q025), abs(estimate.q975)) < LIMIT_NOISE * (estimate.mcse or 0):
        return Standing.BORDERLINE
    if estimate.interval_sign == 0:
        return Standing.UNCLEAR
    return Standing.HIGHER if estimate.interval_sign == 1 else Standing.LOWER


def verdict(estimate: Estimate, direction: int | None) -> str:
    """Such as "very probably better if the bridge holds". `direction` is the sign of a good effect, if known."""
    where = standing(estimate)
    if direction and where in CLEAR:
        words = "very probably better" if estimate.interval_sign == direction else "very probably worse"
    else:
        words = VERDICTS[where]
    return words + condition(estimate)


def condition(estimate: Estimate) -> str:
    """What follows a verdict that randomisation does not support, from its space onwards; otherwise empty."""
    clause = assumption(estimate.caveats)
    return f" {clause}" if clause and standing(estimate) not in WITHOUT_NUMBERS else ""


def labels(estimate: Estimate) -> str:
    """Its caveats in brackets, from the space before them; empty if it has none, or no numbers for them to qualify."""
    if not estimate.caveats or not estimate.is_estimable:
        return ""
    return f" [{caveat_text(estimate.caveats)}]"


def measure_words(measure: Measure) -> str:
    """What the numbers of `median_and_limits` are."""
    return measure.ratio_name or measure.name


def median_and_limits(estimate: Estimate, measure: Measure | None = None) -> list[str]:
    """The median and the ends of the 95% interval, rounded, and as ratios where the measure has one."""
    numbers = [estimate.median, estimate.q025, estimate.q975]
    if measure is not None and measure.ratio_name:
        numbers = [math.exp(min(number, MAX_EXPONENT)) for number in numbers]
    return rounded(*numbers)


def rounded(*numbers: float) -> list[str]:
    """For a sentence: three figures of the largest, and two of each where all are positive, as ratios are."""
    largest = max(map(abs, numbers))
    if not 1e-4 < largest < 1e6:
        return [f"{number:.3g}" for number in numbers]
    shared_decimals = max(0, 2 - math.floor(math.log10(largest)))
    least_figures = 2 if min(numbers) > 0 else 1
    texts = []
    for number in numbers:
        needed = least_figures - 1 - math.floor(math.log10(abs(number))) if number else 0
        texts.append(f"{number:.{max(shared_decimals, needed)}f}" if needed < 7 else f"{number:.2g}")
    return texts
