"""Times nmafit beside JAGS, NumPyro and nutpie: `python -m benchmarks.peers`."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click
import msgspec

from benchmarks import tables
from benchmarks.measurement import TARGET_ESS, Measurement
from benchmarks.problem import Problem
from benchmarks.programs import nmafit
from benchmarks.published import networks_option
from benchmarks.simulate import REFERENCE, simulate
from benchmarks.timing import NUTS_VARIANTS, call_fresh, hardware, timed
from tests.support import jags


@dataclass(frozen=True)
class Case:
    reference: str
    jags_draws: int
    nuts_draws: int
    """Draws in each chain: enough to measure the ESS of a peer's better variants."""
    simulator: Callable[[Path], None] | None = None


CASES = {
    "smoking": Case("No intervention", 10_000, 4000),
    "thrombolytics": Case("SK", 20_000, 4000),
    "simulated-rare": Case(REFERENCE, 15_000, 2000, partial(simulate, studies=30, treatments=6, risk=0.01)),
    "parkinsons": Case("Placebo", 50_000, 4000),
    "simulated-large": Case(REFERENCE, 2000, 1500, partial(simulate, studies=500, treatments=30)),
}
PEERS = {
    "jags": ["TSD 2", "centred", "non-centred", "glm, TSD 2", "glm, zero-mean", "glm, non-centred"],
    "numpyro": list(NUTS_VARIANTS),
    "nutpie": list(NUTS_VARIANTS),
}
PROGRAMS = ["nmafit", *PEERS]


@click.command()
@click.option("--network", "names", type=click.Choice(CASES), multiple=True, help="Repeatable; default: all.")
@click.option("--program", "programs", type=click.Choice(PROGRAMS), multiple=True, help="Likewise.")
@networks_option
@click.option("--python", default=sys.executable, help="An interpreter with NumPyro, nutpie and PyMC.")
@click.option(
    "--results",
    "store",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A JSON file that keeps measurements, so that one program can be timed again beside the rest.",
)
@click.option("--seed", default=1, type=click.IntRange(0, 10**6), help="Of the peers' chains.")
def main(
    names: tuple[str, ...],
    programs: tuple[str, ...],
    folder: Path,
    python: str,
    store: Path | None,
    seed: int,
) -> None:
    """Times nmafit beside its peers, and exits with 1 if their answers disagree."""
    results = msgspec.json.decode(store.read_bytes(), type=tables.Results) if store and store.exists() else {}
    present = [program for program in programs or PROGRAMS if _present(program, python)]
    for name, problem in _problems(names or tuple(CASES), folder):
        for program in present:
            measurements = []
            for measurement in _measure(program, problem, CASES[name], python, seed):
                measurements.append(measurement)
                _log(
                    f"{name}, {program} ({measurement.variant}): {measurement.process:.2f} s, "
                    f"{measurement.compute:.2f} s without start-up; "
                    f"ESS {measurement.ess:.0f}, R-hat {measurement.rhat:.3f}"
                )
            results.setdefault(name, {})[program] = measurements
            if store:
                store.write_bytes(msgspec.json.encode(results))
    if not results:
        raise click.ClickException("Nothing was measured.")
    agreement, agreed = tables.agreement(results)
    sections = [
        f"CPU seconds on one thread to a least bulk ESS of {TARGET_ESS:,}. Hardware: {hardware()}.",
        f"As a whole process:\n\n{tables.speed(results, 'process')}",
        f"Without start-up and compilation:\n\n{tables.speed(results, 'compute')}",
        f"nmafit's memory:\n\n{tables.memory(results)}",
        f"Gaps between posterior means, in Monte Carlo standard errors:\n\n{agreement}",
    ]
    click.echo("\n\n".join(sections))
    sys.exit(0 if agreed else 1)


def _present(program: str, python: str) -> bool:
    if program == "jags" and not jags.installed():
        _log("Skipping jags: the program is not installed.")
        return False
    if program in ("numpyro", "nutpie"):
        try:  # also caches bytecode, which a peer should not pay for
            timed([python, "-c", f"import benchmarks.programs.{program}"])
        except RuntimeError as error:
            _log(f"Skipping {program}; see --python: {str(error).splitlines()[-1]}")
            return False
    return True


def _problems(names: tuple[str, ...], folder: Path) -> Iterator[tuple[str, Problem]]:
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            case = CASES[name]
            path = (Path(scratch) if case.simulator else folder) / f"{name}.csv"
            if case.simulator:
                case.simulator(path)
            if path.exists():
                yield name, Problem.read(path, case.reference)
            else:
                _log(f"Skipping {name}: {path} is absent; see --networks.")


def _measure(program: str, problem: Problem, case: Case, python: str, seed: int) -> Iterator[Measurement]:
    if program == "nmafit":
        yield nmafit.measure(problem)
        return
    python, draws = (sys.executable, case.jags_draws) if program == "jags" else (python, case.nuts_draws)
    for variant in PEERS[program]:
        run = call_fresh(python, f"benchmarks.programs.{program}:run", problem, variant, draws, seed)
        yield Measurement.extrapolate(run, variant)


def _log(message: str) -> None:
    click.echo(message, err=True)


if __name__ == "__main__":
    main()
