"""Adds the regression of ML-NMR to a model: its coefficients, their priors, and what a reader must know of them."""

from dataclasses import replace

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.data.network import Network
from nmafit.errors import InputError, listing
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.control import require_control
from nmafit.model.covariates.adjustment.covariates import Covariates, find_covariates
from nmafit.model.covariates.adjustment.information import judge_coefficients
from nmafit.model.covariates.adjustment.part import Adjustment
from nmafit.model.covariates.adjustment.target import target_notes
from nmafit.model.covariates.adjustment.terms import find_terms, shared_modifiers
from nmafit.model.covariates.interactions import even_out_prior
from nmafit.model.covariates.values import stated_number
from nmafit.model.identification import leans_on, null_space
from nmafit.model.priors import normal
from nmafit.spec.options import flag_of

SLOPE_SD = 2.5
"""By default, for one SD of a covariate, on the link scale."""
NORMAL_SLOPE_SD = 10
"""The same for a continuous outcome, in units of its largest SD or difference."""
AGGREGATE_SLOPE_SD = 1.0
"""The same, on a curved link, where no patient rows inform the coefficient. An absurd slope with an absurd effect
can match an arm's average risk, and a vague prior would put most of its weight there."""


def add_adjustment(builder: ModelBuilder) -> Adjustment:
    """Adds the coefficients, and their part in each arm's `eta`."""
    network, options = builder.network, builder.spec.population
    covariates = find_covariates(network, options.adjust)
    terms = find_terms(builder, covariates)
    everyone = covariates.pooled(np.ones(len(network), bool))
    centre, unit = _centre(builder, covariates, everyone.mean), everyone.sd
    columns = len(builder.names) + np.arange(len(terms.names))
    adjustment = Adjustment(network, options, covariates, terms, columns, centre, unit, np.eye(len(columns)))
    # The combinations of coefficients that patient rows see, as rows; and those that they do not, as columns.
    within = np.asarray(np.linalg.qr(adjustment.patient_rows(), mode="r"))
    between = null_space(within)
    lacks_patients = leans_on(np.eye(len(columns)), between)
    mean, sd = _priors(builder, adjustment, lacks_patients)
    builder.add_columns([f"slope[{name}]" for name in terms.names], None, mean, sd**-2)
    _do_without_control(builder, adjustment, lacks_patients, np.count_nonzero(within, axis=0) > 0)
    builder.informed.append(Linear(columns, within))
    builder.set_design(columns, adjustment.rows(covariates.means, network.treatment))
    for name, column, covariate in zip(terms.names, columns.tolist(), terms.covariate, strict=True):
        builder.report("slopes", name, [column], 1 / unit[covariate])
    averaged = adjustment.integrated & (not builder.outcome.has_units)
    adjustment = replace(adjustment, seen=judge_coefficients(builder, columns, terms, between, averaged))
    _describe(builder, adjustment, bool(averaged.any()))
    _note_limits(builder, adjustment)
    builder.note(*target_notes(network, covariates, options))
    builder.keep(adjustment)
    return adjustment


def _centre(builder: ModelBuilder, covariates: Covariates, mean: Floats) -> Floats:
    """(covariates,): as --at or --centre states, or else the mean."""
    centre = mean.copy()
    for option in ("centre", "at"):
        for name, text in builder.spec.value_of(option).items():
            centre[covariates.index(name, flag_of(option))] = stated_number(option, name, text)
    return centre


def _priors(builder: ModelBuilder, adjustment: Adjustment, lacks_patients: Bools) -> Floats:
    """(2, terms): the mean and SD of each coefficient, for one SD of its covariate."""
    options, terms, has_units = builder.spec.regression, adjustment.terms, builder.outcome.has_units
    if options.slope_scale and options.prior_slope:
        raise InputError("Give --prior-slope or --slope-scale, not both.", option="slope_scale")
    usual_sd = NORMAL_SLOPE_SD * outcome_yardstick(builder.network, builder.unit()) if has_units else SLOPE_SD
    priors = []
    for name, covariate, lacks in zip(terms.names, terms.covariate, lacks_patients, strict=True):
        label, sd = f"coefficients of {adjustment.covariates.names[covariate]}", options.slope_scale or usual_sd
        if options.prior_slope:
            label = "each slope and interaction"
        elif lacks and not has_units and not options.slope_scale:
            label, sd = f"{name}, which no patient rows inform", AGGREGATE_SLOPE_SD
        priors.append(builder.prior("prior_slope", label, normal(0, sd / adjustment.unit[covariate])).prior.values)
    return np.array(priors).T * adjustment.unit[terms.covariate]


