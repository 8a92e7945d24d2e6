"""Recomputes in JAGS the cases of `nmafit validate`, but for PAH, and writes them into the bundled reference values.

python -m validation.references

Each model is written out here, and shares no code with nmafit's own.
"""

import csv
from itertools import groupby

import msgspec
import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import xlogy

from nmafit.installation.references import EXAMPLES, REFERENCES, Case, reference_cases
from nmafit.results.estimate import STATISTICS, summarise
from tests.support import jags

DRAWS, CHAINS = 60_000, 4
PATIENT_LEVEL_ESS = 10_000
COUNTS = """model {
  for (i in 1:studies) {
    mu[i] ~ dnorm(0, 1.0E-4)
    delta[i, 1] <- 0
    stray[i, 1] <- 0
    for (k in 1:arms[i]) {
      LIKELIHOOD
    }
    for (k in 2:arms[i]) {
      expected[i, k] <- d[t[i, k]] - d[t[i, 1]]
      delta[i, k] DELTA
      stray[i, k] <- delta[i, k] - expected[i, k]
    }
  }
  for (a in 1:length(row)) { fitted[a] <- mean[row[a], place[a]] }
  d[1] <- 0
  for (j in 2:treatments) { d[j] ~ dnorm(0, 1.0E-4) }
  tau ~ dunif(0, 5)
}"""
LIKELIHOODS = {
    "n": "events[i, k] ~ dbin(ilogit(mu[i] + delta[i, k]), size[i, k])\n"
    "mean[i, k] <- size[i, k] * ilogit(mu[i] + delta[i, k])",
    "exposure": "events[i, k] ~ dpois(mean[i, k])\nmean[i, k] <- size[i, k] * exp(mu[i] + delta[i, k])",
}
DELTAS = {
    "random": "~ dnorm(expected[i, k] + sum(stray[i, 1:(k - 1)]) / (k - 1), 2 * (k - 1) / (k * tau * tau))",
    "common": "<- expected[i, k]",
}
WEIBULL = """model {
  for (p in 1:length(time)) {
    # A Poisson count with the cumulative hazard as its mean lacks only the factor shape / time for each event.
    status[p] ~ dpois(exp(mu[study[p]] + d[t[p]] + shape[study[p]] * log(time[p] / 12)))
  }
  for (i in 1:length(events)) {
    mu[i] ~ dnorm(0, 1.0E-4)
    log_shape[i] ~ dnorm(0, 0.25)
    shape[i] <- exp(log_shape[i])
    zero[i] ~ dpois(1000 - events[i] * log_shape[i])
  }
  d[1] <- 0
  for (j in 2:3) { d[j] ~ dnorm(0, 1.0E-4) }
}"""
ADJUSTED = """model {
  for (p in 1:length(y)) {
    y[p] ~ dbern(ilogit(mu[1] + d[t[p]] + (slope + interaction * (t[p] > 1)) * age[p]))
  }
  for (a in 1:2) {
    for (q in 1:length(node)) {
      risk[a, q] <- ilogit(mu[2] + d[u[a]] + (slope + interaction * (u[a] > 1)) * (centre[a] + spread[a] * node[q]))
    }
    events[a] ~ dbin(inprod(risk[a, ], weight), n[a])
  }
  for (i in 1:2) { mu[i] ~ dnorm(0, 1.0E-4) }
  d[1] <- 0
  for (j in 2:3) { d[j] ~ dnorm(0, 1.0E-4) }
  slope ~ dnorm(0, 1)
  interaction ~ dnorm(0, 1)
}"""


