"""Absolute outcomes under each treatment, for any kind of model."""

from dataclasses import replace

import numpy as np

from nmafit.analyses.effects.absolute.baseline import baseline_draws
from nmafit.analyses.effects.absolute.scale import NaturalScale
from nmafit.arrays import Floats
from nmafit.data.columns.cells import name_key
from nmafit.errors import InputError, listing, unknown
from nmafit.fitting.fitted import Fitted
from nmafit.model.effects.add_on.part import AddOn
from nmafit.notices import NOT_ESTIMABLE, Caveats
from nmafit.results.families.ordered import cutpoint_draws
from nmafit.results.outcomes import Outcomes
from nmafit.spec.decision import Absolute
from nmafit.table import show


def absolute_outcomes(fit: Fitted, options: Absolute) -> Outcomes:
    _require_one_effect_each(fit)
    threshold = _threshold(fit, options.category)
    if fit.model.outcome.kind == "survival":
        return _survival_outcomes(fit, options)
    scale, treatment = NaturalScale.of(fit, options.followup), baseline_treatment(fit, options)
    if fit.spec.population.adjust:
        return _adjusted_outcomes(fit, options, scale, threshold)
    baseline = baseline_draws(fit, options, scale, treatment)
    names, effects, caveats = effects_against(fit, options)
    effects = effects[:, baseline.kept]
    if np.isnan(effects[:, 0]).sum() == len(names) - 1:
        raise InputError(
            f"No treatment can be compared with {treatment}: choose another --baseline-treatment.",
            option="baseline_treatment",
        )
    inputs = {"baseline": baseline.draws} | {
        f"effect[{name}]": draws for name, draws in zip(names, effects, strict=True) if not np.isnan(draws[0])
    }
    eta, measure = baseline.draws + effects, scale.measure
    if fit.spec.regression.baseline_risk:
        slopes, centre = _baseline_slopes(fit, treatment)
        eta = eta + slopes[:, baseline.kept] * (baseline.draws - centre)
        inputs |= {f"effect[slope of {name}]": own[baseline.kept] for name, own in zip(names, slopes, strict=True)}
    if threshold:
        inputs["cutpoint"] = _cutpoint(fit, threshold)[baseline.kept]
        eta, measure = eta - inputs["cutpoint"], f"risk of reaching {threshold}"
    draws, limits = scale.within_range(scale.from_link(eta), names)
    level = show(float(np.median(draws[names.index(treatment)])))
    notes = [
        f"The baseline, under {treatment}, is {baseline.source}. The {measure} is then {level} (median).",
        f"The effects are {'those predicted for a new study' if options.predictive_effects else 'the mean effects'}.",
        *_scale_notes(fit),
        *limits,
    ]
    return Outcomes(names, draws, measure, caveats, baseline.kept, tuple(notes), inputs)


def _require_one_effect_each(fit: Fitted) -> None:
    if fit.spec.consistency.is_relaxed:
        raise InputError(
            "An inconsistency model gives a treatment no one effect: leave out --split, --inconsistency.",
            option="split",
        )


def gives_own_outcomes(fit: Fitted) -> bool:
    """Whether outcomes are averages over a population or over time, which the model's own options choose."""
    return fit.model.outcome.kind == "survival" or bool(fit.spec.population.adjust)


def baseline_treatment(fit: Fitted, options: Absolute) -> str:
    model = fit.model
    if model.reference is None:
        raise InputError(
            "Effects that `terms` spell out are not treatments to choose among. Add --ignore-columns terms to "
            "analyse whole regimens, or give the draws to an economic model of your own.",
            option="ignore_columns",
        )
    if options.baseline_treatment is None:
        return model.reference
    return model.effect_names[model.effect_index(options.baseline_treatment)]


def anchor(fit: Fitted, outcomes: Outcomes, options: Absolute) -> int:
    """What the others are set against: the reference or, where that has no outcome, a treatment that has."""
    known = [name for name, draws in zip(outcomes.treatments, outcomes.draws, strict=True) if not np.isnan(draws[0])]
    choices = (fit.model.reference, baseline_treatment(fit, options), *known)
    return outcomes.treatments.index(next(name for name in choices if name in known))


def outcome_index(fit: Fitted, outcomes: Outcomes, name: str) -> int:
    return outcomes.treatments.index(name) if name in outcomes.treatments else fit.model.effect_index(name)


def effects_against(fit: Fitted, options: Absolute) -> tuple[tuple[str, ...], Floats, tuple[Caveats, ...]]:
    """Names, draws (treatments, draws) against the baseline's treatment with NaN if not estimable, and caveats."""
    _require_one_effect_each(fit)
    model, names, rows = fit.model, fit.model.effect_names, fit.model.effect_rows
    base = names.index(baseline_treatment(fit, options)) if model.reference or options.given() else None
    rows = rows if base is None else rows - rows[base]
    draws, caveats = fit.combine(rows), model.caveats_of(rows)
    if options.predictive_effects and base is not None:
        draws = draws + _new_study_errors(fit, draws.shape, base)
    draws[[NOT_ESTIMABLE in caveat for caveat in caveats]] = np.nan
    return names, draws.reshape(len(names), -1), tuple(caveats)


