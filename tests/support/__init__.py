"""Helpers that tests share."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from nmafit.cli.group import nmafit

SHARED = Path(__file__).resolve().parents[3] / "shared"


def shared(relative):
    """A file of the reference material beside the checkout; the test is skipped without it."""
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
