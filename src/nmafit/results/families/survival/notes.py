"""What a reader of absolute survival must be told."""

import numpy as np

from nmafit.errors import listing
from nmafit.fitting.fitted import Fitted
from nmafit.model.outcomes.survival.shapes import SPLINE_DEGREES
from nmafit.results.families.survival.predictions import Predictor

STRAINED = 8
"""How far a smoothing SD's log prior may fall before the prior is said to fight the data: 4 SDs of a half-normal."""


def extrapolation_note(fit: Fitted) -> str:
    is_spline = fit.spec.survival.hazard in SPLINE_DEGREES
    how = "the baseline hazard stays at its last level" if is_spline else "the family's own form continues"
    return (
        f"Extrapolated figures reach past the follow-up of the study or of the treatment: {how}, and effects are "
        "assumed to last. The intervals do not cover doubt about either."
    )


def population_notes(predictor: Predictor) -> list[str]:
    fit = predictor.fit
    notes = _smoothing_notes(fit)
    if not predictor.transports:
        notes.append("Under this model a study's baseline gives curves for its own arms only.")
    elif predictor.is_crowded:
        notes.append("Each study shows its own arms; --survival-in STUDY gives every treatment there.")
    if predictor.transports and fit.model.problem.arm_sd is not None:
        notes.append("Each study's baseline is combined with the network's mean effects, not with its own.")
    if predictor.adjustment:
        notes.append("Survival is averaged over each population's covariates.")
    last = predictor.populations[-1]
    if last.name != (lender := predictor.network.studies[last.study]):
        notes.append(f"The {last.name} population has the baseline hazard of {lender}.")
    elif (fit.spec.population.target or fit.spec.population.target_study) and predictor.chosen is None:
        notes.append("For survival in the target, name a study in --target-baseline.")
    for study in dict.fromkeys(one.study for one in predictor.populations):
        if first := predictor.unseen_start(study):
            notes.append(
                f"Nobody in {predictor.network.studies[study]} is followed before {first:.4g}, so survival up to "
                "then is extrapolated, and every later figure rests on it."
            )
    return notes


def _smoothing_notes(fit: Fitted) -> list[str]:
    """The default knots and prior follow a hazard however steep; the user's own may not."""
    if not (fit.spec.survival.prior_smoothing or fit.spec.survival.knot_times):
        return []
    strained = [
        name.removeprefix("smoothing ")
        for name, scale, mean in zip(
            fit.model.hyperparameter_names,
            fit.model.problem.hyperparameters,
            fit.posterior.phi.mean((0, 1)),
            strict=True,
        )
        if name.startswith("smoothing ")
        and np.ptp(scale.log_prior(np.array([scale.typical, max(mean, scale.typical)]))) > STRAINED
    ]
    note = (
        f"The hazard changes far more sharply than the smoothing prior expects ({listing(strained)}), which may bias "
        "the curves and the effects. Compare with the default knots and prior."
    )
    return [note] if strained else []
