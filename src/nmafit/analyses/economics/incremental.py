"""The fully incremental analysis of expected costs and benefits."""

from typing import Any

import numpy as np

from nmafit.arrays import Floats


def incremental(names: tuple[str, ...], benefits: Floats, costs: Floats) -> list[dict[str, Any]]:
    """A row for each option, by cost. An efficient one is set against the last before it, a dominated one
    against an option that costs no more and gives no less, and an extendedly dominated one against neither."""
    order = np.lexsort((-benefits, costs)).tolist()
    status, against = {}, {}
    frontier: list[int] = []

    def icer(low: int, high: int) -> float:
        return (costs[high] - costs[low]) / (benefits[high] - benefits[low])

    for option in order:
        if frontier and benefits[option] <= benefits[last := frontier[-1]]:
            is_equal = benefits[option] == benefits[last] and costs[option] == costs[last]
            status[option], against[option] = "equal" if is_equal else "dominated", last
            continue
        while len(frontier) > 1 and icer(frontier[-2], frontier[-1]) > icer(frontier[-1], option):
            status[frontier.pop()] = "extendedly dominated"
        frontier.append(option)
    for option in [option for option in against if status[option] == "equal"]:
        if against[option] not in frontier:
            status[option] = status[against.pop(option)]
    against |= dict(zip(frontier[1:], frontier, strict=False))
    rows = []
    for option in order:
        other = against.get(option)
        rows.append(
            {
                "treatment": names[option],
                "cost": costs[option],
                "benefit": benefits[option],
                "status": status.get(option, "efficient"),
                "against": None if other is None else names[other],
                "extra_cost": None if other is None else costs[option] - costs[other],
                "extra_benefit": None if other is None else benefits[option] - benefits[other],
                "icer": None if other is None or option in status else icer(other, option),
            }
        )
    return rows
