"""The bridge that leaves the trials alone: missing control arms are predicted, and nothing flows back.

The trials' own fit leaves some directions of `theta` unseen. The studies that lie along them get a baseline
from the model of control arms, and inform those directions and nothing else.
"""

from dataclasses import dataclass, replace

import numpy as np

from nmafit.arrays import Bools, Floats, Ints
from nmafit.data.network import Network
from nmafit.engine import Hyperparameter, ScaledByHyperparameter
from nmafit.errors import InputError, listing
from nmafit.model.baselines.anchors import WARNING, Span
from nmafit.model.baselines.controls import control_name, control_note, effects_over_control, trial_controls
from nmafit.model.baselines.forecast import Forecast, forecast, plain_builder
from nmafit.model.baselines.prepare import prepared, without_bridge
from nmafit.model.builder import Linear, Quantity
from nmafit.model.covariates.settings import Settings
from nmafit.model.effects.add_on.part import AddOn
from nmafit.model.effects.unrelated import EFFECT_SD
from nmafit.model.evidence import DISCONNECTED, UNUSED, single_arms
from nmafit.model.heterogeneity.about_control import additions
from nmafit.model.heterogeneity.variances import arm_variances
from nmafit.model.identification import NOISE, leans_on, null_space
from nmafit.model.model import Model, finish
from nmafit.model.outcomes.scale import arm_estimates, effect_unit
from nmafit.model.part import Description, Part
from nmafit.model.parts import assemble_parts
from nmafit.model.priors import normal
from nmafit.notices import FROM_PRIOR, NOT_ESTIMABLE, UNANCHORED, Note
from nmafit.spec import Spec


@dataclass(frozen=True, eq=False)
class Stages(Part):
    """The separate models that a predicted bridge is drawn from."""

    network: Network
    trials: Model
    controls: Forecast
    """For the studies of `links`, and for any single arm that checks it."""
    links: Model | None
    """Of the studies in the bridge. Its scales are each study's SD of the baseline, then each study's tau."""
    arms: Bools
    """Which arms of `network` are in the bridge."""
    rows: Floats
    """Each arm's effect over the control, as a row over the trials' `theta`."""
    directions: Floats
    pivots: Ints
    """The element of `theta` that measures each direction."""
    taus: Ints | None
    """Each study's tau, among the trials' scales."""

    results = "nmafit.results.families.bridge:bridge_results"


def predicted_model(network: Network, spec: Spec) -> Model:
    whole, _ = prepared(network, spec)
    trials = assemble_parts(network, without_bridge(spec))
    if trials.part(Settings) or spec.regression.baseline_risk:
        raise InputError(
            f"--baseline {spec.bridge.baseline_model} cannot move a single arm's effect to other covariate values, as "
            "meta-regression and --at would need. Use --baseline exchangeable.",
            option="baseline",
        )
    rows, controls = effects_over_control(trials, whole, spec), trial_controls(trials, whole, spec)
    directions, pivots = _pivoted(trials.caveats[NOT_ESTIMABLE])
    arms = leans_on(rows, directions) & ~whole.of_kind("contrast")
    wanted = arms | (single_arms(whole) & (spec.bridge.baseline_model == "predicted"))
    predicted = forecast(whole, spec, trials.outcome, controls, np.unique(whole.study[wanted]))
    links = _links(whole, spec, trials, arms, rows[arms] @ directions, directions) if arms.any() else None
    stages = Stages(whole, trials, predicted, links, arms, rows, directions, pivots, _taus(whole, trials, controls))
    model = _with_baseline(trials, predicted.model) if predicted.matches is None else trials
    kept = [note for note in trials.notes if note.code not in (UNUSED, DISCONNECTED)]
    kept.append(Note(control_note(control_name(whole, spec, trials.part(AddOn)))))
    model = replace(
        model,
        priors=(*trials.priors, *predicted.model.priors, *(links.priors if links else ())),
        descriptions=(
            *trials.descriptions,
            Description(f"missing control arms {spec.bridge.baseline_model}, with no feedback"),
        ),
        notes=(*kept, *map(Note, _notes(stages)), *predicted.model.notes, *(links.notes if links else ())),
        parts=(*trials.parts, stages),
    )
    return _with_links(model, stages, links) if links else model


def _pivoted(directions: Floats) -> tuple[Floats, Ints]:
    """The directions, scaled so that each moves one element of `theta` by 1 that no other moves."""
    own = np.abs(directions) * (np.count_nonzero(directions, axis=1) == 1)[:, None]
    pivots = own.argmax(0)
    return directions / directions[pivots, np.arange(len(pivots))], pivots


