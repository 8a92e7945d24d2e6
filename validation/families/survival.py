"""Survival times under each hazard family, with late entry and every kind of censoring.

Under a Weibull or Gompertz hazard, or a spline shared by a study's arms, the baseline's prior is for the hazard's level
where the events fall, which no prior draw can know. There the level is drawn evenly over a wide range, and the whole
replicate is kept in proportion to that prior. Given its data, a kept truth then has exactly the model's posterior.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import stats
from scipy.interpolate import BSpline

from validation.families import Family, Replicate, columns

NETWORK = ("AB", "AC", "BC")
PATIENTS, END, KNOTS = 40, 2.0, (0.4, 1.0)
LEVEL, LEVEL_SD, EFFECT_SD, SHAPE_SD, SMOOTHING_SD = -0.5, 0.6, 0.5, 0.3, 1.0
GRID = np.concatenate([[0], np.geomspace(1e-9, 0.01, 500, endpoint=False), np.linspace(0.01, END, 2000)])
DEGREES = {"mspline": 3, "piecewise-exponential": 0}
REACH = 6 * LEVEL_SD
PARAMETERS = {"exponential": (), "log-normal": ("sdlog",), "generalised-gamma": ("sigma", "Q")}

Survival = Callable[[float], np.ndarray]
"""On `GRID`, given the predictor."""


class Shape(NamedTuple):
    survival: Survival
    shift: Callable[[np.ndarray, float], float] | None = None
    """What the model's level has over ours, given the study's event times and the network's geometric mean of them."""


def proportional(cumulative: np.ndarray) -> Survival:
    return lambda eta: np.exp(-cumulative * np.exp(eta))


def parametric(hazard: str, shape: list[float]) -> Shape:
    if hazard == "exponential":
        return Shape(proportional(GRID))
    first = shape[0]
    if hazard == "weibull":
        return Shape(proportional(GRID**first), lambda times, unit: (first - 1) * np.log(unit))
    if hazard == "gompertz":
        return Shape(proportional(np.expm1(first * GRID) / first), lambda times, unit: first * unit)
    return Shape(accelerated(hazard, shape))


def accelerated(hazard: str, shape: list[float]) -> Survival:
    first = shape[0]
    if hazard == "generalised-gamma":
        q, gamma = shape[1], stats.gamma(shape[1] ** -2)
        tail = gamma.sf if q > 0 else gamma.cdf
        return lambda eta: tail((np.maximum(GRID, 1e-12) * np.exp(eta)) ** (q / first) / q**2)
    times = {"log-normal": stats.lognorm, "log-logistic": stats.fisk, "gamma": partial(stats.gamma, scale=1 / first)}
    return lambda eta: times[hazard](first).sf(GRID * np.exp(eta))


def spline(rng: Generator, degree: int, smoothing: float) -> Shape:
    knots = np.r_[[0] * (degree + 1), KNOTS, [END] * (degree + 1)]
    supports = np.lib.stride_tricks.sliding_window_view(knots, degree + 2)
    gaps = np.diff((supports[:, 1:-1] if degree else supports).mean(1))
    walk = np.r_[0, rng.normal(0, smoothing * np.sqrt(gaps / gaps.sum())).cumsum()]
    cumulative = BSpline(knots, np.exp(walk), degree).antiderivative()(GRID)
    logs = BSpline(knots, walk + np.log(END / cumulative[-1]), degree)
    # An event at a knot belongs to the piece that ends there.
    return Shape(proportional(END * cumulative / cumulative[-1]), lambda times, unit: logs(times - 1e-12).mean())


def observe(rng: Generator, survival: np.ndarray) -> list[dict[str, Any]]:
    """A fifth enter late, and a fifth are seen only at two visits."""
    entry = rng.uniform(0, 0.3, PATIENTS) * (rng.random(PATIENTS) < 0.2)
    left = rng.random(PATIENTS) * np.interp(entry, GRID, survival)
    times, rows = np.interp(-left, -survival, GRID, right=np.inf), []
    for start, time, at_visits in zip(entry.tolist(), times.tolist(), rng.random(PATIENTS) < 0.2, strict=True):
        seen: tuple[float, int, float | None] = (END, 0, None) if time > END else (time, 1, None)
        if at_visits and time <= END:
            seen = (0.8, 2, None) if time < 0.8 else (0.8, 3, END)
        rows.append(dict(zip(("time", "status", "time2", "entry"), (*seen, start), strict=True)))
    return rows


