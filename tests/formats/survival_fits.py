"""Makes the survival fits of version 1 in `survival/`, from simulated data. It must be run by nmafit 0.1.0."""

import json
from pathlib import Path

import numpy as np
from formats.saved_fits import frame, shortened

import nmafit

FOLDER = Path(__file__).parent / "survival"
CASES = {
    "one_ratio": {"better": "higher", "horizon": 20, "knots": 2, "reference": "B"},
    "by_treatment": {"shape_by": "treatment", "effects": "common", "knots": 2},
    "sparse": {"hazard": "log-normal", "effects": "common", "prior_shape": "normal(0,0.3)", "horizon": 20},
}


def crossing_trials(second_size):
    """Two trials in which the survival curves of A and B cross."""
    rng, rows = np.random.default_rng(1), []
    for study, size, end in (("One", 60, 3.0), ("Two", second_size, 2.5)):
        for treatment, shape in (("A", 0.7), ("B", 2.0)):
            for time in (rng.weibull(shape, size) + 0.001).round(3).tolist():
                rows.append({"study": study, "treatment": treatment, "time": min(time, end), "status": int(time < end)})
    return frame(rows)


def record(fit):
    """What reopening must give back."""
    document = fit.to_dict()
    numbers = {name: document[name] for name in ("fit", "tau")}
    numbers |= {name: document[name]["rows"] for name in ("median_survival", "restricted_mean")}
    if "ranks" in document:
        numbers["p_best"] = fit.ranks()["p_best"]
    if fit.spec.survival.shape_by == "study":
        numbers["effects"] = document["effects"]
    return numbers | {"ratios": fit.curves(times=[1, 10])["hazard_ratios"]["ratio"]}


if __name__ == "__main__":
    for name, options in CASES.items():
        fit = shortened(nmafit.fit(crossing_trials(2 if name == "sparse" else 30), ess=100, **options))
        (FOLDER / f"{name}.json").write_text(json.dumps(record(fit)) + "\n", encoding="utf-8")
        fit.save(FOLDER / f"{name}.nmafit")
