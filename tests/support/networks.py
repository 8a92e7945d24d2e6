"""Small simulated networks, and dense textbook algebra to check the product's against."""

import csv

import numpy as np

LOOPED = ["AB", "AB", "AC", "BC", "ABC", "CD", "AD", "BCD", "AC", "DE"]


def simulated(designs=LOOPED, seed=1, tau=0.3):
    """Rows of study, treatment, mean and se."""
    rng = np.random.default_rng(seed)
    rows = []
    for study, design in enumerate(designs):
        level = rng.normal()
        for treatment in design:
            se = rng.uniform(0.1, 0.3)
            mean = level + 0.2 * (ord(treatment) - ord("A")) + rng.normal(0, np.sqrt(se**2 + tau**2 / 2))
            rows.append([f"S{study + 1}", treatment, round(mean, 4), round(se, 4)])
    return rows


def write(path, rows, header=("study", "treatment", "mean", "se")):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def contrasts(rows, tau=0.0):
    """Against each study's first arm: the study, the data, the design (without A) and the covariance."""
    study, treatment, mean, se = map(np.array, zip(*rows, strict=True))
    first = np.array([list(study).index(name) for name in study])
    later = first != np.arange(len(rows))
    take = (np.eye(len(rows)) - np.eye(len(rows))[first])[later]
    design = 1.0 * (treatment[:, None] == np.unique(treatment)[1:])
    return study[later], take @ mean, take @ design, take @ np.diag(se**2 + tau**2 / 2) @ take.T


def least_squares(y, design, covariance):
    """Estimates, their covariance, and Q."""
    weight = np.linalg.inv(covariance)
    spread = np.linalg.pinv(design.T @ weight @ design)
    estimate = spread @ design.T @ weight @ y
    return estimate, spread, (y - design @ estimate) @ weight @ (y - design @ estimate)
