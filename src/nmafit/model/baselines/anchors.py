"""Which contrasts randomisation supports, and which lean on the bridge, in a model that holds every study at once."""

from dataclasses import dataclass

import numpy as np

from nmafit.arrays import Bools, Floats, Ints
from nmafit.data.network import Network
from nmafit.model.baselines import extra_sd
from nmafit.model.baselines.controls import control_arms
from nmafit.model.baselines.related import MEAN
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.covariates.slopes import Slopes
from nmafit.model.evidence import constructed_arms, trial_arms
from nmafit.model.identification import NOISE, informing_rows, leans_on, null_space
from nmafit.model.part import Part
from nmafit.notices import UNANCHORED, Caveat

PARTLY = Caveat(
    "single_arm_data",
    "uses single-arm data",
    "single arms pull on this randomised comparison, through the related baselines.",
)
WARNING = (
    f"Contrasts marked '{UNANCHORED.label}' have no chain of randomised comparisons. They assume that patients "
    "without a control arm would have fared on the control like those in {source}, which no data can confirm. "
    "See the tipping points, and `nmafit holdout` for how well control arms predict one another."
)


@dataclass(frozen=True, eq=False)
class Span(Part):
    """What the bridge carries."""

    network: Network
    rows: Floats
    """(arms, theta): each arm's effect over its study's baseline; zero for an arm outside the bridge."""
    directions: Floats
    """(theta, directions): what only the bridge can estimate."""
    precision: Floats
    """Of the prior on `theta`."""

    results = "nmafit.results.families.bridge:bridge_results"


@dataclass(frozen=True, eq=False)
class BridgeShifts(Part):
    columns: Ints
    """Of `theta`: how far each bridged study's baseline lies from where the others' would put it."""


def add_extra_sd(builder: ModelBuilder) -> None:
    """Where the bridged studies can disagree among themselves."""
    network, rows, directions = builder.network, _effects_over_baseline(builder), null_space(_within_studies(builder))
    bridged = leans_on(rows, directions)
    if not (bridged.any() and extra_sd.disagreement_freedom(network.study[bridged], rows[bridged] @ directions)):
        return
    controls = control_arms(builder) & ~network.of_kind("contrast")
    if (controls & trial_arms(network)).any():
        controls &= trial_arms(network)
    prior = extra_sd.default_prior(network, builder.outcome, controls)
    builder.keep(BridgeShifts(extra_sd.add_shifts(builder, np.unique(network.study[bridged]), prior)))


def label_unanchored(builder: ModelBuilder) -> None:
    """Labels what only the bridge estimates, and the randomised contrasts on which single arms pull."""
    network, all_columns = builder.network, np.arange(len(builder.names))
    observed = ~constructed_arms(network)
    randomised, rows = _within_studies(builder), _effects_over_baseline(builder)
    directions = null_space(randomised)
    bridged = leans_on(rows, directions)
    builder.caveats[UNANCHORED] = Linear(all_columns, directions.T)
    builder.keep(Span(network, rows * bridged[:, None], directions, builder.prior_precision))
    single = rows[(network.by_study(observed) == 1) & ~bridged & rows.any(1)]
    if len(single):
        # How least squares on the trials would move each effect, were these arms to pull on it.
        is_effect = np.isin(all_columns, builder.effects.columns)
        information = (randomised * is_effect).T @ (randomised * is_effect)
        pull = (single * is_effect) @ np.linalg.pinv(information, 1e-10, hermitian=True)
        builder.caveats[PARTLY] = Linear(all_columns, pull * (np.abs(pull) > NOISE * np.abs(pull).max()))
    if not observed.all():
        builder.describe(
            "",
            "Each single-arm study was given a control arm of its own size, with an assumed outcome "
            f"({builder.spec.bridge.constructed_control}), which was analysed as if it had been observed.",
        )
    if bridged.any():
        builder.note(WARNING.format(source="the other studies" if observed.all() else "the constructed arms"))
    if builder.spec.bridge.is_joint:
        builder.note(
            "Related baselines let comparisons across studies move even the randomised contrasts, which are "
            "therefore also shown without the bridge. --baseline predicted leaves them as they are."
        )


def _within_studies(builder: ModelBuilder) -> Floats:
    """(rows, theta): what observed arms would estimate under unrelated baselines, and the baselines' own model."""
    network = builder.network
    comparisons = informing_rows(builder, ~constructed_arms(network), np.ones(len(network.studies), bool))
    return np.concatenate([comparisons, np.eye(len(builder.names))[_baseline_columns(builder)]])


def _effects_over_baseline(builder: ModelBuilder) -> Floats:
    """(arms, theta). Zero for a constructed arm, and in a study whose baseline nothing outside it informs."""
    network, constructed = builder.network, constructed_arms(builder.network)
    control = np.zeros((len(network.studies), len(builder.names)))
    control[network.study[constructed]] = builder.design[constructed]
    has_baseline = ~builder.unrelated[network.study] | (network.by_study(constructed) > 0)
    rows = builder.design - control[network.study]
    return rows * (has_baseline & ~constructed)[:, None] * ~_baseline_columns(builder)


def _baseline_columns(builder: ModelBuilder) -> Bools:
    """The mean baseline, its slopes across studies and any shifts: they are the bridge, and not what it carries."""
    is_baseline = np.array(builder.names) == MEAN
    if slopes := builder.part(Slopes):
        for (_, level, on_effects), columns in slopes.columns.items():
            is_baseline[columns] = level == "across" and not on_effects
    if shifts := builder.part(BridgeShifts):
        is_baseline[shifts.columns] = True
    return is_baseline
