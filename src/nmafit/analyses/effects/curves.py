"""Survival and hazard curves."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from nmafit.analyses.answer import Answer, Result
from nmafit.arrays import Floats
from nmafit.errors import InputError
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
from nmafit.notices import Finding, caveat_text
from nmafit.results.families.survival.assumption import assumption_findings
from nmafit.results.families.survival.curve_tables import curve_tables
from nmafit.results.families.survival.effects import RestrictedMeanEffects
from nmafit.results.families.survival.notes import restricted_mean_name, unit_name
from nmafit.results.families.survival.predictions import predictor_of
from nmafit.results.families.survival.summaries import summary_tables
from nmafit.spec.options import Options, about
from nmafit.table import Table, show

MAX_TIMES = 2000
LATEST_TIME = 1e15


class Curves(Options, frozen=True):
    times: Annotated[
        tuple[str, ...],
        about("When to give the curves: times such as 6,12, or START:END:STEP (default: a fine grid).", commas=True),
    ] = ()


@dataclass(frozen=True, eq=False)
class SurvivalCurves(Result):
    fit: Fitted
    times: Floats
    """Empty for the default grid."""

    def tables(self) -> Mapping[str, Table]:
        predictor = predictor_of(self.fit)
        return summary_tables(predictor) | curve_tables(predictor, self.times)

    def plotted(self) -> tuple[str, ...]:
        if len(self.times):  # stated times are there to be read
            return ("fitted", "kaplan_meier")
        return ("fitted", "kaplan_meier", "curves", "hazard_ratios")

    def findings(self) -> list[Finding]:
        """Each treatment's restricted mean against the reference's, as a posterior median."""
        effects = RestrictedMeanEffects(self.fit)
        if effects.reference is None:
            return list(assumption_findings(self.fit))
        others = np.flatnonzero([name != effects.reference for name in effects.names])
        name, unit = restricted_mean_name(effects.predictor), unit_name(self.fit.spec.survival)
        findings = []
        for treatment, estimate in zip(others, effects.estimates(others, None), strict=True):
            if not estimate.is_estimable:
                continue
            caveats = f"; {caveat_text(estimate.caveats)}" if estimate.caveats else ""
            text = (
                f"In {effects.population}, {name} is {show(abs(estimate.median))} {unit} "
                f"{'longer' if estimate.median > 0 else 'shorter'} on {effects.names[treatment]} than on "
                f"{effects.reference} (95% interval of the difference {show(estimate.q025)} to "
                f"{show(estimate.q975)}{caveats})."
            )
            findings.append(Finding(text))
        return [*findings, *assumption_findings(self.fit)]

    def methods(self) -> str:
        return (
            f"Survival curves were posterior means, and gave the {restricted_mean_name(predictor_of(self.fit))} "
            "(Royston and Parmar 2013). Each arm's fitted curve was compared with its Kaplan-Meier estimate."
        )


def run(subject: LazyFit, options: Curves) -> Answer:
    network = subject.network
    if network.kind != "survival":
        raise InputError(
            f"Curves need survival times, but {network.source} has a {network.kind} outcome.", source=network.source
        )
    times = parse_times(options.times)
    return Answer.of(SurvivalCurves(subject.fit, times))


def parse_times(items: tuple[str, ...]) -> Floats:
    """Each item is a time, or START:END:STEP, which takes in END if a step lands on it."""
    times: list[float] = []
    for item in items:
        start, end, step = _parse_range(item)
        steps = (end - start) / step
        if len(times) + steps >= MAX_TIMES:
            raise InputError(f"--times takes at most {MAX_TIMES:,} times: use a longer step.", option="times")
        times += [float(f"{start + number * step:.15g}") for number in range(math.floor(steps + 1e-9) + 1)]
    return np.array(times)


def _parse_range(item: str) -> tuple[float, float, float]:
    """The start, end and step; one time is a range that starts and ends there."""
    try:
        numbers = [float(part) for part in item.split(":")]
        start, end, step = (numbers[0], numbers[0], 1.0) if len(numbers) == 1 else numbers
        if 0 <= start <= end <= LATEST_TIME and 0 < step <= LATEST_TIME:
            return start, end, step
    except ValueError:
        pass
    raise InputError(
        f"--times cannot be '{item}'. Give times from 0 on, such as 6,12,24, or START:END:STEP, such as 0:240:1.",
        option="times",
    )
