"""Writes a first plan for a data file: it runs as it is, and lists every other key in comments."""

import json
import os
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, get_args

from nmafit.analyses.registry import analysis_names, find_analysis
from nmafit.data.describe import summary as describe
from nmafit.data.network import Network
from nmafit.data.read import read
from nmafit.errors import InputError, listing
from nmafit.files import PathLike, check_output, replacing
from nmafit.plan.plan import REPORTS, VERSION, PlanSettings, ReportText
from nmafit.spec import Spec
from nmafit.spec.options import Option, Options, declared

FIRST = ("reference", "better", "effects")

VARIANTS = """
# Each of these is fitted beside the main analysis, with its options changed. Selections add to the main ones.
{common}[scenarios."Common effect"]
{common}effects = "common"

# [scenarios.{without}]
# exclude = [{study}]

# [models."Another model"]
# prior_tau = "uniform(0,5)"

# [subgroups."Recent studies"]
# only = ["year>=2000"]

# For several outcomes, give each a table. It inherits everything above, and may change any of it.
# [outcomes."Withdrawals"]
# data = "withdrawals.csv"
# better = "lower"
"""


def write_starter(data: PathLike, path: PathLike, spec: Spec) -> Path:
    target = check_output(path, [data])
    if target.exists():
        raise InputError(f"{target} exists already. Move it, or name another file with --out.")
    network = read(data, spec.reading)
    text = "\n".join(_lines(network, spec, _relative(data, target), target))
    with replacing(target) as partial:
        partial.write_text(text, encoding="utf-8")
    return target


def _lines(network: Network, spec: Spec, data: str, target: Path) -> Iterator[str]:
    facts, covariates = describe.overview(network), describe.covariate_names(network)
    given = {
        name: _relative(value, target) if value in network.inputs else value for name, value in spec.given().items()
    }
    yield f"# Run this plan with: nmafit run {_toml(target.name)} --out results"
    yield "# To use a key, take away the # before it. Paths are relative to this file."
    yield f"version = {VERSION}"
    yield f"title = {_toml(f'Network meta-analysis of {Path(data).stem}')}"
    yield f"\n# {facts['studies']} studies, with {network.kind} outcomes."
    yield f"# Treatments: {listing(map(_toml, network.treatments), 40)}."
    yield from [f"# Further columns: {listing(map(_toml, covariates), 40)}."] * bool(covariates)
    yield f"data = {_toml(data)}"
    examples = {"reference": network.treatments[0], "report": REPORTS, "exclude": network.studies[:1]}
    groups: dict[str, list[str]] = {}
    for name in (*FIRST, *(name for name in declared(Spec) if name not in FIRST)):
        option = declared(Spec)[name]
        heading = (
            "" if name in FIRST else _purpose(Spec.__annotations__[option.group]) if option.group else "The model."
        )
        line = f"{name} = {_toml(given[name])}" if name in given else _commented(Spec, option, examples)
        groups.setdefault(heading, []).append(line)
    groups["The report and other files."] = [
        _commented(held, option, examples)
        for held in (ReportText, PlanSettings)
        for option in declared(held).values()
        if option.name != "title"
    ]
    for heading, lines in groups.items():
        yield from [f"\n# --- {heading}"] * bool(heading) + lines
    is_plain = facts["parts"] == 1 and not (network.patients or {"terms", "background"} & {*network.texts})
    is_plain &= all(declared(Spec)[name].group in (None, "reading") for name in given)
    has_loop = len(describe.by_comparison(network)) >= len(network.treatments)
    yield "\n# --- Questions. Ranks, the league table, direct estimates and deviances come without asking."
    for name in analysis_names():
        question, is_on = find_analysis(name), name == "nodesplit" and is_plain and has_loop
        yield f"{'# ' * (not is_on)}[ask.{name}]  # {question.help}"
        yield from (_commented(question.options, option, {}) for option in declared(question.options).values())
        yield ""
    study = network.studies[0]
    common = "# " * (spec.effects == "common" or not is_plain)
    yield VARIANTS.format(common=common, without=_toml(f"Without {study}"), study=_toml(study)).lstrip()


def _purpose(group: type[Options]) -> str:
    return str(import_module(group.__module__).__doc__).splitlines()[0]


def _commented(held: type[Options], option: Option, examples: Mapping[str, Any]) -> str:
    value = examples.get(option.name, Options.value_of(held(), option.name))  # an option may be named `value`
    if value is None:
        kind = get_args(option.kind)[0] if get_args(option.kind) and not option.choices else option.kind
        value = option.choices[0] if option.choices else ... if kind in (int, float) else "..."
    choices = f" One of: {', '.join(option.choices)}." * bool(option.choices)
    return f"# {option.name} = {_toml(value)}  # {option.help}{choices}"


def _toml(value: Any) -> str:
    if value is ...:
        return "..."  # no valid number, so that one must be chosen
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _relative(path: PathLike, plan: Path) -> str:
    try:
        return Path(os.path.relpath(Path(path).parent.resolve() / Path(path).name, plan.parent.resolve())).as_posix()
    except ValueError:  # on another drive
        return Path(path).absolute().as_posix()
