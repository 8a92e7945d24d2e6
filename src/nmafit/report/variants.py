"""Models, subgroups and scenarios beside the main analysis."""

from collections.abc import Mapping, Sequence
from typing import Any

from nmafit.errors import listing
from nmafit.report.findings import Row, is_borderline, point_and_limits, rounded
from nmafit.report.methods import options_text
from nmafit.report.review import Estimates, Failure, Kind, OutcomeResult, Variant
from nmafit.results.untyped import row_sign
from nmafit.table import Table

TITLES: dict[Kind, str] = {"models": "Models", "subgroups": "Subgroups", "scenarios": "Scenarios"}
MARKS = "*†‡§"
CELLS = "Each cell is a posterior median, with its 95% credible interval."
SIDES = {1: "clearly higher", -1: "clearly lower", 0: "unclear", None: "not estimable"}


def of_kind(analysis: OutcomeResult, kind: Kind) -> list[Variant]:
    """The variants of this kind, if there are any, with the main analysis in its place."""
    variants = [variant for variant in analysis.variants if variant.kind == kind]
    if variants:
        main = Variant(kind, analysis.model_name, {}, analysis.result, is_main=True)
        variants.insert(analysis.places.get(kind, 0), main)
    return variants


def main_first(variants: Sequence[Variant]) -> list[Variant]:
    return sorted(variants, key=lambda one: not one.is_main)


def leading(variants: Sequence[Variant]) -> Estimates:
    """What the others are lined up with: the main analysis, unless it failed."""
    return next(iter(fitted(main_first(variants)).values()))


def fitted(variants: Sequence[Variant]) -> dict[str, Estimates]:
    return {one.name: one.result for one in variants if isinstance(one.result, Estimates)}


def overview(variants: Sequence[Variant]) -> Table:
    """What each variant changes, and how well it fits."""
    rows: list[dict[str, Any]] = []
    data_sets: dict[tuple[str, str], int] = {}
    for variant in variants:
        row: dict[str, Any] = {
            "analysis": variant.name,
            "changes": "The main analysis."
            if variant.is_main
            else variant.description or options_text(variant.changes),
        }
        caveats = list(variant.caveats)
        if isinstance(result := variant.result, Failure):
            caveats.append(f"Failed: {result.message}")
        else:
            data = data_sets.setdefault((result.fingerprint, result.fit.heading("resdev")), len(data_sets) + 1)
            row |= {"studies": result.studies, "data_set": data, **result.fit.rows()[0]}
        rows.append(row | {"caveat": " ".join(caveats) or None})
    labels = {"resdev": "Deviance", "pd": "pD", "dic": "DIC", "points": "Data points"}
    note = "DIC compares only analyses of the same data set that give its studies the same weights."
    kinds = {one.fit.heading("resdev") for one in fitted(variants).values()}
    if len(kinds) == 1:
        labels["resdev"] = kinds.pop()
    else:
        note += " The deviance is residual, or -2 log likelihood where patients' SDs are estimated."
    table = Table.of(f"{TITLES[variants[0].kind]} and their fit", rows, notes=[note], labels=labels)
    names = [name for name in table.columns if name != "caveat"]
    return table.select(*names, *["caveat"] * any(table["caveat"]))


def side_by_side(variants: Sequence[Variant]) -> dict[str, Table]:
    """Effects, and other parameters, with a column for each variant."""
    results, first = fitted(variants), leading(variants)
    effects, parameters = {}, {}
    for name, result in results.items():
        is_alike = result.effects.scale == first.effects.scale
        own_scale, link_scale = ("", "") if is_alike else (f" ({_scale(result)})", f" ({result.effects.scale})")
        effects[name] = {label + own_scale: row for label, row in _comparisons(result).items()}
        parameters[name] = {
            (row["parameter"] if group == "heterogeneity" else f"{table.title}: {row['parameter']}") + link_scale: row
            for group, table in result.parameters.items()
            for row in table.rows()
        }
    notes = [f"{one.name}: {caveat}" for one in variants for caveat in one.caveats]
    own_notes = [f"{name}: {note}" for name, one in results.items() for note in one.notes if note not in first.notes]
    title = TITLES[variants[0].kind]
    return {
        "effects": _wide(f"{title} side by side", effects, _scale(first), [*notes, *own_notes]),
        "parameters": _wide(
            f"{title} side by side: other parameters", parameters, f"scale of the {first.effects.scale}", notes
        ),
    }


