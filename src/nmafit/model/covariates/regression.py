"""Covariates and patient rows."""

from nmafit.data.columns.cells import heading_key
from nmafit.data.network import Network
from nmafit.errors import InputError, listing
from nmafit.model.builder import ModelBuilder
from nmafit.model.covariates.covariate import BASELINE_RISK, Covariate
from nmafit.model.covariates.patient_rows import add_patients
from nmafit.model.covariates.separation import label_separation
from nmafit.model.covariates.settings import add_settings
from nmafit.model.covariates.slopes import Slopes
from nmafit.model.covariates.terms import Terms
from nmafit.spec import Spec


def add_regression(builder: ModelBuilder) -> None:
    options, terms = builder.spec.regression, Terms(builder)
    if options.has_covariates:
        _add_terms(terms)
    _check_options(terms)
    add_settings(builder, terms.added)
    builder.keep(Slopes({(term.covariate.name, term.level, bool(term.groups)): term.columns for term in terms.added}))
    if models_patients(builder.network):
        add_patients(builder, design := terms.row_design())
        label_separation(builder, terms.added, design)


def models_patients(network: Network) -> bool:
    """Whether there are patient rows that no other part of the model takes."""
    return bool(network.patients) and network.kind in ("continuous", "binary", "rate")


def _add_terms(terms: Terms) -> None:
    builder, options = terms.builder, terms.builder.spec.regression
    across, within, interact, regress = (
        dict.fromkeys(map(terms.covariate, names))
        for names in (options.across, options.within, options.interact, options.regress)
    )
    for covariate in [one for one in interact if not one.varies_within_arms]:
        del interact[covariate]
        regress[covariate] = None
    for covariate in within | interact:
        if reason := why_not_within(covariate):
            raise InputError(reason)
    for covariate in across:
        if (reason := why_not_across(builder.spec, covariate)) and not (options.pool_slopes and covariate in within):
            raise InputError(reason)
    for between, inside, on_effects in ((across, within, False), (regress, interact, True)):
        for covariate in between | inside:
            if options.pool_slopes and covariate in inside:
                terms.add(covariate, "pooled", on_effects)
                continue
            if covariate in between:
                terms.add(covariate, "across", on_effects)
            if covariate in inside:
                terms.add(covariate, "within", on_effects)
    terms.report_ecological_bias()
    _describe(terms, *([one.name for one in held] for held in (across, within, interact, regress)))


def why_not_within(covariate: Covariate) -> str | None:
    if not covariate.varies_within_arms:
        return (
            f"--within {covariate.name} needs patient rows (--ipd) in which {covariate.name} varies within an arm. "
            "For study means, use --regress."
        )
    if not models_patients(network := covariate.network):
        return f"Patients' covariates enter {network.kind} outcomes through --adjust, not --within or --interact."
    return None


def why_not_across(spec: Spec, covariate: Covariate) -> str | None:
    is_related = spec.bridge.baseline_model != "unrelated"
    if covariate.exceeds_rounding(covariate.by_arm - (covariate.by_arm[0] if is_related else covariate.by_study)):
        return None
    if is_related:
        return f"{covariate.name} is the same in every arm, so it has no slope across studies."
    return (
        f"--across {covariate.name} would do nothing: it is the same in all arms of a study, and unrelated baselines "
        "absorb it. Give --baseline exchangeable, or --regress to let it change treatment effects."
    )


def _describe(terms: Terms, across: list[str], within: list[str], interact: list[str], regress: list[str]) -> None:
    builder, pooled = terms.builder, terms.builder.spec.regression.pool_slopes
    phrases = (
        ("across-study slopes on", across),
        ("pooled slopes on" if pooled else "within-arm slopes on", within),
        ("pooled interactions with" if pooled else "within-arm interactions with", interact),
        ("meta-regression on", regress),
    )
    for phrase, names in phrases:
        if names:
            builder.describe(f"{phrase} {' + '.join(names)}")
    if (interact or regress) and len(builder.network.treatments) > 2:
        groups = terms.groups
        sharing = {"shared": "the same for every treatment", "class": "the same within a class"}
        builder.note(
            f"Interactions are measured against {groups.control}, and are {sharing.get(groups.kind, groups.kind)}. "
            "--interactions and --control change this."
        )
    if alone := [name for name in interact if name not in within]:
        builder.note(
            f"With no --within slope on {listing(alone)}, the interaction also takes up any effect that the covariate "
            "has under the control, and is then no measure of effect modification."
        )
    for covariate in map(terms.covariate, regress):
        if covariate.exceeds_rounding(covariate.by_arm - covariate.by_study) and not pooled:
            builder.note(f"{covariate.name} differs between arms, so meta-regression uses each study's mean.")
    if across and builder.spec.bridge.baseline_model == "unrelated" and not pooled:
        builder.note(
            "While baselines are unrelated, --across slopes rest only on differences between the arms of a study."
        )


def _check_options(terms: Terms) -> None:
    """Refuses values for covariates that are not in the model, and notes options that it has no use for."""
    builder, options = terms.builder, terms.builder.spec.regression
    modifiers = [term for term in terms.added if term.groups]
    centred = [term for term in terms.added if term.level != "within" or term.covariate.groups]
    for flag, names, used, role in (
        ("--at", options.at, modifiers, "change treatment effects; name it in --regress or --interact"),
        ("--centre", options.centre, centred, "enter across studies; name it in --regress or --across"),
        ("--categorical", options.categorical, terms.added, "enter the model"),
    ):
        known = [term.covariate.name for term in used] + [BASELINE_RISK] * options.baseline_risk
        for name in names:
            if heading_key(name) not in map(heading_key, known):
                raise InputError(f"{flag} names {name}, which does not {role}.")
    has_sigma = bool(builder.network.patients) and builder.outcome.kind == "continuous"
    is_used = {
        "sigma": has_sigma,
        "prior_sigma": has_sigma,
        "interactions": modifiers or options.baseline_risk,
        "pool_slopes": any(term.level == "pooled" for term in terms.added),
        "impute_covariates": terms.added,
        "prior_slope": terms.added or options.baseline_risk,
        "prior_slope_sd": modifiers and options.interactions == "exchangeable",
    }
    if idle := ["--" + name.replace("_", "-") for name in options.given() if not is_used.get(name, True)]:
        builder.note(f"This model has no use for {listing(idle)}.")
