"""Bias and coverage of effects under the default priors, and false alarms about priors. The data are simulated."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

import nmafit
from nmafit.fitting import prior_notes
from nmafit.model.baselines.unrelated import PRIOR_CONFLICT
from nmafit.results.effects import contrasts_against
from nmafit.results.families.structure import FITS_WORSE, structure_results
from validation.defaults.study import Alarm, Interval, Scenario

ESS = 400
TREATMENTS = ("placebo", "A", "B", "C")
DESIGNS = ((0, 1), (0, 2), (0, 3), (0, 1), (1, 2), (0, 2), (0, 1, 3), (0, 3), (2, 3), (0, 1))
"""Studies take these in turn."""
PATIENT_SD = 10
Rows = list[dict[str, Any]]


def logit(risk: float) -> float:
    return float(np.log(risk / (1 - risk)))


def columns(rows: Rows) -> dict[str, list[Any]]:
    return {name: [row[name] for row in rows] for name in rows[0]}


def observe(rng: Generator, outcome: str, eta: float, n: int) -> dict[str, float]:
    """One arm's data, given its true outcome on the link scale."""
    if outcome == "binary":
        return {"events": int(rng.binomial(n, 1 / (1 + np.exp(-eta)))), "n": n}
    if outcome == "rate":
        return {"events": int(rng.poisson(n * np.exp(eta))), "exposure": n}
    mean, sd = rng.normal(eta, PATIENT_SD / n**0.5), PATIENT_SD * (rng.chisquare(n - 1) / (n - 1)) ** 0.5
    return {"mean": mean, "sd": sd, "n": n} if outcome == "mean and sd" else {"mean": mean, "se": sd / n**0.5}


def simulate(
    rng: Generator,
    outcome: str,
    studies: int,
    effects: Sequence[float],
    tau: float,
    baseline: tuple[float, float],
    sizes: tuple[int, int] = (50, 300),
    names: Sequence[str] = TREATMENTS,
) -> Rows:
    """`effects` are those of the active treatments, and `baseline` the mean and SD of the outcome on placebo."""
    rows = []
    for study in range(studies):
        level, shared, n = rng.normal(*baseline), rng.standard_normal(), int(rng.integers(*sizes))
        for treatment in DESIGNS[study % len(DESIGNS)]:
            eta = level
            if treatment:
                eta += effects[treatment - 1] + tau * (shared + rng.standard_normal()) / 2**0.5
            rows.append({"study": f"S{study}", "treatment": names[treatment], **observe(rng, outcome, eta, n)})
    return rows


def as_contrasts(rows: Rows) -> Rows:
    """Each arm against its study's first."""
    first_arms: dict[str, dict[str, Any]] = {}
    contrasts = []
    for row in rows:
        first = first_arms.setdefault(row["study"], row)
        cells = {"diff": row["mean"] - first["mean"], "se": float(np.hypot(row["se"], first["se"]))}
        if row is first:
            cells = {"diff": None, "se": row["se"]}
        contrasts.append({"study": row["study"], "treatment": row["treatment"], **cells})
    return contrasts


def under_defaults(rng: Generator, outcome: str, studies: int, **truth: Any) -> Iterator[Interval | Alarm]:
    """The three effects are pooled. `outcome` may also be "standardised" or "contrasts"."""
    simulated = {"standardised": "mean and sd", "contrasts": "mean and se"}.get(outcome, outcome)
    rows = simulate(rng, simulated, studies, **truth)
    options, unit = ({"measure": "smd"}, PATIENT_SD) if outcome == "standardised" else ({}, 1)
    fit = nmafit.fit(columns(as_contrasts(rows) if outcome == "contrasts" else rows), ess=ESS, **options)
    for contrast in contrasts_against(fit):
        effect, estimate = truth["effects"][TREATMENTS.index(contrast.treatment) - 1], contrast.estimate
        if not estimate.caveats:  # one that rests on the prior says so, and its median means nothing
            yield Interval("effects", effect / unit, estimate.median, estimate.q025, estimate.q975)
    codes = {note.code for note in prior_notes.prior_alarms(fit.spec, fit.model, fit.posterior)}
    yield Alarm(prior_notes.IN_TAIL, prior_notes.IN_TAIL in codes)


