"""The fit again without each study in turn."""

from nmafit.analyses.answer import Answer
from nmafit.analyses.refits import Refit, refit_ess, spec_for_refit
from nmafit.analyses.shifts import shift_tables
from nmafit.data.columns.cells import name_key
from nmafit.errors import InputError
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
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
        raise InputError(f"{network.source} has one usable study, so none can be left out.", source=network.source)
    spec = spec_for_refit(fit, **dict.fromkeys(OF_POPULATIONS), target={})
    # Defaults that follow the data would move with each study, and pass for its influence.
    for part in fit.model.parts:
        spec = spec.replace(**part.pinned_options(spec))
    refits = [
        Refit(name, with_arms(network, network.study != study), _unweighted(spec, name), may_be_refused=True)
        for study, name in enumerate(network.studies)
        if name in used or fit.spec.bridge.is_used
    ]
    studies, effects = shift_tables(fit, refits, refit_ess(fit, LEAVE_OUT_ESS), "study", "(none)")
    return {"studies": studies.replace(title="Leaving out each study"), "effects": effects}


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
