"""Finds the commands, loads only the one that is run, and turns errors into exit statuses."""

from importlib import import_module
from pathlib import Path
from typing import Any

import click

from nmafit import __version__
from nmafit.analyses.registry import ANALYSES
from nmafit.errors import ConvergenceError, InputError

BAD_INPUT = 2
NOT_CONVERGED = 3


def _own_commands() -> list[str]:
    """Those with a module in `commands/`. Every other command is made from an analysis."""
    return [file.stem for file in (Path(__file__).parent / "commands").glob("[a-z]*.py")]


class Commands(click.Group):
    """Imports a command only when it is run, or when its help is shown."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*_own_commands(), *(analysis.command for analysis in ANALYSES)])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _own_commands():
            return import_module(f"nmafit.cli.commands.{cmd_name.replace('-', '_')}").command
        if any(cmd_name == analysis.command for analysis in ANALYSES):
            from nmafit.cli.ask import question_command

            return question_command(cmd_name)
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe leaves
        except (InputError, ConvergenceError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(NOT_CONVERGED if isinstance(error, ConvergenceError) else BAD_INPUT)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="nmafit")
def nmafit() -> None:
    """Bayesian network meta-analysis. Start with `nmafit demo`."""
