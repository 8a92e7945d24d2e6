"""Simulated trials with patient rows and covariates."""

import numpy as np

TREATMENTS = ("placebo", "A", "B", "C")


def simulate_rows(seed, kind="continuous", studies=4, size=25, link="logit"):
    """Two-arm trials against placebo. `x` is a number and `group` has three groups; `year` is by study."""
    rng = np.random.default_rng(seed)
    study = np.repeat(np.arange(studies), 2 * size)
    treatment = np.tile(np.repeat([0, 1], size), studies) * (1 + study % 3)
    x = rng.normal(rng.normal(0, 0.7, studies)[study], 1).clip(-2.5, 2.5)
    group = rng.integers(0, 3, len(study))
    effect = (treatment > 0) * (0.2 * treatment + rng.normal(0, 0.2, studies)[study] + 0.3 * x)
    eta = rng.normal(0, 0.3, studies)[study] + effect + 0.5 * x + 0.4 * (group == 2)
    rows = {
        "study": [f"S{one}" for one in study],
        "treatment": [TREATMENTS[one] for one in treatment],
        "x": x,
        "z": rng.normal(50, 10, len(study)),
        "group": [("low", "mid", "top")[one] for one in group],
        "year": rng.integers(1990, 2020, studies)[study] * 1.0,
    }
    if kind == "continuous":
        rows["y"] = rng.normal(eta, rng.uniform(0.7, 1.5, studies)[study])
    elif kind == "rate":
        rows["exposure"] = rng.uniform(0.5, 2, len(study))
        rows["y"] = rng.poisson(rows["exposure"] * np.exp(eta))
    else:
        risk = 0.4 + 0.05 * eta if link in ("log", "identity") else 1 / (1 + np.exp(-eta))
        rows["y"] = 1 * (rng.random(len(study)) < risk)
    return {name: list(column) if isinstance(column, list) else column.tolist() for name, column in rows.items()}


def indices(rows):
    """Each row's study, treatment and arm, from 0."""
    study = np.array([int(name[1:]) for name in rows["study"]])
    treatment = np.array([TREATMENTS.index(name) for name in rows["treatment"]])
    return study, treatment, 2 * study + (treatment > 0)


def arm_means(values, arm):
    """On each row."""
    return (np.bincount(arm, values) / np.bincount(arm))[arm]


def simulate_arms(seed, studies=18):
    """Continuous arms, of two or three to a study, whose effects change with `dose` by treatment."""
    rng = np.random.default_rng(seed)
    arms = {"study": [], "treatment": [], "mean": [], "se": [], "dose": [], "region": []}
    for study in range(studies):
        dose, level = rng.uniform(10, 50), rng.normal(3, 1.5)
        for treatment in [(0, 1), (0, 2), (0, 3), (0, 1, 2), (2, 3), (0, 3)][study % 6]:
            effect = (treatment > 0) * (0.3 * treatment + 0.01 * treatment * (dose - 30) - 0.3 * (level - 3))
            mean = rng.normal(level + effect, 0.35)
            row = f"S{study}", TREATMENTS[treatment], mean, 0.3, dose, ("east", "west")[study // 6 % 2]
            for column, value in zip(arms.values(), row, strict=True):
                column.append(value)
    return arms
