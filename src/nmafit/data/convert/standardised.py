"""Standardised mean differences (Hedges' g) from arms."""

from dataclasses import replace
from math import exp, lgamma, sqrt

import numpy as np

from nmafit.data.columns.problems import Problems
from nmafit.data.convert.kinds import spread_of_patients
from nmafit.data.convert.shared_error import LOADING, percent
from nmafit.data.convert.variances import arm_variances
from nmafit.data.network import Network
from nmafit.errors import InputError

NEGLIGIBLE = 0.005
"""An error in a pair's SE that is below a fit's Monte Carlo error, and not worth the loss of direct draws."""


def standardised(network: Network) -> Network:
    """Turns each study of means into contrasts against its first arm, with the correction of Hedges (1981).

    All of a study's arms share one pooled SD, so its contrasts add up. Each pair has the variance
    1/n1 + 1/n2 + g²/2N, and two contrasts the covariance 1/n0 + g1·g2/2N (Gleser and Olkin 2009).
    `se` holds the nearest covariance that independent arms could give, and `LOADING` the exact one where that is off.
    """
    if network.kind != "continuous" or network.patients:
        what = "patient rows" if network.patients else f"a {network.kind} outcome"
        cause = f"Standardised mean differences are computed from arms' means, not from {what}."
        raise InputError(cause, option="measure", source=network.source)
    means, n, mean = network.of_kind("continuous"), network.column("n"), network.column("mean")
    problems = Problems(network.source, network.line, lambda arm: network.studies[network.study[arm]])
    problems.each(means & ~(n > 1), "a standardised mean difference needs n, above 1.")
    problems.refuse()
    sd, diff, se = spread_of_patients(network), network.column("diff").copy(), network.column("se").copy()
    gap, loading = np.zeros((2, len(network)))
    single = means & (network.arm_counts[network.study] == 1)
    notes = ["Differences are standardised (Hedges' g), by the SD pooled over all of a study's arms."]
    for study in dict.fromkeys(network.study[means & ~single].tolist()):
        arms = network.arms_of(study)
        size, freedom = n[arms], max(n[arms].sum() - len(arms), 2)
        pooled = sqrt(np.average(sd[arms] ** 2, weights=size - 1))
        unbiased = exp(lgamma(freedom / 2) - lgamma((freedom - 1) / 2)) / sqrt(freedom / 2)
        g = unbiased * (mean[arms] - mean[arms[0]]) / pooled
        first, second = np.triu_indices(len(arms), 1)
        pairs = 1 / size[first] + 1 / size[second] + (g[first] - g[second]) ** 2 / (2 * size.sum())
        diff[arms] = [np.nan, *g[1:]]
        loading[arms] = g / sqrt(2 * size.sum())
        variances = arm_variances(first, second, pairs, len(arms))
        if variances is None:
            se[arms] = np.nan, sqrt(pairs[0])
            continue
        variances = np.where(variances > 0, variances, 1 / size)
        gap[arms] = np.abs(np.sqrt((variances[first] + variances[second]) / pairs) - 1).max()
        se[arms] = np.sqrt([variances[0], *(variances[0] + variances[1:])])
    exact = gap > NEGLIGIBLE
    if (rough := (gap > 1e-9) & ~exact).any():
        notes.append(
            f"{network.where(rough)}: the covariance of Hedges' g is the nearest that independent arms could give. "
            f"No pair's SE differs from its exact value by more than {percent(gap[rough].max())}."
        )
    numbers = {name: column for name, column in network.numbers.items() if name not in ("mean", "sd")}
    if exact.any():
        numbers[LOADING] = np.where(exact, loading, np.nan)
    network = replace(network.all_of_kind("contrast"), numbers=numbers | {"diff": diff, "se": se})
    if single.any():
        notes.append(f"{network.where(single)}: left out, since one arm gives no standardised difference.")
    return network.keep(~single).noting(*notes)
