"""How well each arm and each study fits."""

from typing import Any, NamedTuple

import numpy as np

from nmafit.analyses.answer import Answer
from nmafit.arrays import Floats, Ints, group_sum
from nmafit.engine import Normal
from nmafit.errors import listing
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
from nmafit.results.columns import make_table
from nmafit.results.linearised import linearise
from nmafit.spec.options import Options
from nmafit.table import Table

MAX_DIC = 3
"""For each data point, past which NICE TSD 2 counts it as fitting poorly."""
LEVEL = 0.05
LABELS = {"dic": "DIC"}


class Units(NamedTuple):
    """Arms, except that a study of contrasts is one unit: its rows are correlated, and have no separate deviance."""

    labels: list[dict[str, Any]]
    of_arm: Ints
    points: Floats
    deviance: Floats
    leverage: Floats


def deviance_units(fit: Fitted) -> Units:
    network = fit.model.network
    whole = network.of_kind("contrast")
    firsts, of_arm = np.unique(
        np.where(whole, network.first_arm[network.study], np.arange(len(network))), return_inverse=True
    )
    labels = [
        {
            "study": network.studies[network.study[arm]],
            "treatment": " : ".join(network.treatments[one] for one in network.treatment[arms]),
        }
        for arm in firsts.tolist()
        for arms in [network.arms_of(network.study[arm]) if whole[arm] else [arm]]
    ]
    mean, plug_in = group_sum(of_arm, fit.deviances.T).T
    return Units(labels, of_arm, group_sum(of_arm, fit.model.points).round(6), mean, mean - plug_in)


def arm_deviances(fit: Fitted) -> Table:
    units, known = deviance_units(fit), fit.model.has_residual_deviance
    last_arm = np.append(np.flatnonzero(np.diff(units.of_arm)), len(units.of_arm) - 1)
    residual = np.copysign(np.sqrt(np.maximum(units.deviance, 0)), _excess(fit)[last_arm])
    rows = [
        {
            **labels,
            "points": round(points),
            "deviance": deviance,
            "residual": root if known else None,
            "leverage": leverage,
            "dic": deviance + leverage,
            "outlying": bool(known and points and deviance + leverage > MAX_DIC * points),
        }
        for labels, points, deviance, leverage, root in zip(units.labels, *units[2:], residual, strict=True)
    ]
    notes = [
        f"Outlying: more than {MAX_DIC} of the DIC for each data point. The residual is positive above the fit."
        if known
        else "The deviance is -2 log likelihood, which has no yardstick, so no arm is called outlying."
    ]
    return make_table("Deviance and leverage by arm", rows, notes=notes, labels=LABELS)


def study_deviances(fit: Fitted) -> Table:
    """With a test of each study against what the others predict, which random effects cannot absorb."""
    from scipy.special import chdtrc

    network = fit.model.network
    mean, plug_in = group_sum(network.study, fit.deviances.T).T
    q, df = np.zeros((2, len(mean))) if fit.spec.bridge.is_cut else linearise(fit).conflicts()
    p = np.where(df > 0, chdtrc(np.maximum(df, 1), q), np.nan)
    tested, points = max(int((df > 0).sum()), 1), group_sum(network.study, fit.model.points)
    rows = [
        {
            "study": network.studies[study],
            "points": round(points[study]),
            "deviance": mean[study],
            "leverage": mean[study] - plug_in[study],
            "dic": 2 * mean[study] - plug_in[study],
            "p": p[study],
            "outlying": p[study] < LEVEL / tested,
        }
        for study in np.argsort(p, kind="stable")
    ]
    notes = [
        "p sets the study against what the others predict, by a normal approximation at the median heterogeneity.",
        f"Outlying: p < {LEVEL}/{tested}, for the number of studies tested. A blank: it cannot be tested.",
    ]
    return make_table("Deviance and leverage by study", rows, notes=notes, labels=LABELS)


def _excess(fit: Fitted) -> Floats:
    """For each arm, a number that is positive where the data lie above the fit."""
    data, eta = fit.model.problem.data, fit.posterior.arms.eta.mean(0)
    if isinstance(data, Normal):
        return data.y - eta
    excess, theta = np.empty(len(eta)), fit.posterior.theta.mean((0, 1))
    for one in data:
        excess[one.arms] = one.gradient(eta[one.arms, None], theta[one.columns, None])[0][:, 0]
    return excess


def run(subject: LazyFit, options: Options) -> Answer:
    from nmafit.results.parameters import model_fit

    fit = subject.fit
    studies, arms = study_deviances(fit), arm_deviances(fit)
    outlying = [row["study"] for row in studies.rows() if row["outlying"]]
    poor = ["{study} ({treatment})".format(**row) for row in arms.rows() if row["outlying"]]
    findings = []
    if fit.model.has_residual_deviance:
        findings.append("The residual deviance is {resdev:.1f} on {points} data points.".format(**model_fit(fit).row()))
    if outlying:
        findings.append(f"These studies conflict with what the others predict: {listing(outlying)}.")
    elif any(p is not None for p in studies["p"]):
        findings.append("No study conflicts with what the others predict.")
    if poor:
        findings.append(f"These arms fit poorly: {listing(poor)}.")
    return Answer({"studies": studies, "arms": arms}, tuple(findings), {"outlying": outlying})
