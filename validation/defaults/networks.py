"""Simulated networks for the study of the checks. Nothing here is real data."""

from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any, Literal

import numpy as np
from scipy.special import expit, logit

DESIGNS = ("AB", "AC", "BC", "AB", "ABC", "AD", "AC", "CD", "AB", "ABD")
"""Repeated as often as needed. The first five already close a loop and repeat a comparison."""
SHARES = {"A": 0.0, "B": 1.0, "C": 0.8, "D": 0.5}
"""Each treatment's effect against A, as a share of `Truth.effect`."""
TYPICAL_SIZE = 100


@dataclass(frozen=True)
class Truth:
    """Arms have a log-normal size about 100 (95% from 20 to 500), and studies' baselines have an SD of 0.5."""

    outcome: Literal["odds", "risk", "rate", "mean", "smd"]
    """The scale on which effects add up."""
    studies: int
    effect: float = 0.5
    tau: float = 0.0
    risk: float = 0.3
    """The typical risk or rate under A."""
    small_study_bias: float = 0.0
    """Added to every treatment but A in a study of 100 an arm, and in others by the root of 100 over their size."""
    inconsistency: float = 0.0
    """Added to C in studies of B and C alone."""
    outlier: float = 0.0
    """Added to B in the first study."""

    def options(self) -> dict[str, Any]:
        """Those that put the fit on the true scale."""
        scale: dict[str, dict[str, Any]] = {"risk": {"link": "log"}, "smd": {"measure": "smd"}}
        return {"reference": "A", **scale.get(self.outcome, {})}

    def simulate(self, rng: np.random.Generator) -> dict[str, list[Any]]:
        """Columns of arms."""
        designs = list(islice(cycle(DESIGNS), self.studies))
        study = np.repeat(np.arange(self.studies), [len(design) for design in designs])
        treatment = np.array(list("".join(designs)))
        n = np.maximum(rng.lognormal(np.log(TYPICAL_SIZE), 0.8, self.studies).round(), 10)[study]
        eta = rng.normal(0, 0.5, self.studies)[study] + rng.normal(0, self.tau / 2**0.5, len(study))
        eta += self.effect * np.array([SHARES[name] for name in treatment])
        eta += self.small_study_bias * (treatment != "A") * np.sqrt(TYPICAL_SIZE / n)
        eta += self.inconsistency * ((np.array(designs)[study] == "BC") & (treatment == "C"))
        eta += self.outlier * ((study == 0) & (treatment == "B"))
        columns = {"study": np.char.add("S", study.astype(str)), "treatment": treatment, **self._outcomes(eta, n, rng)}
        return {name: column.tolist() for name, column in columns.items()}

    def _outcomes(self, eta: np.ndarray, n: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        if self.outcome == "rate":
            return {"events": rng.poisson(n * self.risk * np.exp(eta)), "exposure": n}
        if self.outcome == "odds":
            return {"events": rng.binomial(n.astype(int), expit(logit(self.risk) + eta)), "n": n}
        if self.outcome == "risk":
            return {"events": rng.binomial(n.astype(int), np.minimum(self.risk * np.exp(eta), 0.99)), "n": n}
        sd = np.sqrt(rng.chisquare(n - 1) / (n - 1))
        return {"mean": rng.normal(eta, n**-0.5), "sd": sd, "n": n}
