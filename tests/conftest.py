import os
from pathlib import Path

import pytest

import nmafit

# Test processes run side by side, so each gets one thread. This must come before NumPy loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

EXAMPLES = Path(nmafit.__file__).parent / "examples"


@pytest.fixture(scope="session")
def examples():
    return EXAMPLES


@pytest.fixture(scope="session")
def smoking():
    return nmafit.fit(EXAMPLES / "smoking.csv")


@pytest.fixture
def table(tmp_path):
    """Writes a table from rows separated by semicolons."""

    def write(text, name="data.csv"):
        (tmp_path / name).write_text(text.replace("; ", "\n") + "\n", encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def broken(table):
    """Invented, and in two parts."""
    rows = "1,A,10,100; 1,B,20,100; 2,A,12,100; 2,C,30,100; 3,X,15,100; 3,Y,25,100"
    return nmafit.fit(table(f"study,treatment,events,n; {rows}"), effects="common", ess=2000)


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing is most of a report's time, and has its own tests."""
    monkeypatch.setattr("nmafit.report.exhibits.Exhibits.pictures", lambda self, draw: {})
