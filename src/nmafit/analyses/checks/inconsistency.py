"""The consistency model beside models that relax it for the whole network at once."""

from nmafit.analyses.answer import Answer
from nmafit.analyses.checks.compare.analysis import DIC_GAP
from nmafit.analyses.checks.compare.tables import deviance_table
from nmafit.analyses.checks.deviance import deviance_units
from nmafit.analyses.refits import NOT_CONVERGED, Refit, identity, refit_ess, refit_note, run_refits, spec_for_refit
from nmafit.errors import listing
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
from nmafit.model.effects.inconsistency import Unrelated
from nmafit.model.loops import inconsistency_freedom, network_to_relax
from nmafit.model.pairs import pairs_of
from nmafit.results.columns import MEDIANS, make_table
from nmafit.results.direct import comparison_rows
from nmafit.results.families.inconsistency import inconsistency_tables, unrelated_summaries
from nmafit.results.untyped import contrast_cells, join_labels, posterior_cells
from nmafit.spec.options import Options
from nmafit.table import Table

CONSISTENT, UNRELATED, BY_DESIGN = "consistency", "unrelated mean effects", "design by treatment"
RELAXED_ESS = 4000
IMPROVEMENT = 2
"""The fall in a data point's deviance, under unrelated mean effects, that singles it out."""


def relaxed_tables(fit: Fitted) -> dict[str, Table]:
    """Empty where designs have no way to disagree."""
    network = network_to_relax(fit.network, fit.spec)
    if not inconsistency_freedom(pairs_of(fit.model)):
        return {}
    ess, options = refit_ess(fit, RELAXED_ESS), {UNRELATED: "ume", BY_DESIGN: "design"}
    refits = [Refit(name, network, spec_for_refit(fit, inconsistency=option)) for name, option in options.items()]
    found = dict(zip(options, run_refits(refits, identity, ess, "Relaxing consistency"), strict=True))
    fits = {CONSISTENT: fit} | {name: own for name, own in found.items() if isinstance(own, Fitted)}
    models = deviance_table(fits)
    failed = [f"The {name} model {NOT_CONVERGED}." for name in options if name not in fits]
    tables = {"models": models.replace(notes=(*models.notes, refit_note(ess), *failed))}
    if UNRELATED in fits:
        tables |= {"unrelated": _beside_network(fit, fits[UNRELATED]), "deviances": _deviances(fit, fits[UNRELATED])}
    return tables | inconsistency_tables(fits[BY_DESIGN]) if BY_DESIGN in fits else tables


def _beside_network(fit: Fitted, unrelated: Fitted) -> Table:
    held = unrelated.model.require(Unrelated)
    pairs = held.pairs
    both = zip(
        unrelated_summaries(unrelated, held), contrast_cells(fit, comparison_rows(fit.model, pairs)), strict=True
    )
    rows = [
        {
            **pairs.names(one),
            "studies": pairs.study_counts[one],
            **posterior_cells("unrelated", own, "median"),
            **posterior_cells("network", network, "median"),
            "caveat": join_labels(own["caveat"], network["caveat"]),
        }
        for one, (own, network) in enumerate(both)
    ]
    return make_table("Unrelated mean effects beside the network's", rows, fit.model.outcome.measure.name, [MEDIANS])


def _deviances(fit: Fitted, unrelated: Fitted) -> Table:
    units = deviance_units(fit)
    rows = [
        {
            **labels,
            "points": round(points),
            "consistent": before,
            "unrelated": after,
            "improved": before - after > IMPROVEMENT,
        }
        for labels, points, before, after in zip(
            units.labels, units.points, units.deviance, deviance_units(unrelated).deviance, strict=True
        )
    ]
    note = f"Improved: the deviance falls by more than {IMPROVEMENT} once consistency is not assumed."
    return make_table("Mean deviance with and without consistency", rows, notes=[note])


def run(subject: LazyFit, options: Options) -> Answer:

    tables = relaxed_tables(subject.fit)
    if not tables:
        nothing = "There is no loop of evidence and no comparison is made in two designs, so there is nothing to check."
        return Answer({"models": Table("Models", {})}, (nothing,))
    consistent, *relaxed = tables["models"].rows()
    findings = []
    for row in relaxed:
        gain, spread = consistent["dic"] - row["dic"], row.get("inconsistency_sd")
        verdict = "which points to inconsistency" if gain > DIC_GAP else "which is no clear sign of inconsistency"
        change = f"{'lowers' if gain > 0 else 'raises'} DIC by {abs(gain):.1f}"
        size = "" if spread is None else f" Its inconsistency SD is {spread:.2g}."
        findings.append(f"The {row['model']} model {change}, {verdict}.{size}")
    deviances = tables["deviances"].rows() if "deviances" in tables else []
    if improved := dict.fromkeys(row["study"] for row in deviances if row["improved"]):
        findings.append(f"These studies fit better without consistency: {listing(improved)}.")
    return Answer(tables, tuple(findings))
