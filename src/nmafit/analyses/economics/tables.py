"""A simulation as tables, and in words."""

import numpy as np

from nmafit.analyses.economics.incremental import incremental
from nmafit.analyses.economics.information import evppi, losses, parameter_groups, standard_error
from nmafit.analyses.economics.simulation import Simulation
from nmafit.arrays import Floats
from nmafit.errors import listing
from nmafit.notices import NOT_ESTIMABLE, caveat_text, join_caveats
from nmafit.results.columns import make_table
from nmafit.results.untyped import summary_cells
from nmafit.spec.decision import Decision
from nmafit.table import Table, show

PLOTTED = ("plane", "acceptability", "evpi")
PLANE_DRAWS = 500
STEPS = 50
LABELS = {
    "benefit_q025": "2.5%",
    "benefit_q975": "97.5%",
    "p_best": "P(best)",
    "p_positive": "P(above 0)",
    "icer": "ICER",
    "wtp": "Willingness to pay",
    "evpi": "EVPI",
    "share": "Share of EVPI",
}


def decision_tables(simulation: Simulation, decision: Decision) -> dict[str, Table]:
    names, net = simulation.names, simulation.net_benefits(decision.wtp)
    at = f"willingness to pay {decision.wtp:,.10g}"
    steps = incremental(names, simulation.benefits.mean(1), simulation.costs.mean(1))
    caveat_of = dict(zip(names, simulation.caveats, strict=True))
    for row in steps:
        row["caveat"] = join_caveats(caveat_of[row["treatment"]], caveat_of.get(row["against"], ()))
    switches = [row["icer"] for row in steps if row["icer"] is not None]
    end = decision.wtp_max or 2 * (decision.wtp or max(switches, default=0.5))
    grid = sorted({*np.linspace(0, end, STEPS + 1).tolist(), *(one for one in (decision.wtp, *switches) if one <= end)})
    tables = {
        "treatments": _treatments(simulation, net).replace(scale=at),
        "incremental": make_table("Incremental analysis", steps, "expected values"),
        "net_benefit": _net_benefit(simulation, net).replace(scale=at),
        "information": _information(simulation, net, decision.evppi).replace(scale=f"for each patient; {at}"),
        "plane": _plane(simulation),
        **_curves(simulation, grid),
    }
    return {key: table.replace(labels=LABELS) for key, table in tables.items()}


def chances(net: Floats, best: Floats) -> Floats:
    """That each option has the highest net benefit; options that tie share it."""
    wins = net == best
    counts = wins.sum(1)
    return counts / len(best) if counts.sum() == len(best) else wins @ (1 / wins.sum(0)) / len(best)


def _treatments(simulation: Simulation, net: Floats) -> Table:
    columns = (simulation.names, summary_cells(simulation.benefits), simulation.costs, net, chances(net, net.max(0)))
    rows = [
        {
            "treatment": name,
            "benefit": benefit["mean"],
            "benefit_q025": benefit["q025"],
            "benefit_q975": benefit["q975"],
            "cost": costs.mean() if np.ptp(costs) else costs[0],
            "net_benefit": own.mean(),
            "p_best": chance,
            "caveat": caveat,
        }
        for name, benefit, costs, own, chance, caveat in zip(*columns, simulation.caveats, strict=True)
    ]
    rows += [{"treatment": name, "caveat": (NOT_ESTIMABLE,)} for name in simulation.left_out]
    return make_table("Cost-effectiveness", rows, notes=simulation.notes)


def _net_benefit(simulation: Simulation, net: Floats) -> Table:
    (first, *names), gains = simulation.names, net[1:] - net[0]
    rows = (
        {"treatment": name, "against": first, **summary, "p_positive": (gain > 0).mean()}
        | {"caveat": join_caveats(caveat, simulation.caveats[0])}
        for name, summary, gain, caveat in zip(names, summary_cells(gains), gains, simulation.caveats[1:], strict=True)
    )
    return make_table("Incremental net benefit", rows)


