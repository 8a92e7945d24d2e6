"""Helpers that tests share."""

import json
from importlib.resources import files
from pathlib import Path

import pytest
from click.testing import CliRunner

from nmafit.cli.group import nmafit

SHARED = Path(__file__).resolve().parents[3] / "shared"


def published(name):
    """A published table of arms or its published figures, such as "smoking.csv", or a bundled example."""
    path = Path(__file__).parents[1] / "published" / "data" / name
    return path if path.exists() else Path(str(files("nmafit") / "examples" / name))


def shared(relative):
    """Others' patient rows or a real review's own file, from beside the checkout; the test is skipped without it."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}")
    return path


def run(*arguments):
    """Runs the command line in this process. A traceback fails the test."""
    return CliRunner().invoke(nmafit, [str(argument) for argument in arguments], catch_exceptions=False)


def run_json(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)
