"""What a run returns, and its two printed forms."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmafit import __version__
from nmafit.analyses.registry import find_analysis
from nmafit.plan.plan import VERSION
from nmafit.report.opening import caveats, findings
from nmafit.report.readable import readable, split_columns
from nmafit.report.review import KINDS, AnalysisResult, Estimates, Failure, OutcomeResult, Review
from nmafit.report.variants import fitted, of_kind, overview, side_by_side
from nmafit.table import Table

WIDTH, TABLE_WIDTH = 118, 130


@dataclass(frozen=True, repr=False)
class Results:
    review: Review
    reports: tuple[Path, ...]
    all_pairs: bool = False
    notes: tuple[str, ...] = ()
    """Of the run itself."""

    @property
    def failures(self) -> dict[str, Failure]:
        return self.review.failures()

    def to_dict(self) -> dict[str, Any]:
        """What results.json holds."""
        return {
            "format": VERSION,
            "version": __version__,
            "title": self.review.title,
            "outcomes": [_outcome_document(analysis) for analysis in self.review.analyses],
            "failures": {label: failure.message for label, failure in self.failures.items()},
            "inputs": dict(self.review.hashes),
            "reports": [path.name for path in self.reports],
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        blocks = [self.review.title, textwrap.fill(self.review.description, WIDTH)]
        blocks += [block for analysis in self.review.analyses for block in _outcome_text(analysis, self.all_pairs)]
        blocks.append(_points("Notes", self.notes))
        first, *others = self.reports
        blocks.append("\n".join([*(f"Also:   {path}" for path in others), f"Report: {first}"]))
        return "\n\n".join(filter(None, blocks))


def _outcome_document(analysis: OutcomeResult) -> dict[str, Any]:
    return {
        "name": analysis.name,
        "findings": [item for items in findings(analysis).values() for item in items],
        **_step_document(analysis.result, analysis.asked, _all_caveats(analysis)),
        **{
            kind: {
                one.name: {
                    "changes": one.changes,
                    **_step_document(one.result, one.asked, [*analysis.caveats, *one.caveats]),
                }
                for one in analysis.variants
                if one.kind == kind
            }
            for kind in KINDS
        },
    }


def _all_caveats(analysis: OutcomeResult) -> list[str]:
    return list(dict.fromkeys([*analysis.caveats, *caveats(analysis)]))


def _step_document(result: Estimates | Failure, asked: Sequence[AnalysisResult], warnings: list[str]) -> dict[str, Any]:
    questions = {
        one.question: ({"error": one.result.message} if isinstance(one.result, Failure) else one.result.to_dict())
        | {"caveats": one.caveats}
        for one in asked
    }
    own = {"fit": None, "error": result.message} if isinstance(result, Failure) else {"fit": result.document}
    return {"caveats": warnings, **own, "questions": questions}


def _outcome_text(analysis: OutcomeResult, all_pairs: bool) -> Iterator[str]:
    yield f"== {analysis.name} ==" * bool(analysis.name)
    tables = []
    if isinstance(result := analysis.result, Estimates):
        effects = result.effects
        tables += [effects.select(*(name for name in effects.columns if name not in ("ess", "rhat")))]
        tables += [result.pairwise] * all_pairs
    for asked in analysis.asked:
        if asked.answer and (table := asked.answer.tables.get(find_analysis(asked.question).printed_table or "")):
            tables.append(table.replace(notes=(*table.notes, *asked.caveats)))
    for kind in KINDS:
        if fitted(variants := of_kind(analysis, kind)):
            beside = side_by_side(variants)
            tables += [beside["effects"], *[beside["parameters"]] * (kind == "models")]
            tables.append(overview(variants).select("analysis", "studies", "data_set", "resdev", "pd", "dic"))
    for table in filter(len, tables):
        yield from _table_text(table.replace(notes=(*table.notes, *analysis.caveats)))
    for title, items in findings(analysis).items():
        yield _points(f"Findings: {title.lower()}", items)
    yield _points("Caveats", _all_caveats(analysis))


def _table_text(table: Table) -> Iterator[str]:
    shown, numeric = readable(table)
    shown = shown.replace(notes=tuple(line for note in shown.notes for line in textwrap.wrap(note, WIDTH)))
    widths = {name: 2 + max(map(len, [shown.heading(name), *shown[name]])) for name in shown.columns}
    return map(str, split_columns(shown, numeric, widths, TABLE_WIDTH))


def _points(title: str, items: Sequence[str]) -> str:
    lines = [textwrap.fill(item, WIDTH, initial_indent="  - ", subsequent_indent="    ") for item in items]
    return "\n".join([title, *lines]) if lines else ""
