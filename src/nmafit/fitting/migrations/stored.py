"""What a migration is given, and gives back."""

from dataclasses import dataclass

from nmafit.arrays import Floats
from nmafit.data.network import Network
from nmafit.spec import Spec


@dataclass(frozen=True, eq=False)
class StoredFit:
    network: Network
    spec: Spec
    """With the defaults of the release that saved it."""
    priors: list[tuple[str, tuple[float, ...]]]
    """Each distinct prior's family and values, sorted."""
    theta_names: tuple[str, ...]
    phi_names: tuple[str, ...]
    theta: Floats
    """(chains, draws, theta)"""
    phi: Floats
    """(chains, draws, phi)"""
    reported: dict[str, Floats]
    """(chains, draws) of each effect and reported parameter, by name."""
    notes: tuple[str, ...] = ()
    """As they were saved. A step drops one that it has made false."""
