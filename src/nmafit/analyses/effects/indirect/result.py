"""The comparisons of a MAIC or an STC, as a table and in words."""

import math
from dataclasses import dataclass
from typing import Any

from nmafit.analyses.answer import Result
from nmafit.analyses.effects.indirect.comparison import Comparison, Comparisons
from nmafit.analyses.wording import proviso
from nmafit.errors import in_full
from nmafit.notices import Finding, caveat_text
from nmafit.results.columns import Z95, make_table
from nmafit.results.estimate import MAX_EXPONENT
from nmafit.table import Table, show

MAX_FINDINGS = 6
"""Past this many comparisons none is singled out, and the table must be read."""
ANCHORED_NOTE = "Anchored comparisons assume that every effect modifier, on this scale, has been adjusted for."
UNANCHORED_NOTE = (
    "Unanchored comparisons assume that every prognostic factor and effect modifier has been adjusted for. That is "
    "rarely so, and the intervals do not allow for the bias that remains."
)
UNANCHORED_CONDITION = "if the bridge holds: that is, if every prognostic factor and effect modifier was adjusted for"


@dataclass(frozen=True, eq=False)
class IndirectResult(Result):
    """The base of MAIC's result and STC's."""

    design: Comparisons
    comparisons: list[Comparison]

    @property
    def method(self) -> str:
        """The main one, which comes first for each pair."""
        return self.comparisons[0].method

    def comparison_table(self, title: str, *more_notes: str) -> Table:
        design, measure = self.design, self.design.outcome.measure
        notes = [
            ANCHORED_NOTE if design.is_anchored else UNANCHORED_NOTE,
            "Each estimate holds in its target study's population alone. Intervals are 95% confidence intervals.",
            *design.notes,
        ]
        labels = {"ratio": (measure.ratio_name or "").capitalize()}
        table = make_table(title, map(self._row, self.comparisons), measure.name, [*notes, *more_notes], labels)
        empty = [column for column in ("anchor", "category", "n", "ess") if not any(table[column])]
        return table.select(*(column for column in table.columns if column not in empty))

    def _row(self, comparison: Comparison) -> dict[str, Any]:
        (value, variance), n, ess, caveats = comparison.adjusted
        row = comparison.names._asdict() | {"category": comparison.category, "method": comparison.method}
        lower, upper = _interval(comparison)
        row |= {"estimate": value, "se": math.sqrt(variance), "lower": lower, "upper": upper}
        if self.design.outcome.ratio:
            for column, log in {"ratio": value, "ratio_lower": lower, "ratio_upper": upper}.items():
                row[column] = math.exp(min(log, MAX_EXPONENT))
        return row | {"n": n, "ess": ess, "caveat": caveats}

    def findings(self) -> list[Finding]:
        main = [comparison for comparison in self.comparisons if comparison.method == self.method]
        if len(main) <= MAX_FINDINGS:
            return [Finding(self._sentence(comparison)) for comparison in main]
        made = sum(not math.isnan(comparison.adjusted.estimate.value) for comparison in main)
        text = f"{self.method} gave {made} of {len(main)} comparisons"
        if not self.design.is_anchored:
            text += f", which are unanchored and stand only {UNANCHORED_CONDITION}"
        return [Finding(f"{text}. --index-study and --target-study choose among them.")]

    def _sentence(self, comparison: Comparison) -> str:
        names, (estimate, _, _, caveats) = comparison.names, comparison.adjusted
        text = f"{names.treatment} ({names.index_study}) against {names.against}"
        if names.anchor:
            text += f", through {names.anchor},"
        text += f" in the population of {names.target_study}"
        if comparison.category:
            text += f", for {comparison.category}"
        if math.isnan(estimate.value):
            return f"{text}: {caveat_text(caveats)}."
        lower, upper = _interval(comparison)
        text += f": {self.design.outcome.measure.name} {show(estimate.value)} ({show(lower)} to {show(upper)})"
        text += f" by {self.method}"
        if names.anchor:
            return f"{text}{proviso(caveats)}."
        return f"{text}, {UNANCHORED_CONDITION} ({caveat_text(caveats)})."

    def studies_sentence(self) -> str:
        """For the methods: whose patient rows were adjusted, and to whom."""
        index_studies = dict.fromkeys(comparison.names.index_study for comparison in self.comparisons)
        target_studies = dict.fromkeys(comparison.names.target_study for comparison in self.comparisons)
        return (
            f"The patient rows of {in_full(index_studies)} were adjusted to the population of "
            f"{in_full(target_studies)}, for one pair of studies at a time."
        )

    def contrast_sentences(self) -> str:
        """For the methods: how the two studies' results were set against each other, and what that assumes."""
        measure = self.design.outcome.measure.name
        if self.design.is_anchored:
            anchors = dict.fromkeys(str(comparison.names.anchor) for comparison in self.comparisons)
            text = (
                f"Each comparison is the difference between the two studies' {measure}s against their common "
                f"comparator, {in_full(anchors)} (Bucher et al. 1997). {ANCHORED_NOTE}"
            )
        else:
            text = f"Single arms were compared directly, as a {measure}, with no common comparator. {UNANCHORED_NOTE}"
        if self.design.network.categories:
            text += " Each threshold of the ordered outcome was analysed as a binary outcome."
        return (
            f"{text} Estimates are frequentist, with 95% confidence intervals and no continuity correction, and take "
            "the target's reported covariates as exact."
        )


def _interval(comparison: Comparison) -> tuple[float, float]:
    value, variance = comparison.adjusted.estimate
    return value - Z95 * math.sqrt(variance), value + Z95 * math.sqrt(variance)
