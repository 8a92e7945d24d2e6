"""The findings and caveats that a report opens with."""

from collections.abc import Iterable, Iterator, Sequence

from nmafit.analyses.registry import Chapter, find_analysis
from nmafit.data.describe.suspicious import suspicious
from nmafit.report.blocks import Block, Points, TableBlock
from nmafit.report.findings import deviance_findings, fit_findings, meanings
from nmafit.report.review import KINDS, AnalysisResult, Estimates, OutcomeResult
from nmafit.report.variants import of_kind, variant_findings

TRANSITIVITY = (
    "Indirect comparisons hold only if the studies are alike in whatever changes a treatment's effect. "
    "The analysis cannot show that, and it does not judge the studies' risk of bias."
)
UNCHECKED = (
    "Direct and indirect evidence were not checked against each other here; `nmafit nodesplit` does so for loops."
)


def findings(analysis: OutcomeResult) -> dict[str, list[str]]:
    """By chapter; none is empty."""
    found: dict[str, list[str]] = {
        title: [] for title in (Chapter.RESULTS, Chapter.CHECKS, Chapter.SENSITIVITY, Chapter.ECONOMICS)
    }
    if analysis.fit and isinstance(analysis.result, Estimates):
        found[Chapter.RESULTS] += fit_findings(analysis.fit, analysis.result)
        found[Chapter.CHECKS] += deviance_findings(analysis.fit, analysis.result)
    for asked in analysis.asked:
        found[find_analysis(asked.question).chapter] += _of_answer(asked)
    for kind in KINDS:
        if variants := of_kind(analysis, kind):
            found[Chapter.SENSITIVITY] += variant_findings(variants)
    for variant in analysis.variants:
        for asked in variant.asked:
            if said := _of_answer(asked):
                found[Chapter.SENSITIVITY].append(" ".join([f"{variant.label}:", *said, *variant.caveats]))
    return {title: list(dict.fromkeys(items)) for title, items in found.items() if items}


def caveats(analysis: OutcomeResult, body: Iterable[Block] = ()) -> list[str]:
    """What must be read with the findings, and the meaning of each label in them or in the `body` of the report."""
    items = [f"{label} failed, and has no results: {one.message}" for label, one in analysis.failures().items()]
    items += [caveat for asked in analysis.asked for caveat in asked.caveats]
    if isinstance(analysis.result, Estimates):
        items += analysis.result.notes
    if analysis.fit and len(suspicious(analysis.fit.network)):
        items.append("Some rows of the data deserve a second look. The evidence chapter and `nmafit check` list them.")
    if analysis.fit and len(analysis.fit.model.effect_rows) > 2:
        answered = {asked.question for asked in analysis.asked if asked.answer}
        is_checked = analysis.fit.spec.consistency.is_relaxed or any(
            find_analysis(name).checks_consistency for name in answered
        )
        items += [TRANSITIVITY] if is_checked else [TRANSITIVITY, UNCHECKED]
    if any(variant.kind == "subgroups" for variant in analysis.variants):
        items.append(
            "Subgroups were fitted separately. An effect that is clear in one alone need not differ between them."
        )
    return list(dict.fromkeys([*items, *meanings([*analysis.caveats, *items, *_labels(body)])]))


def _of_answer(asked: AnalysisResult) -> Sequence[str]:
    """The user's caveats follow each sentence, so that none can be quoted without them."""
    said = asked.answer.findings if asked.answer else ()
    return [" ".join([sentence, *(f"[{caveat}]" for caveat in asked.caveats)]) for sentence in said]


def _labels(body: Iterable[Block]) -> Iterator[str]:
    for block in body:
        if isinstance(block, Points):
            yield from block.items
        elif isinstance(block, TableBlock):
            yield from block.table.notes
            yield from map(str, set(block.table.columns.get("caveat", ())))
