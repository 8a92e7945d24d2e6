"""Patient rows, covariates and meta-regression. All data are simulated."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from validation.families import Family, Replicate, columns
from validation.families.aggregate import RISKS, observe

DESIGNS = ("AB", "AC", "AB", "BC", "ABC", "AC", "AB", "AC")
LEVEL, PATIENTS = -0.5, 25
PRIORS = {
    "control": "A",
    "prior_effect": "normal(0,0.6)",
    "prior_baseline": f"normal({LEVEL},0.6)",
    "prior_tau": "halfnormal(0.3)",
    "prior_slope": "normal(0,0.4)",
}


def effects(rng: Generator) -> tuple[dict[str, float], float, dict[str, float]]:
    """The effects, tau, and both under the names of the draws."""
    d, tau = dict(zip("ABC", [0.0, *rng.normal(0, 0.6, 2)], strict=True)), abs(rng.normal(0, 0.3))
    return d, tau, {"d[B]": d["B"], "d[C]": d["C"], "tau": tau}


def predictors(rng: Generator, means: list[float], tau: float) -> np.ndarray:
    """One study's arms; the baseline is their average."""
    return rng.normal(LEVEL, 0.6) + np.array(means) - np.mean(means) + rng.normal(0, tau / np.sqrt(2), len(means))


def patient_rows(rng: Generator, outcome: str, sigma: str = "by-study") -> Replicate:
    d, tau, truth = effects(rng)
    slope, interaction = rng.normal(0, 0.4, 2)
    truth |= {"slopes[x (within)]": slope, "slopes[x:treatment (within)]": interaction}
    options: dict[str, Any] = PRIORS | {"within": "x", "interact": "x"}
    rows, common = [], rng.uniform(0.5, 2)
    for index, design in enumerate(DESIGNS[:5]):
        sd = common if sigma == "common" else rng.uniform(0.5, 2)
        if outcome == "normal":
            truth[f"sigma[{'all studies' if sigma == 'common' else f'S{index}'}]"] = sd
        for name, level in zip(design, predictors(rng, [d[name] for name in design], tau), strict=True):
            x = rng.normal(index, 1, PATIENTS)
            eta, more = level + (slope + interaction * (name != "A")) * (x - x.mean()), {}
            if outcome == "normal":
                y = rng.normal(eta, sd)
            elif outcome == "rate":
                y, more = rng.poisson(2 * np.exp(eta)), {"exposure": 2}
            else:
                y = rng.binomial(1, RISKS[outcome](eta))
            pairs = zip(x.tolist(), y.tolist(), strict=True)
            rows += [
                {"study": f"S{index}", "treatment": name, "x": value, "y": outcome_value, **more}
                for value, outcome_value in pairs
            ]
    if outcome == "normal":
        options |= {"sigma": sigma, "prior_sigma": "uniform(0.5,2)"}
    return Replicate(columns(rows), options | ({"link": outcome} if outcome in RISKS else {}), truth)


def meta_regression(rng: Generator, outcome: str, interactions: str) -> Replicate:
    d, tau, truth = effects(rng)
    options: dict[str, Any] = PRIORS | {"regress": "x", "centre": "x=0", "interactions": interactions}
    slopes = rng.normal(0, 0.4, 2)
    if interactions == "shared":
        slopes[1] = truth["slopes[x:treatment (across)]"] = slopes[0]
    else:
        if interactions == "exchangeable":
            truth["slope_sd[x (across)]"] = sd = abs(rng.normal(0, 0.2))
            slopes, options["prior_slope_sd"] = rng.normal(slopes[0], sd, 2), "halfnormal(0.2)"
        truth |= {f"slopes[x:{name} (across)]": slope for name, slope in zip("BC", slopes, strict=True)}
    slope, rows = dict(zip("ABC", [0.0, *slopes], strict=True)), []
    for index, (design, x) in enumerate(zip(DESIGNS, rng.normal(size=len(DESIGNS)).tolist(), strict=True)):
        arms = observe(rng, outcome, predictors(rng, [d[name] + slope[name] * x for name in design], tau))
        rows += [
            {"study": f"S{index}", "treatment": name, "x": x, **arm} for name, arm in zip(design, arms, strict=True)
        ]
    return Replicate(columns(rows), options, truth)


def baseline_risk(rng: Generator, outcome: str, is_exchangeable: bool) -> Replicate:
    d, tau, truth = effects(rng)
    truth["slopes[baseline risk:treatment]"] = slope = rng.normal(0, 0.4)
    options: dict[str, Any] = PRIORS | {"baseline_risk": True, "centre": f"baseline-risk={LEVEL}"}
    if is_exchangeable:
        mean, sd = rng.normal(LEVEL, 0.6), abs(rng.normal(0, 0.6))
        truth |= {"baseline[mean]": mean, "baseline[sd]": sd}
        options["prior_baseline_sd"] = "halfnormal(0.6)"
    else:
        mean, sd, options["baseline"] = LEVEL, 0.6, "unrelated"
    rows = []
    for index, design in enumerate(DESIGNS):
        eta = predictors(rng, [d[name] for name in design], tau)
        if design[0] == "A":
            control = rng.normal(mean, sd)
            eta = control + eta - eta[0] + slope * (control - LEVEL) * (np.arange(len(eta)) > 0)
        arms = observe(rng, outcome, eta)
        rows += [{"study": f"S{index}", "treatment": name, **arm} for name, arm in zip(design, arms, strict=True)]
    return Replicate(columns(rows), options, truth)


FAMILIES = {
    **{
        f"patient rows, {outcome}": Family(partial(patient_rows, outcome=outcome), 200)
        for outcome in ("normal", "logit", "probit", "cloglog", "rate")
    },
    "patient rows, normal with one SD": Family(partial(patient_rows, outcome="normal", sigma="common"), 200),
    **{
        f"meta-regression, {outcome}, {sharing}": Family(
            partial(meta_regression, outcome=outcome, interactions=sharing)
        )
        for outcome, sharing in (("logit", "shared"), ("mean", "independent"), ("logit", "exchangeable"))
    },
    **{
        f"baseline risk, {outcome}, {controls} control outcomes": Family(
            partial(baseline_risk, outcome=outcome, is_exchangeable=controls == "exchangeable")
        )
        for outcome in ("logit", "mean")
        for controls in ("exchangeable", "unrelated")
    },
}
