"""One outcome's share of each chapter of the report."""

from collections.abc import Sequence

from nmafit.analyses.registry import Chapter, find_analysis
from nmafit.fitting.fitted import Fitted
from nmafit.report.blocks import Block, Points, Section, Text, points
from nmafit.report.estimates import COMMON_EFFECT, Estimates
from nmafit.report.evidence import evidence_sentences, evidence_tables
from nmafit.report.exhibits import Exhibits
from nmafit.report.methods import methods
from nmafit.report.options import options_table, options_text
from nmafit.report.review import KINDS, AnalysisResult, Failure, OutcomeResult, Variant
from nmafit.report.variants import TITLES, aligned_tables, fitted, main_first, of_kind, overview, side_by_side
from nmafit.results.overview import convergence_line

Chapters = dict[str, list[Block]]
FIGURE_CHAPTERS = {"network": Chapter.EVIDENCE, "traces": Chapter.CHECKS, "prior": Chapter.CHECKS}
"""A fit's other figures are among its results."""


def chapters(outcome: OutcomeResult, exhibits: Exhibits) -> Chapters:
    """The blocks of each chapter. A MAIC or an STC comes before the network's fit."""
    blocks: Chapters = {chapter: [] for chapter in Chapter}
    blocks[Chapter.METHODS] += map(Text, methods(outcome))
    if outcome.fit and isinstance(outcome.result, Estimates):
        for chapter, share in _fit_chapters(outcome, outcome.fit, outcome.result, exhibits).items():
            blocks[chapter] += share
    if outcome.evidence is not None:
        blocks[Chapter.EVIDENCE] += map(Text, evidence_sentences(outcome.evidence))
        blocks[Chapter.EVIDENCE] += exhibits.within("evidence").tables(evidence_tables(outcome.evidence))
    if outcome.indirect_comparisons:
        network_results = blocks[Chapter.RESULTS]
        blocks[Chapter.RESULTS] = [_analysis_section(asked, exhibits) for asked in outcome.indirect_comparisons]
        if network_results:
            blocks[Chapter.RESULTS].append(Section("The separate network meta-analysis", network_results))
    for asked in outcome.asked:
        if not asked.is_indirect_comparison:
            blocks[find_analysis(asked.analysis).chapter].append(_analysis_section(asked, exhibits))
    for kind in KINDS:
        if variants := of_kind(outcome, kind):
            chapter = Chapter.SENSITIVITY if kind == "scenarios" else Chapter.RESULTS
            blocks[chapter].append(_variants_section(outcome, variants, exhibits.within(kind)))
    return blocks


def _fit_chapters(outcome: OutcomeResult, fit: Fitted, estimates: Estimates, exhibits: Exhibits) -> Chapters:
    """The fit's own tables, findings and figures, by the chapter that they stand in."""
    figures: Chapters = {chapter: [] for chapter in Chapter}
    for name, picture in exhibits.pictures(lambda plots: plots.figures_of_fit(fit)).items():
        figures[FIGURE_CHAPTERS.get(name, Chapter.RESULTS)].append(picture)
    # A table that an analysis gives too, as ranks are, stands in that analysis's section.
    answered = [table for asked in outcome.asked if asked.answer for table in asked.answer.tables.values()]
    further = {key: table for key, table in estimates.further.items() if table not in answered}
    headline = {"effects": estimates.effects}
    if COMMON_EFFECT in further:
        headline[COMMON_EFFECT] = further.pop(COMMON_EFFECT)
    return {
        Chapter.EVIDENCE: figures[Chapter.EVIDENCE],
        Chapter.METHODS: exhibits.tables({"options": options_table(fit), "priors": estimates.priors}),
        Chapter.RESULTS: [
            *exhibits.tables(headline),
            *points([finding.text for finding in estimates.findings], warns=True),
            *figures[Chapter.RESULTS][:1],
            *exhibits.tables({**estimates.parameters, "pairwise": estimates.pairwise, **further}),
            *figures[Chapter.RESULTS][1:],
        ],
        Chapter.CHECKS: [
            Text(f"The sampler converged: {convergence_line(fit)}."),
            *exhibits.tables({"fit": estimates.fit}),
            *figures[Chapter.CHECKS],
        ],
    }


def _analysis_section(asked: AnalysisResult, exhibits: Exhibits) -> Section:
    """Its findings, its main table, its figures, and then its other tables."""
    title, answer = find_analysis(asked.analysis).title, asked.result
    if isinstance(answer, Failure):
        return Section(title, [_failed(answer)])
    exhibits = exhibits.within(asked.analysis, asked.caveats)
    tables = exhibits.tables(answer.tables, answer.plotted)
    blocks: list[Block] = []
    if asked.options:
        blocks.append(Text(f"Options: {options_text(asked.options)}."))
    blocks += [*points(asked.caveats, warns=True), *points(answer.findings), *tables[:1]]
    blocks += exhibits.pictures(lambda plots: plots.figures_of_answer(asked.analysis, answer)).values()
    return Section(title, [*blocks, *tables[1:]])


def _variants_section(outcome: OutcomeResult, variants: Sequence[Variant], exhibits: Exhibits) -> Section:
    """The variants of one kind, side by side and then one by one."""
    blocks: list[Block] = []
    if fitted(variants) or not outcome.needs_no_fit(outcome):
        blocks += exhibits.tables({"overview": overview(variants)})
    if fitted(variants):
        blocks += exhibits.tables(side_by_side(variants))
        if len(tables := aligned_tables(variants)) > 1:
            caveats = (f"{variant.name}: {caveat}" for variant in variants for caveat in variant.caveats)
            blocks += exhibits.within("", caveats).pictures(lambda plots: plots.scenario_pages(tables)).values()
    for variant in main_first(variants)[1:]:
        blocks.append(_variant_section(outcome, variant, exhibits.within(variant.name, variant.caveats)))
    return Section(TITLES[variants[0].kind], blocks)


def _variant_section(outcome: OutcomeResult, variant: Variant, exhibits: Exhibits) -> Section:
    result = variant.result
    blocks: list[Block] = [Text(f"{variant.description} Changes: {options_text(variant.changes) or 'none'}.".strip())]
    if isinstance(result, Estimates):
        main_notes = outcome.result.notes if isinstance(outcome.result, Estimates) else ()
        warnings = [*variant.caveats, *(finding.text for finding in result.findings)]
        warnings += [note for note in result.notes if note not in main_notes]
        blocks += [Text(f"The model: {result.model.description}."), *points(list(dict.fromkeys(warnings)), warns=True)]
        blocks += exhibits.tables(result.tables)
    elif not outcome.needs_no_fit(variant):
        blocks.append(_failed(result))
    blocks += [_analysis_section(asked, exhibits) for asked in variant.asked]
    return Section(variant.label, blocks, is_detail=isinstance(result, Estimates))


def _failed(failure: Failure) -> Block:
    return Points([f"This failed, so it has no results: {failure.message}"], warns=True)
