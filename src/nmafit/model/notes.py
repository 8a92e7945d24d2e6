"""What a reader must know about how little, or how vaguely, the data inform a model."""

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.errors import listing
from nmafit.model.builder import ModelBuilder
from nmafit.model.identification import informing_rows, leans_on, null_space
from nmafit.model.outcomes.scale import open_ends
from nmafit.notices import FROM_PRIOR


def notes_on_data(builder: ModelBuilder, loose: Floats) -> list[str]:
    """`loose` holds the directions that the data bound on one side only."""
    sparse, silent = _sparse_notes(builder, loose)
    return [*_measure_notes(builder), *sparse, *_heterogeneity_notes(builder, silent)]


def _measure_notes(builder: ModelBuilder) -> list[str]:
    outcome, unstated = builder.outcome, "The contrasts do not say what they measure, so"
    if "contrast" not in builder.network.kinds or builder.network.measure or builder.spec.link:
        return []
    if outcome.kind == "contrast":
        return [
            f"{unstated} they are taken as plain differences, with default priors scaled to them. If they are "
            "log ratios, say so with --measure, such as --measure log-odds-ratio."
        ]
    return [] if outcome.has_units else [f"{unstated} each is taken to be a {outcome.measure.name}, as the arms give."]


def _sparse_notes(builder: ModelBuilder, loose: Floats) -> tuple[list[str], Bools]:
    """With the arms that they are about."""
    network, notes, silent = builder.network, [], np.zeros(len(builder.network), bool)
    falls, rises = open_ends(builder.network, builder.outcome)
    for arms, what in ((falls, "No events"), (rises, "Only events")):
        whole = (np.bincount(network.study, arms) == network.arm_counts)[network.study] & builder.unrelated[
            network.study
        ]
        silent |= whole
        if whole.any():
            notes.append(
                f"{what} in any arm: {network.where(whole)}. Such a study is kept, with no continuity correction, "
                "but says next to nothing about relative effects."
            )
    if loose.shape[1]:
        moved = np.bincount(network.study, leans_on(builder.design, loose))[network.study] > 0
        arms = moved & (falls | rises)
        silent |= arms
        effects = builder.effects.over(len(builder.names)) @ loose
        # The odd ones out are to blame, even when one of them is the reference.
        odd = (np.abs(effects - np.sort(effects, axis=0)[(len(effects) - 1) // 2]) > 1e-6).any(1)
        notes.append(
            f"The data do not bound the effect of {listing(np.array(builder.effect_names)[odd]) or 'some terms'}, "
            f"because of arms with no events or only events: {network.where(arms)}. The size of each contrast "
            f"marked '{FROM_PRIOR.label}' comes from the prior, not the data. No continuity correction was made."
        )
    return notes, silent


def _heterogeneity_notes(builder: ModelBuilder, silent: Bools) -> list[str]:
    """The `silent` arms, with no events or only events, fit any heterogeneity."""
    if builder.arm_sd is None or not builder.unrelated.all():
        return []
    network, notes = builder.network, []
    for scale in sorted(set(builder.arm_sd.scale[builder.arm_sd.factor > 0].tolist())):
        studies = np.bincount(network.study, builder.arm_sd.scale == scale) > 0
        arms = studies[network.study] & ~silent
        spare = arms.sum() - len(set(network.study[arms].tolist()))
        if spare <= len(builder.names) + 1:
            rows = informing_rows(builder, arms)[: arms.sum()]
            # What patient rows pin down, such as their slopes, costs the arms nothing.
            known = np.concatenate([rows[:0], *(one.over(len(builder.names)) for one in builder.informed)])
            spare -= null_space(known).shape[1] - null_space(np.concatenate([known, rows])).shape[1]
        if spare < 2:
            notes.append(
                f"Heterogeneity ({builder.hyperparameter_names[scale]}) comes "
                f"{'largely' if spare else 'only'} from the prior: "
                f"{'only one' if spare else 'no'} comparison is repeated or closes a loop"
                f"{', apart from those with no events or only events' * bool(silent.any())}. "
                "Consider an informative --prior-tau, or --effects common."
            )
    return notes
