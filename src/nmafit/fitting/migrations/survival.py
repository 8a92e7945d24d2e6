"""From version 1 of the saved format: survival models.

Version 1 stored `shape_by` for every fit, with "study" as its default. A survival fit keeps that as a choice, and so
keeps its one ratio. Its other habits, which are no longer defaults, become options.
"""

from dataclasses import replace
from typing import Any

from nmafit.fitting.migrations.stored import StoredFit
from nmafit.model.outcomes.survival.records import Records
from nmafit.model.outcomes.survival.scope import baseline_study

ABOUT_LEVELS = (
    "Hazards are not proportional, so no one number is a treatment's effect. The effects shown, and any ranks or "
    "checks built on them, compare only the level of the curves (lower is longer survival) and depend on how the "
    "shape is written. Compare treatments by their curves and restricted mean survival."
)
"""A saved note that no longer holds, since such a fit's effects are now shown as restricted means."""


def from_version_1(stored: StoredFit) -> StoredFit:
    spec, options = stored.spec, stored.spec.survival
    if stored.network.kind != "survival":
        return replace(stored, spec=spec.replace(shape_by=None))
    changes: dict[str, Any] = {"shape_by": options.shape_by or "study"}
    if spec.better == "higher":  # it meant a higher hazard
        changes["better"] = "shorter"
    if options.is_spline:
        changes["extrapolate"] = "last"
        changes["shared_knots"] = options.shape_by == "treatment"
    if changes["shape_by"] != "study":  # these were its effects
        changes["show_levels"] = True
    if options.has_spread:
        changes["min_events"] = 0
    if not options.horizon:
        changes["horizon"] = _shortest_study(stored)
    if spec.effects == "random":
        changes["baseline_arm"] = _reference(stored)
    notes = tuple(note for note in stored.notes if note != ABOUT_LEVELS)
    return replace(stored, spec=spec.replace(**changes), notes=notes)


def _shortest_study(stored: StoredFit) -> float:
    """Version 1's default horizon: a study's follow-up, never an arm's, and not rounded."""
    network = stored.network
    assert network.patients is not None
    records, chosen = Records.of(network.patients), baseline_study(network, stored.spec)
    studies = [study for study, kind in enumerate(network.kinds) if kind == "survival"]
    if chosen is not None:
        studies = [chosen]
    elif not stored.spec.bridge.is_used:  # single arms were left out
        studies = [study for study in studies if network.arm_counts[study] > 1]
    return min(records.of_arms(network.arms_of(study)).last_time for study in studies)


def _reference(stored: StoredFit) -> str | None:
    """The treatment whose saved effect is zero throughout. Curves started from each study's arm on it."""
    if stored.spec.reference in stored.network.treatments:
        return stored.spec.reference
    for name in stored.network.treatments:
        draws = stored.reported.get(f"d[{name}]")
        if draws is not None and not draws.any():
            return name
    return None
