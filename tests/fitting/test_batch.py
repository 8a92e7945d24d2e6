"""Batches give the same numbers wherever they run, and go on after a stop."""

import os
import subprocess
import sys
import time
from importlib.resources import files

import pytest
from support import run, run_json

from nmafit.fitting.batch import run_batch, running
from nmafit.spec.running import Running

SMOKING = str(files("nmafit") / "examples" / "smoking.csv")
SPLITS = ("nodesplit", SMOKING, "--effects", "common", "--ess", "1000")


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    where = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **where) as local:
        yield local


def test_a_cluster_gives_the_local_numbers_though_a_worker_dies(cluster, tmp_path):
    here = run_json(*SPLITS, "--workers", 1)
    assert run_json(*SPLITS, "--scheduler", cluster.scheduler_address) == here

    marker, caller = tmp_path / "died", os.getpid()

    def square(number):
        time.sleep(0.05)
        if number == 7 and os.getpid() != caller and not marker.exists():
            marker.touch()
            os._exit(1)
        return number**2

    with running(Running(scheduler=cluster.scheduler_address)):
        assert run_batch(square, range(20), "Squares") == [number**2 for number in range(20)]
    assert marker.exists()


def test_a_stopped_run_resumes_in_a_new_process(tmp_path):
    def resume(*more):
        command = [sys.executable, "-m", "nmafit", *SPLITS, "--resume", tmp_path, "--json", *more]
        return subprocess.run(command, capture_output=True, check=True).stdout

    whole = resume()
    kept = sorted(tmp_path.iterdir())
    for file in kept[::2]:
        file.unlink()
    untouched = [file.stat().st_mtime_ns for file in kept[1::2]]
    assert resume() == whole
    assert sorted(tmp_path.iterdir()) == kept
    assert [file.stat().st_mtime_ns for file in kept[1::2]] == untouched
    assert resume("--seed", "2") != whole
    assert len(list(tmp_path.iterdir())) == 2 * len(kept)


def test_a_scheduler_that_is_no_address_is_refused():
    pytest.importorskip("distributed", reason="needs the cluster extra")
    result = run(*SPLITS, "--scheduler", "nonsense://127.0.0.1")
    assert result.exit_code == 2 and "No Dask scheduler" in result.stderr
