"""The `nmafit` command."""

import gc
import os
import signal
import sys


def main() -> None:
    """Sets up the process, and then runs the command."""
    # Set before NumPy loads: starting a second BLAS thread costs more than a small fit.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"
    # Collecting cycles among the objects that imports make, then and at exit, is a tenth of a small fit.
    gc.set_threshold(200_000)
    # A name that the terminal's encoding lacks is shown by its code, and does not end the run.
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), _stop)
    from nmafit.cli.group import nmafit

    try:
        nmafit()
    finally:
        gc.freeze()


def _stop(number: int, _frame: object) -> None:
    """Unwinds as Ctrl-C does, so that workers end and partial files go. The status is the one that shells give."""
    signal.signal(number, signal.SIG_IGN)  # a second signal must not cut the clearing up short
    sys.exit(128 + number)