def draw_shape(rng: Generator, hazard: str, name: str, truth: dict[str, float]) -> Shape:
    if hazard in DEGREES:
        truth[f"smoothing[{name}]"] = smoothing = abs(rng.normal(0, SMOOTHING_SD))
        return spline(rng, DEGREES[hazard], smoothing)
    shape = []
    for parameter in PARAMETERS.get(hazard, ("shape",)):
        value = rng.normal(0, SHAPE_SD)
        shape.append(value if parameter == "Q" or hazard == "gompertz" else np.exp(value))
        truth[f"shape[{name}, {parameter}]"] = shape[-1]
    return parametric(hazard, shape)


def event_times(rows: list[dict[str, Any]]) -> np.ndarray:
    """With the middle of an interval for an event within it."""
    ended = [row for row in rows if row["status"]]
    other_end = [row["entry"] if row["status"] == 2 else row["time2"] or row["time"] for row in ended]
    return (np.array(other_end) + [row["time"] for row in ended]) / 2


def propose(rng: Generator, hazard: str, shape_by: str) -> tuple[list[dict[str, Any]], dict[str, float], float]:
    """Rows, their truth, and the chance that they are kept."""
    d = dict(zip("ABC", [0.0, *rng.normal(0, EFFECT_SD, 2)], strict=True))
    # Without one ratio the reported effects are restricted means, and the link-scale parameters are levels.
    key = "d" if shape_by == "study" else "level"
    truth, shifted = {f"{key}[{name}]": d[name] for name in "BC"}, []
    rows: list[dict[str, Any]] = []
    for study in NETWORK:
        shared = draw_shape(rng, hazard, study, truth) if shape_by == "study" else None
        shift, study_rows = shared and shared.shift, []
        away = rng.uniform(-REACH, REACH) if shift else rng.normal(0, LEVEL_SD)
        level = LEVEL + away - np.mean([d[name] for name in study])
        for name in study:
            shape = shared or draw_shape(rng, hazard, f"{study}: {name}", truth)
            study_rows += [
                {"study": study, "treatment": name} | row for row in observe(rng, shape.survival(level + d[name]))
            ]
        times = event_times(study_rows)
        # A spline ends with the follow-up, so every study must reach the end; that selects on data alone.
        if not (len(times) and any(row["status"] in (0, 3) for row in study_rows)):
            return rows, truth, 0.0
        rows += study_rows
        if shift:
            shifted.append((away, shift, times))
    unit = stats.gmean(event_times(rows))
    squares = sum((away + shift(times, unit)) ** 2 for away, shift, times in shifted)
    return rows, truth, np.exp(-0.5 * squares / LEVEL_SD**2)


def replicate(rng: Generator, hazard: str, shape_by: str = "study") -> Replicate:
    chance = 0.0
    while not rng.random() < chance:
        rows, truth, chance = propose(rng, hazard, shape_by)
    options = {"hazard": hazard, "shape_by": shape_by, "effects": "common", "reference": "A"}
    options |= {"prior_effect": f"normal(0,{EFFECT_SD})", "prior_baseline": f"normal({LEVEL},{LEVEL_SD})"}
    return Replicate(columns(rows), options | shape_options(hazard, rows), truth)


def shape_options(hazard: str, rows: list[dict[str, Any]]) -> dict[str, Any]:
    if hazard in DEGREES:
        return {"knot_times": KNOTS, "prior_smoothing": f"halfnormal({SMOOTHING_SD})"}
    # A Gompertz shape's prior is stated for the geometric mean event time.
    unit = stats.gmean(event_times(rows)) if hazard == "gompertz" else 1.0
    if hazard == "exponential":
        return {}
    options: dict[str, Any] = {"prior_shape": f"normal(0,{SHAPE_SD * unit})"}
    if hazard not in ("weibull", "gompertz"):
        options["min_events"] = 0  # this narrow prior holds a shape that has few events
    return options


HAZARDS = (*DEGREES, "exponential", "weibull", "gompertz", "log-normal", "log-logistic", "gamma", "generalised-gamma")
FAMILIES = {f"survival, {hazard}": Family(partial(replicate, hazard=hazard), 200) for hazard in HAZARDS} | {
    "survival, mspline by arm": Family(partial(replicate, hazard="mspline", shape_by="arm"), 200)
}
