import shlex
from collections.abc import Sequence
from typing import Annotated, Any

from nmafit.analyses.answer import Answer
from nmafit.errors import InputError, listing
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
from nmafit.spec import Spec
from nmafit.spec.options import Options, about, declared
from nmafit.table import Table

DIC_GAP = 3
"""The least difference that is taken to mean anything."""

Versus = Annotated[
    tuple[str, ...], about("A rival model, as changes such as 'effects=common link=probit'; may be repeated.")
]


class Compare(Options, frozen=True):
    versus: Versus = ()
    skip_loo: Annotated[bool, about("Compare by deviance and DIC alone.")] = False


def run(subject: LazyFit, options: Compare) -> Answer:
    from nmafit.analyses.refits import Refit, identity, run_refits

    other = "common" if subject.spec.effects == "random" else "random"
    specs = {text: changed_spec(subject.spec, text) for text in options.versus or (f"effects={other}",)}
    fit = subject.fit
    refits = [Refit(text, subject.network, spec) for text, spec in specs.items()]
    rivals = dict(
        zip(specs, run_refits(refits, identity, fit.spec.ess or fit.model.default_ess, "Fitting"), strict=True)
    )
    fits = [fit, *(rival for rival in rivals.values() if isinstance(rival, Fitted))]
    found = _compare(fits, _names(fits), not options.skip_loo and len(fits) > 1)
    if failed := [text for text, rival in rivals.items() if not isinstance(rival, Fitted)]:
        return Answer(
            found.tables,
            (*found.findings, f"Left out, because it did not converge: {listing(failed)}."),
            found.document,
        )
    return found


def compare_fits(fits: Sequence[Fitted], names: Sequence[str] | None = None) -> Answer:
    if len(fits) < 2 or not all(isinstance(fit, Fitted) for fit in fits):
        raise InputError("compare takes two or more fits, as in nmafit.compare(fit, other).")
    if names is not None and not len(set(names)) == len(names) == len(fits):
        raise InputError(f"compare needs {len(fits)} different names, one for each fit.")
    return _compare(fits, names or _names(fits), True)


def dic_finding(models: Table) -> str:
    best, *others = sorted(models.rows(), key=lambda row: row["dic"])
    if not others:
        return "There is no other model to compare with."
    if close := [f"'{row['model']}'" for row in others if row["dic_difference"] < DIC_GAP]:
        return f"DIC does not separate '{best['model']}' from {listing(close)}: they are within {DIC_GAP}."
    return f"DIC prefers '{best['model']}', by {others[0]['dic_difference']:.1f}."


def _compare(fits: Sequence[Fitted], names: Sequence[str], loo: bool) -> Answer:
    from nmafit.analyses.checks.compare.tables import comparison_tables

    tables = comparison_tables(dict(zip(names, fits, strict=True)), loo)
    findings = [dic_finding(tables["models"])]
    if "pareto" in tables:
        findings.append(_loo_finding(tables))
    return Answer(tables, tuple(findings), {"models": tables["models"].rows()})


def _loo_finding(tables: dict[str, Table]) -> str:
    unit = tables["models"].rows()[0]["loo_unit"]
    subject = "Cross-validation" if unit == "study" else f"Cross-validation by {unit}"
    if "unreliable" not in tables:
        return f"{subject} {_preference(tables['models'])}."
    studies = listing(list(dict.fromkeys(tables["unreliable"]["study"])))
    rest = f" Without those rows it {_preference(tables['reliable'])}." if "reliable" in tables else ""
    return f"{subject} is unreliable for some rows of {studies}.{rest}"


def _preference(models: Table) -> str:
    best, second, *_ = sorted(models.rows(), key=lambda row: row["loo"])
    gap, se = second["loo_difference"], second["loo_difference_se"]
    verdict = "clearly" if gap > max(2 * se, DIC_GAP) else "but not clearly"
    return f"prefers '{best['model']}', {verdict}: by {gap:.1f}, with an SE of {se:.1f}"


def changed_spec(spec: Spec, text: str) -> Spec:
    """An option with nothing after `=` goes back to its default."""
    try:
        words = [word.removeprefix("--").partition("=") for word in shlex.split(text)]
    except ValueError as error:
        raise InputError(f"--versus cannot be '{text}': {error}.", option="versus") from None
    if not words or not all(equals for _, equals, _ in words):
        raise InputError(
            f"--versus takes OPTION=VALUE, such as 'effects=common link=probit', not '{text}'.", option="versus"
        )
    changes: dict[str, Any] = {}
    for flag, _, value in words:
        name = flag.replace("-", "_")
        option = declared(Spec).get(name)
        if option and not value:
            changes[name] = Spec().value_of(name)
        else:
            changes[name] = [*changes.get(name, ()), value] if option and option.repeats else value
    changed = spec.replace(**changes)
    if changed.reading != spec.reading:
        raise InputError(
            f"--versus '{text}' changes how the data are read, and models of different data cannot be compared.",
            option="versus",
        )
    return changed


def _names(fits: Sequence[Fitted]) -> list[str]:
    """By the options in which the fits differ."""
    varied = [name for name in declared(Spec) if len({repr(fit.spec.value_of(name)) for fit in fits}) > 1]
    names = []
    for fit in fits:
        values = {name: fit.spec.value_of(name) for name in varied if name not in ("seed", "ess", "better")}
        words = [
            f"{name}={','.join(map(str, own)) if isinstance(own, tuple) else own}"
            for name, own in values.items()
            if own
        ]
        names.append(" ".join(words) or "base")
    return [f"{name} ({index + 1})" if names.count(name) > 1 else name for index, name in enumerate(names)]
