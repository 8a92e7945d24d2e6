"""Refits of the bundled examples, set against values that other programs computed."""

from pathlib import Path
from typing import Any

import msgspec

from nmafit.errors import ConvergenceError, InputError
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import subject_of
from nmafit.installation.tolerance import ERRORS, tolerance
from nmafit.results.effects import relative_effects
from nmafit.results.families.contrasts import requested_table
from nmafit.results.parameters import parameters
from nmafit.results.untyped import Summary

EXAMPLES = Path(__file__).parents[1] / "examples"
REFERENCES = EXAMPLES / "reference_values.json"
ESS = 40_000


class Case(msgspec.Struct, frozen=True):
    name: str
    source: str
    data: str
    options: dict[str, Any]
    values: dict[str, dict[str, float]]
    """By parameter, its statistics; with `ess` unless they are free of Monte Carlo error."""

    @property
    def files(self) -> list[Path]:
        return [EXAMPLES / name for name in (self.data, self.options.get("ipd")) if name]


def reference_cases() -> list[Case]:
    return msgspec.json.decode(REFERENCES.read_bytes(), type=list[Case])


def comparisons(case: Case, seed: int) -> list[dict[str, Any]]:
    """Tolerances come from the reference and the target ESS, so that a faulty fit cannot widen its own."""
    data, *patients = case.files
    options = case.options | {"ess": ESS, "seed": seed} | ({"ipd": patients[0]} if patients else {})
    try:
        found, error = _summaries(subject_of(data, None, options).fit), {}
    except (ConvergenceError, InputError) as cause:
        found, error = {}, {"error": str(cause)}
    rows = []
    for parameter, reference in case.values.items():
        sizes = (ESS, reference["ess"]) if "ess" in reference else (ESS,)
        for statistic in (name for name in ERRORS if name in reference):
            ours, theirs = found.get(parameter, {}).get(statistic), reference[statistic]
            allowed, difference = tolerance(statistic, reference["sd"], *sizes), None if ours is None else ours - theirs
            names = {"case": case.name, "parameter": parameter, "statistic": statistic}
            numbers = {"value": ours, "reference": theirs, "difference": difference, "tolerance": allowed}
            rows.append(names | numbers | {"passed": difference is not None and abs(difference) <= allowed} | error)
    return rows


def _summaries(fit: Fitted) -> dict[str, Summary]:
    found = {row["treatment"]: row for row in relative_effects(fit).rows()}
    if requested := requested_table(fit):
        found |= {row["contrast"]: row for row in requested.rows()}
    return found | {f"{group}: {row['parameter']}": row for group, own in parameters(fit).items() for row in own.rows()}
