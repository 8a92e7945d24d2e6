"""Where consistency can be checked: which models allow it, and which comparisons lie on a loop."""

from nmafit.data.graph import connected_parts
from nmafit.data.network import Network
from nmafit.data.pairs import Pairs
from nmafit.data.regimens import as_regimens
from nmafit.errors import InputError
from nmafit.model.admission import admitted
from nmafit.model.compatibility import require_compatible
from nmafit.model.evidence import with_arms
from nmafit.spec import Spec


def require_consistency(spec: Spec) -> None:
    """Refuses a model that already relaxes consistency."""
    if spec.consistency.is_relaxed:
        raise InputError(
            "This check starts from the consistency model: leave out --split and --inconsistency.", option="split"
        )


def require_plain_comparisons(network: Network, spec: Spec) -> None:
    """Refuses whatever an inconsistency model would: a check of consistency makes the same demands."""
    require_compatible(network, spec.replace(inconsistency="ume", split=()))


def network_to_relax(network: Network, spec: Spec) -> Network:
    """The studies that a check of consistency refits: in an add-on design, with whole regimens as treatments."""
    require_consistency(spec)
    regimens = as_regimens(admitted(network, spec)[0])
    require_plain_comparisons(regimens, spec)
    return regimens


def splittable(pairs: Pairs) -> list[int]:
    """The comparisons whose treatments stay joined without the studies that have both (van Valkenhoef et al. 2016)."""
    return [comparison for comparison in range(len(pairs.treatment)) if has_indirect(pairs, comparison)]


def inconsistency_freedom(pairs: Pairs) -> int:
    """The number of ways in which designs can disagree."""
    treatments = len(pairs.network.treatments)
    return sum(len(design) - 1 for design in pairs.designs) - (treatments - 1 - connected_parts(pairs.network).max())


def has_indirect(pairs: Pairs, comparison: int) -> bool:
    """Whether its two treatments stay joined without the studies that have both."""
    others = ~pairs.arms_with(comparison)
    if not others.any():
        return False
    parts = connected_parts(with_arms(pairs.network, others))
    return parts[pairs.treatment[comparison]] == parts[pairs.against[comparison]]
