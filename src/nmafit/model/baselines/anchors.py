"""Which contrasts randomisation supports, and which lean on the bridge."""

from dataclasses import dataclass

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.data.network import Network
from nmafit.model.baselines.related import MEAN
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.covariates.slopes import Slopes
from nmafit.model.evidence import constructed_arms, unrandomised_arms
from nmafit.model.identification import NOISE, informing_rows, leans_on, null_space
from nmafit.model.part import Part
from nmafit.notices import UNANCHORED, UNRANDOMISED, Caveat

PARTLY = Caveat(
    "single_arm_data",
    "uses single-arm data",
    "single arms pull on this randomised comparison, through the related baselines.",
)
WARNING = (
    f"Contrasts marked '{UNANCHORED.label}' have no chain of randomised comparisons. They assume that patients "
    f"without a "
    "control arm would have fared on the control like those in {source}, which no data can confirm. "
    "See the tipping points, and `nmafit holdout` for how well control arms predict one another."
)


@dataclass(frozen=True, eq=False)
class Span(Part):
    """What the bridge carries."""

    network: Network
    rows: Floats
    """Each arm's effect over its study's baseline, as a row over `theta`; zero for an arm outside the bridge."""
    directions: Floats
    """As columns, the directions of `theta` that only the bridge sees."""
    precision: Floats
    """Of the prior on `theta`."""

    results = "nmafit.results.families.bridge:bridge_results"


def label_unanchored(builder: ModelBuilder) -> None:
    """For a model that holds every study at once."""
    network, bridge, everything = builder.network, builder.spec.bridge, np.arange(len(builder.names))
    real = ~constructed_arms(network)
    means = np.eye(len(everything))[_baseline_columns(builder)]
    randomised = np.concatenate([_comparisons(builder, real), means])
    directions = null_space(randomised)
    builder.caveats[UNANCHORED] = Linear(everything, directions.T)
    control = np.zeros((len(network.studies), len(everything)))
    control[network.study[~real]] = builder.design[~real]
    has_level = ~builder.unrelated[network.study] | (network.by_study(~real) > 0)
    rows = (builder.design - control[network.study]) * (real & has_level)[:, None] * ~means.any(0)
    spans = leans_on(rows, directions)
    builder.keep(Span(network, rows * spans[:, None], directions, builder.prior_precision))
    single = rows[(network.by_study(real) == 1) & ~spans & rows.any(1)]
    if len(single):
        # How least squares on the trials would move each effect, were these arms to pull on it.
        effects = np.isin(everything, builder.effects.columns)
        pull = (single * effects) @ np.linalg.pinv((randomised * effects).T @ (randomised * effects), 1e-10, True)
        builder.caveats[PARTLY] = Linear(everything, pull * (np.abs(pull) > NOISE * np.abs(pull).max()))
    if spans.any():
        builder.note(WARNING.format(source="the other studies" if real.all() else "the constructed arms"))
    if bridge.is_joint:
        builder.note(
            "Related baselines let comparisons across studies move even the randomised contrasts, which are "
            "therefore also shown without the bridge. --baseline predicted leaves them as they are."
        )


def label_unrandomised(builder: ModelBuilder) -> None:
    """Labels what comparisons within studies can estimate only with the help of those that were not randomised."""
    network = builder.network
    real, unrandomised = ~constructed_arms(network), unrandomised_arms(network)
    unseen = null_space(_comparisons(builder, real))
    directions = null_space(np.concatenate([_comparisons(builder, real & ~unrandomised), unseen.T]))
    builder.caveats[UNRANDOMISED] = Linear(np.arange(len(builder.names)), directions.T)
    builder.note(
        f"{network.where(unrandomised)}: not randomised, to judge by `design`, but pooled with any trials. Contrasts "
        f"that no chain of trials supports without them are marked '{UNRANDOMISED.label}'. --power-prior lowers "
        f"their weight."
    )


def _baseline_columns(builder: ModelBuilder) -> Bools:
    """The mean baseline and its slopes across studies: they are part of the bridge, not of what it carries."""
    columns = np.array(builder.names) == MEAN
    if slopes := builder.part(Slopes):
        for (_, level, on_effects), own in slopes.columns.items():
            columns[own] = level == "across" and not on_effects
    return columns


def _comparisons(builder: ModelBuilder, arms: Bools) -> Floats:
    """What these arms would see if baselines were unrelated."""
    return informing_rows(builder, arms, np.ones(len(builder.network.studies), bool))
