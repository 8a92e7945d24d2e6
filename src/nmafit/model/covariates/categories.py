"""The groups of a categorical covariate: their order, and their indicators."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from nmafit.arrays import Floats
from nmafit.data.columns.cells import name_key
from nmafit.data.ratings import rating_of
from nmafit.errors import unknown
from nmafit.model.covariates.values import finite

Cells = tuple[str, ...]
"""A group's name for each arm or patient; "" where it is missing."""

SCALES = (
    "none, very low, low, lower, mild, some, some concerns, unclear, medium, mid, middle, intermediate, moderate, "
    "high, higher, serious, severe, very high, very severe, critical",
    "no, false, absent, negative, yes, true, present, positive",
    "never, former, current",
    "primary, secondary, tertiary",
    "first, second, third, fourth",
    "i, ii, iii, iv, v",
    "small, short, medium, large, long",
    "early, late",
)
"""Words that have an order, from the one that makes the best base."""
IDLE_WORDS = frozenset({"risk", "of", "bias", "dose", "line", "stage", "grade"})


def ordered_groups(cells: Sequence[str]) -> list[str]:
    """The distinct groups, with the base first.

    Numbers rise, and words such as low, some and high keep their natural order. Other groups go from the commonest
    down. Names that differ only in case or spacing are one group.
    """
    counts = Counter(cell for cell in cells if cell)
    spelling = {name_key(cell): cell for cell in sorted(counts, reverse=True)}
    sizes: Counter[str] = Counter()
    for cell, count in counts.items():
        sizes[spelling[name_key(cell)]] += count
    if all(finite(group) is not None for group in sizes):
        return sorted(sizes, key=float)
    ranks = max((_ranks(list(sizes), scale) for scale in SCALES), key=len)
    ratings = {group: rating for group in sizes if (rating := rating_of(group))}
    if len(ranks) < len(ratings) == len(sizes):  # risk of bias in another spelling, such as L, M and H
        ranks = ratings
    if len(ranks) > 1:
        return sorted(sizes, key=lambda group: (ranks.get(group, np.inf), -sizes[group], name_key(group)))
    # A lone word of a scale, such as "high" beside "other", must not win a tie by its spelling.
    return sorted(sizes, key=lambda group: (-sizes[group], ranks.get(group, -1) > 0, name_key(group)))


def _ranks(groups: list[str], scale: str) -> dict[str, int]:
    """The place of each group that is on this scale."""
    words, ranks = scale.split(", "), {}
    for group in groups:
        spaced = name_key(group).replace("-", " ").replace("_", " ")
        phrase = " ".join(word for word in spaced.split() if word not in IDLE_WORDS)
        if phrase in words:
            ranks[group] = words.index(phrase)
    return ranks


def group_index(covariate: str, groups: Sequence[str], name: str, option: str | None = None) -> int:
    keys = [name_key(group) for group in groups]
    if name_key(name) not in keys:
        raise unknown(f"{covariate} group", name, groups, option)
    return keys.index(name_key(name))


def indicators(cells: Cells, groups: Sequence[str]) -> Floats:
    """(cells, groups but the base): 1 in the cell's group, and a row of NaN for an empty cell."""
    keys = [name_key(group) for group in groups]
    codes = {cell: keys.index(name_key(cell)) if cell else len(groups) for cell in set(cells)}
    rows = np.vstack([np.eye(len(groups)), np.full(len(groups), np.nan)])[:, 1:]
    return rows[[codes[cell] for cell in cells]]


def as_cells(column: Floats | Cells) -> Cells:
    """Numeric codes as the names of groups."""
    if isinstance(column, tuple):
        return column
    codes, index = np.unique(column, return_inverse=True)
    names = np.array(["" if np.isnan(code) else f"{code:.12g}" for code in codes], object)
    return tuple(names[index])
