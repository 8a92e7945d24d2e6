"""Checks and writes the files of `Outputs`. Each writer loads only when its file is asked for."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nmafit.errors import InputError
from nmafit.files import PathLike, check_output
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
from nmafit.spec.outputs import Outputs

if TYPE_CHECKING:
    from nmafit.report.review import AnalysisResult


def files_of(outputs: Outputs) -> list[tuple[str, str]]:
    """Each file that is asked for, after the name of its option."""
    given = outputs.given().items()
    files = [(option, path) for option, held in given for path in (held if isinstance(held, tuple) else [held])]
    places = [Path(path).absolute() for _, path in files]
    if twice := [path for (_, path), place in zip(files, places, strict=True) if places.count(place) > 1]:
        raise InputError(f"Two outputs would be named '{twice[0]}'.")
    return files


def check_files(files: Iterable[tuple[str, str]], subject: LazyFit, others: Iterable[str]) -> None:
    """Refuses, before any fitting, what could not be written of this subject. `others` may name further inputs."""
    inputs = [*others, *subject.network.inputs]
    for option, path in files:
        check_file(option, path, inputs)
        if option == "jags":
            from nmafit.report.exports.jags import check_jags

            check_jags(subject.network, subject.spec, path)


def check_file(option: str, path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuses a file that could not be written; call it before fitting."""
    inputs = [name for one in inputs if one for name in (one, str(one).rpartition("#")[0])]  # as in BOOK.xlsx#SHEET
    match option:
        case "report":
            from nmafit.report.write import check_report

            check_report(path, inputs)
        case "draws" | "covariance":
            from nmafit.report.exports import check_covariance, check_draws

            (check_draws if option == "draws" else check_covariance)(path, inputs)
        case "save":
            from nmafit.fitting.saved import check_save

            check_save(path, inputs)
        case "jags" if not Path(path).is_dir():
            check_output(path, inputs)


def write_file(option: str, fit: Fitted, path: PathLike, asked: "Sequence[AnalysisResult]" = ()) -> None:
    """A report also holds what was `asked` of the fit."""
    match option:
        case "report":
            from nmafit.report.write import write_report

            write_report(fit, path, asked)
        case "draws" | "covariance":
            from nmafit.report.exports import write_covariance, write_draws

            (write_draws if option == "draws" else write_covariance)(fit, path)
        case "save":
            from nmafit.fitting.saved import save_fit

            save_fit(fit, path)
        case "jags":
            from nmafit.report.exports.jags import write_jags

            write_jags(fit.network, fit.spec, path)
