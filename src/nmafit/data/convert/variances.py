"""Splits the variances of a study's pairwise contrasts among its arms."""

import numpy as np

from nmafit.arrays import Floats, Ints


def arm_variances(first: Ints, second: Ints, variance: Floats, arms: int) -> Floats | None:
    """The variances whose sums in pairs come nearest to `variance`; `None` if the pairs leave them open.

    For three arms this is (vAB + vAC - vBC) / 2, exactly.
    """
    pairs = np.eye(arms)[first] + np.eye(arms)[second]
    solution, _, rank, _ = np.linalg.lstsq(pairs, variance)
    return solution if rank == arms else None
