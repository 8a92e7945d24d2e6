"""The variance of each arm's random effect, where only differences within a study count."""

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.data.network import Network
from nmafit.model.evidence import single_arms


def arm_variances(network: Network, heterogeneity: str) -> Floats:
    """In units of tau squared, where only differences within a study count."""
    if heterogeneity == "correlated":
        # Half the variance on every arm gives each contrast tau^2, and any two a correlation of a half.
        return np.full(len(network), 0.5)
    variance = np.ones(len(network))
    variance[baseline_arms(network)] = 0
    return variance + single_arms(network)


def baseline_arms(network: Network) -> Ints:
    """Each study's first-listed arm or, for contrasts, the arm that they are measured from."""
    arms = network.first_arm.copy()
    stated = np.flatnonzero(network.of_kind("contrast") & np.isnan(network.column("diff")))
    arms[network.study[stated]] = stated
    return arms
