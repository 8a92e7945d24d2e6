"""Priors for heterogeneity from past meta-analyses, by type of outcome and of comparison.

The figures are those of Table IV of Turner et al. (Stat Med 2015;34:984) and Table 3 of Rhodes et al. (J Clin
Epidemiol 2015;68:52), as tabulated alike in two R packages: Roever's bayesmeta and Spineli's rnmamod.
Each describes log(tau^2).
"""

from typing import NamedTuple

from nmafit.distributions import FORM
from nmafit.errors import InputError, unknown
from nmafit.model.outcomes.scale import OutcomeScale
from nmafit.spec.options import flag_of

Cell = tuple[float, float] | None
"""Location and scale."""


class Source(NamedTuple):
    """One paper's table."""

    citation: str
    form: str
    """The prior as users write it, with places for a cell's two numbers."""
    measure: str
    general: Cell
    """For any outcome and comparison."""
    comparisons: tuple[str, ...]
    outcomes: dict[str, tuple[Cell, ...]]


TURNER = Source(
    "Turner et al. (2015)",
    "lognormal_squared({},{})",
    "log odds ratio",
    (-2.56, 1.74),
    ("drug-placebo", "drug-drug", "nondrug-placebo", "nondrug-drug", "nondrug-nondrug"),
    {
        "mortality": ((-3.95, 1.34), (-4.18, 1.41), (-4.17, 1.55), (-2.92, 1.02), (-3.50, 1.26)),
        "obstetric": ((-3.52, 1.74), (-3.75, 1.79), (-3.74, 1.91), (-2.49, 1.50), (-3.08, 1.68)),
        "major-morbidity": ((-3.71, 1.74), (-3.95, 1.79), (-3.93, 1.91), (-2.68, 1.51), (-3.27, 1.68)),
        "resource-use": ((-2.34, 1.74), (-2.58, 1.79), (-2.56, 1.91), (-1.31, 1.50), (-1.90, 1.68)),
        "surgical-success": ((-2.14, 1.74), (-2.37, 1.79), (-2.36, 1.91), (-1.11, 1.50), (-1.69, 1.68)),
        "withdrawals": ((-2.99, 1.74), (-3.23, 1.79), (-3.21, 1.91), (-1.96, 1.51), (-2.55, 1.68)),
        "structural": ((-2.71, 1.74), (-2.94, 1.79), (-2.93, 1.92), (-1.67, 1.51), (-2.26, 1.68)),
        "physical-health": ((-2.29, 1.53), (-2.53, 1.58), (-2.51, 1.72), (-1.26, 1.25), (-1.85, 1.46)),
        "adverse-events": ((-1.87, 1.52), (-2.10, 1.58), (-2.10, 1.71), (-0.84, 1.24), (-1.43, 1.45)),
        "new-disease": ((-2.49, 1.52), (-2.73, 1.58), (-2.71, 1.71), (-1.46, 1.24), (-2.05, 1.45)),
        "symptoms": ((-2.06, 1.51), (-2.29, 1.58), (-2.28, 1.71), (-1.03, 1.24), (-1.61, 1.45)),
        "pain": ((-1.83, 1.52), (-2.06, 1.58), (-2.05, 1.71), (-0.80, 1.25), (-1.38, 1.45)),
        "quality-of-life": ((-2.54, 1.54), (-2.78, 1.60), (-2.77, 1.73), (-1.51, 1.27), (-2.10, 1.47)),
        "mental-health": ((-2.12, 1.53), (-2.35, 1.60), (-2.34, 1.72), (-1.09, 1.27), (-1.67, 1.47)),
        "biomarkers": ((-1.77, 1.52), (-2.00, 1.58), (-1.99, 1.71), (-0.74, 1.24), (-1.33, 1.45)),
        "subjective": ((-2.70, 1.52), (-2.93, 1.58), (-2.92, 1.71), (-1.67, 1.25), (-2.26, 1.45)),
    },
)
RHODES = Source(
    "Rhodes et al. (2015)",
    "logt_squared(5,{},{})",
    "standardised mean difference",
    (-3.44, 2.59),
    ("drug-placebo", "drug-drug", "nondrug"),
    {
        "obstetric": ((-4.13, 2.34), (-4.40, 2.31), (-3.99, 2.11)),
        "resource-use": ((-2.55, 2.73), (-2.83, 2.70), (-2.41, 2.57)),
        "structural": ((-2.43, 2.50), (-2.70, 2.46), (-2.29, 2.32)),
        "physical-health": ((-3.16, 2.50), (-3.44, 2.44), (-3.02, 2.27)),
        "symptoms": ((-3.00, 2.50), (-3.27, 2.47), (-2.86, 2.33)),
        # The tabulated -3.85 for nondrug is 1 from where the rest of this additive table puts it: likely a misprint.
        "mental-health": ((-2.99, 2.16), (-3.27, 2.14), None),
        "biomarkers": ((-3.41, 2.83), (-3.68, 2.78), (-3.27, 2.66)),
        "subjective": ((-2.76, 2.58), (-3.03, 2.59), (-2.62, 2.41)),
    },
)
SOURCES = {"turner": TURNER, "rhodes": RHODES}


def empirical_prior(text: str, option: str, outcome: OutcomeScale) -> tuple[str, str]:
    """For text such as `turner(mortality,drug-placebo)`: the distribution that it names, and a note that cites it."""
    flag = flag_of(option)
    match = FORM.fullmatch(text.lower())
    words = [word.strip() for word in match[2].split(",")] if match else []
    source = SOURCES.get(match[1].strip()) if match else None
    if not source or not (len(words) == 2 or words == ["any"]):
        raise InputError(
            f"{flag} cannot be '{text}': write turner(OUTCOME,COMPARISON) or rhodes(OUTCOME,COMPARISON), "
            "such as turner(mortality,drug-placebo), or turner(any) or rhodes(any).",
            option=option,
        )
    if outcome.measure.name != source.measure and not (source is TURNER and outcome.ratio):
        raise InputError(
            f"{flag} {text} describes the {source.measure}, but the effect here is the {outcome.measure.name}. "
            "If the data do give that measure, say so with --measure.",
            option="measure",
        )
    cell = source.general if words == ["any"] else _cell(source, option, *words)
    if cell is None:
        raise InputError(
            f"{flag} {text} is not supplied, because its figure could not be confirmed. Give it directly.",
            option=option,
        )
    prior = source.form.format(*cell)
    note = f"{text} is {prior}, from {source.citation}: the heterogeneity of the {source.measure} in Cochrane reviews."
    borrowed = f" Here it is applied to the {outcome.measure.name}." if outcome.measure.name != source.measure else ""
    return prior, note + borrowed


def _cell(source: Source, option: str, outcome: str, comparison: str) -> Cell:
    if outcome not in source.outcomes:
        choices = ", ".join(source.outcomes)  # in full: they are written nowhere else on the command line
        raise InputError(f"{source.citation} have no outcome type '{outcome}'. Choose from: {choices}.", option=option)
    if comparison not in source.comparisons:
        raise unknown("comparison type", comparison, source.comparisons, option)
    return source.outcomes[outcome][source.comparisons.index(comparison)]
