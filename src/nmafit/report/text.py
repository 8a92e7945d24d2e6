"""A fit as the terminal shows it."""

from collections.abc import Sequence

from nmafit.data.describe.summary import reading_line
from nmafit.fitting.fitted import Fitted
from nmafit.report.estimates import COMMON_EFFECT, Estimates
from nmafit.results.effects import effects_in_other_parts
from nmafit.results.overview import convergence_line, evidence_line
from nmafit.table import Table

MAX_PAIRWISE = 8
"""Treatments, past which all pairwise comparisons are printed only on request."""
NOT_PRINTED = ("ess", "rhat")
"""The heading gives the worst of each."""


def fit_text(fit: Fitted, all_pairs: bool = False) -> str:
    """The model, the effects with what must be read beside them, the other estimates, and the notes."""
    estimates = Estimates.headline(fit)
    further = dict(estimates.further)
    heading = {
        "Data": f"{fit.network.source}: {evidence_line(fit)}",
        "Columns": reading_line(fit.network),
        "Model": estimates.model.description,
        "Converged": convergence_line(fit),
    }
    blocks: list[str | Table] = [
        "\n".join(f"{label:<11}{line}" for label, line in heading.items() if line),
        _shortened(estimates.effects),
    ]
    if COMMON_EFFECT in further:
        blocks.append(_shortened(further.pop(COMMON_EFFECT)))
    blocks += _listed("Findings", [finding.text for finding in estimates.findings])
    blocks += _pairwise_blocks(fit, all_pairs)
    blocks += map(_shortened, estimates.parameters.values())
    blocks += [*further.values(), estimates.fit, estimates.priors, *notes_text(estimates.notes)]
    return "\n\n".join(map(str, blocks))


def notes_text(notes: Sequence[str]) -> list[str]:
    """One block of text, or none if there are no notes."""
    return _listed("Notes", notes)


def _listed(heading: str, items: Sequence[str]) -> list[str]:
    if not items:
        return []
    return ["\n".join([heading, *(f"  - {item}" for item in items)])]


def _pairwise_blocks(fit: Fitted, all_pairs: bool) -> list[str | Table]:
    treatments = len(fit.model.effect_names)
    if all_pairs or 2 < treatments <= MAX_PAIRWISE:
        return [Estimates.of(fit).pairwise]
    if treatments <= 2:
        return []
    hint = "All pairwise comparisons: use --pairwise or --json, or fit.pairwise() in Python."
    return [*effects_in_other_parts(fit), hint]


def _shortened(table: Table) -> Table:
    return table.select(*(column for column in table if column not in NOT_PRINTED))
