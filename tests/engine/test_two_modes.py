"""Precise studies that agree, and one far off, give tau two modes."""

import numpy as np
import pytest

import nmafit


@pytest.mark.parametrize(
    ("count", "se", "outlier", "prior"),
    [(150, 0.054, 34.5, "halfnormal(34.5)"), (50, 0.0246, 21.4, "halfcauchy(1)"), (8, 0.022, 7.73, "halfcauchy(1)")],
)
def test_both_modes_get_their_weight(count, se, outlier, prior):
    y, errors = np.append(se * np.resize([1, -1], count), outlier), np.append(np.full(count, se), 1)
    data = {
        "study": np.repeat(np.arange(count + 1), 2).tolist(),
        "treatment": ["A", "B"] * (count + 1),
        "diff": [cell for value in y.tolist() for cell in (None, value)],
        "se": [cell for value in errors.tolist() for cell in (None, value)],
    }
    fit = nmafit.fit(data, prior_tau=prior, prior_effect="normal(0,1000)", ess=100_000)
    tau = np.geomspace(1e-7, 100, 8001)
    weight = 1 / (errors[:, None] ** 2 + tau**2)
    total = weight.sum(0) + 1e-6
    log_density = (np.log(weight).sum(0) - np.log(total) - y**2 @ weight + (y @ weight) ** 2 / total) / 2
    log_density += np.log(tau) - (np.log1p(tau**2) if "cauchy" in prior else (tau / 34.5) ** 2 / 2)
    mass = np.exp(log_density - log_density.max())
    found = fit.to_dict()["tau"]
    assert found["mean"] == pytest.approx(mass @ tau / mass.sum(), abs=4 * found["mcse"])
