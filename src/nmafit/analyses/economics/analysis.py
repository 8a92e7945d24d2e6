"""Cost-effectiveness, from the built-in model or from the user's own."""

from collections.abc import Mapping
from typing import Any

from nmafit.analyses.answer import Answer
from nmafit.analyses.economics.builtin import shared_amounts, simulate
from nmafit.analyses.economics.own import simulate_own
from nmafit.analyses.economics.result import CostEffectiveness
from nmafit.errors import InputError
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
from nmafit.spec.decision import Economics


def run(subject: LazyFit, options: Economics) -> Answer:
    shared = shared_amounts(options)
    return Answer.of(CostEffectiveness(simulate(subject.fit, options, shared), options.decision))


def answer_own_model(fit: Fitted, model: Any, parameters: Mapping[str, Any] | None = None, **options: Any) -> Answer:
    """`model` takes `own.Draws`, and returns dicts of benefits and of costs. `options` are those of `Economics`."""
    given = Economics.of(**options)
    if not callable(model):
        raise InputError("The model must be a function that takes the draws and returns (benefits, costs).")
    if given != Economics(decision=given.decision, absolute=given.absolute):
        raise InputError("Your own model gives the benefits and costs: leave out value, costs, event_cost and among.")
    return Answer.of(CostEffectiveness(simulate_own(fit, model, parameters or {}, given.absolute), given.decision))
