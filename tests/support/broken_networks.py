"""Simulated networks with exchangeable baselines, single arms and multi-arm trials."""

import numpy as np

TRIALS = ["AB", "AB", "AC", "ABC", "BC", "AC", "ABC", "AB"]
EFFECTS = {"A": 0.0, "B": 0.5, "C": -0.4, "X": 0.9, "Y": 0.3}
PRIORS = {
    "prior_effect": "normal(0,3)",
    "prior_baseline": "normal(0,2)",
    "prior_baseline_sd": "halfnormal(0.5)",
    "prior_tau": "halfnormal(0.3)",
}


def simulate(rng, kind, studies, effects=EFFECTS, mean=-0.6, sd=0.4, tau=0.2, size=120):
    """One mapping for each arm. A study is a string of its treatments, and A is the control."""
    rows = []
    for number, treatments in enumerate(studies):
        baseline, shared = rng.normal(mean, sd), rng.standard_normal()
        for name in treatments:
            eta = baseline + effects[name] + (name != "A") * tau * (shared + rng.standard_normal()) / np.sqrt(2)
            if kind == "binary":
                outcome = {"events": int(rng.binomial(size, 1 / (1 + np.exp(-eta)))), "n": size}
            elif kind == "rate":
                outcome = {"events": int(rng.poisson(size * np.exp(eta))), "exposure": size}
            else:
                outcome = {"mean": rng.normal(eta, 2 / np.sqrt(size)), "se": 2 / np.sqrt(size)}
            design = "rct" if len(treatments) > 1 else "series"
            rows.append({"study": f"s{number}", "treatment": name, **outcome, "design": design})
    return rows


def write(folder, rows, name="arms.csv"):
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, *([row.get(column, "") for column in columns] for row in rows)]
    (folder / name).write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    return folder / name
