"""How much the results owe to the bridge."""

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.errors import ConvergenceError, InputError, listing
from nmafit.fitting.fit import fit_network
from nmafit.fitting.fitted import Fitted
from nmafit.model.baselines.anchors import Span
from nmafit.model.baselines.prepare import leaving_out, without_bridge
from nmafit.model.effects.add_on.part import AddOn
from nmafit.model.evidence import single_arms
from nmafit.model.identification import NOISE
from nmafit.notices import FROM_PRIOR, UNANCHORED, UNRANDOMISED
from nmafit.results.families.contrasts import main_contrasts
from nmafit.results.untyped import contrast_cells
from nmafit.table import Table

REFIT_ESS = 2000
SHOWN = ("median", "q025", "q975")
MAX_PAIRED = 12
"""Treatments, past which tipping points are given only against the reference and on request."""


def unanchored_marks(fit: Fitted) -> dict[str, Floats]:
    """For a file of draws, whose names are fixed and whose cells are numbers: ones beside each unanchored effect."""
    model, ones = fit.model, np.ones(fit.posterior.theta.shape[:2])
    labelled = zip(model.effect_names, model.caveat_labels(model.effect_rows), strict=True)
    return {f"{UNANCHORED.label}[{name}]": ones for name, caveat in labelled if UNANCHORED.label in caveat}


def with_and_without(fit: Fitted) -> Table | None:
    """Each randomised contrast as fitted, and from the trials alone with unrelated baselines."""
    title, contrasts = "Randomised contrasts with and without the bridge", main_contrasts(fit, pairs=False)
    if single_arms(fit.network).all() or not contrasts:
        return None
    summaries = contrast_cells(fit, np.array(list(contrasts.values())))
    ours = {name: one for name, one in zip(contrasts, summaries, strict=True) if one["mean"] is not None}
    ours = {
        name: one
        for name, one in ours.items()
        if not {UNANCHORED.label, UNRANDOMISED.label} & set(one["caveat"].split("; "))
    }
    if not ours:
        return None
    theirs, notes = ours, ["The bridge feeds nothing back, so the two are the same draws."]
    if not fit.spec.bridge.predicts:
        spec = without_bridge(leaving_out(fit.network, fit.spec, single_arms(fit.network)))
        spec = spec.replace(ess=min(spec.ess or REFIT_ESS, REFIT_ESS), reference=fit.model.reference)
        try:
            plain = fit_network(fit.network, spec, progress=False)
        except (InputError, ConvergenceError) as error:
            return Table.of(title, [], notes=[f"The trials could not be fitted alone: {error}"])
        rows = main_contrasts(plain, pairs=False)
        theirs = dict(zip(rows, contrast_cells(plain, np.array(list(rows.values()))), strict=True))
        notes = [f"Without: the trials alone, with unrelated baselines (ESS {plain.posterior.least_ess:,.0f})."]
    table = [
        {"contrast": name}
        | {key: one[key] for key in SHOWN}
        | {f"{key}_without": theirs.get(name, {}).get(key) for key in SHOWN}
        | {"caveat": one["caveat"] or theirs.get(name, {}).get("caveat", "")}
        for name, one in ours.items()
    ]
    labels = {"median": "With", "median_without": "Without", "q025_without": "2.5%", "q975_without": "97.5%"}
    return Table.of(title, table, fit.model.outcome.measure.name, notes, labels)


def tipping_points(fit: Fitted) -> Table | None:
    """For each unanchored contrast, the shift in unobserved control outcomes that brings it to no difference."""
    span, model = fit.model.part(Span), fit.model
    if span is None or not span.rows.any():
        return None
    contrasts = main_contrasts(fit, pairs=True)
    if model.reference is not None and len(model.effect_rows) <= MAX_PAIRED and model.part(AddOn) is None:
        for against, own in zip(*np.triu_indices(len(model.effect_rows), 1), strict=True):
            if model.reference not in (names := (model.effect_names[own], model.effect_names[against])):
                contrasts[" vs ".join(names)] = model.effect_rows[own] - model.effect_rows[against]
    caveats = dict(zip(contrasts, model.caveat_labels(np.array(list(contrasts.values()))), strict=True))
    contrasts = {name: row for name, row in contrasts.items() if UNANCHORED.label in caveats[name]}
    if not contrasts:
        return None
    flat = fit.posterior.theta.reshape(-1, len(model.names))
    covariance = np.atleast_2d(np.cov(flat.T))
    # For each arm, the move in theta that makes up for a lower baseline in that arm alone.
    response = span.directions @ np.linalg.pinv(span.rows @ span.directions)
    table = []
    summaries = contrast_cells(fit, np.array(list(contrasts.values())))
    for (name, row), summary in zip(contrasts.items(), summaries, strict=True):
        arms, slope = _slope(span, row, response, covariance)
        shifts = {f"shift_{key}": -summary[key] / slope for key in ("q025", "median", "q975")}
        low, high = shifts["shift_q025"], shifts["shift_q975"]
        is_bounded = FROM_PRIOR.label not in summary["caveat"]
        table.append(
            {
                "contrast": name,
                "median": summary["median"],
                "interval": "excludes 0" if summary["q025"] * summary["q975"] > 0 else "includes 0",
                "tipping_point": min(low, high, key=abs) if is_bounded else None,
                **{key: shift if is_bounded else None for key, shift in shifts.items()},
                "studies": listing(dict.fromkeys(span.network.studies[study] for study in span.network.study[arms])),
                "caveat": summary["caveat"],
            }
        )
    notes = [
        "A shift is how much higher these studies' unobserved control outcome would have to be than the model "
        "takes it to be, on the link scale. The tipping point is the least that "
        "changes whether the 95% interval includes 0."
    ]
    if (sd := fit.hyperparameter_draws("baseline sd")) is not None:
        notes.append(f"For scale, baselines vary between studies with an SD of about {np.median(sd):.3g}.")
    labels = {"shift_q025": "Shift for 2.5% = 0", "shift_median": "median = 0", "shift_q975": "97.5% = 0"}
    return Table.of("Tipping points", table, model.outcome.measure.name, notes, labels)


def _slope(span: Span, contrast: Floats, response: Floats, covariance: Floats) -> tuple[Bools, float]:
    """The arms on one side of the contrast, and its change for each unit by which their baselines rise.

    The likelihood follows the shift exactly. The prior holds back a share, which is taken to first order.
    """
    weights = contrast @ response
    arms = weights > NOISE if (weights > NOISE).any() else weights < -NOISE
    move = response @ arms
    whole = contrast @ move
    return arms, -whole * max(1 - contrast @ covariance @ span.precision @ move / whole, 1e-3)
