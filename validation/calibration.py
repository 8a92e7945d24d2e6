"""Simulation-based calibration (Talts et al. 2018): a truth drawn from the prior ranks uniformly in its posterior.

python -m validation.calibration [--family NAME]... [--replicates N] [--broken]
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy import stats

import nmafit
from nmafit.engine.gaussian.hyperparameters import Axes
from nmafit.fitting.batch import run_batch, running, task_seed
from nmafit.results.draws import named_draws
from nmafit.spec.running import Running
from validation.families import all_families

ESS = 1500
"""Enough that a fit's own Monte Carlo error does not show in the ranks."""
FALSE_ALARM = 0.001
"""For each family."""


class Calibration(NamedTuple):
    replicates: int
    failures: int
    parameters: int
    p: float
    """The least over the parameters and the two tests, times their number."""
    coverage: float


@contextmanager
def sampler(broken: bool) -> Iterator[None]:
    """Broken, it samples the log of each scale and forgets the Jacobian: a classic slip."""
    right = Axes.log_prior
    with patch.object(Axes, "log_prior", (lambda axes, x: right(axes, x) - axes.positive @ x) if broken else right):
        yield


def quantiles_of_truth(name: str, broken: bool, index: int) -> list[float] | None:
    seed = task_seed(index, name)
    rng = np.random.default_rng(seed)
    data, options, truth = all_families()[name].draw(rng)
    try:
        with sampler(broken):
            draws = named_draws(nmafit.fit(data, **{"ess": ESS, "seed": seed, **options}))
    except nmafit.ConvergenceError:
        return None
    return [((draws[key] < value).sum() + rng.random()) / (draws[key].size + 1) for key, value in truth.items()]


def calibrate(name: str, replicates: int, broken: bool = False) -> Calibration:
    found = run_batch(partial(quantiles_of_truth, name, broken), range(replicates), name)
    ranks = np.array([one for one in found if one is not None]).T
    # Folding the ranks shows a posterior that is too wide or too narrow, which the plain test is slow to see.
    tests = [stats.kstest(one, "uniform").pvalue for one in (*ranks, *np.abs(2 * ranks - 1))]
    coverage = float((np.abs(ranks - 0.5) < 0.475).mean())
    return Calibration(replicates, found.count(None), len(ranks), min(1.0, min(tests) * len(tests)), coverage)


def main() -> None:
    families = all_families()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", action="append", choices=list(families), metavar="NAME")
    parser.add_argument("--replicates", type=int)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--broken", action="store_true", help="use a deliberately wrong sampler")
    arguments = parser.parse_args()
    print("| Family | Replicates | Not converged | Parameters | 95% coverage | p | Passes |\n" + "| --- " * 7 + "|")
    passed = []
    for name in arguments.family or families:
        with running(Running(workers=arguments.workers)):
            one = calibrate(name, arguments.replicates or families[name].replicates, arguments.broken)
        passed.append(one.p > FALSE_ALARM)
        cells = name, one.replicates, one.failures, one.parameters, f"{one.coverage:.1%}", f"{one.p:.2g}"
        print("|", *(f"{cell} |" for cell in (*cells, "yes" if passed[-1] else "no")), flush=True)
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
