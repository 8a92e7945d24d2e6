"""The methods, joined from what the model's parts and each analysis say of themselves."""

from collections.abc import Iterable

from nmafit import __version__
from nmafit.analyses.registry import find_analysis
from nmafit.fitting.fitted import Fitted
from nmafit.report.estimates import COMMON_EFFECT, Estimates
from nmafit.report.review import KINDS, AnalysisResult, Failure, OutcomeResult
from nmafit.results.overview import convergence_line


def methods(outcome: OutcomeResult) -> list[str]:
    """Paragraphs: any MAIC or STC, the model, each further analysis that was run, and the variants."""
    paragraphs = _analysis_paragraphs(outcome.indirect_comparisons)
    if outcome.fit and isinstance(outcome.result, Estimates):
        paragraphs.append(_model_paragraph(outcome.fit, outcome.result, is_secondary=bool(paragraphs)))
    paragraphs += _analysis_paragraphs(outcome.asked)
    for kind in KINDS:
        if names := [f"'{variant.name}'" for variant in outcome.variants if variant.kind == kind]:
            paragraphs.append(f"{kind.capitalize()} run beside the main analysis: {', '.join(names)}.")
    paragraphs = list(dict.fromkeys(paragraphs))
    for variant in outcome.variants:
        sentences = _new_sentences(variant.result, outcome.result)
        sentences += [text for text in _analysis_paragraphs(variant.asked) if text not in paragraphs]
        if sentences:
            paragraphs.append(f"{variant.label}: {' '.join(sentences)}")
    return paragraphs


def _model_paragraph(fit: Fitted, estimates: Estimates, is_secondary: bool) -> str:
    """The methods of one fit. It `is_secondary` where a MAIC or an STC leads the report."""
    model, outcome = fit.model, fit.model.outcome
    opening = "Separately, we" if is_secondary else "We"
    likelihood = outcome.family.likelihood_name.removesuffix(" contrasts")
    link = f" and the {outcome.link} link" if outcome.family.names_link else ""
    sentences = [
        f"{opening} fitted a Bayesian network meta-analysis to {outcome.kind} data, with the {likelihood} "
        f"likelihood{link}."
    ]
    if outcome.kind != "contrast" and "contrast" in model.network.kinds:
        sentences.append("Studies that report contrasts had a normal likelihood.")
    sentences += estimates.model.methods
    if phrases := [part.phrase for part in model.descriptions if part.phrase and not part.methods]:
        sentences.append(f"The model also had these features: {'; '.join(phrases)}.")
    if COMMON_EFFECT in estimates.further:
        sentences.append("Since the data say little about heterogeneity, a common-effect model was fitted as well.")
    against = f" against {estimates.reference}" if estimates.reference else ""
    priors = "; ".join(f"{used.prior} for {used.parameter}" for used in model.priors)
    sentences += [
        f"The measure of effect is the {estimates.measure.name}{against}, given as its posterior median with an "
        "equal-tailed 95% credible interval (CrI).",
        f"The priors, in which a scale is an SD, were {priors}.",
        f"The posterior was sampled with nmafit {__version__}, by {fit.posterior.method}: {convergence_line(fit)}.",
        "Fit was judged by the deviance and the deviance information criterion (DIC; Spiegelhalter et al. 2002).",
    ]
    return " ".join(sentences)


def _analysis_paragraphs(results: Iterable[AnalysisResult]) -> list[str]:
    """One for each that gave results."""
    paragraphs = []
    for asked in results:
        if asked.answer:
            analysis = find_analysis(asked.analysis)
            paragraphs.append(f"{analysis.title}. {asked.answer.methods or analysis.help}")
    return paragraphs


def _new_sentences(variant: Estimates | Failure, main: Estimates | Failure) -> list[str]:
    """What is true of a variant's model and not of the main one."""
    if not isinstance(variant, Estimates):
        return []
    said = main.model.methods if isinstance(main, Estimates) else ()
    return [sentence for sentence in variant.model.methods if sentence not in said]
