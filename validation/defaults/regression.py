"""Slopes under the defaults: their bias, their coverage, and how often one is found that is not there.

All of the data are simulated. Trials have two arms, and a binary outcome unless a scenario says otherwise.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

import nmafit
from validation.defaults.study import Alarm, Interval, Scenario
from validation.families import columns

ESS = 400
EFFECT, TAU, CONTROL_SD = 0.6, 0.1, 0.5
"""Log odds ratios are N(EFFECT, TAU^2) about the regression line, and control log odds have this SD."""
DRUGS = ("A", "B", "C")


def _logit(risk: float) -> float:
    return float(np.log(risk / (1 - risk)))


def _events(rng: Generator, n: int, eta: float) -> int:
    return int(rng.binomial(n, 1 / (1 + np.exp(-eta))))


def _slope(rows: list[dict[str, Any]], name: str, truth: float, **options: Any) -> Iterator[Interval | Alarm]:
    slope = nmafit.fit(columns(rows), ess=ESS, **options).to_dict()["slopes"][name]
    yield Interval("slope", truth, slope["median"], slope["q025"], slope["q975"])
    yield Alarm("slope's interval excludes 0", not slope["q025"] <= 0 <= slope["q975"], is_true=truth != 0)


def baseline_risk(rng: Generator, studies: int, risk: float, slope: float) -> Iterator[Interval | Alarm]:
    """One drug, and 100 patients in each arm."""
    rows = []
    for study in range(studies):
        control = rng.normal(_logit(risk), CONTROL_SD)
        treated = control + rng.normal(EFFECT, TAU) + slope * (control - _logit(risk))
        for treatment, eta in (("placebo", control), ("A", treated)):
            rows.append({"study": f"S{study}", "treatment": treatment, "events": _events(rng, 100, eta), "n": 100})
    return _slope(rows, "baseline risk:A", slope, baseline_risk=True)


def meta_regression(rng: Generator, studies: int, risk: float, slope: float) -> Iterator[Interval | Alarm]:
    """Three drugs in turn against placebo, 100 patients in each arm, and a standard normal covariate of studies."""
    rows = []
    for study in range(studies):
        control, x = rng.normal(_logit(risk), CONTROL_SD), rng.normal()
        treated = control + rng.normal(EFFECT, TAU) + slope * x
        for treatment, eta in (("placebo", control), (DRUGS[study % 3], treated)):
            events = _events(rng, 100, eta)
            rows.append({"study": f"S{study}", "treatment": treatment, "events": events, "n": 100, "x": x})
    return _slope(rows, "x:treatment (across)", slope, regress="x")


def patient_interaction(rng: Generator, is_binary: bool, slope: float) -> Iterator[Interval | Alarm]:
    """Five trials of one drug with 60 patients in each arm, whose covariate is prognostic too."""
    rows = []
    for study in range(5):
        control, effect, mean = rng.normal(_logit(0.3), CONTROL_SD), rng.normal(EFFECT, TAU), rng.normal(0, 0.5)
        for treatment in ("placebo", "A"):
            for x in rng.normal(mean, 1, 60).tolist():
                eta = control + 0.4 * x + (effect + slope * x if treatment == "A" else 0)
                y = _events(rng, 1, eta) if is_binary else rng.normal(eta, 1)
                rows.append({"study": f"S{study}", "treatment": treatment, "y": y, "x": x})
    return _slope(rows, "x:A (within)", slope, within="x", interact="x")


SCENARIOS = (
    *(
        Scenario(
            f"baseline risk: {studies} trials, risk {risk:.1%}, slope {slope:g}",
            partial(baseline_risk, studies=studies, risk=risk, slope=slope),
        )
        for studies, risk, slope in ((20, 0.1, 0), (12, 0.025, 0), (20, 0.1, -0.5), (5, 0.3, 0), (100, 0.1, 0))
    ),
    *(
        Scenario(
            f"meta-regression: {studies} trials, risk {risk:.1%}, slope {slope:g}",
            partial(meta_regression, studies=studies, risk=risk, slope=slope),
        )
        for studies, risk, slope in ((5, 0.3, 0), (20, 0.025, 0), (20, 0.3, 0.3), (100, 0.1, 0))
    ),
    *(
        Scenario(
            f"patient-level interaction: {'binary' if is_binary else 'continuous'}, slope {slope:g}",
            partial(patient_interaction, is_binary=is_binary, slope=slope),
        )
        for is_binary, slope in ((False, 0), (True, 0), (True, 0.4))
    ),
)
