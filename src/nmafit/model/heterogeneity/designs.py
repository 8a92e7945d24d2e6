"""How much each study design counts: weights, and the three-level model."""

from dataclasses import dataclass

import numpy as np

from nmafit.arrays import Ints
from nmafit.errors import InputError
from nmafit.model.baselines.controls import control_arms
from nmafit.model.baselines.prepare import WEIGHT, study_labels
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.control import control_treatment
from nmafit.model.effects.add_on.part import AddOn
from nmafit.model.part import Part
from nmafit.model.priors import halfnormal


@dataclass(frozen=True, eq=False)
class DesignEffects(Part):
    by_design: dict[str, tuple[Ints, Linear]]
    """For each design: the effects that it has studies of, and how far its own lie from the overall ones."""

    results = "nmafit.results.families.contrasts:design_results"


def shape_effects(builder: ModelBuilder) -> None:
    """Comes straight after the effects, before anything reads the weights or adds to the design."""
    builder.weight = builder.weight * builder.network.numbers[WEIGHT]
    if (builder.network.numbers[WEIGHT] < 1).any():
        builder.describe(
            "some studies down-weighted",
            "The likelihood of some studies was raised to a power below one (a power prior; Ibrahim and Chen 2000).",
        )
    if builder.spec.bridge.is_joint and builder.part(AddOn) is None:  # a baseline is the outcome on the control
        control = control_treatment(builder.network, builder.spec)
        builder.design = builder.design - builder.effects.over(len(builder.names))[control]
    if builder.spec.bridge.design_effects:
        add_design_effects(builder)


def add_design_effects(builder: ModelBuilder) -> None:
    """Each design's effects are normal about the overall ones, as each study's are about its design's."""
    network, effects = builder.network, builder.effects
    designs = np.array(study_labels(network, "design", "--design-effects"), object)[network.study]
    names = list(dict.fromkeys(designs))
    if len(names) < 2:
        raise InputError(
            f"--design-effects needs two designs or more, and every study used is {names[0]}.", option="design_effects"
        )
    default = halfnormal(builder.sd_yardstick() / 2)
    prior = builder.prior("prior_design_sd", "SD between designs", default, for_sd=True).prior
    scale = builder.add_hyperparameter("heterogeneity", "between designs", prior.for_sd())
    if builder.part(AddOn) is not None:
        nodes, by_effect = [builder.names[column] for column in effects.columns], effects.weights
        by_arm = builder.design[:, effects.columns]
    else:
        # Half the variance on every treatment makes all contrasts alike, whatever the reference.
        nodes, by_treatment = list(network.treatments), np.sqrt(0.5) * np.eye(len(network.treatments))
        by_effect, by_arm = by_treatment - by_treatment[builder.reference], by_treatment[network.treatment]
        by_arm = by_arm - by_arm[control_arms(builder)][:1].sum(0)
    by_design = {}
    for name in names:
        design = by_arm * (designs == name)[:, None]
        seen = design.any(0)
        columns = builder.add_exchangeable(
            [f"{node} in {name}" for node in np.array(nodes)[seen]], design[:, seen], scale
        )
        studied = np.flatnonzero(~by_effect[:, ~seen].any(1) & by_effect.any(1))
        by_design[name] = studied, Linear(columns, by_effect[:, seen])
    builder.keep(DesignEffects(by_design))
    builder.describe(
        "effects varying by design",
        "Each study design had its own effects, normally distributed about the overall ones (Schmitz et al. 2013).",
    )
    builder.note(
        f"With {len(names)} designs, the SD between them comes largely from its prior, and so does the width of "
        "every overall effect. Try another --prior-design-sd."
    )
