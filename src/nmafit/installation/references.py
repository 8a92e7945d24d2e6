"""Refits of the bundled examples, set against values that other programs computed."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from nmafit.errors import ConvergenceError, InputError
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import subject_of
from nmafit.installation.tolerance import ERRORS, tolerance
from nmafit.model.effects.contrasts import requested_contrast
from nmafit.results.effects import contrasts_against
from nmafit.results.estimate import Estimate, summarise_contrasts
from nmafit.results.parameters import deviance_of, parameter_estimates

EXAMPLES = Path(__file__).parents[1] / "examples"
REFERENCES = EXAMPLES / "reference_values.json"
DEVIANCES = {"residual deviance": "resdev", "pD": "pd", "DIC": "dic"}


class Case(msgspec.Struct, frozen=True):
    """One model of one bundled example, with another program's results for it."""

    name: str
    source: str
    data: str
    options: dict[str, Any]
    values: dict[str, dict[str, float]]
    """By parameter, its statistics; with `ess` unless they are free of Monte Carlo error."""
    ess: int = 40_000
    """The bulk ESS to refit to."""

    @property
    def files(self) -> list[Path]:
        return [EXAMPLES / name for name in (self.data, self.options.get("ipd")) if name]


def reference_cases() -> list[Case]:
    return msgspec.json.decode(REFERENCES.read_bytes(), type=list[Case])


class Comparison(NamedTuple):
    """One statistic of one parameter beside its reference."""

    case: str
    parameter: str
    statistic: str
    value: float | None
    """None if the fit failed, as `error` then says."""
    reference: float
    tolerance: float
    error: str = ""

    @property
    def passed(self) -> bool:
        return self.value is not None and abs(self.value - self.reference) <= self.tolerance

    def row(self) -> dict[str, Any]:
        row = {name: getattr(self, name) for name in ("case", "parameter", "statistic", "value", "reference")}
        row["difference"] = None if self.value is None else self.value - self.reference
        row |= {"tolerance": self.tolerance, "passed": self.passed}
        return row | {"error": self.error} if self.error else row


def comparisons(case: Case, seed: int) -> list[Comparison]:
    """Tolerances come from the reference and the target ESS, so that a faulty fit cannot widen its own."""
    data, *patients = case.files
    options = case.options | {"ess": case.ess, "seed": seed}
    if patients:
        options["ipd"] = patients[0]
    try:
        estimates, error = _estimates(subject_of(data, None, options).fit), ""
    except (ConvergenceError, InputError) as cause:
        estimates, error = {}, str(cause)
    results = []
    for parameter, reference in case.values.items():
        sizes = (case.ess, reference["ess"]) if "ess" in reference else (case.ess,)
        ours = estimates.get(parameter, Estimate()).cells()
        # The deviance's SD is there only to give the Monte Carlo error of its mean.
        statistics = ["mean"] if parameter in DEVIANCES else [name for name in ERRORS if name in reference]
        for name in statistics:
            allowed = tolerance(name, reference["sd"], *sizes)
            results.append(Comparison(case.name, parameter, name, ours[name], reference[name], allowed, error))
    return results


def _estimates(fit: Fitted) -> dict[str, Estimate]:
    """By the names that the references use."""
    estimates = {contrast.treatment: contrast.estimate for contrast in contrasts_against(fit)}
    for text in fit.spec.bridge.contrast:
        [estimates[text]] = summarise_contrasts(fit, requested_contrast(fit.model, fit.network, text)[None])
    for group, by_name in parameter_estimates(fit).items():
        estimates |= {f"{group}: {name}": estimate for name, estimate in by_name.items()}
    deviance = deviance_of(fit)
    return estimates | {name: Estimate(getattr(deviance, field)) for name, field in DEVIANCES.items()}
