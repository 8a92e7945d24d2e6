"""What moves between a fit and its refits."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nmafit.analyses.refits import Failure, Refit, refit_note, run_refits
from nmafit.errors import listing
from nmafit.fitting.fitted import Fitted
from nmafit.model.model import Model
from nmafit.results.columns import make_table
from nmafit.results.estimands import comparable_sets
from nmafit.results.untyped import contrast_cells, join_labels, row_sign
from nmafit.table import Table

LABELS = {"shift": "Shift in SDs", "widening": "Width ratio"}
END_ERROR = 2.67
"""The Monte Carlo error of an end of a normal 95% interval, in units of that of the mean."""


class Brief(NamedTuple):
    """The little that a refit sends back."""

    effects: dict[str, dict[str, Any]]
    tau: float | None
    best: dict[str, str]
    """For each part, by the treatment that its effects are against."""
    ess: float


def shift_tables(fit: Fitted, refits: Sequence[Refit], ess: int, key: str, base: str) -> tuple[Table, Table]:
    """A row for each refit, and one for each effect in each. Labels go in the column `key`; the fit's is `base`."""
    contrasts = _contrasts(fit.model)
    read = partial(_brief, contrasts)
    before = read(fit)
    briefs = run_refits(refits, read, ess, "Refitting")
    effects = [{key: base, **row} for row in _shifted(before, before)]
    overview = []
    for refit, after in zip(refits, briefs, strict=True):
        rows = [] if isinstance(after, Failure) else _shifted(before, after)
        effects += [{key: refit.label, **row} for row in rows]
        if isinstance(after, Brief):
            # An old best that can no longer be compared was not beaten.
            lost = {row["treatment"] for row in rows if row["mean"] is None}
            after = after._replace(
                best={part: one for part, one in after.best.items() if before.best.get(part) not in lost}
            )
        overview.append({key: refit.label, **_overview(before, after, rows)})
    notes = ["Shift is the largest change in a mean effect, in SDs of the original posterior.", refit_note(ess)]
    reference = f" against {fit.model.reference}" if fit.model.reference else ""
    if others := dict.fromkeys(one for one in contrasts.values() if one != fit.model.reference):
        reference += f" (in other parts, {listing(map(str, others))})"
        notes += ["Each part has its own tau: this is that of the reference's."] * (before.tau is not None)
    return (
        make_table("What moves", overview, notes=notes, labels=LABELS),
        make_table(f"Effects{reference} in each refit", effects, fit.model.outcome.measure.name, labels=LABELS),
    )


def shift_findings(overview: Table, key: str, phrase: str) -> tuple[str, ...]:
    """`phrase` turns a label into the subject of a sentence."""
    rows = overview.rows()
    findings = []
    if moved := [row for row in rows if row["shift"] is not None]:
        most = max(moved, key=lambda row: abs(row["shift"]))
        findings.append(
            f"{phrase.format(most[key])} moves an effect most: "
            f"that of {most['treatment']}, by {abs(most['shift']):.2f} SDs."
            + (f" Caveat: {most['caveat']}." if most.get("caveat") else "")
        )
    changed = [f"{row[key]} ({row['changes']})" for row in rows if row["changes"]]
    unchanged = "No refit changes a conclusion." if moved else "This model has no estimable effect to follow."
    findings.append(f"Conclusions change with: {listing(changed)}." if changed else unchanged)
    return tuple(findings)


def _contrasts(model: Model) -> dict[str, str | None]:
    """What each effect is against: the reference or, in a part cut off from it, that part's first treatment."""
    names = model.effect_names
    against = dict.fromkeys(names, model.reference)
    for members in comparable_sets(model) if model.reference is not None else ():
        if len(members) > 1:
            against |= {names[one]: names[members[0]] for one in members}
    return {name: other for name, other in against.items() if name != other}


def _brief(contrasts: dict[str, str | None], fit: Fitted) -> Brief:
    model = fit.model
    row_of: dict[str | None, Any] = {None: 0, **dict(zip(model.effect_names, model.effect_rows, strict=True))}
    kept = {name: other for name, other in contrasts.items() if name in row_of and other in row_of}
    rows = np.array([row_of[name] - row_of[other] for name, other in kept.items()]).reshape(-1, len(model.names))
    effects: dict[str, dict[str, Any]] = {
        name: summary | {"against": other}
        for (name, other), summary in zip(kept.items(), contrast_cells(fit, rows), strict=True)
    }
    parts: dict[str, dict[str, float]] = {}
    for name, one in effects.items():
        if fit.spec.better and one["against"] is not None and one["mean"] is not None:
            parts.setdefault(one["against"], {one["against"]: 0.0})[name] = (
                fit.model.outcome.direction(fit.spec.better) * one["mean"]
            )
    best = {part: max(own, key=own.__getitem__) for part, own in parts.items()}
    tau = fit.hyperparameter_draws("tau")
    return Brief(effects, None if tau is None else float(np.median(tau)), best, fit.posterior.least_ess)


def _shifted(before: Brief, after: Brief) -> list[dict[str, Any]]:
    rows, several = [], len({old["against"] for old in before.effects.values()}) > 1
    for name, old in before.effects.items():
        new = after.effects.get(name, {})
        row = {"treatment": name, **({"against": old["against"]} if several else {})}
        row |= {statistic: new.get(statistic) for statistic in ("mean", "q025", "q975")}
        known = old["mean"] is not None and row["mean"] is not None and old["sd"] > 0
        row["shift"] = (new["mean"] - old["mean"]) / old["sd"] if known else None
        row["widening"] = (new["q975"] - new["q025"]) / (old["q975"] - old["q025"]) if known else None
        rows.append(row | {"caveat": new.get("caveat") or ""})
    return rows


def _overview(before: Brief, after: Brief | Failure, rows: list[dict[str, Any]]) -> dict[str, Any]:
    most = max((row for row in rows if row["shift"] is not None), key=lambda row: abs(row["shift"]), default={})
    found = {name: most.get(name) for name in ("shift", "treatment", "widening")}
    tau, best = (None, []) if isinstance(after, Failure) else (after.tau, list(after.best.values()))
    if before.tau is not None:
        found["tau"] = tau
    if before.best:
        found["best"] = "; ".join(best) or None
    named = (found["treatment"], *best)
    changes = after.cause if isinstance(after, Failure) else _changes(before, after, rows)
    return found | {
        "changes": changes,
        "caveat": join_labels(*(row["caveat"] for row in rows if row["treatment"] in named)),
    }


def _changes(before: Brief, after: Brief, rows: list[dict[str, Any]]) -> str:
    affected: dict[str, list[str]] = {}
    for new in rows:
        old = before.effects[new["treatment"]]
        if old["mean"] is None:
            continue
        if new["mean"] is None:
            what = "not estimable"
        elif row_sign(new) != row_sign(old):
            what = "now differs from no effect" if row_sign(new) else "no longer differs from no effect"
            end = "q025" if {row_sign(new), row_sign(old)} == {0, 1} else "q975"
            noise = 3 * END_ERROR * old["sd"] * np.sqrt(1 / before.ess + 1 / after.ess)
            what += ", within Monte Carlo error" * bool(abs(new[end] - old[end]) < noise)
        else:
            what = new["caveat"] if new["caveat"] != (old.get("caveat") or "") else ""
        if what:
            affected.setdefault(what, []).append(new["treatment"])
    best = [f"{name} becomes best" for part, name in after.best.items() if name != before.best.get(part)]
    return join_labels(*best, *(f"{what}: {listing(names, 4)}" for what, names in affected.items()))
