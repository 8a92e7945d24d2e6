"""What a run returns, and its two printed forms."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmafit import __version__
from nmafit.analyses.registry import find_analysis
from nmafit.plan.plan import VERSION
from nmafit.report.estimates import COMMON_EFFECT, Estimates
from nmafit.report.opening import caveats, findings
from nmafit.report.readable import readable, split_columns
from nmafit.report.review import KINDS, NOT_FITTED, AnalysisResult, Failure, OutcomeResult, Review, Variant
from nmafit.report.variants import fitted, of_kind, overview, side_by_side
from nmafit.table import Table

WIDTH, TABLE_WIDTH = 118, 130


@dataclass(frozen=True, repr=False)
class Results:
    """What a plan gave. It prints as ``nmafit run`` does.

    Attributes
    ----------
    reports : tuple of Path
        The reports that were written.
    failures : dict
        Each fit, outcome or export that failed, by a label that says which. Empty if the run was whole.
    notes : tuple of str
        What must be said of the run itself.
    """

    review: Review
    reports: tuple[Path, ...]
    all_pairs: bool = False
    notes: tuple[str, ...] = ()

    @property
    def failures(self) -> dict[str, Failure]:
        return self.review.failures()

    def to_dict(self) -> dict[str, Any]:
        """What results.json holds."""
        return {
            "format": VERSION,
            "version": __version__,
            "title": self.review.title,
            "outcomes": [_outcome_document(outcome) for outcome in self.review.outcomes],
            "failures": {label: failure.message for label, failure in self.failures.items()},
            "inputs": dict(self.review.hashes),
            "reports": [path.name for path in self.reports],
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        blocks = [self.review.title, textwrap.fill(self.review.description, WIDTH)]
        blocks += [block for outcome in self.review.outcomes for block in _outcome_text(outcome, self.all_pairs)]
        blocks.append(_points("Notes", self.notes))
        first, *others = self.reports
        blocks.append("\n".join([*(f"Also:   {path}" for path in others), f"Report: {first}"]))
        return "\n\n".join(filter(None, blocks))


def _outcome_document(outcome: OutcomeResult) -> dict[str, Any]:
    document = {
        "name": outcome.name,
        "findings": [sentence for sentences in findings(outcome).values() for sentence in sentences],
        **_fit_document(outcome, _all_caveats(outcome)),
    }
    for kind in KINDS:
        document[kind] = {
            variant.name: {"changes": variant.changes, **_fit_document(variant, [*outcome.caveats, *variant.caveats])}
            for variant in outcome.variants
            if variant.kind == kind
        }
    return document


def _all_caveats(outcome: OutcomeResult) -> list[str]:
    return list(dict.fromkeys([*outcome.caveats, *caveats(outcome)]))


def _fit_document(part: OutcomeResult | Variant, warnings: list[str]) -> dict[str, Any]:
    """One fit, with the analyses that were run on it."""
    document: dict[str, Any] = {"caveats": warnings}
    if part.result == NOT_FITTED:
        document["fit"] = None
    elif isinstance(part.result, Failure):
        document |= {"fit": None, "error": part.result.message}
    else:
        document["fit"] = part.result.document
    return document | {"questions": {asked.analysis: _analysis_document(asked) for asked in part.asked}}


def _analysis_document(asked: AnalysisResult) -> dict[str, Any]:
    document = {"error": asked.result.message} if isinstance(asked.result, Failure) else asked.result.to_dict()
    return document | {"caveats": asked.caveats}


def _outcome_text(outcome: OutcomeResult, all_pairs: bool) -> Iterator[str]:
    if outcome.name:
        yield f"== {outcome.name} =="
    for table in _printed_tables(outcome, all_pairs):
        if len(table):
            yield from _table_text(table.replace(notes=(*table.notes, *outcome.caveats)))
    for title, sentences in findings(outcome).items():
        yield _points(f"Findings: {title.lower()}", sentences)
    yield _points("Caveats", _all_caveats(outcome))


def _printed_tables(outcome: OutcomeResult, all_pairs: bool) -> Iterator[Table]:
    """The few that belong on a terminal; the report has them all."""
    if isinstance(outcome.result, Estimates):
        effects = outcome.result.effects
        yield effects.select(*(name for name in effects.columns if name not in ("ess", "rhat")))
        if COMMON_EFFECT in outcome.result.further:  # where tau is mostly prior
            yield outcome.result.further[COMMON_EFFECT]
        if all_pairs:
            yield outcome.result.pairwise
    for asked in outcome.asked:
        name = find_analysis(asked.analysis).printed_table
        if asked.answer and name and name in asked.answer.tables:
            table = asked.answer.tables[name]
            yield table.replace(notes=(*table.notes, *asked.caveats))
    for kind in KINDS:
        variants = of_kind(outcome, kind)
        if fitted(variants):
            beside = side_by_side(variants)
            yield beside["effects"]
            if kind == "models":
                yield beside["parameters"]
            yield overview(variants).select("analysis", "studies", "data_set", "resdev", "pd", "dic")


def _table_text(table: Table) -> Iterator[str]:
    shown, numeric = readable(table)
    shown = shown.replace(notes=tuple(line for note in shown.notes for line in textwrap.wrap(note, WIDTH)))
    widths = {name: 2 + max(map(len, [shown.heading(name), *shown[name]])) for name in shown.columns}
    return map(str, split_columns(shown, numeric, widths, TABLE_WIDTH))


def _points(title: str, items: Sequence[str]) -> str:
    lines = [textwrap.fill(item, WIDTH, initial_indent="  - ", subsequent_indent="    ") for item in items]
    return "\n".join([title, *lines]) if lines else ""
