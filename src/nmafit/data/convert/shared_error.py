"""The error of a pooled SD, which all of a study's standardised differences share."""

import numpy as np

from nmafit.arrays import Bools
from nmafit.data.network import Network

LOADING = "hedges_loading"
"""The column of g/√(2N). Where a study has it, its arms' covariance is diag(1/n) plus this column's outer product."""


def loaded_arms(network: Network) -> Bools:
    """The arms of the studies that have a loading."""
    given = np.isfinite(network.column(LOADING))
    arms = network.by_study(given) > 0
    if (lacking := arms & ~(given & (network.column("n") > 0) & network.of_kind("contrast"))).any():
        raise network.error(lacking, f"a study with `{LOADING}` must give contrasts, with that and n on every row.")
    if arms.any() and network.patients:
        raise network.error(arms, "standardised differences cannot be fitted beside patient rows.")
    return arms


def loading_notes(network: Network) -> list[str]:
    """Says what still reads `se`, and how far that is from the exact covariance."""
    if not (loaded := loaded_arms(network)).any():
        return []
    n, loading, squared = network.column("n"), network.column(LOADING), network.column("se") ** 2
    base = np.isnan(network.column("diff"))
    arm_variance = np.where(base, np.nan_to_num(squared), squared - network.by_study(np.nan_to_num(squared) * base))
    gap = 0.0
    for study in set(network.study[loaded].tolist()):
        arms = network.arms_of(study)
        first, second = (arms[side] for side in np.triu_indices(len(arms), 1))
        exact = 1 / n[first] + 1 / n[second] + (loading[first] - loading[second]) ** 2
        gap = np.abs(np.sqrt((arm_variance[first] + arm_variance[second]) / exact) - 1).max(initial=gap)
    return [
        f"{network.where(loaded)}: the Bayesian fit uses the exact covariance of Hedges' g, from n and `{LOADING}`. "
        "Studies' own intervals, classical estimates and simulated data use the nearest that independent arms could "
        f"give, in which no pair's SE is off by more than {percent(gap)}."
    ]


def percent(gap: float) -> str:
    """A share as a percentage, rounded up to one decimal so that it is a bound."""
    return f"{np.ceil(gap * 1000) / 10:g}%"
