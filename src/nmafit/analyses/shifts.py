"""What moves between a fit and its refits. It describes, and raises no alarm."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nmafit.analyses.refits import FailedRefit, Refit, refit_note, run_refits, unconverged
from nmafit.errors import in_full, listing
from nmafit.fitting.fitted import Fitted
from nmafit.notices import Caveats, Finding, caveat_text, join_caveats, rests_on_prior
from nmafit.results.columns import make_table
from nmafit.results.estimands import Effects, comparable_sets, effects_of
from nmafit.results.estimate import Estimate
from nmafit.table import Table

LABELS = {"shift": "Shift in SDs", "widening": "Width ratio"}
END_ERROR = 2.67
"""The Monte Carlo error of an end of a normal 95% interval, in units of that of the mean."""

Comparators = dict[str, str | None]
"""For each effect that is followed, what it is against."""


class Snapshot(NamedTuple):
    """The little that a refit sends back."""

    effects: dict[str, Estimate]
    measure: str
    tau: float | None
    best: dict[str, str]
    """For each part, by the treatment that its effects are against."""
    ess: float


class Move(NamedTuple):
    """One effect, in the fit and in a refit."""

    treatment: str
    before: Estimate
    after: Estimate

    @property
    def is_measured(self) -> bool:
        return self.after.is_estimable and self.before.sd > 0

    @property
    def shift(self) -> float | None:
        """In SDs of the original posterior."""
        return (self.after.mean - self.before.mean) / self.before.sd if self.is_measured else None

    @property
    def widening(self) -> float | None:
        if not self.is_measured:
            return None
        return (self.after.q975 - self.after.q025) / (self.before.q975 - self.before.q025)

    @property
    def size(self) -> float:
        return abs(self.shift or 0.0)

    def change(self, relative_error: float) -> str:
        """How its conclusion changed, if it did. `relative_error` is the Monte Carlo error of `shift`."""
        before, after = self.before, self.after
        if not before.is_estimable:
            return ""
        if not after.is_estimable:
            return "not estimable"
        # An effect whose size comes from the prior has no verdict to change.
        if after.interval_sign == before.interval_sign or rests_on_prior(before.caveats + after.caveats):
            return caveat_text(caveat for caveat in after.caveats if caveat not in before.caveats)
        words = "now differs from no effect" if after.interval_sign else "no longer differs from no effect"
        is_lower_end = {after.interval_sign, before.interval_sign} == {0, 1}
        moved = after.q025 - before.q025 if is_lower_end else after.q975 - before.q975
        if abs(moved) < 3 * END_ERROR * before.sd * relative_error:
            words += ", within Monte Carlo error"
        return words


class Outcome(NamedTuple):
    """What one refit comes to."""

    label: str
    moves: list[Move]
    tau: float | None = None
    best: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    """Changed conclusions, in words."""
    changes_best: bool = False
    failure: FailedRefit | None = None

    @property
    def largest(self) -> Move | None:
        return max((move for move in self.moves if move.is_measured), key=lambda move: move.size, default=None)

    @property
    def largest_size(self) -> float:
        return self.largest.size if self.largest else 0.0

    def caveats(self) -> Caveats:
        """Of the treatments that its row names."""
        named = {*self.best, self.largest.treatment if self.largest else None}
        return join_caveats(*(move.after.caveats for move in self.moves if move.treatment in named))


@dataclass(frozen=True)
class Shifts:
    reference: str | None
    comparators: Comparators
    original: Snapshot
    outcomes: list[Outcome]
    ess: int

    def overview_table(self, title: str, key: str) -> Table:
        """A row for each refit, with its label in the column `key`."""
        rows = []
        for outcome in self.outcomes:
            row: dict[str, Any] = {key: outcome.label, "shift": None, "treatment": None, "widening": None}
            if move := outcome.largest:
                row |= {"shift": move.shift, "treatment": move.treatment, "widening": move.widening}
            if self.original.tau is not None:
                row["tau"] = outcome.tau
            if self.original.best:
                row["best"] = "; ".join(outcome.best) or None
            changes = outcome.failure.cause if outcome.failure else "; ".join(outcome.changes)
            rows.append(row | {"changes": changes, "caveat": outcome.caveats()})
        notes = [
            "Shift is the largest change in a mean effect, in SDs of the original posterior.",
            refit_note(self.ess),
        ]
        if self._other_comparators() and self.original.tau is not None:
            notes.append("Each part has its own tau: this is that of the reference's.")
        return make_table(title, rows, notes=notes, labels=LABELS)

    def effect_table(self, key: str, original_label: str) -> Table:
        """A row for each effect, in the fit itself and then in each refit."""
        has_several_parts = len(set(self.comparators.values())) > 1
        rows = []
        for outcome in [Outcome(original_label, _moves(self.original, self.original)), *self.outcomes]:
            for move in outcome.moves:
                row: dict[str, Any] = {key: outcome.label, "treatment": move.treatment}
                if has_several_parts:
                    row["against"] = self.comparators[move.treatment]
                row |= {"mean": move.after.mean, "q025": move.after.q025, "q975": move.after.q975}
                rows.append(row | {"shift": move.shift, "widening": move.widening, "caveat": move.after.caveats})
        title = f"Effects against {self.reference}" if self.reference else "Effects"
        if others := self._other_comparators():
            title += f" (in other parts, {listing(others)})"
        return make_table(f"{title} in each refit", rows, self.original.measure, labels=LABELS)

    def findings(self, phrase: str) -> list[Finding]:
        """`phrase` turns a refit's label into the subject of a sentence."""
        findings = []
        moved = [outcome for outcome in self.outcomes if outcome.largest]
        most = max(moved, key=lambda outcome: outcome.largest_size, default=None)
        if most and (move := most.largest):
            text = (
                f"{phrase.format(most.label)} moves an effect most: that of {move.treatment}, by {move.size:.2f} SDs."
            )
            if move.after.caveats:
                text += f" Caveat: {caveat_text(move.after.caveats)}."
            findings.append(Finding(text))
        changed = [outcome for outcome in self.outcomes if outcome.changes]
        changed.sort(key=lambda outcome: (not outcome.changes_best, -outcome.largest_size))
        if changed:
            described = listing(f"{outcome.label} ({'; '.join(outcome.changes)})" for outcome in changed)
            findings.append(Finding(f"Conclusions change with these, the weightiest first: {described}."))
        elif moved:
            findings.append(Finding("No refit that gave estimates changes a conclusion."))
        elif not any(estimate.is_estimable for estimate in self.original.effects.values()):
            findings.append(Finding("This model has no estimable effect to follow."))
        failures = {outcome.label: outcome.failure for outcome in self.outcomes if outcome.failure}
        if refused := [label for label, failure in failures.items() if failure.is_refusal]:
            findings.append(Finding(f"The table says why there is no refit for: {in_full(refused)}."))
        return findings + unconverged([label for label in failures if label not in refused])

    def _other_comparators(self) -> list[str | None]:
        return [name for name in dict.fromkeys(self.comparators.values()) if name != self.reference]


