"""A fit for other programs: its draws, the mean and covariance of its effects, or its model in JAGS."""

import csv
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from nmafit.data.columns.cells import as_text
from nmafit.data.describe.caveats import stated_caveats
from nmafit.errors import InputError
from nmafit.files import PathLike, check_output, replacing
from nmafit.fitting.fitted import Fitted
from nmafit.report.exports import forms
from nmafit.results.draws import named_draws
from nmafit.results.untyped import join_labels

Inputs = Iterable[PathLike | None]
ENDINGS = (".csv", ".xlsx", ".coda", ".json")


def _draws(fit: Fitted, prefix: str) -> forms.Draws:
    draws = {name: values for name, values in named_draws(fit).items() if name.startswith(prefix)}
    if not draws:
        raise InputError("This model estimates no treatment's effect, so there is nothing to export.")
    return draws


def check_draws(path: PathLike, inputs: Inputs = ()) -> Path:
    """Refuses a file that `write_draws` could not write; call it before fitting."""
    if Path(path).suffix.lower() not in ENDINGS:
        raise InputError(f"Cannot write draws to {path}: its name must end in one of {', '.join(ENDINGS)}.")
    return check_output(path, inputs)


def write_draws(fit: Fitted, path: PathLike) -> None:
    """The joint draws of every estimable effect and reported parameter. The file's suffix chooses the form."""
    target, draws = check_draws(path, fit.network.inputs), _draws(fit, "")
    if fit.spec.bridge.is_used:
        from nmafit.results.families.bridge.sensitivity import unanchored_marks

        draws = {**draws, **unanchored_marks(fit)}
    with replacing(target) as partial:
        match target.suffix.lower():
            case ".csv":
                forms.write_csv(draws, partial)
            case ".xlsx":
                forms.write_excel(draws, partial, stated_caveats(fit.network))
            case ".json":
                forms.write_arviz(draws, partial, stated_caveats(fit.network))
            case ".coda":
                forms.write_coda(draws, partial)
                with replacing(target.with_suffix(".ind"), fit.network.inputs) as index:
                    forms.write_coda_index(draws, index)


def check_covariance(path: PathLike, inputs: Inputs = ()) -> Path:
    if Path(path).suffix.lower() != ".csv":
        raise InputError(f"Cannot write the covariance to {path}: its name must end in .csv.")
    return check_output(path, inputs)


def write_covariance(fit: Fitted, path: PathLike) -> None:
    """A row for each estimable effect: its name, its mean, its covariance with each effect, and any caveat."""
    target, model = check_covariance(path, fit.network.inputs), fit.model
    effects = {name: draws.ravel() for name, draws in _draws(fit, "d[").items()}
    own = dict(zip((f"d[{name}]" for name in model.effect_names), model.caveat_labels(model.effect_rows), strict=True))
    stated = stated_caveats(fit.network)
    caveats = {name: as_text(join_labels(own.get(name, ""), *stated)) for name in effects}
    covariance = np.atleast_2d(np.cov(list(effects.values())))
    marked = any(caveats.values())
    with replacing(target) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["effect", "mean", *effects, *["caveat"] * marked])
        for (name, draws), row in zip(effects.items(), covariance.tolist(), strict=True):
            writer.writerow([name, float(draws.mean()), *row, *[caveats[name]] * marked])
