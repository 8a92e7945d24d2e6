"""Models, subgroups and scenarios beside the main analysis."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from nmafit.model.outcomes.base import Measure
from nmafit.notices import caveat_text
from nmafit.report.estimates import HETEROGENEITY, Estimates
from nmafit.report.marks import UNKNOWN_SIZE, Footnotes
from nmafit.report.options import options_text
from nmafit.report.review import Failure, Kind, OutcomeResult, Variant
from nmafit.report.wording import (
    WITHOUT_NUMBERS,
    Standing,
    condition,
    labels,
    measure_words,
    median_and_limits,
    standing,
)
from nmafit.results.columns import contrast_table
from nmafit.results.estimate import Estimate
from nmafit.table import Table

TITLES: dict[Kind, str] = {"models": "Models", "subgroups": "Subgroups", "scenarios": "Scenarios"}
CELLS = "Each cell is a posterior median, with its 95% credible interval."
STANDINGS = {
    Standing.HIGHER: "clearly higher",
    Standing.LOWER: "clearly lower",
    Standing.UNCLEAR: "unclear",
    Standing.UNKNOWN_SIZE: "being of unknown size",
    Standing.NOT_ESTIMABLE: "not estimable",
}


class Column(NamedTuple):
    """One analysis's part of a side-by-side table."""

    estimates: Mapping[str, Estimate]
    """By the row's name."""
    measure: Measure | None = None
    """Given where the estimates are effects, which may be shown as ratios."""


def of_kind(outcome: OutcomeResult, kind: Kind) -> list[Variant]:
    """The variants of this kind, if there are any, with the main analysis in its place."""
    variants = [variant for variant in outcome.variants if variant.kind == kind]
    if variants:
        main = Variant(kind, outcome.model_name, {}, outcome.result, is_main=True)
        variants.insert(outcome.places.get(kind, 0), main)
    return variants


def main_first(variants: Sequence[Variant]) -> list[Variant]:
    return sorted(variants, key=lambda variant: not variant.is_main)


def fitted(variants: Sequence[Variant]) -> dict[str, Estimates]:
    """Those that did not fail, by name."""
    return {variant.name: variant.result for variant in variants if isinstance(variant.result, Estimates)}


def leading(variants: Sequence[Variant]) -> Estimates:
    """What the others are lined up with: the main analysis, unless it failed."""
    return next(iter(fitted(main_first(variants)).values()))


def overview(variants: Sequence[Variant]) -> Table:
    """What each variant changes, and how well it fits. Analyses whose DICs can be compared share a data set."""
    rows: list[dict[str, Any]] = []
    data_sets: dict[tuple[str, bool], int] = {}
    for variant in variants:
        changes = variant.description or options_text(variant.changes)
        row: dict[str, Any] = {
            "analysis": variant.name,
            "changes": "The main analysis." if variant.is_main else changes,
        }
        remarks, result = list(variant.caveats), variant.result
        if isinstance(result, Failure):
            remarks.append(f"Failed: {result.message}")
        else:
            data_set = data_sets.setdefault(
                (result.fingerprint, result.model.has_residual_deviance), len(data_sets) + 1
            )
            row |= {"studies": result.model.studies, "data_set": data_set, **result.deviance._asdict()}
        rows.append(row | {"caveat": " ".join(remarks) or None})
    headings = {"resdev": "Deviance", "pd": "pD", "dic": "DIC", "points": "Data points"}
    note = "DIC compares only analyses of the same data set that give its studies the same weights."
    if len({has_residual_deviance for _, has_residual_deviance in data_sets}) == 1:
        headings["resdev"] = leading(variants).fit.heading("resdev")
    else:
        note += " The deviance is residual, or -2 log likelihood where patients' SDs are estimated."
    table = Table.of(f"{TITLES[variants[0].kind]} and their fit", rows, notes=[note], labels=headings)
    columns = [column for column in table if column != "caveat"]
    if any(row["caveat"] for row in rows):
        columns.append("caveat")
    return table.select(*columns)


def side_by_side(variants: Sequence[Variant]) -> dict[str, Table]:
    """Effects, and other parameters, with a column for each variant. One on another scale gets rows of its own."""
    results, first = fitted(variants), leading(variants)
    effects, parameters = {}, {}
    for name, result in results.items():
        scale = "" if result.measure == first.measure else f" ({measure_words(result.measure)})"
        effects[name] = Column({row + scale: value for row, value in _comparisons(result).items()}, result.measure)
        link_measure = result.model.link_measure
        scale = "" if link_measure == first.model.link_measure else f" ({link_measure.name})"
        parameters[name] = Column({row + scale: value for row, value in _parameters(result).items()})
    caveats = [f"{variant.name}: {caveat}" for variant in variants for caveat in variant.caveats]
    notes = [f"{name}: {note}" for name, result in results.items() for note in result.notes if note not in first.notes]
    title = f"{TITLES[variants[0].kind]} side by side"
    link_scale = f"scale of the {first.measure.name}" if first.measure == first.model.link_measure else "link scale"
    return {
        "effects": _wide_table(title, effects, measure_words(first.measure), [*caveats, *notes]),
        "parameters": _wide_table(f"{title}: other parameters", parameters, link_scale, caveats),
    }


