"""Whether a model's bias or coverage is wrong by more than the simulation's own noise, in words."""

from collections.abc import Sequence

from nmafit.analyses.simulate.performance import Performance
from nmafit.analyses.simulate.truth import TAU
from nmafit.errors import in_full
from nmafit.notices import Finding

NOMINAL = 0.95
FALSE_ALARMS = 0.025
"""For each of the two alarms, over every model and parameter of one simulation together."""
MIN_REPLICATES = 30
"""Below this, the Monte Carlo errors are themselves too rough for a verdict."""
BIASED, UNDERCOVERS = "biased", "covers_too_seldom"


def verdicts(performances: Sequence[Performance], replicates: int) -> list[Finding]:
    """For each model in turn. Tau is not judged: the mean of a skewed posterior is not meant to be unbiased."""
    by_model: dict[str, list[Performance]] = {}
    for row in performances:
        if row.parameter != TAU:
            by_model.setdefault(row.model, []).append(row)
    tests = sum(row.used >= MIN_REPLICATES for rows in by_model.values() for row in rows)
    level = FALSE_ALARMS / max(tests, 1)  # Bonferroni
    findings = []
    for model, rows in by_model.items():
        subject = f"In {replicates:,} simulated networks, '{model}'"
        findings += [Finding(f"{subject} {claim}.", alarm) for claim, alarm in _judgements(rows, level)]
        if gaps := _gaps(rows):
            findings.append(Finding(f"{subject} {'; it '.join(gaps)}."))
    return findings


def _judgements(rows: Sequence[Performance], level: float) -> list[tuple[str, str]]:
    """Claims about one model, each with its alarm. Bias has a two-sided t test, and coverage an exact binomial one."""
    from scipy.special import bdtr, stdtrit

    judged = [row for row in rows if row.used >= MIN_REPLICATES]
    biased, undercovered = [], []
    for row in judged:
        bias, coverage = row.measures["bias"], row.measures["coverage"].value
        if abs(bias.value) > stdtrit(row.used - 1, 1 - level / 2) * bias.mcse:
            biased.append(row.parameter)
        if bdtr(round(coverage * row.used), row.used, NOMINAL) < level:
            undercovered.append(f"{row.parameter} ({coverage:.0%})")
    claims = []
    if biased:
        claims.append((f"is biased for {in_full(biased)}", BIASED))
    if undercovered:
        claims.append((f"covers too seldom {in_full(undercovered)}", UNDERCOVERS))
    if judged and not claims:
        claims.append(("shows no bias or shortfall in coverage beyond Monte Carlo error", ""))
    return claims


def _gaps(rows: Sequence[Performance]) -> list[str]:
    """Claims about what one model left without a result."""
    gaps = []
    if few := in_full(row.parameter for row in rows if 0 < row.used < MIN_REPLICATES):
        gaps.append(f"has too few results to judge {few}")
    if lost := in_full(f"{row.parameter} ({row.not_estimable:,} times)" for row in rows if row.not_estimable):
        gaps.append(f"could not estimate {lost}")
    if rows[0].failed:
        gaps.append(f"gave no result {rows[0].failed:,} times, so its figures describe only the other networks")
    return gaps
