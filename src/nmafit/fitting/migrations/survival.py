"""From version 1 of the saved format: survival models.

Version 1 stored `shape_by` for every fit, with "study" as its default. A survival fit keeps that as a choice, and so
keeps its one ratio. Its other habits, which are no longer defaults, become options.
"""

from dataclasses import replace
from typing import Any

from nmafit.fitting.migrations.stored import StoredFit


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
    if options.is_accelerated:
        changes["min_events"] = 0
    if spec.effects == "random":
        changes["baseline_arm"] = _reference(stored)
    return replace(stored, spec=spec.replace(**changes))


def _reference(stored: StoredFit) -> str | None:
    """The treatment whose saved effect is zero throughout. Curves started from each study's arm on it."""
    if stored.spec.reference in stored.network.treatments:
        return stored.spec.reference
    for name in stored.network.treatments:
        draws = stored.reported.get(f"d[{name}]")
        if draws is not None and not draws.any():
            return name
    return None
