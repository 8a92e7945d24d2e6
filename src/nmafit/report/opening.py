"""The findings and caveats that a report opens with."""

from nmafit.analyses.registry import Chapter, find_analysis
from nmafit.data.describe.suspicious import suspicious
from nmafit.notices import join_caveats
from nmafit.report.estimates import Estimates
from nmafit.report.findings import fit_findings
from nmafit.report.review import KINDS, AnalysisResult, OutcomeResult
from nmafit.report.variants import of_kind, variant_findings

CHAPTERS_WITH_FINDINGS = (Chapter.RESULTS, Chapter.CHECKS, Chapter.SENSITIVITY, Chapter.ECONOMICS)
TRANSITIVITY = (
    "Indirect comparisons hold only if the studies are alike in whatever changes a treatment's effect. "
    "The analysis cannot show that, and it does not judge the studies' risk of bias."
)
UNCHECKED = (
    "Direct and indirect evidence were not checked against each other here; `nmafit nodesplit` does so for loops."
)
SUSPICIOUS_ROWS = "Some rows of the data deserve a second look. The evidence chapter and `nmafit check` list them."
SUBGROUPS = "Subgroups were fitted separately. An effect that is clear in one alone need not differ between them."


def findings(outcome: OutcomeResult) -> dict[str, list[str]]:
    """Sentences, by chapter; none is empty. A MAIC or an STC comes before the network's fit."""
    by_chapter: dict[str, list[str]] = {chapter: [] for chapter in CHAPTERS_WITH_FINDINGS}
    for asked in outcome.indirect_comparisons:
        by_chapter[Chapter.RESULTS] += _answer_findings(asked)
    if outcome.fit and isinstance(outcome.result, Estimates):
        is_secondary = bool(outcome.indirect_comparisons)
        by_chapter[Chapter.RESULTS] += fit_findings(outcome.fit, outcome.result, is_secondary)
    said = set(by_chapter[Chapter.RESULTS])
    for asked in outcome.asked:
        chapter = find_analysis(asked.analysis).chapter
        by_chapter[chapter] += [sentence for sentence in _answer_findings(asked) if sentence not in said]
    for kind in KINDS:
        if variants := of_kind(outcome, kind):
            by_chapter[Chapter.SENSITIVITY] += variant_findings(variants)
    for variant in outcome.variants:
        for asked in variant.asked:
            if sentences := _answer_findings(asked):
                by_chapter[Chapter.SENSITIVITY].append(" ".join([f"{variant.label}:", *sentences, *variant.caveats]))
    return {chapter: list(dict.fromkeys(sentences)) for chapter, sentences in by_chapter.items() if sentences}


def caveats(outcome: OutcomeResult) -> list[str]:
    """What must be read with the findings, and the meaning of each caveat that is attached to some result."""
    items = [f"{label} failed, and has no results: {failure.message}" for label, failure in outcome.failures().items()]
    items += [caveat for asked in outcome.asked for caveat in asked.caveats]
    items += _notes(outcome)
    if outcome.evidence is not None and len(suspicious(outcome.evidence)):
        items.append(SUSPICIOUS_ROWS)
    if outcome.fit and len(outcome.fit.model.effect_names) > 2:
        items.append(TRANSITIVITY)
        is_checked = any(find_analysis(asked.analysis).checks_consistency for asked in outcome.asked if asked.answer)
        if not is_checked and not outcome.fit.spec.consistency.is_relaxed:
            items.append(UNCHECKED)
    if any(variant.kind == "subgroups" for variant in outcome.variants):
        items.append(SUBGROUPS)
    for caveat in join_caveats(*(table.caveats for table in outcome.tables())):
        items.append(f"Where a result is marked '{caveat.label}', {caveat.meaning}")
    return list(dict.fromkeys(items))


def _notes(outcome: OutcomeResult) -> list[str]:
    """Those on the data, and those on the model, which do not bear on a MAIC or an STC beside it."""
    on_data = outcome.evidence.notes if outcome.evidence is not None else ()
    if not isinstance(outcome.result, Estimates):
        return list(on_data)
    if not outcome.indirect_comparisons:
        return list(outcome.result.notes)
    on_model = [note for note in outcome.result.notes if note not in on_data]
    return [*on_data, *(f"In the separate network meta-analysis: {note}" for note in on_model)]


def _answer_findings(asked: AnalysisResult) -> list[str]:
    """The user's caveats follow each sentence, so that none can be quoted without them."""
    if asked.answer is None:
        return []
    return [" ".join([sentence, *(f"[{caveat}]" for caveat in asked.caveats)]) for sentence in asked.answer.findings]