def measure_shifts(fit: Fitted, refits: Sequence[Refit], ess: int) -> Shifts:
    """Runs the refits, and follows the effects that the fit reports."""
    effects = effects_of(fit)
    comparators = _comparators(effects)
    read = partial(_snapshot, comparators)
    original, snapshots = read(fit), run_refits(refits, read, ess, "Refitting")
    outcomes = [_outcome(refit.label, original, snapshot) for refit, snapshot in zip(refits, snapshots, strict=True)]
    return Shifts(effects.reference, comparators, original, outcomes, ess)


def _comparators(effects: Effects) -> Comparators:
    """The reference or, in a part cut off from it, that part's first treatment."""
    names = effects.names
    against = dict.fromkeys(names, effects.reference)
    if effects.reference is not None:
        for members in comparable_sets(effects):
            if len(members) > 1:
                against |= {names[member]: names[members[0]] for member in members}
    return {name: comparator for name, comparator in against.items() if name != comparator}


def _snapshot(comparators: Comparators, fit: Fitted) -> Snapshot:
    """The little that is kept of a refit: each effect against its comparator, tau, and each part's best treatment."""
    effects = effects_of(fit)
    index = {name: place for place, name in enumerate(effects.names)}
    estimates, scores = {}, dict[str, dict[str, float]]()
    for name, comparator in comparators.items():
        if name not in index or (comparator is not None and comparator not in index):
            continue  # its only study was left out
        against = None if comparator is None else np.array([index[comparator]])
        [estimates[name]] = effects.estimates(np.array([index[name]]), against)
        if fit.spec.better and comparator is not None and _has_rank(estimates[name]):
            in_part = scores.setdefault(comparator, {comparator: 0.0})
            in_part[name] = effects.direction(fit.spec.better) * estimates[name].mean
    best = {part: max(in_part, key=in_part.__getitem__) for part, in_part in scores.items()}
    tau = fit.hyperparameter_draws("tau")
    median_tau = None if tau is None else float(np.median(tau))
    return Snapshot(estimates, effects.measure.name, median_tau, best, fit.posterior.least_ess)


def _has_rank(estimate: Estimate) -> bool:
    return estimate.is_estimable and not rests_on_prior(estimate.caveats)


def _moves(before: Snapshot, after: Snapshot) -> list[Move]:
    return [Move(name, estimate, after.effects.get(name, Estimate())) for name, estimate in before.effects.items()]


def _outcome(label: str, before: Snapshot, after: Snapshot | FailedRefit) -> Outcome:
    """How far one refit moved each effect, and the conclusions that it changed."""
    if isinstance(after, FailedRefit):
        return Outcome(label, [], failure=after)
    if after.measure != before.measure:
        return Outcome(label, [], failure=FailedRefit(f"gives another measure, the {after.measure}"))
    moves = _moves(before, after)
    # An old best that can no longer be compared was not beaten.
    lost = {move.treatment for move in moves if not _has_rank(move.after)}
    best = {part: name for part, name in after.best.items() if before.best.get(part) not in lost}
    new_best = [f"{name} becomes best" for part, name in best.items() if name != before.best.get(part)]
    affected: dict[str, list[str]] = {}
    for move in sorted(moves, key=lambda move: -move.size):
        if change := move.change(np.sqrt(1 / before.ess + 1 / after.ess)):
            affected.setdefault(change, []).append(move.treatment)
    changes = [*new_best, *(f"{change}: {', '.join(names)}" for change, names in affected.items())]
    return Outcome(label, moves, after.tau, tuple(best.values()), tuple(changes), bool(new_best))
