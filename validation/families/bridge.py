"""Related baselines, single arms, add-on designs and the three-level model."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from validation.families import Family, Replicate, columns
from validation.families.aggregate import observe

STUDIES = ("AB", "AB", "AC", "ABC", "BC", "X", "X", "B")
PRIORS = {"prior_effect": "normal(0,1)", "prior_baseline": "normal(-1,1)", "prior_tau": "halfnormal(0.5)"}
ADDITIONS = (("none", "A", "a"), ("none", "A", "a"), ("A", "B", "b"), ("none", "B", "c"), ("B", "A", "a+b-c"))
"""Background, treatment and terms; the last is studied in a single arm."""


def _baselines(rng: Generator, baseline: str) -> tuple[dict[str, Any], dict[str, float]]:
    """Options and truth."""
    options, truth = PRIORS | {"baseline": baseline}, {"baseline[mean]": rng.normal(-1, 1)}
    if baseline == "shared":
        return options, truth
    return options | {"prior_baseline_sd": "halfnormal(0.5)"}, truth | {"baseline[sd]": abs(rng.normal(0, 0.5))}


def related(rng: Generator, outcome: str, baseline: str = "exchangeable", by_design: bool = False) -> Replicate:
    options, truth = _baselines(rng, baseline)
    d = dict(zip("ABCX", [0.0, *rng.normal(0, 1, 3)], strict=True))
    taus, between = np.abs(rng.normal(0, 0.5, 2)), abs(rng.normal(0, 0.3)) * by_design
    deviations = [dict(zip(d, rng.normal(0, between / np.sqrt(2), len(d)), strict=True)) for _ in taus]
    rows = []
    for index, names in enumerate(STUDIES):
        design = int(by_design and len(names) == 1)
        effects = np.array([d[name] + deviations[design][name] - deviations[design]["A"] for name in names])
        noise = taus[design] * (rng.normal() + rng.normal(size=len(names))) / np.sqrt(2)
        level = rng.normal(truth["baseline[mean]"], truth.get("baseline[sd]", 0))
        eta = level + effects + noise * [name != "A" for name in names]
        rows += [
            {"study": f"S{index}", "treatment": name, "design": ("rct", "series")[design], **arm}
            for name, arm in zip(names, observe(rng, outcome, eta), strict=True)
        ]
    truth |= {f"d[{name}]": d[name] for name in "BCX"}
    options |= {"control": "A"}
    if not by_design:
        return Replicate(columns(rows), options, truth | {"tau": taus[0]})
    options |= {"design_effects": True, "prior_design_sd": "halfnormal(0.3)", "tau_by": "design"}
    return Replicate(
        columns(rows), options, truth | {"tau, rct": taus[0], "tau, series": taus[1], "between designs": between}
    )


def add_on(rng: Generator) -> Replicate:
    options, truth = _baselines(rng, "exchangeable")
    (a, b, c), tau = rng.normal(0, 1, 3), abs(rng.normal(0, 0.5))
    rows = []
    for index, ((background, treatment, terms), effect) in enumerate(
        zip(ADDITIONS, (a, a, b, c, a + b - c), strict=True)
    ):
        eta = rng.normal(truth["baseline[mean]"], truth["baseline[sd]"]) + np.array([rng.normal(effect, tau), 0])
        study, (active, control) = {"study": f"S{index}", "background": background}, observe(rng, "mean", eta)
        rows.append(study | {"treatment": treatment, "terms": terms} | active)
        if index < len(ADDITIONS) - 1:
            rows.append(study | {"treatment": "placebo"} | control)
    truth |= {"d[a]": a, "d[b]": b, "d[c]": c, "tau": tau}
    return Replicate(columns(rows), options | {"heterogeneity": "active-arms"}, truth)


FAMILIES = {
    "exchangeable baselines, logit": Family(partial(related, outcome="logit")),
    "exchangeable baselines, rate": Family(partial(related, outcome="rate")),
    "exchangeable baselines, mean": Family(partial(related, outcome="mean")),
    "shared baseline, logit": Family(partial(related, outcome="logit", baseline="shared")),
    "three levels by design, mean": Family(partial(related, outcome="mean", by_design=True)),
    "add-on terms, mean": Family(add_on),
}
