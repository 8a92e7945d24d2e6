"""Reads what each treatment costs and is worth."""

from collections.abc import Mapping, Sequence

import numpy as np

from nmafit.data.columns.cells import heading_key, name_key
from nmafit.data.columns.roles import role_of
from nmafit.data.columns.sheet import Sheet
from nmafit.data.files.load import load
from nmafit.distributions import Distribution, parse_amount
from nmafit.errors import InputError, listing
from nmafit.fitting.fitted import Fitted

COLUMNS = {
    "cost": ("cost", "costs", "meancost"),
    "cost_sd": ("costsd", "costse", "sd", "se"),
    "benefit": ("benefit",),
    "value": ("value",),
    "event_cost": ("eventcost",),
}
"""With the keys of their headings."""
REMARKS = ("note", "notes", "source", "comment", "caveat")

Amounts = dict[str, Distribution]


def read_costs(
    fit: Fitted, given: str | Mapping[str, float | str], names: Sequence[str]
) -> tuple[list[Amounts], list[str]]:
    """Each named treatment's amounts by column, and notes. No treatment is ever taken to be free."""
    if isinstance(given, str):
        source, (rows, notes) = given, _from_file(load(given, fit.spec.reading))
    else:
        source, notes = "costs", []
        rows = [(name, {"cost": parse_amount(cost, f"The cost of {name}")}) for name, cost in given.items()]
    keys = [name_key(fit.network.codes.get(name, name)) for name, _ in rows]
    if twice := {name for (name, _), key in zip(rows, keys, strict=True) if keys.count(key) > 1}:
        raise InputError(f"{source} has more than one cost for {listing(sorted(twice))}.", source=source)
    known = set(map(name_key, (*fit.model.effect_names, *names)))
    strangers = [name for (name, _), key in zip(rows, keys, strict=True) if key not in known]
    unused = f"These in {source} are not in the analysis: {listing(strangers)}." if strangers else ""
    if missing := [name for name in names if name_key(name) not in keys]:
        raise InputError(
            f"{source} has no cost for {listing(missing)}. Add each, with 0 if it is free, "
            f"or name the treatments to choose among with --among. {unused}".strip(),
            option="among",
            source=source,
        )
    return [rows[keys.index(name_key(name))][1] for name in names], notes + [unused] * bool(unused)


def _from_file(sheet: Sheet) -> tuple[list[tuple[str, Amounts]], list[str]]:
    found: dict[str, str] = {}
    for heading in sheet.columns:
        key = heading_key(heading.partition("(")[0])
        role = next((role for role, keys in COLUMNS.items() if key in keys), None)
        if role := role or ("treatment" if role_of(heading) == "treatment" else None):
            if role in found:
                raise InputError(
                    f"{sheet.source}: both '{found[role]}' and '{heading}' could be the {role}.", source=sheet.source
                )
            found[role] = heading
    if "treatment" not in found or "cost" not in found:
        raise InputError(
            f"{sheet.source} needs the columns treatment and cost, and has: {listing(sheet.columns)}.",
            source=sheet.source,
        )
    problems, names = sheet.problems(), sheet.labels(found["treatment"]).tolist()
    problems.each(np.array(names) == "", "the treatment is missing.")
    problems.each(~sheet.filled(found["cost"]), "the cost is missing; write 0 if it is free.")
    rows: list[Amounts] = [{} for _ in names]
    for role in [role for role in COLUMNS if role in found and role != "cost_sd"]:
        cells = sheet.cells(found[role])
        is_form = np.array(["(" in cell for cell in cells])
        numbers, unread = sheet.parsed(found[role])
        if (unread & ~is_form).any():
            plain = sheet.take(np.flatnonzero(~is_form))
            plain.numbers(found[role], own := plain.problems())
            own.refuse()
        for row in np.flatnonzero(sheet.filled(found[role])).tolist():
            stated = cells[row] if is_form[row] else float(numbers[row])
            rows[row][role] = parse_amount(stated, f"{sheet.source}, row {sheet.line[row]}: {found[role]}")
    sds = sheet.numbers(found.get("cost_sd", "cost_sd"), problems)
    problems.each(sds < 0, "the cost's SD cannot be negative.")
    for row in np.flatnonzero(sds > 0).tolist():
        family, (mean, *_) = rows[row].get("cost", ("", (0.0,)))
        if family == "fixed" and mean > 0:
            rows[row]["cost"] = Distribution("gamma", ((mean / sds[row]) ** 2, mean / sds[row] ** 2))
        else:
            problems.add([row], "an SD needs a cost that is a number above zero; else write normal(mean,sd) alone.")
    problems.refuse()
    others = [heading for heading in sheet.columns if heading not in found.values()]
    remarks = [heading for heading in others if heading_key(heading) in REMARKS]
    said = dict.fromkeys(text for heading in remarks for text in sheet.labels(heading).names if text)
    notes = [f"On the costs: {listing(said)}"] if said else []
    if passed := [heading for heading in others if heading not in remarks]:
        notes.append(f"These columns of {sheet.source} were not used: {listing(passed)}.")
    return list(zip(names, rows, strict=True)), notes
