"""Runs a model in the `jags` program, for tests and benchmarks alike."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from nmafit.report.exports.jags import r_dump


def installed():
    return shutil.which("jags") is not None


def sample(model, data, monitor, *, draws=5000, warmup=1000, chains=4, inits=None, glm=False, seed=1, mark=""):
    """Draws by JAGS's own names (`tau`, `d[2]`, `x[1,3]`), each an array of (chain, draw).

    `data` and `inits` map names to numbers or arrays; NaN is missing, and indices count from 1.
    `monitor` lists nodes. `mark` is a JAGS command to run after compiling, after warm-up and after sampling.
    A test that calls this is skipped where JAGS is absent.
    """
    if not installed():
        import pytest

        pytest.skip("needs the jags program")
    numbers = range(1, chains + 1)
    commands = [
        "load glm" if glm else "",
        "model in model.bug",
        "data in data.R",
        f"compile, nchains({chains})",
        *(f"parameters in inits{chain}.R, chain({chain})" for chain in numbers),
        "initialize",
        mark,
        f"update {warmup}",  # JAGS adapts during the first half
        mark,
        *(f"monitor {node}" for node in monitor),
        f"update {draws}",
        mark,
        "coda *",
        "exit",
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.bug").write_text(model)
        (folder / "data.R").write_text(r_dump(data))
        for chain in numbers:
            start = r_dump({**(inits or {}), ".RNG.seed": 1000 * seed + chain})
            (folder / f"inits{chain}.R").write_text(start + '".RNG.name" <- "base::Mersenne-Twister"\n')
        (folder / "script").write_text("\n".join(commands) + "\n")
        return run_script(folder, "script", chains)


def run_script(folder, script, chains=4):
    """Runs a script that ends by writing CODA files, and reads those."""
    done = subprocess.run(["jags", script], cwd=folder, capture_output=True, text=True)
    index = folder / "CODAindex.txt"
    if done.returncode or not index.exists():
        raise RuntimeError(f"JAGS failed:\n{done.stderr}\n{done.stdout}")
    values = np.stack([np.loadtxt(folder / f"CODAchain{chain}.txt", usecols=1) for chain in range(1, chains + 1)])
    spans = map(str.split, index.read_text().splitlines())
    return {node: values[:, int(first) - 1 : int(last)] for node, first, last in spans}
