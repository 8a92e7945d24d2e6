"""A fit as the terminal shows it."""

from nmafit.fitting.fitted import Fitted
from nmafit.results.effects import effects_in_other_parts, pairwise, relative_effects
from nmafit.results.estimate import RATIOS
from nmafit.results.overview import convergence_line, evidence_line, family_tables, model_line
from nmafit.results.parameters import model_fit, parameters, priors

MAX_PAIRWISE = 8
"""Treatments, past which all pairwise comparisons are printed only on request."""


def fit_text(fit: Fitted, all_pairs: bool = False) -> str:
    heading = (
        f"Data       {fit.network.source}: {evidence_line(fit)}\n"
        f"Model      {model_line(fit)}\n"
        f"Converged  {convergence_line(fit)}"
    )
    statistics = ("mean", "sd", "q025", "median", "q975", "mcse", *RATIOS, "caveat")
    blocks: list[object] = [heading, relative_effects(fit).select("treatment", *statistics)]
    count = len(fit.model.effect_rows)
    if all_pairs or 2 < count <= MAX_PAIRWISE:
        blocks.append(pairwise(fit))
    elif count > 2:
        blocks += [table.select("treatment", "against", *statistics) for table in effects_in_other_parts(fit)]
        blocks.append("All pairwise comparisons: use --pairwise or --json, or fit.pairwise() in Python.")
    blocks += [table.select("parameter", *statistics) for table in parameters(fit).values()]
    blocks += [*family_tables(fit).values(), model_fit(fit), priors(fit)]
    return "\n\n".join(map(str, [*blocks, *notes_text(fit.notes)]))


def notes_text(notes: tuple[str, ...]) -> list[str]:
    """One block, or none."""
    return ["\n".join(["Notes", *(f"  - {note}" for note in notes)])] if notes else []
