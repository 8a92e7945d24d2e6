"""Runs a plan, from its file to a folder of results."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from nmafit.data.files.location import path_of, reading_from
from nmafit.data.network import Network
from nmafit.errors import InputError
from nmafit.files import PathLike
from nmafit.fitting.batch import running
from nmafit.plan.analyse import Networks, analyse, attempt, read_data
from nmafit.plan.folder import Folder
from nmafit.plan.plan import FIGURES, RESULTS, TABLES, Plan
from nmafit.plan.read import read_plan
from nmafit.plan.results import Results
from nmafit.report.compose import compose
from nmafit.report.exhibits import slug
from nmafit.report.outputs import check_file, files_of, write_file
from nmafit.report.renderers.loose import write_figures, write_tables
from nmafit.report.review import Estimates, Failure, OutcomeResult, Review, Variant
from nmafit.report.write import figure_forms, file_hashes, write_content


def run(plan: PathLike, out: PathLike, **options: Any) -> Results:
    """Runs a plan, and writes its report, tables, figures and JSON to the folder `out`.

    `options`, such as `workers`, take the place of the plan's. Look at `failures` in what is returned.
    """
    planned, target = read_plan(plan), Path(out).absolute()
    home, where = planned.path.parent, planned.whole.running
    where = where.replace(**{"resume": where.resume and home / where.resume} | options)
    _check_outputs(planned)
    # From there, every option that names a file finds it, and results name it as the plan does.
    with reading_from(home), running(where):
        networks = read_data(planned)
        hashes = file_hashes(_inputs(planned, networks))
        folder = Folder(target, [planned.path, *(path_of(name) for name in hashes)])
        folder.check(_foreseen(planned))
        analyses = [analyse(outcome, networks, home) for outcome in planned.outcomes]
    _require_a_result(analyses)
    with folder.staging() as stage:
        analyses = [_export(planned, index, analysis, stage) for index, analysis in enumerate(analyses)]
        review = Review(planned.whole.title, analyses, planned.description, planned.text, _by_name(hashes))
        results = Results(review, tuple(target / name for name in planned.reports), planned.whole.pairwise)
        report = compose(review, [*planned.whole.figures, *figure_forms(planned.reports)])
        for name in planned.reports:
            write_content(report, stage / name)
        write_tables(report, stage / TABLES)
        write_figures(report, stage / FIGURES, planned.whole.figures)
        (stage / RESULTS).write_bytes(msgspec.json.format(msgspec.json.encode(results.to_dict())))
    return results


def _check_outputs(plan: Plan) -> None:
    """Their endings; the folder checks where they go."""
    with TemporaryDirectory() as empty:
        for option, name in files_of(plan.whole.outputs):
            try:
                check_file(option, path := Path(empty, name))
            except InputError as error:
                raise InputError(str(error).replace(str(path), name)) from None


def _inputs(plan: Plan, networks: Networks) -> Iterator[str]:
    """The data, and any text among a question's or a model's options that names a file."""
    for network in networks.values():
        yield from network.inputs if isinstance(network, Network) else ()
    for outcome in plan.outcomes:
        for step in (outcome.main, *outcome.variants.values()):
            options = [step.spec.given(), *({**one.options, **one.changes} for one in step.queries.values() if one)]
            values = [step.data, *(value for given in options for value in given.values())]
            yield from (value for value in values if isinstance(value, str))


def _by_name(hashes: dict[str, str]) -> dict[str, str]:
    """A report is passed on, so it names no folder of this machine that the plan does not."""
    named = {name: digest for name, digest in hashes.items() if not Path(name).is_absolute()}
    return named | {Path(name).name: digest for name, digest in hashes.items() if digest not in named.values()}


def _exports(plan: Plan, index: int) -> list[tuple[str, str]]:
    """The files to write of one outcome's main fit."""
    prefix = f"{index + 1}-{slug(plan.outcomes[index].name[:40])}-" * (len(plan.outcomes) > 1)
    return [(option, prefix + name) for option, name in files_of(plan.whole.outputs) if option != "report"]


def _foreseen(plan: Plan) -> list[str]:
    """The files whose names are known before any fitting."""
    exports = [export for index in range(len(plan.outcomes)) for export in _exports(plan, index)]
    return [RESULTS, *plan.reports, *(name for option, name in exports if option != "jags")]


def _export(plan: Plan, index: int, analysis: OutcomeResult, stage: Path) -> OutcomeResult:
    if not analysis.fit:
        return analysis
    done = {name: attempt(write_file, option, analysis.fit, stage / name) for option, name in _exports(plan, index)}
    return replace(analysis, unwritten={name: one for name, one in done.items() if isinstance(one, Failure)})


def _require_a_result(analyses: Sequence[OutcomeResult]) -> None:
    """A report of nothing but failures must not take the place of an earlier one."""
    parts: list[OutcomeResult | Variant] = [part for analysis in analyses for part in analysis.variants]
    parts += analyses
    if not any(isinstance(part.result, Estimates) or any(asked.answer for asked in part.asked) for part in parts):
        first = analyses[0].result
        assert isinstance(first, Failure)
        raise first.cause(first.message)
