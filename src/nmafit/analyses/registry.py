"""Every analysis beyond one fit. Each entry is a command, a key of the plan and a call of the API at once."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, get_type_hints

from nmafit.errors import unknown

if TYPE_CHECKING:  # listing the commands loads no NumPy
    from nmafit.analyses.answer import Answer
    from nmafit.fitting.subject import LazyFit
    from nmafit.spec.options import Options


class Chapter(StrEnum):
    """The chapters of a report, in their order."""

    EVIDENCE = "Evidence"
    METHODS = "Methods"
    RESULTS = "Results"
    CHECKS = "Checks"
    SENSITIVITY = "Sensitivity analyses"
    ECONOMICS = "Economics"


@dataclass(frozen=True)
class Analysis:
    """What the command line, plans and reports know of an analysis before they load it."""

    name: str
    """As in a plan; the command has hyphens for underscores."""
    title: str
    """Its heading in a report."""
    help: str
    chapter: Chapter
    load: str
    """`module:function`, imported on first use. The function takes `(subject, options)` and returns an `Answer`."""
    is_routine: bool = False
    """Whether every report has it unasked: it needs no refit and no options."""
    printed_table: str | None = None
    """The table that a plan prints among its main results."""
    checks_consistency: bool = False
    writes_files: bool = True
    """Whether its command takes --report, --draws and the other outputs: not if it answers from another model."""

    @property
    def command(self) -> str:
        return self.name.replace("_", "-")

    @property
    def run(self) -> "Callable[[LazyFit, Any], Answer]":
        return resolve_name(self.load)

    @property
    def options(self) -> "type[Options]":
        """Its own options, beside those of the specification: the type of its function's `options`."""
        return get_type_hints(self.run)["options"]


