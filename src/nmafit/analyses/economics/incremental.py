"""The fully incremental analysis of expected costs and benefits."""

from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from nmafit.arrays import Floats

Status = Literal["efficient", "equal", "dominated", "extendedly dominated"]


class Increment(NamedTuple):
    """One option, set against another.

    An efficient option is set against the efficient one before it, a dominated one against an option that costs no
    more and gives no less, and an extendedly dominated one against none.
    """

    treatment: str
    cost: float
    benefit: float
    status: Status
    against: str | None = None
    extra_cost: float | None = None
    extra_benefit: float | None = None
    icer: float | None = None
    """The incremental cost-effectiveness ratio, of an efficient option."""


def incremental(names: tuple[str, ...], benefits: Floats, costs: Floats) -> list[Increment]:
    """For each option, by cost. `benefits` and `costs` are (options,)."""
    order = np.lexsort((-benefits, costs)).tolist()
    statuses, comparators = _frontier(order, benefits, costs)
    increments = []
    for option in order:
        increment = Increment(names[option], costs[option], benefits[option], statuses[option])
        if (other := comparators.get(option)) is not None:
            extra_cost, extra_benefit = costs[option] - costs[other], benefits[option] - benefits[other]
            icer = extra_cost / extra_benefit if statuses[option] == "efficient" else None
            increment = increment._replace(
                against=names[other], extra_cost=extra_cost, extra_benefit=extra_benefit, icer=icer
            )
        increments.append(increment)
    return increments


def _frontier(order: list[int], benefits: Floats, costs: Floats) -> tuple[dict[int, Status], dict[int, int]]:
    """Each option's status, and what it is set against, from the options in `order` of cost."""
    statuses: dict[int, Status] = dict.fromkeys(order, "efficient")
    comparators: dict[int, int] = {}
    frontier: list[int] = []

    def icer(cheaper: int, dearer: int) -> float:
        return (costs[dearer] - costs[cheaper]) / (benefits[dearer] - benefits[cheaper])

    for option in order:
        if frontier and benefits[option] <= benefits[frontier[-1]]:
            last = comparators[option] = frontier[-1]
            is_equal = benefits[option] == benefits[last] and costs[option] == costs[last]
            statuses[option] = "equal" if is_equal else "dominated"
            continue
        while len(frontier) > 1 and icer(frontier[-2], frontier[-1]) > icer(frontier[-1], option):
            statuses[frontier.pop()] = "extendedly dominated"
        frontier.append(option)
    for option in order:
        # An option shares the fate of its equal.
        if statuses[option] == "equal" and comparators[option] not in frontier:
            statuses[option] = statuses[comparators.pop(option)]
    return statuses, comparators | {dearer: cheaper for cheaper, dearer in pairwise(frontier)}
