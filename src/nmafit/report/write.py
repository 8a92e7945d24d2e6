"""Writes a report, in the format that the file's ending names."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from nmafit.analyses.registry import ANALYSES, find_analysis
from nmafit.data.describe.caveats import stated_caveats
from nmafit.data.files.location import path_of
from nmafit.errors import InputError
from nmafit.files import PathLike, check_output, replacing
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
from nmafit.report.blocks import Section
from nmafit.report.compose import compose
from nmafit.report.estimates import Estimates
from nmafit.report.options import command_line
from nmafit.report.review import AnalysisResult, OutcomeResult, Review

ENDINGS = (".html", ".docx", ".xlsx")
FIGURE_FORMS = {".html": "svg", ".docx": "png"}
ROUTINE = tuple(analysis.name for analysis in ANALYSES if analysis.is_routine)
"""The analyses that need no refit and no options."""
MAX_ROUTINE_TREATMENTS = 60
BY_PAIR = ("league", "direct")
"""Routine analyses that grow with the square of the treatments, and are left out past that many."""


def check_report(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Path:
    """Refuses a file that `write_report` could not write; call it before fitting."""
    if Path(path).suffix.lower() not in ENDINGS:
        raise InputError(
            f"Cannot write a report to {path}: its name must end in one of {', '.join(ENDINGS)}.", option="report"
        )
    return check_output(path, inputs)


def write_report(fit: Fitted, path: PathLike, asked: Sequence[AnalysisResult] = ()) -> None:
    """The report of one fit, with the results and checks that need no refit, and whatever else was `asked`."""
    inputs = fit.network.inputs
    target = check_report(path, inputs)
    answered = {result.analysis for result in asked}
    routine = routine_answers(fit, [name for name in ROUTINE if name not in answered])
    outcome = OutcomeResult("", Estimates.of(fit), fit, [*routine, *asked], caveats=stated_caveats(fit.network))
    title = f"Network meta-analysis of {Path(fit.network.source).name}"
    # An analysis's option may name a further file, as --costs does.
    named = [value for result in asked for value in result.options.values() if isinstance(value, str)]
    hashes = {Path(name).name: digest for name, digest in file_hashes([*inputs, *named]).items()}
    review = Review(title, [outcome], hashes=hashes, command=command_line(fit, asked, target))
    write_content(compose(review, figure_forms([target])), target)


def write_content(report: Section, path: Path) -> None:
    """A report that is already composed, in the format that the file's ending names."""
    match path.suffix.lower():  # each renderer loads a library of its own
        case ".html":
            from nmafit.report.renderers.html import write
        case ".docx":
            from nmafit.report.renderers.word import write
        case _:
            from nmafit.report.renderers.excel import write
    with replacing(path) as partial:
        write(report, partial)


def figure_forms(paths: Iterable[PathLike]) -> set[str]:
    """The formats of figure that these reports hold."""
    endings = {Path(path).suffix.lower() for path in paths}
    return {form for ending, form in FIGURE_FORMS.items() if ending in endings}


def routine_answers(fit: Fitted, names: Iterable[str] = ROUTINE) -> list[AnalysisResult]:
    """Nobody asked for these, so one that does not apply to the model is passed over."""
    answers = []
    for name in names:
        if name in BY_PAIR and len(fit.model.effect_names) > MAX_ROUTINE_TREATMENTS:
            continue
        analysis = find_analysis(name)
        with suppress(InputError):
            answers.append(AnalysisResult(name, {}, analysis.run(LazyFit.of(fit), analysis.options())))
    return answers


def file_hashes(paths: Iterable[PathLike]) -> dict[str, str]:
    """The SHA-256 of each of these that is a file."""
    hashes = {}
    for path in paths:
        if os.path.isfile(place := path_of(os.fspath(path))):  # noqa: PTH113 (unlike pathlib, it takes any text)
            with place.open("rb") as file:
                hashes[str(path)] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes
