"""Options for a broken network that would be ignored, or would give a wrong answer together."""

from nmafit.data.network import Network
from nmafit.errors import InputError
from nmafit.model.evidence import trial_arms
from nmafit.model.outcomes.scale import family_of
from nmafit.spec import Spec


def check_options(network: Network, spec: Spec) -> None:
    bridge = spec.bridge
    if bridge.prior_baseline_sd and bridge.baseline_model not in ("exchangeable", "exchangeable-trials", "predicted"):
        raise InputError(
            "--prior-baseline-sd needs --baseline exchangeable, exchangeable-trials or predicted.",
            option="prior_baseline_sd",
        )
    if bridge.prior_design_sd and not bridge.design_effects:
        raise InputError("--prior-design-sd needs --design-effects.", option="prior_design_sd")
    if bool(bridge.match_on) != (bridge.baseline_model == "matched"):
        raise InputError("--baseline matched and --match-on need each other.", option="baseline")
    if bridge.is_used and (cause := _obstacle(network, spec)):
        flag = (
            "--constructed-control" if bridge.baseline_model == "unrelated" else f"--baseline {bridge.baseline_model}"
        )
        raise InputError(f"{flag} {cause}.")


def _obstacle(network: Network, spec: Spec) -> str | None:
    bridge, regression, is_cut = spec.bridge, spec.regression, spec.bridge.is_cut
    obstacles = {
        f"needs each arm's own outcome, and {network.source} has only contrasts": network.kind == "contrast",
        f"takes continuous, binary and count outcomes, not {network.kind}": not family_of(network.kind).has_one_number,
        "needs trials, and every study has one arm": is_cut and (network.arm_counts == 1).all(),
        "needs randomised trials, and `design` says that no study is one; --ignore-columns design counts them all": (
            is_cut and not trial_arms(network).any()
        ),
        "cannot be combined with class or component models, which join a network in their own "
        "way": spec.structure.is_used,
        "cannot be combined with an inconsistency model, which tests randomised evidence": spec.consistency.is_relaxed,
        "cannot be combined with population adjustment": spec.population.adjust,
        "needs a link without bounds, such as logit": (
            is_cut and network.kind == "binary" and spec.link in ("log", "identity")
        ),
        "keeps single arms from informing the baselines, which --across would undo: use --baseline predicted": (
            bridge.baseline_model == "exchangeable-trials" and regression.across
        ),
        "keeps single arms from informing the baselines, which --pool-slopes would undo": (
            bridge.baseline_model == "exchangeable-trials" and regression.pool_slopes and regression.within
        ),
        "takes its covariates from --match-on, not --across": bridge.baseline_model == "matched" and regression.across,
        "cannot pool slopes, since the trials' own fit has none across studies": bridge.predicts
        and regression.pool_slopes,
        "and --constructed-control each supply the missing control arms: choose one": (
            bridge.predicts and bridge.constructed_control is not None
        ),
        "fits the trials alone, so --design-effects and --tau-by need --baseline exchangeable": (
            bridge.predicts and (bridge.design_effects or bridge.tau_by is not None)
        ),
    }
    return next((cause for cause, applies in obstacles.items() if applies), None)