def aligned_tables(variants: Sequence[Variant]) -> dict[str, Table]:
    """The effects that one axis can hold: those on the leading analysis's scale, and against its reference."""
    first = leading(variants)
    reference = first.aligned[0].against
    title = "Effects" if reference is None else f"Effects against {reference}"
    tables = {}
    for name, result in fitted(variants).items():
        if (result.aligned[0].against, result.measure) == (reference, first.measure):
            names = [{"treatment": contrast.treatment} for contrast in result.aligned]
            tables[name] = contrast_table(title, first.measure, names, [estimate for *_, estimate in result.aligned])
    return tables


def variant_findings(variants: Sequence[Variant]) -> list[str]:
    """Whether each effect's interval stays on the same side of no difference, and any alarm that a variant adds."""
    main, *others = main_first(variants)
    if not isinstance(main.result, Estimates):
        return []
    before = _comparisons(main.result)
    main_alarms = {finding.alarm for finding in main.result.findings}
    findings, steady = [], []
    for variant in others:
        if not isinstance(variant.result, Estimates):
            continue
        after = {name: estimate for name, estimate in _comparisons(variant.result).items() if name in before}
        shared, total = _count_with_numbers(after), _count_with_numbers(before)
        if changes := _changes(before, main.result, after, variant.result):
            findings.append(
                " ".join([f"{variant.label} changes a conclusion: {'; '.join(changes)}.", *variant.caveats])
            )
        elif not shared:
            findings.append(f"{variant.label} has no estimate in common with the main analysis.")
        elif shared < total:
            steady.append(f"'{variant.name}' (with {shared} of the {total} effects)")
        else:
            steady.append(f"'{variant.name}'")
        for finding in variant.result.findings:
            if finding.alarm and finding.alarm not in main_alarms:
                findings.append(f"{variant.label}: {finding.text}")
    if steady:
        against = f" against {main.result.reference}" if main.result.reference else ""
        findings.append(f"The same effects{against} are clear, or unclear, in these {main.kind}: {', '.join(steady)}.")
    return findings


def _count_with_numbers(estimates: Mapping[str, Estimate]) -> int:
    return sum(standing(estimate) not in WITHOUT_NUMBERS for estimate in estimates.values())


def _comparisons(result: Estimates) -> dict[str, Estimate]:
    """The effects and the requested contrasts, by a name that is the same in every variant."""
    effects = {
        treatment if against is None else f"{treatment} against {against}": estimate
        for treatment, against, estimate in result.aligned
    }
    return effects | dict(result.requested)


def _parameters(result: Estimates) -> dict[str, Estimate]:
    return {
        name if group == HETEROGENEITY else f"{result.parameters[group].title}: {name}": estimate
        for group, estimates in result.parameter_estimates.items()
        for name, estimate in estimates.items()
    }


def _wide_table(title: str, columns: Mapping[str, Column], scale: str, notes: Sequence[str]) -> Table:
    """A caveat is a mark in its cell, so that the columns stay narrow."""
    rows: dict[str, dict[str, str]] = {}
    footnotes = Footnotes()
    headings = {f"analysis_{number}": name for number, name in enumerate(columns, 1)}
    for key, column in zip(headings, columns.values(), strict=True):
        for quantity, estimate in column.estimates.items():
            if standing(estimate) is Standing.UNKNOWN_SIZE:
                cell = UNKNOWN_SIZE + footnotes.mark(estimate.caveats)
            elif estimate.is_estimable:
                median, low, high = median_and_limits(estimate, column.measure)
                cell = f"{median} ({low}, {high}){footnotes.mark(estimate.caveats)}"
            else:
                cell = caveat_text(estimate.caveats)
            rows.setdefault(quantity, {"quantity": quantity})[key] = cell
    table = Table.of(title, rows.values(), scale, [*footnotes.notes, CELLS, *dict.fromkeys(notes)], headings)
    return table.select("quantity", *headings)


def _changes(
    before: Mapping[str, Estimate], main: Estimates, after: Mapping[str, Estimate], variant: Estimates
) -> list[str]:
    """A phrase for each comparison whose conclusion changes, from the largest effect in the variant."""
    # A lower hazard ratio and a longer mean survival are the same conclusion.
    is_reversed = main.model.longer_survival * variant.model.longer_survival < 0
    phrases = []
    for name in sorted(after, key=lambda name: (-_size(after[name]), name)):
        old, new = before[name], after[name]
        if _conclusions_differ(old, new, is_reversed):
            old_words, new_words = _standing_words(old), _standing_words(new)
            if main.measure != variant.measure:
                old_words += f" ({measure_words(main.measure)})"
                new_words += f" ({measure_words(variant.measure)})"
            phrases.append(f"{name} goes from {old_words} to {new_words}{labels(new)}")
    return phrases


def _size(estimate: Estimate) -> float:
    return 0.0 if standing(estimate) in WITHOUT_NUMBERS else abs(estimate.median)


def _conclusions_differ(before: Estimate, after: Estimate, is_reversed: bool) -> bool:
    """Not where a limit crosses no difference by Monte Carlo error alone."""
    old, new = standing(before), standing(after)
    if old in WITHOUT_NUMBERS or new in WITHOUT_NUMBERS:
        return old is not new
    sign = -1 if is_reversed else 1
    if old is new is Standing.BORDERLINE:
        return before.interval_sign != sign * (after.interval_sign or 0) and sign * before.median * after.median < 0
    return before.interval_sign != sign * (after.interval_sign or 0)


def _standing_words(estimate: Estimate) -> str:
    """In step with the findings, which call no borderline effect clear."""
    where = standing(estimate)
    if where is Standing.BORDERLINE:
        return ("borderline higher" if estimate.median > 0 else "borderline lower") + condition(estimate)
    return STANDINGS[where] + condition(estimate)
