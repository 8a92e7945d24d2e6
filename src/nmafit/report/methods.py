"""The methods, written from the specification."""

import shlex
from collections.abc import Mapping
from typing import Any

from nmafit import __version__
from nmafit.fitting.fitted import Fitted
from nmafit.report.review import KINDS, OutcomeResult
from nmafit.results.overview import convergence_line
from nmafit.spec import Spec
from nmafit.spec.options import declared
from nmafit.table import Table

HETEROGENEITY = {
    "correlated": "True effects were normally distributed across studies, and the effects within a multi-arm study "
    "had a correlation of one half (NICE DSU Technical Support Document 2).",
    "uncorrelated": "True effects were normally distributed across studies; the correlation within multi-arm "
    "studies was not allowed for.",
    "active-arms": "Each active arm had its own normally distributed true effect (Thom et al. 2015).",
}


def methods(analysis: OutcomeResult, fit: Fitted) -> list[str]:
    """Paragraphs."""
    spec, model, outcome = fit.spec, fit.model, fit.model.outcome
    link = f" and the {outcome.link} link" if outcome.family.names_link else ""
    against = f" against {model.reference}" if model.reference else ""
    priors = "; ".join(f"{used.prior} for {used.parameter}" for used in model.priors)
    sentences = [
        f"We fitted a Bayesian network meta-analysis to {outcome.kind} data, with the "
        f"{outcome.family.likelihood_name.removesuffix(' contrasts')} likelihood{link}.",
        "Studies that report contrasts had a normal likelihood."
        if outcome.kind != "contrast" and "contrast" in model.network.kinds
        else "",
        "Patient rows took the place of the same studies' summaries." if model.network.patients else "",
        f"Model terms: {'; '.join(model.description)}.",
        HETEROGENEITY[spec.heterogeneity] if spec.effects == "random" else "",
        "Some comparisons rest on assumptions about outcomes across studies, not on randomisation."
        if spec.bridge.is_used
        else "Each study had its own baseline, so that only comparisons within studies inform the effects.",
        "Direct and indirect evidence were allowed to differ."
        if spec.consistency.is_relaxed
        else "Direct and indirect evidence were assumed to be consistent.",
        f"The measure of effect is the {outcome.measure.name}{against}, given as its posterior median with an "
        "equal-tailed 95% credible interval (CrI).",
        f"The priors, in which a scale is an SD, were {priors}.",
        f"The posterior was sampled with nmafit {__version__}, by {fit.posterior.method}: {convergence_line(fit)}.",
        "Fit was judged by the deviance and the deviance information criterion (DIC).",
        f"Treatments were ranked with {spec.better} values as better." if spec.better else "",
    ]
    further = [
        f"{kind.capitalize()} fitted separately beside the main analysis: {', '.join(names)}."
        for kind in KINDS
        if (names := [f"'{one.name}'" for one in analysis.variants if one.kind == kind])
    ]
    return [text for text in (" ".join(filter(None, sentences)), " ".join(further)) if text]


def options_table(fit: Fitted) -> Table:
    known = declared(Spec)
    rows = (
        {"option": known[name].flag, "value": value_text(value), "meaning": known[name].help}
        for name, value in _given(fit).items()
    )
    return Table.of("Options that differ from the defaults", rows)


def options_text(options: Mapping[str, Any]) -> str:
    return "; ".join(f"{name} = {value_text(value)}" for name, value in options.items())


def value_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "(default)" if value is None else ", ".join(_items(value)) or "(none)"


def command_line(fit: Fitted) -> str:
    words = ["nmafit", "fit", fit.network.source]
    for name, value in _given(fit).items():
        flag = declared(Spec)[name].flag
        words += [flag] if value is True else [word for item in _items(value) for word in (flag, item)]
    return shlex.join(words)


def _given(fit: Fitted) -> dict[str, Any]:
    """A network that was read beforehand holds its own options."""
    return fit.spec.given() | fit.network.reading.given()


def _items(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    return list(map(str, value)) if isinstance(value, tuple | list) else [str(value)]
