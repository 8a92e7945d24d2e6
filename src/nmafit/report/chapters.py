"""One outcome's share of each chapter of the report."""

from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING

from nmafit.analyses.registry import Chapter, find_analysis
from nmafit.data.describe import summary as describe
from nmafit.data.describe.canonical import canonical_table
from nmafit.fitting.fitted import Fitted
from nmafit.report.blocks import Block, Points, Section, Text
from nmafit.report.exhibits import Exhibits
from nmafit.report.methods import methods, options_table, options_text
from nmafit.report.review import KINDS, AnalysisResult, Estimates, Failure, OutcomeResult, Variant
from nmafit.report.variants import TITLES, fitted, leading, main_first, of_kind, overview, side_by_side
from nmafit.results.overview import convergence_line

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURE_CHAPTERS = {"network": Chapter.EVIDENCE, "trace": Chapter.CHECKS, "prior": Chapter.CHECKS}


def chapters(analysis: OutcomeResult, exhibits: Exhibits) -> dict[str, list[Block]]:
    found: dict[str, list[Block]] = {title: [] for title in Chapter}
    if analysis.fit and isinstance(analysis.result, Estimates):
        found |= _of_fit(analysis, analysis.fit, analysis.result, exhibits)
    for asked in analysis.asked:
        found[find_analysis(asked.question).chapter].append(_answer(asked, exhibits))
    for kind in KINDS:
        if variants := of_kind(analysis, kind):
            found[Chapter.SENSITIVITY if kind == "scenarios" else Chapter.RESULTS].append(
                _variants(variants, exhibits.within(kind))
            )
    return found


def _of_fit(analysis: OutcomeResult, fit: Fitted, estimates: Estimates, exhibits: Exhibits) -> dict[str, list[Block]]:
    figures: dict[str, list[Block]] = {title: [] for title in Chapter}
    for key, block in exhibits.pictures(lambda plots: plots.figures_of_fit(fit)).items():
        figures[next((home for word, home in FIGURE_CHAPTERS.items() if key.startswith(word)), Chapter.RESULTS)].append(
            block
        )
    answered = [table for asked in analysis.asked if asked.answer for table in asked.answer.tables.values()]
    further = {key: table for key, table in estimates.further.items() if table not in answered}
    described = {key: table for key, table in describe.tables(fit.network).items() if len(table) > (key == "parts")}
    return {
        Chapter.EVIDENCE: [
            *figures[Chapter.EVIDENCE],
            *exhibits.within("evidence").sheets(described | {"arms": canonical_table(fit.network)}),
        ],
        Chapter.METHODS: [
            *map(Text, methods(analysis, fit)),
            *exhibits.sheets({"options": options_table(fit), "priors": estimates.priors}),
        ],
        Chapter.RESULTS: [
            *exhibits.sheets({"effects": estimates.effects}),
            *figures[Chapter.RESULTS][:1],
            *exhibits.sheets({**estimates.parameters, "pairwise": estimates.pairwise, **further}),
            *figures[Chapter.RESULTS][1:],
        ],
        Chapter.CHECKS: [
            Text(f"The sampler converged: {convergence_line(fit)}."),
            *exhibits.sheets({"fit": estimates.fit}),
            *figures[Chapter.CHECKS],
        ],
    }


def _answer(asked: AnalysisResult, exhibits: Exhibits) -> Section:
    title, answer = find_analysis(asked.question).title, asked.result
    if isinstance(answer, Failure):
        return Section(title, [_failed(answer)])
    exhibits = exhibits.within(asked.question, asked.caveats)
    purpose = find_analysis(asked.question).help.replace("; needs --better", "")
    sheets = exhibits.sheets(answer.tables, answer.plotted)
    return Section(
        title,
        [
            Text(f"{purpose} Options: {options_text(asked.options)}." if asked.options else purpose),
            *_points(asked.caveats, warns=True),
            *_points(answer.findings),
            *sheets[:1],
            *exhibits.pictures(lambda plots: plots.figures_of_answer(asked.question, answer)).values(),
            *sheets[1:],
        ],
    )


def _variants(variants: Sequence[Variant], exhibits: Exhibits) -> Section:
    blocks = exhibits.sheets({"overview": overview(variants)})
    if fitted(variants):
        blocks += exhibits.sheets(side_by_side(variants))
        caveats = (f"{one.name}: {caveat}" for one in variants for caveat in one.caveats)
        blocks += exhibits.within("", caveats).pictures(lambda plots: _forest(plots, variants)).values()
    main, *others = main_first(variants)
    said = main.result.notes if isinstance(main.result, Estimates) else []
    blocks += [_variant(one, said, exhibits.within(one.name, one.caveats)) for one in others]
    return Section(TITLES[variants[0].kind], blocks)


def _variant(variant: Variant, said: Sequence[str], exhibits: Exhibits) -> Section:
    """Notes that were `said` of the main analysis are not repeated."""
    result = variant.result
    blocks: list[Block] = [Text(f"{variant.description} Changes: {options_text(variant.changes) or 'none'}.".strip())]
    if isinstance(result, Failure):
        return Section(variant.label, [*blocks, _failed(result)])
    notes = dict.fromkeys([*variant.caveats, *(note for note in result.notes if note not in said)])
    blocks += [Text(f"The model: {result.description}."), *_points(list(notes), warns=True)]
    blocks += [*exhibits.sheets(result.tables), *(_answer(asked, exhibits) for asked in variant.asked)]
    return Section(variant.label, blocks, is_detail=True)


def _forest(plots: ModuleType, variants: Sequence[Variant]) -> dict[str, "Figure"]:
    """One axis can hold only effects on one scale, against one treatment."""
    first = leading(variants)
    alike = {
        name: one.effects
        for name, one in fitted(variants).items()
        if (one.reference, one.effects.scale) == (first.reference, first.effects.scale)
    }
    return plots.scenario_pages(alike) if len(alike) > 1 else {}


def _failed(failure: Failure) -> Block:
    return Points([f"This failed, so it has no results: {failure.message}"], warns=True)


def _points(items: Sequence[str], warns: bool = False) -> list[Block]:
    return [Points(items, warns)] if items else []
