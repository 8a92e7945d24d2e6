"""Fits what a plan asks for. Whatever fails is recorded, and loses nothing else."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from nmafit.analyses.answer import Answer
from nmafit.analyses.registry import find_analysis
from nmafit.data.describe.caveats import stated_caveats
from nmafit.data.files.location import reading_from
from nmafit.data.network import Network
from nmafit.data.read import read
from nmafit.errors import ConvergenceError, InputError
from nmafit.fitting.batch import run_batch
from nmafit.fitting.fit import fit_network
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import subject_of
from nmafit.plan.plan import AnalysisRequest, OutcomePlan, Plan, PlannedFit
from nmafit.report.review import AnalysisResult, Estimates, Failure, Kind, OutcomeResult, Variant
from nmafit.report.write import ROUTINE, routine_answers
from nmafit.spec import Spec

Result = TypeVar("Result")
Networks = Mapping[str, Network | Failure]
"""By `_data_key`."""


class Task(NamedTuple):
    kind: Kind
    name: str
    step: PlannedFit
    main: PlannedFit
    network: Network | Failure
    against: str | None
    folder: Path


def attempt(work: Callable[..., Result], /, *arguments: Any, **options: Any) -> Result | Failure:
    try:
        return work(*arguments, **options)
    except (InputError, ConvergenceError) as error:
        return Failure(type(error), str(error))
    except OSError as error:
        return Failure(InputError, str(error))
    except Exception as error:  # even a fault of ours in one scenario must not cost the others
        return Failure(RuntimeError, f"nmafit met an internal error ({type(error).__name__}: {error}).")


def read_data(plan: Plan) -> Networks:
    """Reads everything before any fitting. Only a variant's data may be faulty, such as a subgroup with no study."""
    networks: dict[str, Network | Failure] = {}
    for outcome in plan.outcomes:
        for step in (outcome.main, *outcome.variants.values()):
            if (key := _data_key(step)) not in networks:
                networks[key] = attempt(read, step.data, step.spec.reading)
            if isinstance(failure := networks[key], Failure) and step is outcome.main:
                raise failure.cause(f"{outcome.name}: {failure.message}" if outcome.name else failure.message)
    return networks


def analyse(outcome: OutcomePlan, networks: Networks, folder: Path) -> OutcomeResult:
    """Call it while reading from `folder`, the plan's."""
    main = outcome.main
    network = networks[_data_key(main)]
    fit, result = _fit(network, main, None, progress=True)
    asked = []
    if fit:
        asked += routine_answers(fit, [name for name in ROUTINE if name not in main.queries])
    asked += _ask(fit or network, main, result)
    against = result.reference if isinstance(result, Estimates) else None
    tasks = [
        Task(kind, name, step, main, networks[_data_key(step)], against, folder)
        for (kind, name), step in outcome.variants.items()
    ]
    # A scenario that changes only a question's options, such as its costs, needs no fit of its own.
    refits = [task for task in tasks if not fit or task.step.changes_from(main)]
    done = {(one.kind, one.name): one for one in run_batch(_variant, refits, "Scenarios")}
    variants = [done.get((task.kind, task.name)) or _finish(task, fit, result) for task in tasks]
    caveats = _caveats(main, network)
    variants = [replace(one, caveats=tuple(own for own in one.caveats if own not in caveats)) for one in variants]
    return OutcomeResult(
        outcome.name, result, fit, asked, variants, main.words.description, caveats, outcome.model_name, outcome.places
    )


def _caveats(step: PlannedFit, network: Network | Failure) -> tuple[str, ...]:
    """The plan's, and those that the data carry."""
    return tuple(dict.fromkeys(step.words.caveat + (stated_caveats(network) if isinstance(network, Network) else ())))


def _variant(task: Task) -> Variant:
    against = task.against if task.step.spec.reference == task.main.spec.reference else None
    with reading_from(task.folder):  # a worker does not inherit it
        return _finish(task, *_fit(task.network, task.step, against, progress=False))


def _finish(task: Task, fit: Fitted | None, result: Estimates | Failure) -> Variant:
    asked = _ask(fit or task.network, task.step, result)
    changes, caveats = task.step.changes_from(task.main), _caveats(task.step, task.network)
    return Variant(task.kind, task.name, changes, result, asked, task.step.words.description, caveats)


def _fit(
    network: Network | Failure, step: PlannedFit, against: str | None, progress: bool
) -> tuple[Fitted | None, Estimates | Failure]:
    fit = attempt(fit_network, network, step.spec, progress) if isinstance(network, Network) else network
    if isinstance(fit, Failure):
        return None, fit
    result = attempt(Estimates.of, fit, against)
    return (fit if isinstance(result, Estimates) else None), result


def _ask(subject: Fitted | Network | Failure, step: PlannedFit, result: Estimates | Failure) -> list[AnalysisResult]:
    """Some questions need no fit. Those that fail just as the fit did are not listed again."""
    if isinstance(subject, Failure) or (isinstance(result, Failure) and result.cause is not InputError):
        return []
    asked = []
    for name, query in step.queries.items():
        if query:
            answer = attempt(_answer, name, subject, step.spec, query)
            if answer != result:
                asked.append(AnalysisResult(name, {**query.options, **query.changes}, answer, query.caveats))
    return asked


def _answer(name: str, subject: Fitted | Network, spec: Spec, query: AnalysisRequest) -> Answer:
    question = find_analysis(name)
    return question.run(subject_of(subject, spec, dict(query.changes)), question.options.of(**query.options))


def _data_key(step: PlannedFit) -> str:
    return repr((step.data, step.spec.reading))
