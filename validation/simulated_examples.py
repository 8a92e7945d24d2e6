"""python -m validation.simulated_examples: writes the bundled examples that are simulated, from a fixed seed."""

import csv

import numpy as np

from nmafit.installation.references import EXAMPLES

CAVEAT = "These data are simulated; draw no clinical conclusion."
LOG_HAZARD_RATIOS = {"Chemotherapy": 0.0, "Aromab": -0.3, "Belinib": -0.65}
SURVIVAL_TRIALS = (("Chemotherapy", "Aromab"), ("Chemotherapy", "Belinib"), ("Aromab", "Belinib"))
LOG_ODDS_RATIOS = {"Placebo": 0.0, "Velotan": 0.9, "Brimezol": 1.3}


def write(name: str, rows: list[dict]) -> None:
    with (EXAMPLES / name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [*rows[0], "caveat"], lineterminator="\n")
        writer.writeheader()
        writer.writerows(row | {"caveat": CAVEAT} for row in rows)


def survival(rng: np.random.Generator) -> None:
    """Weibull times in months, with proportional hazards, censored between 24 and 36."""
    rows = []
    for number, treatments in enumerate(SURVIVAL_TRIALS, 1):
        scale = rng.uniform(12, 16)
        for treatment in treatments:
            times = scale * (rng.exponential(size=80) / np.exp(LOG_HAZARD_RATIOS[treatment])) ** (1 / 1.3)
            for time, end in zip(times, rng.uniform(24, 36, len(times)), strict=True):
                outcome = {"time": round(min(time, end) + 0.01, 2), "status": int(time < end)}
                rows.append({"study": f"Trial {number}", "treatment": treatment, **outcome})
    write("survival_simulated.csv", rows)


def adjustment(rng: np.random.Generator) -> None:
    """One trial with patient rows, and one of older patients with summaries alone. Age modifies both effects."""

    def arm(treatment: str, mean_age: float, size: int) -> tuple[np.ndarray, np.ndarray]:
        age = rng.normal(mean_age, 8, size).round()
        slope = 0.03 if treatment == "Placebo" else -0.02
        return age, (-0.8 + LOG_ODDS_RATIOS[treatment] + slope * (age - 55) + rng.logistic(size=size) > 0).astype(int)

    patients, arms = [], []
    for treatment in ("Placebo", "Velotan"):
        for age, y in zip(*arm(treatment, 52, 100), strict=True):
            patients.append({"study": "Ours", "treatment": treatment, "y": y, "age": int(age)})
    for treatment in ("Placebo", "Brimezol"):
        age, y = arm(treatment, 58, 200)
        summaries = {"age_mean": age.mean().round(1), "age_sd": age.std().round(1)}
        arms.append({"study": "Theirs", "treatment": treatment, "events": y.sum(), "n": len(y), **summaries})
    write("adjustment_patients_simulated.csv", patients)
    write("adjustment_simulated.csv", arms)


if __name__ == "__main__":
    survival(np.random.default_rng(1))
    adjustment(np.random.default_rng(2))
