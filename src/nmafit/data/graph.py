"""Which treatments the studies link."""

import numpy as np

from nmafit.arrays import Ints
from nmafit.data.network import Network


def connected_parts(network: Network) -> Ints:
    """Each treatment's part of the network. Parts are numbered from 0, in the order of the treatments."""
    # Union-find: each treatment points towards the one that stands for its part.
    parent = list(range(len(network.treatments)))

    def root(treatment: int) -> int:
        while parent[treatment] != treatment:
            parent[treatment] = parent[parent[treatment]]
            treatment = parent[treatment]
        return treatment

    firsts = network.treatment[network.first_arm][network.study]
    for first, other in set(zip(firsts.tolist(), network.treatment.tolist(), strict=True)):
        parent[root(first)] = root(other)
    number: dict[int, int] = {}
    return np.array([number.setdefault(root(treatment), len(number)) for treatment in range(len(parent))], np.intp)
