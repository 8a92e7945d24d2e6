"""The fit again without each study in turn."""

from collections.abc import Iterable
from typing import Any

from nmafit.analyses.answer import Answer
from nmafit.analyses.refits import Refit, refit_ess, spec_for_refit
from nmafit.analyses.shifts import shift_tables
from nmafit.data.columns.cells import heading_key, name_key
from nmafit.errors import InputError
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
from nmafit.model.covariates.covariate import BASELINE_RISK
from nmafit.model.evidence import with_arms
from nmafit.spec import Spec
from nmafit.spec.options import Options
from nmafit.table import Table

LEAVE_OUT_ESS = 2000
OF_POPULATIONS = ("target_study", "target_baseline", "target_treatment", "survival_in")
"""Like `target`, these change no effect, and may name the study that is left out."""


def leave_one_out(fit: Fitted) -> dict[str, Table]:
    network, used = fit.network, set(fit.model.network.studies)
    if len(used) < 2:
        raise InputError(f"{network.source} has one usable study, so none can be left out.")
    spec = spec_for_refit(fit, **_held_still(fit), **dict.fromkeys(OF_POPULATIONS), target={})
    refits = [
        Refit(name, with_arms(network, network.study != study), _unweighted(spec, name), may_be_refused=True)
        for study, name in enumerate(network.studies)
        if name in used or fit.spec.bridge.is_used
    ]
    studies, effects = shift_tables(fit, refits, refit_ess(fit, LEAVE_OUT_ESS), "study", "(none)")
    return {"studies": studies.replace(title="Leaving out each study"), "effects": effects}


def _held_still(fit: Fitted) -> dict[str, Any]:
    """Defaults that follow the data, as options: else they would move with each study, and pass for its influence."""
    regression, options = fit.spec.regression, dict[str, Any]()
    extras: Any = fit.model.extras
    if len(taus := [used for used in fit.model.priors if used.parameter.startswith("tau")]) == 1 and taus[0].is_default:
        options["prior_tau"] = str(taus[0].prior)
    if "settings" in extras:
        options["at"] = _stated(extras["settings"][0].values, regression.at)
    if regression.baseline_risk:
        options["at"] = _stated(
            {BASELINE_RISK: extras[BASELINE_RISK].centre}, options.get("at", regression.at), regression.centre
        )
    if fit.spec.population.adjust:
        adjustment = extras["adjustment"]
        centres = dict(zip(adjustment.covariates.names, adjustment.centre, strict=True))
        options["centre"] = _stated(centres, regression.centre, regression.at)
    return options


def _stated(values: dict[str, float], given: dict[str, str], elsewhere: Iterable[str] = ()) -> dict[str, str]:
    """The given option, with these values for any covariate that neither it nor another option names."""
    known = set(map(heading_key, [*given, *elsewhere]))
    return {name: repr(float(value)) for name, value in values.items() if heading_key(name) not in known} | given


def _unweighted(spec: Spec, study: str) -> Spec:
    """Without the weights that name this study."""
    return spec.replace(
        **{
            option: {name: value for name, value in spec.value_of(option).items() if name_key(name) != name_key(study)}
            for option in ("quality", "power_prior")
        }
    )


def run(subject: LazyFit, options: Options) -> Answer:
    from nmafit.analyses.shifts import shift_findings

    tables = leave_one_out(subject.fit)
    return Answer(tables, shift_findings(tables["studies"], "study", "Leaving out {}"))