def _links(network: Network, spec: Spec, trials: Model, arms: Bools, design: Floats, directions: Floats) -> Model:
    builder = plain_builder(network, spec, trials.outcome, arms)
    unit = effect_unit(network, trials.outcome, network.arm_counts > 1)
    if trials.outcome.has_units:  # a single arm may lie further from the controls than any trial's arms do
        unit = max(unit, np.ptp(arm_estimates(network, trials.outcome)[0][~network.of_kind("contrast")]))
    mean, sd = builder.prior("prior_effect", "each unanchored effect", normal(0, EFFECT_SD * unit)).prior.values
    columns = builder.add_columns([f"link {index}" for index in range(design.shape[1])], design, mean, sd**-2)
    builder.effects, builder.effect_names = Linear(columns, trials.effect_rows @ directions), trials.effect_names
    own, studies = builder.network, len(builder.network.studies)
    builder.study_sd = ScaledByHyperparameter(np.ones(studies), np.arange(studies))
    if spec.effects == "random":
        variance = {
            "correlated": additions(own, spec) - 0.5,  # the half that arms share goes with the baseline
            "uncorrelated": arm_variances(own, "uncorrelated") * additions(own, spec),
            "active-arms": additions(own, spec),
        }[spec.heterogeneity]
        builder.arm_sd = ScaledByHyperparameter(np.sqrt(variance), studies + own.study)
    return finish(builder)


def _taus(network: Network, trials: Model, controls: Bools) -> Ints | None:
    """A trial keeps its own; a single arm takes that of the control's part of the network."""
    if trials.problem.arm_sd is None:
        return None
    own = dict(zip(trials.network.studies, trials.problem.arm_sd.scale[trials.network.first_arm], strict=True))
    usual = own[network.studies[network.study[controls][0]]]
    return np.array([own.get(study, usual) for study in network.studies])


def _with_baseline(trials: Model, controls: Model) -> Model:
    """The parameters of the control arms' model follow the trials' own scales: first its `theta`, then its SD."""
    first, free = len(trials.hyperparameter_names), Hyperparameter(np.zeros_like, -1e100, 1e100, 0)
    scales = (*trials.problem.hyperparameters, *[free] * len(controls.names), *controls.problem.hyperparameters)
    added = [Quantity(one.group, one.name, first + index) for index, one in enumerate(controls.quantities)]
    return replace(
        trials,
        problem=replace(trials.problem, hyperparameters=scales),
        hyperparameter_names=(*trials.hyperparameter_names, *(f"{one.group} {one.name}" for one in added)),
        quantities=(*trials.quantities, *added),
    )


def _with_links(model: Model, stages: Stages, links: Model) -> Model:
    directions, rows = stages.directions, stages.rows[stages.arms]

    def carried(vectors: Floats) -> Floats:
        """What the trials leave loose passes into the bridge, whose data hold each arm's own effect still."""
        moved = vectors - directions @ np.linalg.lstsq(rows @ directions, rows @ vectors)[0]
        return moved * (np.abs(moved) > NOISE * np.abs(vectors).max(0, initial=0))

    caveats = {label: carried(vectors) for label, vectors in model.caveats.items()}
    caveats[NOT_ESTIMABLE] = directions @ null_space(rows @ directions)
    caveats[FROM_PRIOR] = np.hstack([caveats[FROM_PRIOR], directions @ links.caveats[FROM_PRIOR]])
    precision = np.zeros((len(model.names),) * 2)
    precision[np.ix_(stages.pivots, stages.pivots)] = links.problem.prior_precision
    span = Span(stages.network, stages.rows * stages.arms[:, None], directions, precision)
    return replace(model, caveats=caveats | {UNANCHORED: directions}, parts=(*model.parts, span))


def _notes(stages: Stages) -> list[str]:
    network, matches, notes = stages.network, stages.controls.matches, []
    if stages.links:
        notes.append(
            f"Bridged: {network.where(stages.arms)}. "
            "They inform only what the trials cannot estimate, and are not in the DIC."
        )
        notes.append(WARNING.format(source="the trials' control arms"))
    else:
        notes.append("No effect needs the bridge, so every estimate is that of the trials alone.")
    if stages.links and (network.has_patients & stages.arms).any():
        notes.append("The bridge uses patient rows through each arm's summary, with no adjustment for covariates.")
    if stages.links and matches is not None:
        pairs = zip(stages.links.network.studies, network.study[matches], strict=True)
        notes.append(
            f"Matched: {listing(f'{own} to {network.studies[other]}' for own, other in pairs)}. Matching takes the two "
            "baselines as equal, so its intervals are too narrow: use it as a sensitivity analysis."
        )
    if (spare := single_arms(network) & ~stages.arms).any():
        use = "they only check the prediction" if matches is None else "they are unused"
        notes.append(f"{network.where(spare)}: the trials already estimate these single arms' effects, so {use}.")
    if stages.links and null_space(stages.rows[stages.arms] @ stages.directions).shape[1]:
        notes.append("Some treatments stay apart, since a study that gives only contrasts has no baseline to predict.")
    return notes