ANALYSES = (
    Analysis(
        "ranks",
        "Ranks",
        "Ranks with intervals, SUCRA and rank probabilities; needs --better.",
        Chapter.RESULTS,
        "nmafit.analyses.effects.ranks:run",
        is_routine=True,
        printed_table="ranks",
    ),
    Analysis(
        "league",
        "League table",
        "A league table of every comparison.",
        Chapter.RESULTS,
        "nmafit.analyses.effects.league:run",
        is_routine=True,
    ),
    Analysis(
        "direct",
        "Direct and network estimates",
        "Direct against mixed evidence, and each study's observed and shrunken effect.",
        Chapter.RESULTS,
        "nmafit.analyses.effects.direct:run",
        is_routine=True,
    ),
    Analysis(
        "new_study",
        "Predictions for a new study",
        "Prediction intervals for the effect in a new study.",
        Chapter.RESULTS,
        "nmafit.analyses.effects.new_study:run",
    ),
    Analysis(
        "absolute",
        "Absolute outcomes",
        "Risks, rates or means under each treatment, and numbers needed to treat.",
        Chapter.RESULTS,
        "nmafit.analyses.effects.absolute.analysis:run",
    ),
    Analysis(
        "margin",
        "Effects against a margin",
        "The probability that each effect passes a margin.",
        Chapter.RESULTS,
        "nmafit.analyses.effects.margin:run",
    ),
    Analysis(
        "curves",
        "Survival curves",
        "Survival and hazard curves, with Kaplan-Meier estimates, medians and means.",
        Chapter.RESULTS,
        "nmafit.analyses.effects.curves:run",
        is_routine=True,
        writes_files=False,
    ),
    Analysis(
        "populations",
        "Effects in each population",
        "Effects and average outcomes in each study's population and a target one.",
        Chapter.RESULTS,
        "nmafit.analyses.effects.populations:run",
        writes_files=False,
    ),
    Analysis(
        "maic",
        "Matching-adjusted indirect comparison",
        "Reweight patient rows to match an aggregate study (NICE TSD 18).",
        Chapter.RESULTS,
        "nmafit.analyses.effects.indirect.maic:run",
        writes_files=False,
    ),
    Analysis(
        "stc",
        "Simulated treatment comparison",
        "Predict an aggregate study's outcomes from a regression in patient rows (NICE TSD 18).",
        Chapter.RESULTS,
        "nmafit.analyses.effects.indirect.stc:run",
        writes_files=False,
    ),
    Analysis(
        "deviance",
        "Deviance and leverage",
        "Deviance and leverage by study and arm, with outliers named.",
        Chapter.CHECKS,
        "nmafit.analyses.checks.deviance:run",
        is_routine=True,
    ),
    Analysis(
        "compare",
        "Model comparison",
        "Compare with the other --effects, or each --versus, by DIC and cross-validation.",
        Chapter.CHECKS,
        "nmafit.analyses.checks.compare.analysis:run",
    ),
    Analysis(
        "nodesplit",
        "Node-splitting",
        "Direct against indirect evidence, for every splittable comparison.",
        Chapter.CHECKS,
        "nmafit.analyses.checks.nodesplit:run",
        checks_consistency=True,
    ),
    Analysis(
        "inconsistency",
        "Inconsistency models",
        "Unrelated mean effects and design-by-treatment inconsistency, beside consistency.",
        Chapter.CHECKS,
        "nmafit.analyses.checks.inconsistency:run",
        checks_consistency=True,
    ),
    Analysis(
        "contributions",
        "Contributions",
        "Each comparison's and each study's contribution to each estimate.",
        Chapter.CHECKS,
        "nmafit.analyses.checks.contributions:run",
    ),
    Analysis(
        "holdout",
        "Predicting hidden control arms",
        "Hide each trial's control arm in turn, and predict it from the others.",
        Chapter.CHECKS,
        "nmafit.analyses.checks.holdout:run",
        writes_files=False,
    ),
    Analysis(
        "funnel",
        "Small-study effects",
        "The comparison-adjusted funnel, and a test of small-study effects.",
        Chapter.CHECKS,
        "nmafit.analyses.checks.funnel:run",
    ),
    Analysis(
        "frequentist",
        "Frequentist cross-check",
        "A frequentist cross-check: estimates, Q and its parts, I-squared and P-scores.",
        Chapter.CHECKS,
        "nmafit.analyses.checks.frequentist:run",
    ),
    Analysis(
        "priors",
        "Other priors",
        "Refit under other priors and show what moves; tau's prior against its posterior.",
        Chapter.SENSITIVITY,
        "nmafit.analyses.sensitivity.priors:run",
    ),
    Analysis(
        "leave_one_out",
        "Leaving out each study",
        "Refit without each study in turn, and show what moves.",
        Chapter.SENSITIVITY,
        "nmafit.analyses.sensitivity.leave_one_out:run",
    ),
    Analysis(
        "threshold",
        "Thresholds",
        "How far each comparison or study must move to change the best treatment; needs --better.",
        Chapter.SENSITIVITY,
        "nmafit.analyses.sensitivity.threshold:run",
    ),
    Analysis(
        "select",
        "Choice of covariates",
        "Choose covariates by DIC.",
        Chapter.SENSITIVITY,
        "nmafit.analyses.sensitivity.select.analysis:run",
        printed_table="path",
        writes_files=False,
    ),
    Analysis(
        "economics",
        "Cost-effectiveness",
        "Cost-effectiveness from the fit.",
        Chapter.ECONOMICS,
        "nmafit.analyses.economics.analysis:run",
        printed_table="incremental",
    ),
    Analysis(
        "simulate",
        "Simulation",
        "Simulate networks like this one: bias, coverage and power of competing models.",
        Chapter.RESULTS,
        "nmafit.analyses.simulate.analysis:run",
        writes_files=False,
    ),
)


def analysis_names() -> list[str]:
    """In alphabetical order."""
    return sorted(analysis.name for analysis in ANALYSES)


def find_analysis(name: str) -> Analysis:
    """By its name in a plan or on the command line."""
    for analysis in ANALYSES:
        if name in (analysis.name, analysis.command):
            return analysis
    raise unknown("analysis", name, analysis_names())