def outcome_yardstick(network: Network, effect_unit: float) -> float:
    """For a continuous outcome: the largest SD of an arm's patients, or the yardstick of effects if that is larger."""
    return float(np.nanmax([effect_unit, *(network.column("se") * np.sqrt(network.column("n")))]))


def _do_without_control(builder: ModelBuilder, adjustment: Adjustment, lacks_patients: Bools, varies: Bools) -> None:
    """Where no control is known, asks for it or keeps the reference from mattering.

    `lacks_patients` and `varies` (terms,) say which coefficients the patient rows cannot identify, and which they
    touch at all. On a curved link, an interaction that they cannot identify is drawn towards the control's slope.
    """
    terms, spec = adjustment.terms, builder.spec
    for covariate, groups in terms.groups.items():
        if groups.has_control or not groups.names:
            continue
        chosen = terms.covariate == covariate
        is_integrated = varies[chosen].any() or spec.regression.prior_slope is not None
        if lacks_patients[chosen].any() and is_integrated and not builder.outcome.has_units:
            name = adjustment.covariates.names[covariate]
            reason = f"a treatment whose slope on {name} no patient rows inform is drawn towards the control's"
            require_control(builder.network, spec, reason)
        slope, interactions = np.split(adjustment.columns[chosen], [1])
        even_out_prior(builder, interactions, slope)


def _describe(builder: ModelBuilder, adjustment: Adjustment, has_integrals: bool) -> None:
    covariates, terms, regression = adjustment.covariates, adjustment.terms, builder.spec.regression
    values = ", ".join(f"{name} {value:.4g}" for name, value in zip(covariates.names, adjustment.centre, strict=True))
    place = "these covariates" if regression.centre or regression.at else "the network's mean covariates"
    conditional = f"Effects are conditional, at {place}: {values}."
    builder.note(conditional)
    methods = [
        f"We adjusted for {', '.join(covariates.names)} by multilevel network meta-regression (Phillippo et al. 2020)."
    ]
    if has_integrals:
        methods.append("Each aggregate arm's likelihood was averaged over its covariates, by quasi-Monte Carlo.")
    if modifiers := [covariates.names[index] for index, groups in terms.groups.items() if groups.names]:
        methods.append(f"Treatment interacted with {', '.join(modifiers)}.")
    if sharing := shared_modifiers(builder, terms):
        methods.append(f"These treatments were assumed to share their effect modifiers: {sharing}.")
        builder.note(f"These treatments are assumed to share their effect modifiers: {sharing}.")
    builder.describe(f"adjusted for {listing(covariates.names)}", " ".join([*methods, conditional]))
    origin = next((groups.control for groups in terms.groups.values() if groups.names), builder.reference_name)
    if origin != builder.reference_name:
        builder.note(f"Slopes are those under {origin}, and interactions are measured against it.")


def _note_limits(builder: ModelBuilder, adjustment: Adjustment) -> None:
    network, covariates, regression = builder.network, adjustment.covariates, builder.spec.regression
    if (regression.centre or regression.at) and (beyond := covariates.outside(adjustment.centre)):
        builder.note(f"The effects are extrapolated beyond the patient data: {'; '.join(beyond)}.")
    for study in np.unique(network.study[~covariates.observed]):
        if beyond := covariates.outside(covariates.pooled(network.study == study).mean):
            builder.note(
                f"{network.studies[study]} lies outside the patient data: {'; '.join(beyond)}. Check that both use "
                "the same units; if they do, the adjustment extrapolates."
            )
    if builder.outcome.has_units:
        return
    if (contrasts := network.of_kind("contrast")).any():
        builder.note(
            f"{network.where(contrasts)}: contrasts are taken as conditional effects at their arms' mean covariates. "
            "An unadjusted ratio is marginal, and nearer to no effect where the covariates are strongly prognostic."
        )
    if adjustment.integrated.any() and not len(covariates.rows):
        builder.note("With no patient rows, covariates are normal or binary and uncorrelated unless options say more.")
