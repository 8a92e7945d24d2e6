"""Meta-regression (NICE TSD 3), and slopes across studies and within arms (Thom et al. 2015)."""

from typing import NamedTuple

from nmafit.arrays import Ints
from nmafit.data.columns.cells import heading_key
from nmafit.data.network import Network
from nmafit.errors import InputError, blaming, listing
from nmafit.model.builder import ModelBuilder
from nmafit.model.control import require_control
from nmafit.model.covariates.covariate import BASELINE_RISK, Covariate
from nmafit.model.covariates.interactions import sharing_sentence
from nmafit.model.covariates.patient_rows import add_patients, has_normal_rows
from nmafit.model.covariates.separation import label_separation
from nmafit.model.covariates.settings import add_settings
from nmafit.model.covariates.slopes import Slopes
from nmafit.model.covariates.terms import Terms
from nmafit.model.outcomes.scale import family_of
from nmafit.spec import Spec
from nmafit.spec.options import flag_of


class Roles(NamedTuple):
    """The covariates of each option of the same name."""

    across: list[Covariate]
    within: list[Covariate]
    regress: list[Covariate]
    interact: list[Covariate]


def add_regression(builder: ModelBuilder) -> None:
    """Adds every slope and interaction but that on the baseline risk, and the likelihood of any patient rows."""
    terms = Terms(builder)
    if builder.spec.regression.has_covariates:
        roles = _find_roles(terms)
        _check_roles(terms, roles)
        _add_terms(terms, roles)
        _describe(terms, roles)
        _note_limits(terms, roles)
    _check_stated_values(terms)
    _note_idle_options(terms)
    add_settings(builder, terms.added)
    columns: dict[tuple[str, str, bool], Ints] = {
        (term.covariate.name, term.level, bool(term.groups)): term.columns for term in terms.added
    }
    bases = {term.covariate.name: term.covariate.groups[0] for term in terms.added if term.covariate.groups}
    builder.keep(Slopes(columns, bases))
    if models_patients(builder.network):
        design = terms.row_design()
        add_patients(builder, design)
        label_separation(builder, terms.added, design)


def models_patients(network: Network) -> bool:
    """Whether there are patient rows that no other part of the model takes."""
    family = family_of(network.kind)
    return bool(network.patients) and family.part is None and family.natural_scale is not None


def _find_roles(terms: Terms) -> Roles:
    """A covariate of --interact that varies within no arm can only be one of meta-regression."""

    def named_in(option: str) -> list[Covariate]:
        with blaming(option):
            return list(dict.fromkeys(map(terms.covariate, terms.builder.spec.value_of(option))))

    across, within, interact, regress = map(named_in, ("across", "within", "interact", "regress"))
    regress += [covariate for covariate in interact if not covariate.varies_within_arms and covariate not in regress]
    return Roles(across, within, regress, [covariate for covariate in interact if covariate.varies_within_arms])


def _check_roles(terms: Terms, roles: Roles) -> None:
    builder, spec = terms.builder, terms.builder.spec
    for option, covariates in (("within", roles.within), ("interact", roles.interact)):
        for covariate in covariates:
            if reason := why_not_within(covariate):
                raise InputError(reason, option=option)
    for covariate in roles.across:
        is_pooled = spec.regression.pool_slopes and covariate in roles.within
        if (reason := why_not_across(spec, covariate)) and not is_pooled:
            raise InputError(reason, option="across")
    for covariate in roles.interact:
        if covariate not in roles.within and not terms.groups.has_control:
            reason = f"without --within {covariate.name}, the covariate has no slope under it"
            require_control(builder.network, spec, reason)


def _add_terms(terms: Terms, roles: Roles) -> None:
    pool_slopes = terms.builder.spec.regression.pool_slopes
    on_baseline, on_effects = (roles.across, roles.within, False), (roles.regress, roles.interact, True)
    for of_studies, of_patients, is_interaction in (on_baseline, on_effects):
        for covariate in dict.fromkeys(of_studies + of_patients):
            if pool_slopes and covariate in of_patients:
                terms.add(covariate, "pooled", is_interaction)
                continue
            if covariate in of_studies:
                terms.add(covariate, "across", is_interaction)
            if covariate in of_patients:
                terms.add(covariate, "within", is_interaction)
    terms.even_out_priors()
    terms.report_ecological_bias()


def why_not_within(covariate: Covariate) -> str | None:
    """Why these data cannot give the covariate a slope within arms; None if they can."""
    if not covariate.varies_within_arms:
        return (
            f"--within {covariate.name} needs patient rows (--ipd) in which {covariate.name} varies within an arm. "
            "For study means, use --regress."
        )
    if not models_patients(network := covariate.network):
        return f"Patients' covariates enter {network.kind} outcomes through --adjust, not --within or --interact."
    return None


