"""Times every node split of a network beside JAGS: `python -m benchmarks.nodesplit`.

Both programs fit the consistency model and each symmetric split, with the same priors, to the same least bulk ESS.
"""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import click
import numpy as np

from benchmarks.measurement import TARGET_ESS, Estimate, Measurement, contenders, gap_limit, largest_gap
from benchmarks.problem import BASELINE_SD, EFFECT_SD, TAU_SD, Problem
from benchmarks.programs import jags as program
from benchmarks.published import networks_option
from benchmarks.simulate import REFERENCE, simulate
from benchmarks.timing import Run, hardware, timed
from tests.support import jags

CASES = {"smoking": ("No intervention", 5000), "thrombolytics": ("SK", 20_000), "simulated": (REFERENCE, 6000)}
"""The reference, and enough draws in each JAGS chain to measure its ESS."""
VARIANTS = ("TSD 2", "centred", "non-centred", "glm, TSD 2", "glm, zero-mean", "glm, non-centred")
SIZES = (4000, TARGET_ESS)
"""The default ESS of each of many splits, and of each of a few."""
COMPARED = ("direct", "indirect", "tau")
SPLIT_EFFECTS = """w ~ dnorm(0, pow(effect_sd, -2))
  d[{count} + 1] <- d[{high}] + w / 2
  d[{count} + 2] <- d[{low}] - w / 2
  for (k in 2:{count}) {{ d[k] ~ dnorm(0, pow(effect_sd, -2)) }}"""


@click.command()
@click.option("--network", "names", type=click.Choice(CASES), multiple=True, help="Repeatable; default: all.")
@networks_option
@click.option("--variant", "variants", type=click.Choice(VARIANTS), multiple=True, help="Of JAGS; default: all.")
def main(names: tuple[str, ...], folder: Path, variants: tuple[str, ...]) -> None:
    """Prints CPU seconds for each network, and exits with 1 if the programs' answers disagree."""
    if not jags.installed():
        raise click.ClickException("The jags program is not installed.")
    click.echo(f"CPU seconds on one thread, every fit to the bulk ESS shown. Hardware: {hardware()}.\n")
    click.echo(
        "| Network | Splits | ESS | nmafit | JAGS | JAGS's best form | Ratio | Largest gap in MCSEs |\n"
        + "|---" * 8
        + "|"
    )
    agreed = True
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or CASES:
            path = (Path(scratch) if name == "simulated" else folder) / f"{name}.csv"
            if name == "simulated":
                simulate(path, studies=50, treatments=8)
            if path.exists():
                reference, draws = CASES[name]
                agreed &= _compare(name, Problem.read(path, reference), variants or VARIANTS, draws)
            else:
                click.echo(f"Skipping {name}: {path} is absent; see --networks.", err=True)
    sys.exit(0 if agreed else 1)


def _compare(name: str, problem: Problem, variants: tuple[str, ...], draws: int) -> bool:
    ours = {ess: _ours(problem, ess) for ess in SIZES}
    splits = ours[TARGET_ESS][1]
    # JAGS gets the form that is fastest on the consistency model.
    tried = {variant: program.run(problem, variant, draws, 1) for variant in variants}
    measured = [Measurement.extrapolate(run, variant) for variant, run in tried.items()]
    best = min(contenders(measured), key=lambda one: one.process).variant
    runs = [_split_in_jags(problem, split, best, draws) for split in splits]
    gap = max(_gap(split, Measurement.extrapolate(run, best)) for split, run in zip(splits, runs, strict=True))
    for ess, (seconds, _) in ours.items():
        total = sum(_seconds(run, ess) for run in (tried[best], *runs))
        cells = [
            name,
            len(splits),
            f"{ess:,}",
            f"{seconds:.2f}",
            f"{total:.1f}",
            best,
            f"{total / seconds:.0f}",
            f"{gap:.1f}",
        ]
        click.echo(f"| {' | '.join(map(str, cells))} |")
    return gap <= gap_limit(len(COMPARED) * len(splits))


def _ours(problem: Problem, ess: int) -> tuple[float, list[dict[str, Any]]]:
    """The median time of a whole process over three seeds, and one run's splits."""
    command = [str(Path(sys.executable).with_name("nmafit")), "nodesplit", str(problem.path), "--json", "--workers=1"]
    command += [f"--ess={ess}", f"--reference={problem.treatments[0]}", f"--prior-tau=halfnormal({TAU_SD})"]
    command += [f"--prior-{name}=normal(0,{EFFECT_SD})" for name in ("effect", "split")]
    runs = [timed([*command, f"--prior-baseline=normal(0,{BASELINE_SD})", f"--seed={seed}"]) for seed in (1, 2, 3)]
    return median(run.seconds for run in runs), json.loads(runs[0].output)["splits"]


def _split_in_jags(problem: Problem, split: dict[str, Any], variant: str, draws: int) -> Run:
    """The usual model, in which the two treatments have stand-ins wherever a study has both."""
    high, low = (problem.treatments.index(split[side]) for side in ("treatment", "against"))
    count, own = len(problem.treatments), problem.treatment
    both = np.isin(problem.study, np.intersect1d(problem.study[own == high], problem.study[own == low]))
    treatment = np.select([both & (own == high), both & (own == low)], [count, count + 1], own)
    parted = replace(problem, treatments=[*problem.treatments, "high", "low"], treatment=treatment)
    run = program.run(parted, variant, draws, 1, SPLIT_EFFECTS.format(count=count, high=high + 1, low=low + 1))
    d = [0, *(run.draws[f"d[{name}]"] for name in problem.treatments[1:])]
    monitored = dict(run.draws)  # as in nmafit, the basic effects must reach the ESS too
    direct = monitored.pop("d[high]") - monitored.pop("d[low]")
    return replace(run, draws=monitored | {"direct": direct, "indirect": d[high] - d[low]})


def _seconds(run: Run, ess: int) -> float:
    """As if sampling had stopped at this ESS."""
    return Measurement.extrapolate(replace(run, sampling=run.sampling * ess / TARGET_ESS), "").process


def _gap(split: dict[str, Any], theirs: Measurement) -> float:
    ours = {name: Estimate(*(split[name][key] for key in ("mean", "mcse", "ess", "rhat"))) for name in COMPARED}
    shared = {name: theirs.estimates[name] for name in COMPARED}
    return largest_gap(replace(theirs, estimates=ours), replace(theirs, estimates=shared))[0]


if __name__ == "__main__":
    main()
