"""Turns one study's pairwise effects into differences from a baseline arm, if they are consistent."""

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.data.convert.variances import arm_variances

EXACT = 0.001
"""In SEs, and as a share of a variance: a mismatch that is not worth a note."""
NEARLY = 0.05
"""In SEs, how far separate analyses of the pairs may leave each from the consistent effect."""
ROUNDING = 0.006
"""How far two decimals may; this counts up to a quarter of the SE."""
NEARLY_IN_VARIANCE = 0.1


class Inconsistent(ValueError):
    """No set of independent arms could give these pairs."""


def from_baseline(
    names: list[str], base: Ints, other: Ints, diff: Floats, se: Floats, baseline_se: float
) -> tuple[Floats, Floats, bool]:
    """Each arm's `diff` and `se`, and whether they give the pairs back exactly. Pairs are `other` minus `base`."""
    arms = len(names)
    if len({frozenset(pair) for pair in zip(base.tolist(), other.tolist(), strict=True)}) < len(diff):
        raise Inconsistent("a comparison is given twice. Give separate trials separate names, or pick with --only.")
    centres = [arm for arm in (base[0], other[0]) if ((base == arm) | (other == arm)).all()]
    if centres:
        own = np.full((2, arms), np.nan)
        flipped = other == centres[0]
        own[:, np.where(flipped, base, other)] = np.where(flipped, -diff, diff), se
        own[1, centres[0]] = baseline_se
        return own[0], own[1], True
    variances = arm_variances(base, other, se**2, arms)
    signs = (np.eye(arms)[other] - np.eye(arms)[base])[:, 1:]
    effects, _, rank, _ = np.linalg.lstsq(signs / se[:, None], diff / se)
    if variances is None or rank < arms - 1:
        raise Inconsistent(f"a study of {arms} arms needs all its pairs, or each arm against one comparator.")
    if (variances <= 0).any():
        raise Inconsistent(
            f"the variance implied for {names[variances.argmin()]} is negative: no independent arms give these SEs."
        )
    variance_gap = np.abs((variances[base] + variances[other]) / se**2 - 1).max()
    if variance_gap > NEARLY_IN_VARIANCE:
        raise Inconsistent("no independent arms give these SEs.")
    gap = np.abs(signs @ effects - diff) / se
    if (gap > np.clip(ROUNDING / se, NEARLY, 0.25)).any():
        raise Inconsistent("the effects do not add up: A against C must be A against B plus B against C.")
    own_se = np.sqrt([variances[0], *(variances[0] + variances[1:])])
    return np.append(np.nan, effects), own_se, max(gap.max(), variance_gap) <= EXACT
