"""Axes and numbers. An effect is placed on its link scale, and read as a ratio where it has one."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from nmafit.model.outcomes.scale import STATED_MEASURES
from nmafit.model.outcomes.survival.description import ACCELERATION
from nmafit.report.plots.lettering import wrap
from nmafit.report.plots.page import literal
from nmafit.report.wording import rounded
from nmafit.results.estimate import MAX_EXPONENT

TICK_ROOM = (0.48, 0.27)
"""Inches for each tick, across and down."""
UNITS = (("bn", 1e9), ("m", 1e6), ("k", 1e3))
MINUS = "\N{MINUS SIGN}"
RATIO_STEPS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))
"""The ticks within each power of ten on a ratio axis, from the densest."""
MEASURES = (*(measure for measure, _ in STATED_MEASURES.values()), ACCELERATION)
RATIO_NAMES = {measure.name: measure.ratio_name for measure in MEASURES if measure.ratio_name}
"""By a table's `scale`."""


def is_ratio(scale: str) -> bool:
    return scale in RATIO_NAMES


def measure(scale: str) -> str:
    """What the numbers on show are."""
    return sentence(RATIO_NAMES.get(scale, scale))


def sentence(words: str) -> str:
    return words[:1].upper() + words[1:]


def natural(value: float, scale: str) -> float:
    """A value on the link scale, as it is read."""
    return math.exp(min(value, MAX_EXPONENT)) if is_ratio(scale) else value


def interval_text(middle: float, low: float, high: float, scale: str) -> str:
    texts = rounded(*(natural(value, scale) for value in (middle, low, high)))
    return "{} ({} to {})".format(*texts).replace("-", MINUS)


def number_text(value: float, scale: str = "") -> str:
    return rounded(natural(value, scale))[0].replace("-", MINUS)


def tick_text(value: float, reach: float = 0) -> str:
    """Short enough for the margin, and never with an offset or a power set apart. `reach` is the axis's largest."""
    size = max(abs(value), reach)
    unit, step = next(((unit, step) for unit, step in UNITS if value and max(step, 1e4) <= size < 1e12), ("", 1))
    return f"{value / step + 0:.6g}{unit}".replace("-", MINUS)


def padded(values: Sequence[float], share: float = 0.05) -> tuple[float, float]:
    """Limits that hold the values, with this share of their range to spare at each end."""
    low, high = min(values, default=0), max(values, default=0)
    pad = share * (high - low) or abs(high) / 10 or 1
    return low - pad, high + pad


def label_axis(axis: Axis, label: str = "", scale: str = "") -> None:
    """Ticks for the limits that the axis has now."""
    axes = axis.axes
    dimension = 1 if axis is axes.yaxis else 0
    inches = float(axes.bbox.size[dimension] / axes.figure.dpi)
    most = min(max(int(inches / TICK_ROOM[dimension]), 3), 8)
    if is_ratio(scale):
        low, high = sorted(axis.get_view_interval())
        ratios = _ratio_ticks(max(low, -MAX_EXPONENT), min(high, MAX_EXPONENT), most + 1)
        axis.set_ticks(np.log(ratios), [tick_text(ratio) for ratio in ratios])
    else:
        axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], min_n_ticks=3))
        axis.set_major_formatter(
            FuncFormatter(lambda value, _: tick_text(value, max(map(abs, axis.get_view_interval()))))
        )
    if label:
        text = wrap(label, inches + 0.6, 1)
        axis.set_label_text(text, **literal(text))


def effect_label(scale: str) -> str:
    return f"{measure(scale)} (log scale)" if is_ratio(scale) else measure(scale)


def _ratio_ticks(low: float, high: float, most: int) -> list[float]:
    """Round ratios whose logarithms lie from `low` to `high`."""

    def inside(ratios: Sequence[float]) -> list[float]:
        return [ratio for ratio in ratios if ratio > 0 and low <= math.log(ratio) <= high]

    if high - low < 1.3:
        return inside(list(MaxNLocator(most - 1, steps=[1, 2, 5, 10]).tick_values(math.exp(low), math.exp(high))))
    powers = range(math.floor(low / math.log(10)), math.ceil(high / math.log(10)) + 1)
    for steps in RATIO_STEPS:
        if len(ratios := inside([step * 10.0**power for power in powers for step in steps])) <= most:
            return ratios
    stride = math.ceil(len(ratios) / (most - 1))
    return inside([10.0**power for power in powers if power % stride == 0])
