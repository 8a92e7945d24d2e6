"""The built-in economic model: a benefit and a cost for each treatment, and for each event under it."""

import numpy as np

from nmafit.analyses.economics.costs import read_costs
from nmafit.analyses.economics.simulation import Simulation
from nmafit.analyses.effects.absolute.predict import absolute_outcomes, anchor, outcome_index
from nmafit.arrays import Floats
from nmafit.distributions import Distribution, parse_amount
from nmafit.errors import InputError, listing
from nmafit.fitting.fitted import Fitted
from nmafit.spec.decision import Economics


def shared_amounts(options: Economics) -> dict[str, Distribution]:
    """What holds for every treatment alike. It needs no fit, so faults show at once."""
    if options.costs is None:
        raise InputError("Give --costs: a file with the columns treatment and cost.", option="costs")
    stated = {"value": options.value, "event_cost": options.event_cost}
    return {role: parse_amount(one, "--" + role.replace("_", "-")) for role, one in stated.items() if one is not None}


def simulate(fit: Fitted, options: Economics, shared: dict[str, Distribution]) -> Simulation:
    assert options.costs is not None
    outcomes = absolute_outcomes(fit, options.absolute)
    every, size = outcomes.treatments, len(outcomes.kept)
    wanted = sorted({outcome_index(fit, outcomes, name) for name in options.among} or range(len(every)))
    first = anchor(fit, outcomes, options.absolute)
    chosen = sorted((index for index in wanted if not np.isnan(outcomes.draws[index, 0])), key=lambda one: one != first)
    names = tuple(every[index] for index in chosen)
    if len(names) < 2:
        raise InputError(
            f"A choice needs two treatments with estimable outcomes, and has only: {listing(names) or 'none'}."
        )
    own, notes = read_costs(fit, options.costs, names)
    is_survival = fit.model.outcome.kind == "survival"
    if is_survival and (unit := fit.spec.survival.time_unit):
        from nmafit.model.outcomes.survival.scope import IN_A_YEAR

        default = "" if "value" in shared else ", and the default value turns it into life-years"
        notes.append(f"The outcome is in {unit}{default}.")
        shared = {"value": Distribution("fixed", (1 / IN_A_YEAR[unit],))} | shared
    if "value" not in shared and not all("value" in amounts for amounts in own):
        instead = " Or give --time-unit, to count life-years." * is_survival
        raise InputError(
            f"Give --value: the benefit of one event or unit of outcome, such as normal(15,4).{instead}", option="value"
        )
    unchosen = {f"effect[{name}]" for name in every if name not in names}
    inputs = {name: draws for name, draws in outcomes.inputs.items() if name not in unchosen}
    inputs = inputs or {f"outcome[{every[index]}]": outcomes.draws[index] for index in chosen}

    def amount(role: str) -> Floats:
        """A shared amount has the same draw under every treatment, and each other is independent."""
        rows = np.zeros((len(names), size))
        for row, name, amounts in zip(rows, names, own, strict=True):
            key, stated = (f"{role}[{name}]", amounts[role]) if role in amounts else (role, shared.get(role))
            if stated:
                row[:] = inputs[key] = stated.draw(fit.generator(key), size)
        return rows

    value, events = amount("value"), outcomes.draws[chosen]
    direction = {"higher": 1, "lower": -1}.get(fit.spec.better or "", 0)
    if not is_survival and (direction * value.mean(1) < 0).any():
        raise InputError(
            f"--better {fit.spec.better} and the sign of --value disagree on whether the outcome is good. "
            "The value of a harmful event is negative, such as normal(-2,0.5).",
            option="better",
        )
    words = {"value": "benefit", "event_cost": "cost"}
    each = [
        f"Each unit of the outcome ({outcomes.measure}) has a {words[role]} of {one}." for role, one in shared.items()
    ]
    if overridden := [role for role in shared if any(role in amounts for amounts in own)]:
        each.append(f"Where the costs give a treatment its own {' or '.join(overridden)}, that is used instead.")
    return Simulation(
        names=names,
        benefits=value * events + amount("benefit"),
        costs=amount("cost") + amount("event_cost") * events,
        caveats=tuple(outcomes.caveats[index] for index in chosen),
        inputs=inputs,
        left_out=tuple(every[index] for index in wanted if index not in chosen),
        notes=(*outcomes.notes, *each, *notes),
    )
