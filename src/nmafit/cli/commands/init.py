"""`nmafit init`: a first plan for a data file."""

from typing import Any

import click

from nmafit.cli.shared import Command, chosen, data_argument, force_option, options_of
from nmafit.plan.starter import write_starter
from nmafit.shell import command_text
from nmafit.spec import Spec


@click.command("init", cls=Command)
@data_argument
@click.option("--out", metavar="FILE", default="plan.toml", help="The plan to write (default: plan.toml).")
@options_of(Spec)
@force_option
def command(data: str, out: str, **flags: Any) -> None:
    """Write a commented plan for a data file."""
    plan = write_starter(data, out, Spec.of(**chosen(Spec, flags)))
    click.echo(f"Wrote {plan}. Edit it, then: {command_text(['nmafit', 'run', str(plan), '--out', 'results'])}")
