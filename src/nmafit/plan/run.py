"""Runs a plan, from its file to a folder of results."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from nmafit.data.files.location import path_of, reading_from
from nmafit.data.network import Network
from nmafit.errors import InputError
from nmafit.files import PathLike, forcing, replacing
from nmafit.files.failures import explaining_failures
from nmafit.fitting.batch import running
from nmafit.fitting.progress import OnProgress, reporting_to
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
from nmafit.spec.running import Running


def run(
    plan: PathLike,
    out: PathLike,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    resume: PathLike | None = None,
    force: bool = False,
    on_progress: OnProgress | None = None,
) -> Results:
    """Run a plan, and write its report, tables, figures and JSON to a folder.

    Parameters
    ----------
    plan : path
        A TOML file that describes the analysis. ``nmafit init DATA`` writes one.
    out : path
        The folder for the results. It is made if need be, and changes only once every file is ready.
    workers : int, optional
        Processes for refits, in place of the plan's number. By default every core is used, if that pays.
    scheduler : str, optional
        The address of a Dask scheduler to run refits on. The data are sent there, so a plan cannot choose it.
    resume : path, optional
        A folder that keeps finished refits, so that a stopped run can go on. It takes the place of the plan's.
    force : bool, default False
        Replace files in `out` that were edited, that nmafit did not write, or that another plan wrote.
    on_progress : callable, optional
        Called as ``on_progress(label, done, total)`` during long work. It may raise to cancel the run.

    Returns
    -------
    Results
        It prints as ``nmafit run`` does, and has ``reports`` (their paths), ``failures`` and ``to_dict()``.
        A fit or an analysis that fails loses nothing else and raises nothing, so look at ``failures``.

    Raises
    ------
    InputError
        If the plan or an outcome's data cannot be used, or `out` may not be written.
    ConvergenceError
        If nothing has a result because the sampler did not converge.

    Examples
    --------
    >>> results = nmafit.run("plan.toml", "results", workers=2)  # doctest: +SKIP
    >>> results.failures  # doctest: +SKIP
    {}
    >>> results.to_dict()["outcomes"][0]["fit"]["reference"]  # doctest: +SKIP
    'No intervention'
    """
    planned, target = read_plan(plan), Path(out).absolute()
    home, settings = planned.path.parent, planned.settings
    if resume is None and settings.running.resume:
        resume = home / settings.running.resume
    if workers is None:
        workers = settings.running.workers
    where = Running.of(workers=workers, scheduler=scheduler, resume=resume)
    _check_outputs(planned)
    with forcing(force), reporting_to(on_progress), running(where):
        # From the plan's folder every option that names a file finds it, and results name it as the plan does.
        with reading_from(home):
            networks = read_data(planned)
            hashes = file_hashes(_inputs(planned, networks))
            folder = Folder(target, planned, {path_of(name): digest for name, digest in hashes.items()})
        with folder.staging(_foreseen(planned)) as stage:
            with reading_from(home):
                outcomes = [analyse(outcome, networks, home) for outcome in planned.outcomes]
            _require_a_result(outcomes)
            outcomes = [_export(planned, index, outcome, stage) for index, outcome in enumerate(outcomes)]
            review = Review(settings.title, outcomes, planned.description, planned.text, _by_name(hashes))
            reports = tuple(target / name for name in planned.reports)
            results = Results(review, reports, settings.pairwise, _notes(planned, scheduler))
            with _naming(target, stage):
                _write(planned, results, stage)
    return results


def _notes(plan: Plan, scheduler: str | None) -> tuple[str, ...]:
    """A plan may come from anyone, and a cluster is sent the data."""
    if not plan.settings.running.scheduler or scheduler:
        return ()
    return (
        "The plan names a scheduler, which was not used: refits ran on this machine. "
        "To send them and your data to a cluster, name it yourself with --scheduler.",
    )


def _write(plan: Plan, results: Results, stage: Path) -> None:
    report = compose(results.review, [*plan.settings.figures, *figure_forms(plan.reports)])
    for name in plan.reports:
        write_content(report, stage / name)
    with explaining_failures(stage):
        write_tables(report, stage / TABLES)
        write_figures(report, stage / FIGURES, plan.settings.figures)
    with replacing(stage / RESULTS) as partial:
        partial.write_bytes(msgspec.json.format(msgspec.json.encode(results.to_dict())))


@contextmanager
def _naming(folder: Path, stand_in: Path) -> Iterator[None]:
    """An error in this block names a file by its place in `folder`, and not in the temporary one."""
    try:
        yield
    except InputError as error:
        source = error.source and error.source.replace(str(stand_in), str(folder))
        message = str(error).replace(str(stand_in), str(folder))
        raise InputError(message, option=error.option, source=source, rows=error.rows) from None


def _check_outputs(plan: Plan) -> None:
    """Their endings; the folder checks where they go."""
    with TemporaryDirectory() as empty:
        for option, name in files_of(plan.settings.outputs):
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
    return [(option, prefix + name) for option, name in files_of(plan.settings.outputs) if option != "report"]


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