def rows_of(name: str) -> list[dict[str, str]]:
    with (EXAMPLES / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def column(rows: list[dict[str, str]], name: str) -> np.ndarray:
    return np.array([float(row[name]) for row in rows])


def numbered(rows: list[dict[str, str]], name: str, order: list[str]) -> np.ndarray:
    return np.array([order.index(row[name]) + 1 for row in rows])


def values_of(draws: dict[str, np.ndarray], nodes: dict[str, str]) -> dict[str, dict[str, float]]:
    """The summaries of JAGS's `nodes`, under nmafit's names for them."""
    estimates = summarise(np.array([draws[node] for node in nodes.values()]), diagnose=True)
    return {
        name: {key: round(getattr(estimate, key), 6) for key in (*STATISTICS, "ess")}
        for name, estimate in zip(nodes, estimates, strict=True)
    }


def source(model: str) -> str:
    return f"JAGS, {CHAINS} chains of {DRAWS:,} draws of {model} (validation/references.py)."


def deviance_values(events: np.ndarray, n: np.ndarray | None, fitted: np.ndarray) -> dict[str, dict[str, float]]:
    """As in NICE TSD 2, from draws (chains, draws, arms) of the fitted counts. `n` is None for rates."""

    def deviance(mean: np.ndarray) -> np.ndarray:
        rest = mean - events if n is None else xlogy(n - events, (n - events) / (n - mean))
        return 2 * (xlogy(events, events / mean) + rest).sum(-1)

    [total] = summarise(deviance(fitted)[None], diagnose=True)
    pd = total.mean - deviance(fitted.mean((0, 1)))
    figures = {"residual deviance": (total.mean, 1), "pD": (pd, 1), "DIC": (total.mean + pd, 2)}
    return {
        name: {"mean": round(float(mean), 3), "sd": round(times * total.sd, 3), "ess": total.ess}
        for name, (mean, times) in figures.items()
    }


def counts_case(title: str, file: str, size: str, reference: str, effects: str) -> Case:
    """Contrasts against each study's first arm, with the multi-arm correction."""
    rows = rows_of(file)
    studies = [list(arms) for _, arms in groupby(rows, lambda arm: arm["study"])]
    treatments = list(dict.fromkeys([reference, *(arm["treatment"] for arm in rows)]))
    row, place = np.array([(number, at) for number, arms in enumerate(studies) for at in range(len(arms))]).T
    wide = np.full((3, len(studies), place.max() + 1), np.nan)
    wide[:, row, place] = column(rows, "events"), column(rows, size), numbered(rows, "treatment", treatments)
    data = dict(zip(("events", "size", "t"), wide, strict=True)) | {"row": row + 1, "place": place + 1}
    data |= {"studies": len(studies), "treatments": len(treatments), "arms": np.bincount(row)}
    model = COUNTS.replace("DELTA", DELTAS[effects]).replace("LIKELIHOOD", LIKELIHOODS[size])
    draws = jags.sample(model, data, ["d", "tau", "fitted"], draws=DRAWS, warmup=5000, chains=CHAINS)
    nodes = {name: f"d[{number}]" for number, name in enumerate(treatments[1:], 2)}
    options = {"effects": effects, "reference": reference, "prior_effect": "normal(0,100)"}
    if effects == "random":
        nodes["heterogeneity: tau"], options["prior_tau"] = "tau", "uniform(0,5)"
    fitted = np.stack([draws[f"fitted[{arm + 1}]"] for arm in range(len(rows))], axis=-1)
    deviances = deviance_values(column(rows, "events"), column(rows, "n") if size == "n" else None, fitted)
    values = values_of(draws, nodes) | deviances
    return Case(f"{title}, {effects} effects", source("the NICE TSD 2 model"), file, options, values)


def survival_case() -> Case:
    rows = rows_of("survival_simulated.csv")
    studies, treatments = (list(dict.fromkeys(row[name] for row in rows)) for name in ("study", "treatment"))
    study, status = numbered(rows, "study", studies), column(rows, "status")
    data = {"time": column(rows, "time"), "status": status, "study": study, "zero": np.zeros(len(studies))}
    data |= {"t": numbered(rows, "treatment", treatments), "events": np.bincount(study - 1, status)}
    draws = jags.sample(WEIBULL, data, ["d", "shape"], draws=DRAWS, warmup=2000, chains=CHAINS)
    nodes = {name: f"d[{number}]" for number, name in enumerate(treatments[1:], 2)}
    nodes |= {f"shape: {name}, shape": f"shape[{number}]" for number, name in enumerate(studies, 1)}
    options = {"hazard": "weibull", "shape_by": "study", "effects": "common", "reference": treatments[0]}
    options |= {"prior_effect": "normal(0,100)", "prior_shape": "normal(0,2)"}
    title, model = "Simulated survival times, Weibull hazards", source("a Weibull proportional-hazards model")
    return Case(title, model, "survival_simulated.csv", options, values_of(draws, nodes), PATIENT_LEVEL_ESS)


def adjusted_case() -> Case:
    patients, arms = rows_of("adjustment_patients_simulated.csv"), rows_of("adjustment_simulated.csv")
    treatments, centre = ["Placebo", "Velotan", "Brimezol"], 55
    node, weight = hermegauss(12)
    data = {"y": column(patients, "y"), "age": column(patients, "age") - centre}
    data |= {"t": numbered(patients, "treatment", treatments), "u": numbered(arms, "treatment", treatments)}
    data |= {"events": column(arms, "events"), "n": column(arms, "n"), "node": node, "weight": weight / weight.sum()}
    data |= {"centre": column(arms, "age_mean") - centre, "spread": column(arms, "age_sd")}
    draws = jags.sample(ADJUSTED, data, ["d", "slope", "interaction"], draws=DRAWS, warmup=2000, chains=CHAINS)
    nodes = {"Velotan": "d[2]", "Brimezol": "d[3]", "slopes: age": "slope", "slopes: age:active": "interaction"}
    options = {"ipd": "adjustment_patients_simulated.csv", "adjust": "age", "interactions": "shared"}
    options |= {"effects": "common", "centre": f"age={centre}", "margins": "age=normal", "integration_points": 256}
    options |= {"prior_effect": "normal(0,100)", "prior_slope": "normal(0,1)"}
    title, model = "Simulated patients and arms, ML-NMR", source("the model with Gauss-Hermite integration")
    return Case(title, model, "adjustment_simulated.csv", options, values_of(draws, nodes), PATIENT_LEVEL_ESS)


if __name__ == "__main__":
    cases = [
        *(counts_case("Smoking", "smoking.csv", "n", "No intervention", effects) for effects in DELTAS),
        counts_case("Dietary fat (Hooper et al. 2000), rates", "dietary_fat.csv", "exposure", "Control", "common"),
        survival_case(),
        adjusted_case(),
        *(case for case in reference_cases() if case.data == "pah.csv"),
    ]
    REFERENCES.write_bytes(msgspec.json.format(msgspec.json.encode(cases), indent=1) + b"\n")
