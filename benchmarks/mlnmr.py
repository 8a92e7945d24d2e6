"""Times ML-NMR on the plaque psoriasis network, and the binary model beside NumPyro: `python -m benchmarks.mlnmr`."""

from pathlib import Path
from typing import Any, cast

import click
import numpy as np

from benchmarks.problem import BASELINE_SD
from benchmarks.published import patient_networks_option, python_option, show_peer, time_nmafit
from benchmarks.timing import call_fresh
from nmafit.data.read import read
from nmafit.model.assemble import assemble
from nmafit.model.builder import Linear
from nmafit.model.covariates.adjustment.part import Adjustment
from nmafit.spec import Spec

COVARIATES = ["durnpso,prevsys,bsa,weight,psa"]
COMMON = {"adjust": COVARIATES, "complete_cases": COVARIATES, "link": "probit"}
BINARY = {"outcome": "pasi75", "exclude": ["CLEAR", "ERASURE", "FEATURE", "JUNCTURE", "IXORA-S"]}
ORDERED = {"categories": "pasi75,pasi90,pasi100", "cumulative": True}


def peer_model(data: Path, options: dict[str, Any]) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The same design, integration points and priors, with the study intercepts as the last coefficients."""
    spec = Spec.of(**options)
    model = assemble(read(data, spec.reading), spec)
    network, adjustment = model.network, model.require(Adjustment)
    by_arm = np.hstack([model.problem.design, np.eye(len(network.studies))[network.study]])
    size, arms = by_arm.shape[1], np.flatnonzero(adjustment.integrated)
    slopes = np.eye(size)[adjustment.columns]
    precision = np.eye(size) / BASELINE_SD**2
    precision[: len(model.names), : len(model.names)] = model.problem.prior_precision
    assert network.patients
    arrays = {
        "patients": by_arm[network.patients.arm] + adjustment.patient_rows() @ slopes,
        "y": network.patients.numbers["y"],
        "points": by_arm[arms, None] + adjustment.point_rows(arms) @ slopes,
        "events": network.column("events")[arms],
        "n": network.column("n")[arms],
        "precision": precision,
    }
    effects = Linear(np.arange(len(model.names)), model.effect_rows).over(size)
    reported = {name: row for name, row in zip(model.effect_names, effects, strict=True) if row.any()}
    return arrays, reported | {one.name: cast(Linear, one.source).over(size)[0] for one in model.quantities}


@click.command()
@patient_networks_option
@python_option
@click.option("--draws", default=500, type=click.IntRange(500), help="In each of the peer's chains.")
def main(folder: Path, python: str | None, draws: int) -> None:
    """Prints CPU seconds for whole processes on one thread."""
    data, common = folder / "plaque_psoriasis_agd.csv", COMMON | {"ipd": folder / "plaque_psoriasis_ipd.csv"}
    ours = {}
    for outcome, options in (("binary", BINARY), ("ordered", ORDERED)):
        for effects in ("common", "random"):
            label = f"{outcome}, {effects}"
            ours[label] = time_nmafit(label, data, common | options | {"effects": effects}, "slopes")
    if python:
        model = peer_model(data, common | BINARY | {"effects": "common"})
        run = call_fresh(python, "benchmarks.programs.numpyro_mlnmr:run", *model, draws)
        show_peer("binary, common", ours["binary, common"], run, "QR")


if __name__ == "__main__":
    main()
