"""Reads a plan. Every key and value is checked here, before any data are read."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from nmafit.analyses.registry import analysis_names, find_analysis
from nmafit.errors import InputError, unknown
from nmafit.files import PathLike
from nmafit.plan.plan import (
    FIGURES,
    RESULTS,
    TABLES,
    VERSION,
    AnalysisRequest,
    OutcomePlan,
    Plan,
    PlannedFit,
    PlanSettings,
    ReportText,
)
from nmafit.report.outputs import files_of
from nmafit.report.review import KINDS, MAIN, Kind
from nmafit.spec import Spec
from nmafit.spec.options import declared
from nmafit.spec.reading import Reading

MAX_BYTES = 1_000_000
STEP_KEYS = ("data", "ask", "unset", *declared(ReportText), *declared(Spec))
OUTCOME_KEYS = (*STEP_KEYS, "model_name", *KINDS)
TOP_KEYS = (*OUTCOME_KEYS, "version", "outcomes", *declared(PlanSettings))
SELECTIONS = ("exclude", "exclude_treatment", "only")
"""These add to what is inherited, as tables do: a subgroup must not bring back a study that was left out."""

Keys = dict[str, Any]


def read_plan(path: PathLike) -> Plan:
    with _at(str(path)):
        text, top = _load(Path(path))
        version = top.get("version", VERSION)
        if version != VERSION or isinstance(version, bool):
            raise InputError(f"This nmafit reads plans of version {VERSION}, not {version!r}.")
        top = _keys(top, TOP_KEYS)
        whole = PlanSettings.of(**_among(top, declared(PlanSettings)))
        _check_names([name for _, name in files_of(whole.outputs)])
        shared = _step(top, PlannedFit())
        description = shared.words.description
        shared = replace(shared, words=shared.words.replace(description=""))
        outcomes = []
        for name, own in _named(top, "outcomes").items():
            with _at(f'[outcomes."{name}"]'):
                own = _keys(own, OUTCOME_KEYS)
                outcomes.append(_outcome(name, _step(own, shared), [top, own]))
        return Plan(Path(path).absolute(), text, whole, description, tuple(outcomes or [_outcome("", shared, [top])]))


def _load(path: Path) -> tuple[str, Keys]:
    if not path.is_file():
        raise InputError("There is no such plan. `nmafit init DATA` writes one.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"A plan may have at most {MAX_BYTES:,} bytes.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return text, tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError("A plan must be text, saved as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"This is not valid TOML: {error}. Text needs quotes, and a path with backslashes needs single ones."
        ) from None


def _outcome(name: str, main: PlannedFit, layers: list[Keys]) -> OutcomePlan:
    """An outcome has the variants at the top of the plan too; one of its own replaces one of the same name."""
    if main.data is None:
        raise InputError('No data are named. Add data = "FILE", above any [table].')
    model_name = next((_text(keys, "model_name") for keys in layers[::-1] if "model_name" in keys), MAIN)
    # A variant is asked only the questions that it names, though with the options that the main analysis gives them.
    start = replace(main, words=ReportText())
    variants: dict[tuple[Kind, str], PlannedFit] = {}
    places: dict[Kind, int] = {}
    for kind in KINDS:
        for label, own in {label: own for keys in layers for label, own in _named(keys, kind).items()}.items():
            with _at(f'[{kind}."{label}"]'):
                if label == model_name:
                    if own:
                        raise InputError(
                            "That is the name of the main analysis. Choose another, or leave the table empty to "
                            "mark where the main analysis stands among the others."
                        )
                    places[kind] = sum(earlier == kind for earlier, _ in variants)
                elif own is not False:
                    own = _keys(own, STEP_KEYS)
                    step = _step(own, start)
                    variants[kind, label] = replace(step, queries=_among(step.queries, _asks(own)))
    return OutcomePlan(name, main, variants, model_name, places)


def _step(keys: Keys, parent: PlannedFit) -> PlannedFit:
    unset = keys.get("unset", [])
    defaults = _keys({str(name): None for name in (unset if isinstance(unset, list) else [unset])}, declared(Spec))
    spec = parent.spec.replace(**{name: Spec().value_of(name) for name in defaults})
    changes = {name: declared(Spec)[name].convert(value) for name, value in _among(keys, declared(Spec)).items()}
    for name, value in changes.items():
        if isinstance(value, dict):
            changes[name] = spec.value_of(name) | value
        elif name in SELECTIONS:
            changes[name] = tuple(dict.fromkeys(spec.value_of(name) + value))
    queries = dict(parent.queries)
    for name, own in _asks(keys).items():
        with _at(f"[ask.{name}]"):
            queries[name] = None if own is False else _query(name, own, queries.get(name) or AnalysisRequest())
    data = _text(keys, "data") if "data" in keys else parent.data
    if data and data.lower().endswith(".nmafit"):
        raise InputError(f"{data} is a saved fit. A plan makes its own fits, so name the data themselves.")
    words = ReportText.of(**_among(keys, declared(ReportText)))
    words = words.replace(caveat=parent.words.caveat + words.caveat)
    return PlannedFit(data, spec.replace(**changes), queries, words)


def _asks(keys: Keys) -> Keys:
    """`ask` is a table of questions, or a list of those that need no options."""
    asks = keys.get("ask", {})
    if not isinstance(asks, dict):
        asks = {str(name): True for name in (asks if isinstance(asks, list) else [asks])}
    return _keys(asks, analysis_names(), "question")


def _query(name: str, keys: Any, parent: AnalysisRequest) -> AnalysisRequest:
    own = find_analysis(name).options
    of_model = [option for option in declared(Spec) if option not in declared(Reading)]
    keys = _keys({} if keys is True else keys, [*declared(own), "caveat", *of_model])
    caveats = ReportText.of(caveat=keys.pop("caveat", ())).caveat
    options, changes = {**parent.options, **_among(keys, declared(own))}, {**parent.changes, **_among(keys, of_model)}
    own.of(**options)
    Spec.of(**changes)
    return AnalysisRequest(options, changes, parent.caveats + caveats)


def _keys(table: Any, known: Iterable[str], what: str = "key") -> Keys:
    """The table under the keys' own spellings: a hyphen, as on the command line, is as good as an underscore."""
    if not isinstance(table, dict):
        raise InputError(f"This must be a table of keys, not {table!r}.")
    names, found = list(known), {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name in found:
            raise InputError(f"'{key}' is given twice.")
        if name not in names:
            raise _misplaced(name) or unknown(what, key, names)
        found[name] = value
    return found


def _misplaced(name: str) -> InputError | None:
    if name in TOP_KEYS:
        return InputError(f"'{name}' cannot stand here. A key for the whole plan goes above the first [table].")
    if name in analysis_names():
        return InputError(f"'{name}' is a question: write [ask.{name}].")
    if homes := [one for one in analysis_names() if name in declared(find_analysis(one).options)]:
        return InputError(f"'{name}' belongs under {' or '.join(f'[ask.{home}]' for home in homes)}.")
    return None


def _named(keys: Keys, key: str) -> Keys:
    tables = keys.get(key, {})
    if not isinstance(tables, dict) or not all(isinstance(one, dict) or one is False for one in tables.values()):
        raise InputError(f'Each of the {key} is a table with a name: write [{key}."A name"].')
    if not all(name.strip() for name in tables):
        raise InputError(f"One of the {key} has an empty name.")
    return tables


def _check_names(names: list[str]) -> None:
    taken = {RESULTS, TABLES, FIGURES}
    for name in names:
        if Path(name).name != name or not name.strip(". ") or "\0" in name:
            raise InputError(f"'{name}' goes in the folder that --out names, so give a file's name alone.")
        if name.casefold() in taken:
            raise InputError(f"Two outputs would be named '{name}'.")
        taken.add(name.casefold())


def _text(keys: Keys, key: str) -> str:
    if not isinstance(keys[key], str) or not keys[key] or "\0" in keys[key]:
        raise InputError(f"'{key}' must be text in quotes, not {keys[key]!r}.")
    return keys[key]


def _among(keys: Mapping[str, Any], names: Iterable[str]) -> Keys:
    return {name: keys[name] for name in names if name in keys}


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise error.within(place) from None
