"""A model of the control arms alone, which predicts those that are missing."""

from typing import NamedTuple

import numpy as np

from nmafit.arrays import Bools, Floats, Ints
from nmafit.data.network import Network
from nmafit.engine import ScaledByHyperparameter
from nmafit.errors import InputError, blaming, listing
from nmafit.model.baselines.prepare import WEIGHT
from nmafit.model.baselines.related import add_mean_column, add_sd_scale
from nmafit.model.baselines.unrelated import vague_baseline
from nmafit.model.build import build_model
from nmafit.model.builder import ModelBuilder
from nmafit.model.covariates.covariate import Covariate
from nmafit.model.effects.unrelated import EFFECT_SD
from nmafit.model.evidence import with_arms
from nmafit.model.likelihoods.arms import add_aggregate_likelihoods
from nmafit.model.model import Model
from nmafit.model.outcomes.scale import OutcomeScale, arm_estimates, effect_unit
from nmafit.model.priors import normal
from nmafit.model.yardsticks import sd_yardstick
from nmafit.notices import NOT_ESTIMABLE
from nmafit.spec import Spec


class Forecast(NamedTuple):
    model: Model
    """Its only scale, if it has one, is the SD of a new study's baseline about its prediction."""
    targets: Ints
    """Studies, in order."""
    rows: Floats
    """(targets, theta): each one's predicted baseline."""
    matches: Ints | None
    """For each target, the control arm that stands in for its own."""

    def of(self, studies: Ints) -> Floats:
        """The `rows` of these targets."""
        return self.rows[np.searchsorted(self.targets, studies)]


def plain_builder(network: Network, spec: Spec, outcome: OutcomeScale, arms: Bools) -> ModelBuilder:
    """Of these arms, with their weights and their likelihoods; patient rows count through their summaries."""
    builder = ModelBuilder(with_arms(network, arms), spec, outcome, 0, np.zeros(len(network.treatments), np.intp))
    builder.weight = builder.network.numbers[WEIGHT]
    builder.unrelated = np.zeros(len(builder.network.studies), bool)
    add_aggregate_likelihoods(builder)
    return builder


def forecast(network: Network, spec: Spec, outcome: OutcomeScale, controls: Bools, targets: Ints) -> Forecast:
    """Predicts the baselines of the `targets`, which are studies, from the `controls`, which are arms."""
    if not controls.any():
        raise InputError(
            f"{network.source}: no trial has a control arm with its own outcome, so none can be predicted. "
            "Name the control treatment with --control.",
            option="control",
            source=network.source,
        )
    if spec.bridge.baseline_model == "matched":
        matches = nearest_controls(network, spec.bridge.match_on, controls, targets)
        used = np.unique(matches if len(matches) else np.flatnonzero(controls))
        builder = plain_builder(network, spec, outcome, np.isin(np.arange(len(network)), used))
        mean, sd = builder.prior("prior_baseline", "each matched control arm", vague_baseline(builder)).prior.values
        builder.add_columns([f"control[{arm}]" for arm in used], np.eye(len(used)), mean, sd**-2)
        return Forecast(build_model(builder), targets, 1.0 * (matches[:, None] == used), matches)
    builder = plain_builder(network, spec, outcome, controls)
    everything = np.ones(len(builder.network), bool)
    add_mean_column(builder, everything)
    unit = effect_unit(network, outcome, network.arm_counts > 1)
    rows = [np.ones((len(targets), 1))]
    with blaming("across"):
        across = dict.fromkeys(map(network.column_name, spec.regression.across))
    for name in across:
        rows.append(_add_slopes(builder, network, name, controls, unit)[network.first_arm[targets]])
    if spec.bridge.baseline_model != "shared":
        yardstick = sd_yardstick(network, outcome, network.arm_counts > 1, spec.sd_yardstick)
        baseline_sd = add_sd_scale(builder, everything, yardstick)
        builder.study_sd = ScaledByHyperparameter.of(np.ones(len(builder.network.studies)), baseline_sd)
    model = build_model(builder)
    if model.caveats[NOT_ESTIMABLE].shape[1]:
        raise InputError(
            f"The {len(builder.network)} control arms cannot give separate slopes on "
            f"{listing(spec.regression.across)}: they are too few, or too alike. Give --across fewer covariates.",
            option="across",
        )
    return Forecast(model, targets, np.hstack(rows), None)


def _add_slopes(builder: ModelBuilder, network: Network, name: str, controls: Bools, unit: float) -> Floats:
    """Regresses the control arms on a covariate. Gives each arm of `network` its study's row of the design."""
    covariate = Covariate(network, builder.spec.regression, name, builder.note)
    if builder.outcome.has_units:
        unit = max(unit, arm_estimates(builder.network, builder.outcome)[0].std())
    away = (covariate.by_arm - covariate.centre)[controls]
    for label, spread, column in zip(covariate.labels, covariate.spread, away.T, strict=True):
        default = normal(0, EFFECT_SD * unit / spread)
        mean, sd = builder.prior("prior_slope", f"the slope of baselines on {label}", default).prior.values
        slope = f"{label} (across)"
        builder.report("slopes", slope, builder.add_columns([slope], column[:, None], mean, sd**-2))
    builder.note(f"Baselines are predicted from {name}; their mean is that at {covariate.shown(covariate.centre)}.")
    return covariate.by_study - covariate.centre


def nearest_controls(network: Network, covariates: tuple[str, ...], controls: Bools, targets: Ints) -> Ints:
    """By Euclidean distance, with each covariate in units of its SD over the arms that give it."""
    wanted, candidates = np.isin(network.study, targets), np.flatnonzero(controls)
    squares = np.zeros((len(targets), len(candidates)))
    with blaming("match_on"):
        names = list(map(network.column_name, covariates))
    for name in names:
        values = _arm_values(network, name)
        if (missing := (wanted | controls) & np.isnan(values)).any():
            raise network.error(missing, f"--match-on needs a number in `{name}`.", option="match_on")
        values = values / (np.nanstd(values) or 1)
        by_study = (network.by_study(values) / network.arm_counts[network.study])[network.first_arm]
        squares += (by_study[targets, None] - values[candidates]) ** 2
    nearest = np.isclose(squares, squares.min(1, keepdims=True), rtol=1e-9, atol=1e-18)
    for study, ties in zip(targets, nearest, strict=True):
        if ties.sum() > 1:
            raise InputError(
                f"{network.studies[study]} is equally near to several control arms: {network.where(candidates[ties])}. "
                "Add a covariate to --match-on.",
                option="match_on",
            )
    return candidates[nearest.argmax(1)]


def _arm_values(network: Network, name: str) -> Floats:
    """(arms,): a covariate, with the mean of an arm's patient rows where it has them."""
    values, rows = network.column(name), network.patients
    if rows and name in rows.numbers:
        counts = np.bincount(rows.arm, minlength=len(network))
        means = np.bincount(rows.arm, rows.numbers[name], len(network)) / np.maximum(counts, 1)
        values = np.where((counts > 0) & np.isfinite(means), means, values)
    return values
