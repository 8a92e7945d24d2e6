"""Fits of version 1 keep their control, reference, base groups, baselines and priors. The data are simulated."""

import json
from pathlib import Path

import numpy as np
import pytest
from formats.covariates.make import cases, record

import nmafit

FOLDER = Path(__file__).parent / "covariates"


@pytest.mark.parametrize("name", cases(np.random.default_rng(1)))
def test_an_old_fit_opens_with_its_own_model_and_numbers(name, tmp_path):
    then = json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))
    fit = nmafit.load(FOLDER / f"{name}.nmafit")
    fit.save(tmp_path / "again.nmafit")
    for now in (record(fit), record(nmafit.load(tmp_path / "again.nmafit"))):
        assert now["reference"] == then["reference"]
        assert now["means"] == pytest.approx(then["means"])
        for key, array in then["arrays"].items():
            assert np.array(now["arrays"][key]) == pytest.approx(np.array(array), abs=1e-9), key
