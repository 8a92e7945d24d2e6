"""Recomputes in JAGS the smoking cases of `nmafit validate`, and writes them into the bundled reference values.

python -m validation.smoking_reference

The model is written out here, as contrasts with a multi-arm correction, and shares no code with nmafit's own.
"""

import csv
from itertools import groupby

import msgspec
import numpy as np

from nmafit.installation.references import EXAMPLES, REFERENCES, Case, reference_cases
from nmafit.results.estimate import STATISTICS
from nmafit.results.untyped import summary_cells
from tests.support import jags

DRAWS, CHAINS = 60_000, 4
REFERENCE = "No intervention"
MODEL = """model {
  for (i in 1:studies) {
    mu[i] ~ dnorm(0, 1.0E-4)
    delta[i, 1] <- 0
    stray[i, 1] <- 0
    for (k in 1:arms[i]) {
      events[i, k] ~ dbin(ilogit(mu[i] + delta[i, k]), n[i, k])
    }
    for (k in 2:arms[i]) {
      expected[i, k] <- d[t[i, k]] - d[t[i, 1]]
      delta[i, k] DELTA
      stray[i, k] <- delta[i, k] - expected[i, k]
    }
  }
  d[1] <- 0
  for (j in 2:treatments) { d[j] ~ dnorm(0, 1.0E-4) }
  tau ~ dunif(0, 5)
}"""
DELTAS = {
    "random": "~ dnorm(expected[i, k] + sum(stray[i, 1:(k - 1)]) / (k - 1), 2 * (k - 1) / (k * tau * tau))",
    "common": "<- expected[i, k]",
}


def smoking_case(effects: str) -> Case:
    with (EXAMPLES / "smoking.csv").open(encoding="utf-8") as file:
        studies = [list(arms) for _, arms in groupby(csv.DictReader(file), lambda arm: arm["study"])]
    treatments = list(dict.fromkeys([REFERENCE, *(arm["treatment"] for arms in studies for arm in arms)]))
    wide = np.full((3, len(studies), max(map(len, studies))), np.nan)
    for row, arms in enumerate(studies):
        for place, arm in enumerate(arms):
            wide[:, row, place] = float(arm["events"]), float(arm["n"]), treatments.index(arm["treatment"]) + 1
    sizes = {"studies": len(studies), "treatments": len(treatments), "arms": np.array(list(map(len, studies)))}
    data = dict(zip(("events", "n", "t"), wide, strict=True)) | sizes
    model = MODEL.replace("DELTA", DELTAS[effects])
    draws = jags.sample(model, data, ["d", "tau"], draws=DRAWS, warmup=5000, chains=CHAINS)
    nodes = {name: f"d[{number}]" for number, name in enumerate(treatments[1:], 2)}
    options = {"effects": effects, "reference": REFERENCE, "prior_effect": "normal(0,100)"}
    if effects == "random":
        nodes["heterogeneity: tau"], options["prior_tau"] = "tau", "uniform(0,5)"
    summaries = summary_cells(np.array([draws[node] for node in nodes.values()]), diagnose=True)
    values = {
        name: {key: round(summary[key], 5) for key in (*STATISTICS, "ess")}
        for name, summary in zip(nodes, summaries, strict=True)
    }
    source = f"JAGS, {CHAINS} chains of {DRAWS:,} draws of the NICE TSD 2 model (validation/smoking_reference.py)."
    return Case(f"Smoking, {effects} effects", source, "smoking.csv", options, values)


if __name__ == "__main__":
    cases = [*map(smoking_case, DELTAS), *(case for case in reference_cases() if case.data != "smoking.csv")]
    REFERENCES.write_bytes(msgspec.json.format(msgspec.json.encode(cases), indent=1) + b"\n")
