"""Node-splitting: direct against indirect evidence, one refit for each comparison that has both."""

from typing import Any

import numpy as np

from nmafit.analyses.answer import Answer
from nmafit.analyses.refits import NOT_CONVERGED, Failure, Refit, refit_ess, refit_note, run_refits, spec_for_refit
from nmafit.errors import listing
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
from nmafit.model.effects.inconsistency import Split
from nmafit.model.loops import network_to_relax, splittable
from nmafit.model.pairs import pairs_of
from nmafit.results.columns import MEDIANS, make_table
from nmafit.results.estimate import STATISTICS
from nmafit.results.families.inconsistency import split_summaries
from nmafit.results.parameters import model_fit
from nmafit.results.untyped import Summary, contrast_cells, join_labels, posterior_cells, summary_cells
from nmafit.spec.options import Options
from nmafit.table import Table

MIN_ESS = 4000
SHARED_ESS = 80_000
"""Divided among the splits, so that a few get the ESS of any other fit, and many stay quick."""
EVIDENCE = ("direct", "indirect", "network", "difference")


def node_splits(fit: Fitted) -> list[dict[str, Any]]:
    """For each splittable comparison, summaries under each of `EVIDENCE`, and `p`. `fit` assumes consistency."""
    model = fit.model
    network = network_to_relax(fit.network, fit.spec)
    pairs = pairs_of(model)
    comparisons = splittable(pairs)
    names = [pairs.names(comparison) for comparison in comparisons]
    refits = [
        Refit(str(sorted(both.values())), network, spec_for_refit(fit, split=list(both.values()))) for both in names
    ]
    found = run_refits(refits, _read, _ess(fit, len(refits)), "Node-splitting")
    rows = model.effect_rows[pairs.treatment[comparisons]] - model.effect_rows[pairs.against[comparisons]]
    failed = {"direct": None, "indirect": None, "difference": None, "p": None, "tau": None}
    return [
        (both | failed if isinstance(split, Failure) else split) | {"network": mixed}
        for both, split, mixed in zip(names, found, contrast_cells(fit, rows, diagnose=True), strict=True)
    ]


def splits_table(fit: Fitted, splits: list[dict[str, Any]]) -> Table:
    rows = []
    for split in splits:
        row = {name: split.get(name) for name in ("treatment", "against", "studies")}
        for name in EVIDENCE:
            row |= posterior_cells(name, split[name] or dict.fromkeys(STATISTICS), "median")
        row["p"] = split["p"]
        if any(one["tau"] for one in splits):
            row["tau"] = (split["tau"] or {}).get("median")
        caveats = [split[name]["caveat"] if split[name] else NOT_CONVERGED for name in EVIDENCE]
        rows.append(row | {"dic": split.get("fit", {}).get("dic"), "caveat": join_labels(*caveats)})
    notes = [
        f"{MEDIANS} Difference is direct less indirect; p is its two-sided posterior tail probability.",
        f"The consistency model's DIC is {model_fit(fit)['dic'][0]:.1f}. {refit_note(_ess(fit, len(splits)))}",
    ]
    return make_table("Node splits", rows, fit.model.outcome.measure.name, notes if rows else [], {"dic": "DIC"})


def _ess(fit: Fitted, splits: int) -> int:
    return refit_ess(fit, max(MIN_ESS, int(round(SHARED_ESS / max(splits, 1), -3))))


def _read(fit: Fitted) -> dict[str, Any]:
    return split_summaries(fit) | {"tau": _own_tau(fit), "fit": model_fit(fit).rows()[0]}


def _own_tau(fit: Fitted) -> Summary | None:
    """That of the split's studies, if they share one: each part of a disconnected network has its own."""
    problem, split = fit.model.problem, fit.model.require(Split)
    if problem.arm_sd is None:
        return None
    scale, *others = np.unique(problem.arm_sd.scale[problem.design[:, split.difference] != 0])
    return None if others else summary_cells(fit.posterior.phi[None, :, :, scale], diagnose=True)[0]


LEVEL = 0.05


def run(subject: LazyFit, options: Options) -> Answer:

    fit = subject.fit
    splits = node_splits(fit)
    return Answer({"splits": splits_table(fit, splits)}, _findings(splits), {"splits": splits})


def _findings(splits: list[dict[str, Any]]) -> tuple[str, ...]:
    if not splits:
        return ("No comparison has both direct and independent indirect evidence, so there is nothing to split.",)
    done = sorted((split for split in splits if split["p"] is not None), key=lambda split: split["p"])
    low = [_named(split) for split in done if split["p"] < LEVEL]
    findings = []
    if low:
        findings.append(
            f"Direct and indirect evidence disagree (p < {LEVEL}) in {len(low)} of {len(done)} splits: {listing(low)}. "
            f"About {LEVEL * len(done):.1f} would by chance."
        )
    elif done:
        findings.append(
            f"Direct and indirect evidence disagree in none of {len(done)} splits (least p = {done[0]['p']:.2f}). "
            "Such tests have little power, so this does not establish consistency."
        )
    if len(done) < len(splits):
        findings.append(f"{len(splits) - len(done)} of {len(splits)} splits did not converge, and have no estimates.")
    return tuple(findings)


def _named(split: dict[str, Any]) -> str:
    p = "p < 0.001" if split["p"] < 0.001 else f"p = {split['p']:.3f}"
    caveat = split["difference"]["caveat"]
    return f"{split['treatment']} against {split['against']} ({p}{'; ' * bool(caveat)}{caveat})"
