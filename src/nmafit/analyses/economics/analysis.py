from collections.abc import Mapping
from typing import Any

from nmafit.analyses.answer import Answer
from nmafit.analyses.economics.simulation import Simulation
from nmafit.errors import InputError
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
from nmafit.spec.decision import Decision, Economics


def run(subject: LazyFit, options: Economics) -> Answer:
    from nmafit.analyses.economics.builtin import shared_amounts, simulate

    shared = shared_amounts(options)
    return _decide(simulate(subject.fit, options, shared), options.decision)


def answer_own_model(fit: Fitted, model: Any, parameters: Mapping[str, Any] | None = None, **options: Any) -> Answer:
    """`model` takes `results.economics.own.Draws`, and returns dicts of benefits and of costs."""
    from nmafit.analyses.economics.own import simulate_own

    given = Economics.of(**options)
    if not callable(model):
        raise InputError("The model must be a function that takes the draws and returns (benefits, costs).")
    if given != Economics(decision=given.decision, absolute=given.absolute):
        raise InputError("Your own model gives the benefits and costs: leave out value, costs, event_cost and among.")
    return _decide(simulate_own(fit, model, parameters or {}, given.absolute), given.decision)


def _decide(simulation: Simulation, decision: Decision) -> Answer:
    from nmafit.analyses.economics.tables import PLOTTED, decision_findings, decision_tables

    tables = decision_tables(simulation, decision)
    by_name = {row.pop("treatment"): row if row["benefit"] is not None else None for row in tables["treatments"].rows()}
    everything, *groups = tables["information"].rows()
    document = {
        "wtp": decision.wtp,
        "best": simulation.names[simulation.net_benefits(decision.wtp).mean(1).argmax()],
        "treatments": by_name,
        "evpi": everything["value"],
        "evppi": {row["parameters"]: row["value"] for row in groups},
    }
    return Answer(tables, decision_findings(simulation, tables, decision.wtp), document, plotted=PLOTTED)