def under_given_priors(rng: Generator, outcome: str, studies: int, suit: bool, **truth: Any) -> Iterator[Alarm]:
    """Vague priors for the effects and tau, and the baselines' own distribution; or priors for much smaller units."""
    mean, sd = truth["baseline"]
    unit = 1 if outcome == "binary" else PATIENT_SD
    # That prior is of the average of a study's arms, which the effects move.
    centre = mean + np.mean(truth["effects"]) / 2
    if not suit:
        unit, centre = unit / 500, 0
    priors = {
        "prior_effect": f"normal(0,{10 * unit})",
        "prior_tau": f"uniform(0,{5 * unit})",
        "prior_baseline": f"normal({centre},{sd})",
    }
    fit = nmafit.fit(columns(simulate(rng, outcome, studies, **truth)), ess=ESS, **priors)
    codes = {note.code for note in (*fit.model.notes, *prior_notes.prior_alarms(fit.spec, fit.model, fit.posterior))}
    for code in (prior_notes.NOT_VAGUE, PRIOR_CONFLICT):
        yield Alarm(code, code in codes, not suit)
    about_tau = {prior_notes.AT_BOUND, prior_notes.IN_TAIL, prior_notes.TOO_NARROW}
    yield Alarm(", ".join(sorted(about_tau)), bool(codes & about_tau), not suit)


def components(rng: Generator, synergy: float, effects: str) -> Iterator[Alarm]:
    """The third treatment is the other two together."""
    names, tau = ("placebo", "A", "B", "A + B"), 1.0 if effects == "random" else 0.0
    rows = simulate(rng, "mean and sd", 20, (-2, -3, -5 + synergy), tau, (50, 5), names=names)
    fit = nmafit.fit(columns(rows), components=True, effects=effects, ess=ESS)
    alarms = {finding.alarm for finding in structure_results(fit).findings}
    yield Alarm(FITS_WORSE, FITS_WORSE in alarms, bool(synergy))


COMMON = {"effects": (-0.3, -0.5, -0.7), "tau": 0.25, "baseline": (logit(0.3), 0.5)}
RARE = COMMON | {"baseline": (logit(0.02), 0.5)}
LARGE = {"effects": (2.0, 3.0, 4.0), "tau": 0.3, "baseline": (logit(0.05), 0.5)}
SMOKING = {"effects": (0.5, 0.8, 1.1), "tau": 0.8, "baseline": (logit(0.08), 0.7)}
MEANS = {"effects": (-2.0, -4.0, -6.0), "tau": 2.0, "baseline": (50, 5)}
STRONG = MEANS | {"effects": (-1.0, -2.0, -30.0)}
VARIED = MEANS | {"tau": 6.0}
HUGE_TRIALS = MEANS | {"sizes": (3000, 8000)}

SCENARIOS = (
    *(
        Scenario(f"{name}, {studies} studies", partial(under_defaults, outcome=outcome, studies=studies, **truth))
        for name, outcome, truth, counts in (
            ("means", "mean and sd", MEANS, (5, 20, 100)),
            ("means, one very large effect", "mean and sd", STRONG, (5,)),
            ("means, tau 0.6 patient SDs", "mean and sd", VARIED, (5, 20)),
            ("means without sizes", "mean and se", MEANS, (5, 20)),
            ("means without sizes, huge trials", "mean and se", HUGE_TRIALS, (5,)),
            ("contrasts of means", "contrasts", MEANS, (5, 20)),
            ("standardised", "standardised", MEANS, (5, 20, 100)),
            ("standardised, tau 0.6", "standardised", VARIED, (5,)),
            ("common events", "binary", COMMON, (5, 20, 100)),
            ("rare events", "binary", RARE, (5, 20, 100)),
            ("large odds ratios", "binary", LARGE, (20,)),
            ("rates", "rate", COMMON | {"baseline": (-2, 0.5)}, (20,)),
            ("smoking-like", "binary", SMOKING | {"sizes": (30, 200)}, (24,)),
            ("smoking-like, arms 20 times as large", "binary", SMOKING | {"sizes": (600, 4000)}, (24,)),
        )
        for studies in counts
    ),
    *(
        Scenario(name, partial(under_given_priors, outcome=outcome, studies=studies, suit=suit, **truth))
        for name, outcome, studies, suit, truth in (
            ("suitable priors, means, 5 studies", "mean and sd", 5, True, MEANS),
            ("suitable priors, means, 100 studies", "mean and sd", 100, True, MEANS),
            ("suitable priors, common events, 10 studies", "binary", 10, True, COMMON),
            ("priors for other units, means, 20 studies", "mean and sd", 20, False, MEANS),
        )
    ),
    Scenario("additive components, common effect", partial(components, synergy=0, effects="common")),
    Scenario("additive components, random effects", partial(components, synergy=0, effects="random")),
    Scenario("components with synergy, common effect", partial(components, synergy=-4, effects="common")),
)
