"""Times the myeloma network, and its unadjusted M-spline model beside NumPyro: `python -m benchmarks.survival`."""

import csv
from pathlib import Path

import click
import numpy as np

from benchmarks.problem import EFFECT_SD
from benchmarks.published import patient_networks_option, python_option, show_peer, time_nmafit
from benchmarks.timing import call_fresh

TREATMENTS = ("Placebo", "Lenalidomide", "Thalidomide")
ADJUSTED = {"adjust": "age,iss_stage3,response_cr_vgpr,male", "interactions": "shared"}


def spline_studies(folder: Path) -> dict[str, dict[str, np.ndarray]]:
    """Each study's M-splines and random walk as the paper writes them, without any of nmafit's code.

    The peer gets the best form known for right censoring: the integrated basis is summed within each arm beforehand.
    """
    from scipy.interpolate import BSpline

    files = ("ndmm_ipd.csv", "ndmm_agd.csv")
    rows = [row for name in files for row in csv.DictReader((folder / name).read_text().splitlines())]
    studies = {}
    for name in dict.fromkeys(row["study"] for row in rows):
        own = [
            (float(row["time"]), int(row["status"]), TREATMENTS.index(row["treatment"]))
            for row in rows
            if row["study"] == name
        ]
        time, status, treatment = map(np.array, zip(*own, strict=True))
        knots = np.r_[[0] * 4, np.quantile(time[status == 1], np.arange(1, 8) / 8), [time.max()] * 4]
        areas, gaps = (knots[4:] - knots[:-4]) / 4, knots[4:-1] - knots[1:-4]
        basis, on = BSpline(knots, np.diag(1 / areas), 3), np.eye(len(TREATMENTS))[treatment].T
        studies[name] = {
            "at_events": basis(time[status == 1]),
            "exposure": on @ basis.antiderivative()(time),
            "events": on @ status,
            "constant": np.log(areas),
            "step_sd": np.sqrt(gaps / gaps.sum()),
        }
    return studies


@click.command()
@patient_networks_option
@python_option
@click.option("--draws", default=1000, type=click.IntRange(500), help="In each of the peer's chains.")
def main(folder: Path, python: str | None, draws: int) -> None:
    """Prints CPU seconds for whole processes on one thread, with their medians and restricted means."""
    data, files = folder / "ndmm_agd.csv", {"ipd": folder / "ndmm_ipd.csv", "covariates": folder / "ndmm_agd_covs.csv"}
    common = files | {"effects": "common", "shape_by": "study", "prior_effect": f"normal(0,{EFFECT_SD})"}
    ours = time_nmafit("unadjusted", data, common, "smoothing")
    time_nmafit("adjusted", data, common | ADJUSTED, "smoothing")
    if python:
        run = call_fresh(python, "benchmarks.programs.numpyro_survival:run", spline_studies(folder), TREATMENTS, draws)
        show_peer("unadjusted", ours, run, "non-centred")


if __name__ == "__main__":
    main()
