"""`nmafit run`: a whole analysis from a plan."""

from typing import Any

import click

from nmafit.cli.group import BAD_INPUT, NOT_CONVERGED
from nmafit.cli.shared import Command, chosen, emit, force_option, json_option, options_of
from nmafit.errors import ConvergenceError, InputError
from nmafit.plan.results import Results
from nmafit.plan.run import run
from nmafit.spec.running import Running


@click.command("run", cls=Command)
@click.argument("plan", metavar="PLAN.toml")
@click.option("--out", metavar="DIR", required=True, help="The folder for the report, tables, figures and JSON.")
@options_of(Running)
@json_option
@force_option
def command(plan: str, out: str, as_json: bool, **flags: Any) -> None:
    """Run a whole analysis from a plan, and write its report."""
    results = run(plan, out, **chosen(Running, flags))
    emit(as_json, results.to_dict, lambda: results)
    exit_on_failure(results)


def exit_on_failure(results: Results) -> None:
    """The rest is written, but a script must not take the run for a whole one."""
    for label, failure in results.failures.items():
        click.echo(f"Error: {label} failed: {failure.message}", err=True)
    if causes := {failure.cause for failure in results.failures.values()}:
        status = BAD_INPUT if InputError in causes else NOT_CONVERGED if ConvergenceError in causes else 1
        click.get_current_context().exit(status)
