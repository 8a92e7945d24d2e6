"""JAGS, driven by a script."""

import os
import tempfile
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.problem import BASELINE_SD, EFFECT_SD, TAU_SD, Problem
from benchmarks.timing import CHAINS, Run
from tests.support import jags

MODEL = """
model {{
  for (a in 1:length(t)) {{ {likelihood} }}
  {predictor}
  for (s in 1:length(first)) {{ m[s] ~ dnorm({baseline}, pow(baseline_sd, -2)) }}
  d[1] <- 0
  {effects}
  tau ~ dnorm(0, pow(tau_sd, -2)) T(0,)
}}
"""
EFFECTS = "for (k in 2:max(t)) { d[k] ~ dnorm(0, pow(effect_sd, -2)) }"
BINOMIAL = "events[a] ~ dbin(p[a], n[a]); logit(p[a]) <- eta[a]"
NORMAL = "y[a] ~ dnorm(eta[a], pow(se[a], -2))"

# Every form treats two-arm studies apart, since scalar nodes are faster than vector ones.
AGAINST_FIRST_ARM = """
  for (s in 1:length(first)) { eta[first[s]] <- m[s]; error[first[s]] <- 0 }
  for (c in second) { expected[c] <- effect[c] }
  for (c in later) { expected[c] <- effect[c] + mean(error[first[study[arm[c]]]:(arm[c] - 1)]) }
  for (c in 1:length(arm)) {
    effect[c] <- d[t[arm[c]]] - d[t[first[study[arm[c]]]]]
    delta[c] ~ dnorm(expected[c], pow(tau * spread[c], -2))
    error[arm[c]] <- delta[c] - effect[c]
    eta[arm[c]] <- m[study[arm[c]]] + delta[c]
  }
"""
INDEPENDENT_CONTRASTS = """
  for (a in 1:length(t)) { eta[a] <- m[study[a]] + shift[a] }
  for (a in pair_arms) { shift[a] <- weight[a, 1] * contrast[low[a]] }
  for (a in multi_arms) { shift[a] <- inprod(weight[a, 1:width[a]], contrast[low[a]:high[a]]) }
  for (c in second) { expected[c] <- d[t[arm[c]]] - d[t[arm[c] - 1]] }
  for (c in later) { expected[c] <- d[t[arm[c]]] - mean(d[t[first[study[arm[c]]]:(arm[c] - 1)]]) }
  for (c in 1:length(arm)) { %s }
"""
PREDICTORS = {
    "TSD 2": AGAINST_FIRST_ARM,
    "centred": INDEPENDENT_CONTRASTS % "contrast[c] ~ dnorm(expected[c], pow(tau * spread[c], -2))",
    "non-centred": INDEPENDENT_CONTRASTS
    % "z[c] ~ dnorm(0, pow(spread[c], -2)); contrast[c] <- expected[c] + tau * z[c]",
    # Lets the glm module update effects, baselines and random effects as one block.
    "zero-mean": INDEPENDENT_CONTRASTS % "u[c] ~ dnorm(0, pow(tau * spread[c], -2)); contrast[c] <- expected[c] + u[c]",
}


def timed_sample(model: str, data: dict[str, Any], monitor: list[str], **options: Any) -> Run:
    """Reads JAGS's own CPU clock after each stage, so that writing the draws as text is not charged to it."""
    with tempfile.NamedTemporaryFile("r") as clock:
        mark = f"system cat /proc/$PPID/stat >> {clock.name}"
        draws = jags.sample(model, data, monitor, chains=CHAINS, mark=mark, **options)
        ticks = [sum(map(int, line.split()[13:15])) for line in clock]
    return Run(draws, *(np.diff([0, *ticks]) / os.sysconf("SC_CLK_TCK")).tolist())


def run(problem: Problem, variant: str, draws: int, seed: int, effects_model: str = EFFECTS) -> Run:
    glm, form = variant.startswith("glm, "), variant.removeprefix("glm, ")
    # Block updates gain nothing from an intercept at the study's mean, and need one with a plain prior.
    at_first_arm = glm or form == "TSD 2"
    model = MODEL.format(
        effects=effects_model,
        likelihood=BINOMIAL if problem.binary else NORMAL,
        predictor=PREDICTORS[form],
        baseline="0" if at_first_arm else "-shift[first[s]]",
    )
    inits = {"tau": 0.5, "m": np.zeros(len(problem.first_arm))}
    data = _data(problem, at_first_arm)
    for name in [name for name, value in data.items() if not np.size(value)]:  # JAGS reads no empty vector
        del data[name]
        model = model.replace(f"in {name})", "in 1:0)")
    result = timed_sample(model, data, ["d", "tau"], draws=draws, inits=inits, glm=glm, seed=seed)
    effects = np.stack([result.draws[f"d[{k + 1}]"] for k in range(1, len(problem.treatments))], axis=-1)
    return replace(result, draws=problem.named(effects, result.draws["tau"]))


def _data(problem: Problem, at_first_arm: bool) -> dict[str, Any]:
    index, weight = problem.loadings()
    if at_first_arm:
        weight = weight - weight[problem.first_arm[problem.study]]
    width = problem.arm_counts[problem.study] - 1
    before = problem.position[problem.contrast_arm]
    return {"y" if name == "mean" else name: column for name, column in problem.outcome.items()} | {
        "study": problem.study + 1,
        "t": problem.treatment + 1,
        "first": problem.first_arm + 1,
        "arm": problem.contrast_arm + 1,
        "spread": problem.contrast_sd,
        "weight": weight,
        "width": width,
        "low": index[:, 0] + 1,
        "high": index[:, 0] + width,
        "pair_arms": np.flatnonzero(width == 1) + 1,
        "multi_arms": np.flatnonzero(width > 1) + 1,
        "second": np.flatnonzero(before == 1) + 1,
        "later": np.flatnonzero(before > 1) + 1,
        "effect_sd": EFFECT_SD,
        "baseline_sd": BASELINE_SD,
        "tau_sd": TAU_SD,
    }
