"""The record of a validation, for a quality file."""

import platform
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from importlib.metadata import version
from typing import Any

from nmafit import __version__
from nmafit.installation.references import REFERENCES, Comparison, comparisons, reference_cases
from nmafit.installation.tolerance import Z
from nmafit.table import Table

LIBRARIES = ("numpy", "scipy", "msgspec", "threadpoolctl")
METHOD = f"A comparison passes if it is within {Z} Monte Carlo standard errors of its reference, on either side."
SIMULATED = (
    "The IMPRES data in the PAH example, and the survival and population-adjustment examples, are simulated; "
    "draw no clinical conclusion."
)


@dataclass(frozen=True)
class Record:
    """What was compared, on which machine and files, and how it came out."""

    setting: dict[str, Any]
    hashes: dict[str, str]
    cases: list[dict[str, Any]]
    comparisons: list[Comparison]

    @property
    def passed(self) -> bool:
        return all(comparison.passed for comparison in self.comparisons)

    @property
    def verdict(self) -> str:
        agree, count = sum(comparison.passed for comparison in self.comparisons), len(self.comparisons)
        return f"{'PASS' if self.passed else 'FAIL'}: {agree} of {count} comparisons agree with their reference."

    def table(self) -> Table:
        return Table.of("Comparisons", (comparison.row() for comparison in self.comparisons))

    def to_dict(self) -> dict[str, Any]:
        results = {"sha256": self.hashes, "cases": self.cases, "comparisons": self.table().rows()}
        return {"passed": self.passed, **self.setting, **results, "notes": [METHOD, SIMULATED]}

    def summary(self) -> str:
        """Each case, and only the comparisons that failed."""
        cases = Table.of("Cases", self.cases, notes=[SIMULATED]).select("case", "comparisons", "passed")
        blocks = [str(cases)]
        if failed := [comparison.row() for comparison in self.comparisons if not comparison.passed]:
            blocks.append(str(Table.of("Failed comparisons", failed)))
        return "\n\n".join([*blocks, self.verdict])

    def __str__(self) -> str:
        setting = [f"{name}: {value}" for name, value in self.setting.items()]
        hashes = [f"  {digest}  {name}" for name, digest in self.hashes.items()]
        cases = [f"{case['case']}\n  Options: {case['options']}\n  Reference: {case['source']}" for case in self.cases]
        parts = [["Validation of nmafit", self.verdict], setting, ["SHA-256", *hashes], cases, [METHOD, SIMULATED]]
        return "\n\n".join([*map("\n".join, parts), str(self.table())])


def validate(now: datetime, seed: int) -> Record:
    """Refits every reference case."""
    cases = reference_cases()
    by_case = [comparisons(case, seed) for case in cases]
    setting = {
        "date": now.isoformat(timespec="seconds"),
        "nmafit": __version__,
        "python": f"{platform.python_implementation()} {platform.python_version()}",
        **{name: version(name) for name in LIBRARIES},
        "platform": platform.platform(),
        "seed": seed,
    }
    files = [*(file for case in cases for file in case.files), REFERENCES]
    return Record(
        setting,
        {file.name: sha256(file.read_bytes()).hexdigest() for file in files},
        [
            {"case": case.name, "data": case.data, "options": case.options, "source": case.source}
            | {"ess": case.ess, "comparisons": len(rows), "passed": all(row.passed for row in rows)}
            for case, rows in zip(cases, by_case, strict=True)
        ],
        [row for rows in by_case for row in rows],
    )
