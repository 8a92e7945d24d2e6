"""What a fit comes to, in plain words."""

from collections.abc import Sequence

from nmafit.fitting.fitted import Fitted
from nmafit.model.outcomes.base import Measure
from nmafit.report.estimates import HETEROGENEITY, Estimates
from nmafit.report.wording import (
    CLEAR,
    WITHOUT_NUMBERS,
    Standing,
    labels,
    measure_words,
    median_and_limits,
    standing,
    verdict,
)
from nmafit.results.effects import Contrast
from nmafit.results.estimate import Estimate
from nmafit.results.overview import evidence_line

MAX_SENTENCES = 6
"""Effects, past which they are grouped by what they show."""


def fit_findings(fit: Fitted, estimates: Estimates, is_secondary: bool = False) -> list[str]:
    """The evidence and the model, the effects, what must be read beside them, and the heterogeneity.

    A fit `is_secondary` beside a MAIC or an STC, which may well compare treatments that the network cannot.
    """
    subject = "A separate network meta-analysis" if is_secondary else "The analysis"
    sentences = [f"{subject} combines {evidence_line(fit)}. The model: {estimates.model.description}."]
    sentences += _effect_findings(estimates)
    lost = sorted(contrast.treatment for contrast in estimates.contrasts if not contrast.estimate.is_estimable)
    if lost and is_secondary:
        sentences.append(f"That network gives no estimate of its own{_against(estimates)} for: {', '.join(lost)}.")
    elif lost:
        sentences.append(f"Not estimable{_against(estimates)}: {', '.join(lost)}.")
    sentences += [_sentence(text, estimate, estimates) for text, estimate in estimates.requested.items()]
    sentences += [finding.text for finding in estimates.findings]
    return [*sentences, *_common_effect_findings(estimates), *_heterogeneity_findings(estimates)]


def _against(estimates: Estimates) -> str:
    return f" against {estimates.reference}" if estimates.reference else ""


def _effect_findings(estimates: Estimates) -> list[str]:
    """Every estimable effect, in order: none is ever cut."""
    estimable = [contrast for contrast in estimates.contrasts if contrast.estimate.is_estimable]
    contrasts = _in_order(estimable, estimates.direction)
    if len(contrasts) <= MAX_SENTENCES:
        return [_sentence(name + _against(estimates), estimate, estimates) for name, _, estimate in contrasts]
    by_verdict: dict[str, list[Contrast]] = {}
    for contrast in contrasts:
        by_verdict.setdefault(verdict(contrast.estimate, estimates.direction), []).append(contrast)
    # Clear effects come first, and the sort keeps the leader's group ahead of others that are as clear.
    groups = sorted(by_verdict.items(), key=lambda item: standing(item[1][0].estimate) not in CLEAR)
    return [_group_sentence(words, group, estimates) for words, group in groups]


def _in_order(contrasts: Sequence[Contrast], direction: int | None) -> list[Contrast]:
    """The best first, or without a direction the largest. Those of unknown size come last, by name."""

    def place(contrast: Contrast) -> tuple[bool, float, str]:
        if standing(contrast.estimate) is Standing.UNKNOWN_SIZE:
            return True, 0.0, contrast.treatment
        median = contrast.estimate.median
        return False, -direction * median if direction else -abs(median), contrast.treatment

    return sorted(contrasts, key=place)


def _sentence(subject: str, estimate: Estimate, estimates: Estimates) -> str:
    conclusion = verdict(estimate, estimates.direction) + labels(estimate)
    if standing(estimate) in WITHOUT_NUMBERS:
        return f"{subject}: {conclusion}."
    median, low, high = median_and_limits(estimate, estimates.measure)
    measure = measure_words(estimates.measure)
    return f"{subject}: {measure} {median} (95% credible interval {low} to {high}); {conclusion}."


def _group_sentence(words: str, group: Sequence[Contrast], estimates: Estimates) -> str:
    """Of effects that share the verdict `words`."""
    opening = words.capitalize() + (f", against {estimates.reference}" if estimates.reference else "")
    if standing(group[0].estimate) in WITHOUT_NUMBERS:
        return f"{opening}: {', '.join(name + labels(estimate) for name, _, estimate in group)}."
    return f"{opening} {_listed_effects(group, estimates.measure)}."


def _listed_effects(contrasts: Sequence[Contrast], measure: Measure) -> str:
    items = []
    for name, _, estimate in contrasts:
        median, low, high = median_and_limits(estimate, measure)
        items.append(f"{name} {median} ({low} to {high}){labels(estimate)}")
    return f"({measure_words(measure)}, with its 95% credible interval): {', '.join(items)}"


def _common_effect_findings(estimates: Estimates) -> list[str]:
    """Numbers without a verdict, since the data cannot show that effects are common."""
    contrasts = [contrast for contrast in estimates.common_effect if standing(contrast.estimate) not in WITHOUT_NUMBERS]
    if not contrasts:
        return []
    listed = _listed_effects(_in_order(contrasts, estimates.direction), estimates.measure)
    return [f"Under a common effect, the effects{_against(estimates)} would be {listed}."]


def _heterogeneity_findings(estimates: Estimates) -> list[str]:
    sizes = []
    for name, estimate in estimates.parameter_estimates.get(HETEROGENEITY, {}).items():
        median, low, high = median_and_limits(estimate)
        sizes.append(f"{name} is {median} ({low} to {high}){labels(estimate)}")
    if not sizes:
        return []
    link_measure = estimates.model.link_measure
    scale = f"of the {link_measure.name}" if link_measure == estimates.measure else "on the model's link scale"
    return [f"How much effects vary between studies, as an SD {scale}: {'; '.join(sizes)}."]
