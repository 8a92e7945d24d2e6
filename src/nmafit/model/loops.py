"""Where consistency can be checked: which models allow it, and which comparisons lie on a loop."""

from nmafit.data.graph import connected_parts
from nmafit.data.network import Network
from nmafit.data.pairs import Pairs
from nmafit.data.regimens import as_regimens
from nmafit.errors import InputError
from nmafit.model.evidence import is_add_on, with_arms
from nmafit.spec import Spec


def require_consistency(spec: Spec) -> None:
    if spec.consistency.is_relaxed:
        raise InputError(
            "This check starts from the consistency model: leave out --split and --inconsistency.", option="split"
        )


def require_plain_comparisons(network: Network, spec: Spec) -> None:
    """Refuses models in which something other than a study's own comparison of two treatments informs an effect."""
    if spec.structure.is_used:
        raise InputError("Inconsistency checks need unrelated treatments: leave out classes and components.")
    if spec.bridge.is_used:
        raise InputError(
            "Inconsistency checks set randomised comparisons against each other, so they need unrelated baselines: "
            "leave out --baseline and --constructed-control.",
            option="baseline",
        )
    if spec.regression.baseline_risk:
        raise InputError(
            "Inconsistency checks move each study's control arm, so they cannot be run with --baseline-risk.",
            option="baseline_risk",
        )
    if is_add_on(network):
        raise InputError(
            f"Inconsistency checks need one effect for each treatment, but {network.source} is an add-on design. "
            "`nmafit nodesplit` and `nmafit inconsistency` compare whole regimens, once `terms` is left out "
            "with --ignore-columns terms.",
            option="ignore_columns",
            source=network.source,
        )


def network_to_relax(network: Network, spec: Spec) -> Network:
    """The network that a check of consistency refits: in an add-on design, that of whole regimens."""
    require_consistency(spec)
    regimens = as_regimens(network)
    require_plain_comparisons(regimens, spec)
    return regimens


def splittable(pairs: Pairs) -> list[int]:
    """The comparisons whose treatments stay joined without the studies that have both (van Valkenhoef 2016)."""
    return [comparison for comparison in range(len(pairs.treatment)) if has_indirect(pairs, comparison)]


def inconsistency_freedom(pairs: Pairs) -> int:
    """The number of ways in which designs can disagree."""
    treatments = len(pairs.network.treatments)
    return sum(len(design) - 1 for design in pairs.designs) - (treatments - 1 - connected_parts(pairs.network).max())


def has_indirect(pairs: Pairs, comparison: int) -> bool:
    others = ~pairs.arms_with(comparison)
    if not others.any():
        return False
    parts = connected_parts(with_arms(pairs.network, others))
    return parts[pairs.treatment[comparison]] == parts[pairs.against[comparison]]
