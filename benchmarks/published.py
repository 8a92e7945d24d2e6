"""What the benchmarks of published networks share."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import click

from benchmarks.measurement import TARGET_ESS, Estimate, Measurement, largest_gap
from benchmarks.timing import ROOT, Run, timed

ESS = 2000
SEEDS = (1, 2, 3)

networks_option = click.option(
    "--networks",
    "folder",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=ROOT / "tests/published/data",
    help="The folder of published networks.",
)
patient_networks_option = click.option(
    "--networks",
    "folder",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    required=True,
    help="A folder with the R package multinma's patient rows, which the project does not hold.",
)
python_option = click.option("--python", help="An interpreter with NumPyro; without it, nmafit is timed alone.")


def time_nmafit(label: str, data: Path, options: dict[str, Any], group: str) -> Measurement:
    """Times the whole command, as the median over seeds. The estimates are the effects and one more group."""
    command = [str(Path(sys.executable).with_name("nmafit")), "fit", str(data), "--json"]
    for name, values in options.items():
        flag = "--" + name.replace("_", "-")
        command += [
            flag if one is True else f"{flag}={one}" for one in (values if isinstance(values, list) else [values])
        ]
    processes = [timed([*command, f"--seed={seed}"]) for seed in SEEDS]
    result, seconds = json.loads(processes[0].output), median(process.seconds for process in processes)
    estimates = {
        name: Estimate(one["mean"], one["mcse"], one["ess"], one["rhat"])
        for name, one in (result["effects"] | result[group]).items()
    }
    click.echo(f"{label}, to an ESS of {ESS:,}: nmafit {seconds:.2f} s")
    return Measurement("default", seconds, seconds, estimates)


def show_peer(label: str, ours: Measurement, run: Run, variant: str) -> None:
    peer = Measurement.extrapolate(replace(run, sampling=run.sampling * ESS / TARGET_ESS), variant)
    click.echo(
        f"{label}: NumPyro {peer.process:.1f} s ({peer.compute:.1f} without start-up), "
        f"{peer.process / ours.process:.1f} times nmafit's; from an ESS of {peer.ess:.0f}, R-hat {peer.rhat:.3f}; "
        f"means within {largest_gap(ours, peer)[0]:.1f} Monte Carlo SEs"
    )