def _information(simulation: Simulation, net: Floats, asked: tuple[str, ...]) -> Table:
    lost = losses(net)
    values = [("all", lost.mean())]
    values += [(label, evppi(net, draws)) for label, draws in parameter_groups(simulation.inputs, asked).items()]
    rows = (
        {"parameters": label, "value": value, "share": value / lost.mean() if lost.any() else None}
        for label, value in values
    )
    note = (
        f"The first row is the EVPI, with a Monte Carlo error of {show(standard_error(lost))}. "
        "The others are EVPPI, by regression; they need not add up."
    )
    return Table.of("Value of perfect information", rows, notes=[note, *_caveat_note(simulation)])


def _plane(simulation: Simulation) -> Table:
    first, *names = simulation.names
    size = simulation.costs.shape[1]
    picks = np.linspace(0, size - 1, min(PLANE_DRAWS, size)).astype(int)
    columns: dict[str, list] = {
        "treatment": [name for name in names for _ in picks],
        "against": [first] * (len(names) * len(picks)),
        "extra_benefit": (simulation.benefits[1:, picks] - simulation.benefits[0, picks]).ravel().tolist(),
        "extra_cost": (simulation.costs[1:, picks] - simulation.costs[0, picks]).ravel().tolist(),
    }
    return Table("Cost-effectiveness plane", columns, notes=_caveat_note(simulation))


def _curves(simulation: Simulation, grid: list[float]) -> dict[str, Table]:
    names, curves, values = simulation.names, [], []
    benefits, costs = simulation.benefits.mean(1), simulation.costs.mean(1)
    for wtp in grid:
        net, optimal = simulation.net_benefits(wtp), (wtp * benefits - costs).argmax()
        best = net.max(0)
        values.append({"wtp": wtp, "evpi": (best - net[optimal]).mean(), "best": names[optimal]})
        curves += [
            {"wtp": wtp, "treatment": name, "p_best": chance, "optimal": name == names[optimal]}
            for name, chance in zip(names, chances(net, best), strict=True)
        ]
    notes = _caveat_note(simulation)
    return {
        "acceptability": Table.of("Acceptability curves and frontier", curves, notes=notes),
        "evpi": Table.of("Expected value of perfect information", values, "for each patient", notes),
    }


def _caveat_note(simulation: Simulation) -> tuple[str, ...]:
    marked = [
        f"{name} ({caveat_text(caveat)})"
        for name, caveat in zip(simulation.names, simulation.caveats, strict=True)
        if caveat
    ]
    notes = [f"The whole comparison shares the caveats of {listing(marked)}."] if marked else []
    if simulation.left_out:
        notes.append(f"Left out of the choice, as their outcomes are not estimable: {listing(simulation.left_out)}.")
    return tuple(notes)


def decision_findings(simulation: Simulation, tables: dict[str, Table], wtp: float) -> tuple[str, ...]:
    rows = tables["treatments"].rows()[: len(simulation.names)]
    best, *others = sorted(rows, key=lambda row: -row["net_benefit"])
    findings = [
        f"At a willingness to pay of {wtp:,.10g} for each unit of benefit, {best['treatment']} has the highest "
        f"expected net benefit, and a {best['p_best']:.0%} chance of being the best choice."
    ]
    if tied := [row["treatment"] for row in others if row["net_benefit"] == best["net_benefit"]]:
        findings.append(f"It ties with {listing(tied)}.")
    else:
        net = simulation.net_benefits(wtp)
        lead = net[rows.index(best)] - net[rows.index(others[0])]
        if lead.mean() < 2 * standard_error(lead):
            findings.append(f"Its lead over {others[0]['treatment']} is within Monte Carlo error: raise --ess.")
    for status in ("dominated", "extendedly dominated"):
        if beaten := [row["treatment"] for row in tables["incremental"].rows() if row["status"] == status]:
            findings.append(f"{status.capitalize()}, and so never the best on average: {listing(beaten)}.")
    findings.append(
        f"Removing all uncertainty would be worth {show(tables['information']['value'][0])} for each patient."
    )
    return (*findings, *_caveat_note(simulation))