def _new_study_errors(fit: Fitted, shape: tuple[int, ...], base: int) -> Floats:
    """For one new study with an arm on every treatment, correlated as the model says."""
    from nmafit.analyses.effects.new_study import new_study_draws
    from nmafit.model.baselines.controls import control_name

    errors, model = new_study_draws(fit, np.zeros(shape)), fit.model
    groups, reference = model.comparable(), model.effect_index(str(model.reference))
    if groups[base] != groups[reference]:
        raise InputError(
            "--predictive-effects needs a baseline treatment in the reference's part of the network.",
            option="predictive_effects",
        )
    if fit.spec.heterogeneity == "correlated":
        errors *= np.sqrt(0.5)
    elif fit.spec.heterogeneity == "uncorrelated":
        errors[base] = 0
    else:
        control = control_name(model.network, fit.spec, model.part(AddOn))
        errors[reference if control is None else model.effect_index(control)] = 0
    return errors - errors[base]


def _baseline_slopes(fit: Fitted, treatment: str) -> tuple[Floats, float]:
    """How each effect changes with the control's outcome, and the outcome at which effects are reported."""
    from nmafit.model.covariates.baseline_risk import BaselineRisk

    part = fit.model.require(BaselineRisk)
    control, centre, slopes = part.control, part.centre, part.slopes
    if treatment != control:
        raise InputError(
            f"Effects depend on the outcome under {control}, so that must be the --baseline-treatment.",
            option="baseline_treatment",
        )
    return np.tensordot(slopes, fit.posterior.phi, (1, 2)).reshape(len(slopes), -1), centre


def _threshold(fit: Fitted, category: str | None) -> str | None:
    """The category that an ordered outcome must reach to count as an event."""
    if fit.model.outcome.kind != "ordered":
        if category:
            raise InputError("--category is for ordered outcomes.", option="category")
        return None
    reached = {name_key(name): name for name in fit.model.network.categories[1:]}
    if category is None:
        raise InputError(
            f"Say which threshold is the event: give --category with one of {listing(reached.values())}.",
            option="category",
        )
    if name_key(category) not in reached:
        raise unknown("--category", category, reached.values())
    return reached[name_key(category)]


def _cutpoint(fit: Fitted, threshold: str) -> Floats:
    """How far it lies past the first threshold, which the baseline describes."""
    cutpoints = cutpoint_draws(fit)
    if threshold not in cutpoints:
        raise InputError(f"No arm ties {threshold} to the first threshold, so its risk is not estimable.")
    return cutpoints[threshold].ravel()


def _scale_notes(fit: Fitted) -> list[str]:
    outcome, notes = fit.model.outcome, []
    if outcome.kind == "ordered":
        notes.append(f"The baseline describes reaching at least {fit.model.network.categories[1]}.")
    if outcome.measure.name == "difference":
        notes.append("The contrasts are added to the baseline as they are. If they are log ratios, give --link.")
    if outcome.measure.name.startswith("standardised"):
        notes.append("The baseline and the outcomes are in standard deviations, as the effects are.")
    if fit.spec.regression.baseline_risk:
        notes.append("In each draw the effects are those at that draw's baseline.")
    if fit.spec.regression.has_covariates:
        notes.append("The effects are for the covariate values that the fit reports; the baseline must suit them.")
    return notes


def _refuse_given(options: Absolute, allowed: tuple[str, ...], instead: str) -> None:
    if given := ["--" + name.replace("_", "-") for name in options.given() if name not in allowed]:
        raise InputError(f"This model takes its absolute outcomes from {instead}: leave out {listing(given)}.")


def _survival_outcomes(fit: Fitted, options: Absolute) -> Outcomes:
    from nmafit.results.families.survival.summaries import survival_outcomes

    _refuse_given(options, (), "--survival-in and --horizon")
    return survival_outcomes(fit)


def _adjusted_outcomes(fit: Fitted, options: Absolute, scale: NaturalScale, threshold: str | None) -> Outcomes:
    from nmafit.results.families.population.outcomes import population_outcomes

    stated = () if options.baseline_outcome is None else ("baseline_outcome", "baseline_treatment")
    _refuse_given(options, ("category", *stated), "a target population, with --baseline-outcome or --target-baseline")
    treatment = baseline_treatment(fit, options)
    baseline = baseline_draws(fit, options, scale, treatment).draws if stated else None
    outcomes = population_outcomes(fit, baseline, fit.model.effect_index(treatment), threshold)
    inputs = {
        f"{group.removesuffix('s')}[{number}]": draws
        for group, rows in outcomes.inputs.items()
        for number, draws in enumerate(rows, 1)
    }
    return replace(outcomes, inputs=inputs)