def why_not_across(spec: Spec, covariate: Covariate) -> str | None:
    """Why these data and baselines cannot give the covariate a slope on the baseline; None if they can."""
    is_related = spec.bridge.baseline_model != "unrelated"
    if covariate.exceeds_rounding(covariate.by_arm - (covariate.by_arm[0] if is_related else covariate.by_study)):
        return None
    if is_related:
        return f"{covariate.name} is the same in every arm, so it has no slope across studies."
    return (
        f"--across {covariate.name} would do nothing: it is the same in all arms of a study, and unrelated baselines "
        "absorb it. Give --baseline exchangeable, or --regress to let it change treatment effects."
    )


def _describe(terms: Terms, roles: Roles) -> None:
    builder = terms.builder
    across, within, regress, interact = (" + ".join(covariate.name for covariate in role) for role in roles)
    if builder.spec.regression.pool_slopes:
        level, source = "pooled", "with one coefficient within and across studies, which assumes no ecological bias"
    else:
        level, source = "within-arm", "estimated from differences between the patients of an arm (Thom et al. 2015)"
    if across:
        methods = f"Each arm's outcome was regressed on its mean of {across} (Thom et al. 2015)."
        builder.describe(f"across-study slopes on {across}", methods)
    if within:
        builder.describe(f"{level} slopes on {within}", f"Patients' outcomes were regressed on {within}, {source}.")
    if interact:
        methods = f"Treatment interacted with patients' {interact}, {source}."
        builder.describe(f"{level} interactions with {interact}", methods)
    if regress:
        methods = f"Effects were regressed on each study's mean of {regress} (NICE DSU Technical Support Document 3)."
        builder.describe(f"meta-regression on {regress}", methods)
    if (interact or regress) and len(builder.network.treatments) > 2:
        builder.describe("", sharing_sentence(terms.groups, "were"))
        options = "--interactions and --control change" if terms.groups.has_control else "--interactions changes"
        builder.note(f"{sharing_sentence(terms.groups, 'are')} {options} this.")


def _note_limits(terms: Terms, roles: Roles) -> None:
    builder = terms.builder
    if alone := [covariate.name for covariate in roles.interact if covariate not in roles.within]:
        builder.note(
            f"With no --within slope on {listing(alone)}, the interaction also takes up any effect that the covariate "
            "has under the control, and is then no measure of effect modification."
        )
    if builder.spec.regression.pool_slopes:
        return
    for covariate in roles.regress:
        if covariate.exceeds_rounding(covariate.by_arm - covariate.by_study):
            builder.note(f"{covariate.name} differs between arms, so meta-regression uses each study's mean.")
    if roles.across and builder.spec.bridge.baseline_model == "unrelated":
        builder.note(
            "While baselines are unrelated, --across slopes rest only on differences between the arms of a study."
        )


def _check_stated_values(terms: Terms) -> None:
    """Refuses values for covariates that are not in the model."""
    options = terms.builder.spec.regression
    modifiers = [term for term in terms.added if term.groups]
    centred = [term for term in terms.added if term.level != "within" or term.covariate.groups]
    for option, used, role in (
        ("at", modifiers, "change treatment effects; name it in --regress or --interact"),
        ("centre", centred, "enter across studies; name it in --regress or --across"),
        ("categorical", terms.added, "enter the model"),
    ):
        known = {heading_key(term.covariate.name) for term in used}
        if options.baseline_risk:
            known.add(heading_key(BASELINE_RISK))
        for name in options.value_of(option):
            if heading_key(name) not in known:
                raise InputError(f"{flag_of(option)} names {name}, which does not {role}.", option=option)


def _note_idle_options(terms: Terms) -> None:
    builder, options = terms.builder, terms.builder.spec.regression
    has_modifiers = any(term.groups for term in terms.added)
    idle = []
    if not has_normal_rows(builder):
        idle += ["sigma", "prior_sigma"]
    if not (has_modifiers or options.baseline_risk):
        idle.append("interactions")
    if not any(term.level == "pooled" for term in terms.added):
        idle.append("pool_slopes")
    if not terms.added:
        idle.append("impute_covariates")
    if options.prior_slope or not terms.added:
        idle.append("slope_scale")
    if not (terms.added or options.baseline_risk):
        idle.append("prior_slope")
    if not (has_modifiers and options.interactions == "exchangeable"):
        idle.append("prior_slope_sd")
    unused = [flag_of(option) for option in options.given() if option in idle]
    categorical = {term.covariate.name for term in terms.added if term.covariate.groups}
    with blaming("group_order"):
        ordered = [builder.network.column_name(name) for name in options.group_order]
    unused += [f"--group-order {name}" for name in ordered if name not in categorical]
    if unused:
        builder.note(f"This model has no use for {listing(unused)}.")
