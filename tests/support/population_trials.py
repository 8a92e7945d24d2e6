"""Simulated trials whose populations differ: some give patient rows, and the rest only summaries."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nmafit.model.links import LINKS

EFFECTS = {"A": 0.0, "B": 0.6, "C": 1.0}
SLOPES = {"age": 0.04, "male": -0.6, "age:new": -0.03, "male:new": 0.5}
CUTPOINTS = {"good": 0.7, "best": 1.5}
CATEGORIES = ("none", "some", "good", "best")
ORIGIN = {"age": 55.0, "male": 0.5}
"""Where `EFFECTS` hold."""
DEFAULT_LINKS = {"binary": "logit", "ordered": "probit", "rate": "log", "continuous": "identity"}
STUDIES = (
    # name, treatments, mean age, share of men, baseline, whether it gives patient rows
    ("AB", "AB", 50, 0.35, -0.4, True),
    ("AC", "AC", 62, 0.7, -0.8, False),
    ("ABC", "ABC", 56, 0.5, -0.2, False),
)


def covariates(rng, n, age, male):
    """Age is gamma with an SD of 12, and men are older."""
    from scipy import stats

    z = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], n)
    return stats.gamma.ppf(stats.norm.cdf(z[:, 0]), (age / 12) ** 2, scale=144 / age), 1 * (
        stats.norm.cdf(z[:, 1]) > 1 - male
    )


def predictor(treatment, age, male):
    away = {"age": age - ORIGIN["age"], "male": male - ORIGIN["male"]}
    return EFFECTS[treatment] + sum(
        (SLOPES[name] + (treatment != "A") * SLOPES[f"{name}:new"]) * away[name] for name in away
    )


def write(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


@dataclass
class Trials:
    kind: str
    link: str
    arms: list
    patients: list

    def files(self, folder):
        """The data file, and the options that read and adjust it."""
        options = {"ipd": write(Path(folder) / "ipd.csv", self.patients), "adjust": "age,male", "link": self.link}
        options |= {"categories": CATEGORIES} if self.kind == "ordered" else {}
        options |= {"outcome_type": "rate"} if self.kind == "rate" else {}
        return write(Path(folder) / "agd.csv", self.arms), options | {"control": "A"}


def simulate(kind="binary", link=None, n=400, seed=0, studies=STUDIES):
    rng, trials = np.random.default_rng(seed), Trials(kind, link or DEFAULT_LINKS[kind], [], [])
    for study, treatments, mean_age, men, baseline, has_rows in studies:
        for treatment in treatments:
            age, male = covariates(rng, n, mean_age, men)
            own, summary = _outcomes(rng, kind, LINKS[trials.link], baseline + predictor(treatment, age, male))
            labels = {"study": study, "treatment": treatment, "class": "old" if treatment == "A" else "new"}
            if has_rows:
                own |= {"age": age, "male": male}
                trials.patients += [labels | {name: column[row] for name, column in own.items()} for row in range(n)]
            else:
                moments = {"age_mean": age.mean(), "age_sd": age.std(ddof=1), "male": male.mean()}
                trials.arms.append(labels | summary | {"n": n} | moments)
    return trials


def _outcomes(rng, kind, link, eta):
    if kind == "continuous":
        y = eta + 1.5 * rng.standard_normal(len(eta))
        return {"y": y}, {"mean": y.mean(), "sd": y.std(ddof=1)}
    if kind == "rate":
        exposure = rng.uniform(0.5, 2, len(eta))
        y = rng.poisson(exposure * np.exp(eta))
        return {"y": y, "exposure": exposure}, {"events": y.sum(), "exposure": exposure.sum()}
    cutpoints = np.array([0, *CUTPOINTS.values()] if kind == "ordered" else [0])
    y = (rng.random(len(eta)) < link.inverse(eta - cutpoints[:, None])).sum(0)
    if kind == "binary":
        return {"y": y}, {"events": y.sum()}
    return {"y": y}, dict(zip(CATEGORIES, np.bincount(y, minlength=4), strict=True))