def variant_findings(variants: Sequence[Variant]) -> list[str]:
    """Whether each effect's interval stays on the same side of no difference."""
    main, *others = main_first(variants)
    if not isinstance(main.result, Estimates):
        return []
    before = _comparisons(main.result)
    findings, steady = [], []
    for variant in others:
        if not isinstance(variant.result, Estimates):
            continue
        after = {name: row for name, row in _comparisons(variant.result).items() if name in before}
        changes = [_change(name, before[name], row) for name, row in after.items() if _differ(before[name], row)]
        if not after:
            findings.append(f"{variant.label} estimates other comparisons than the main analysis does.")
        elif changes:
            findings.append(" ".join([f"{variant.label} changes a conclusion: {listing(changes)}.", *variant.caveats]))
        else:
            steady.append(
                f"'{variant.name}'" + f" (with {len(after)} of the {len(before)} effects)" * (len(after) < len(before))
            )
    if steady:
        against = f" against {main.result.reference}" if main.result.reference else ""
        findings.append(f"The same effects{against} are clear, or unclear, in these {main.kind}: {listing(steady)}.")
    return findings


def _wide(title: str, columns: Mapping[str, Mapping[str, Row]], scale: str, notes: Sequence[str]) -> Table:
    """A caveat is a mark in its cell, so that the columns stay narrow."""
    rows: dict[str, dict[str, str]] = {}
    marks: dict[str, str] = {}
    labels = {f"analysis_{index}": name for index, name in enumerate(columns, 1)}
    for key, name in labels.items():
        for quantity, row in columns[name].items():
            cell = row.get("caveat") or ""
            if row_sign(row) is not None:
                own = [marks.setdefault(label, _mark(len(marks))) for label in cell.split("; ") if label]
                cell = "{} ({}, {})".format(*rounded(*point_and_limits(row))) + "".join(own)
            rows.setdefault(quantity, {"quantity": quantity})[key] = cell
    key_notes = [f"{mark} {label}" for label, mark in marks.items()]
    table = Table.of(title, rows.values(), scale, [*key_notes, CELLS, *dict.fromkeys(notes)], labels)
    return table.select("quantity", *labels)


def _mark(index: int) -> str:
    return MARKS[index] if index < len(MARKS) else f"[{index + 1}]"


def _differ(before: Row, after: Row) -> bool:
    """Not where a limit crosses no difference by Monte Carlo error alone."""
    if row_sign(before) == row_sign(after) or None in (row_sign(before), row_sign(after)):
        return row_sign(before) != row_sign(after)
    return not (is_borderline(before) and is_borderline(after)) or before["median"] * after["median"] < 0


def _comparisons(result: Estimates) -> dict[str, Row]:
    against = f" against {result.reference}" if result.reference else ""
    effects = {row["treatment"] + against: row for row in result.effects.rows()}
    return {**effects, **{row["contrast"]: row for row in result.contrasts}}


def _change(name: str, before: Row, after: Row) -> str:
    caveat = f" [{after['caveat']}]" if after.get("caveat") and row_sign(after) is not None else ""
    return f"{name} goes from {_standing(before)} to {_standing(after)}{caveat}"


def _standing(row: Row) -> str:
    """In step with the findings, which call no borderline effect clear."""
    return f"borderline {'higher' if row['median'] > 0 else 'lower'}" if is_borderline(row) else SIDES[row_sign(row)]


def _scale(result: Estimates) -> str:
    effects = result.effects
    return effects.heading("ratio").lower() if "ratio" in effects.columns else effects.scale
