"""Finds the commands, loads only the one that is run, and turns errors into exit statuses."""

from importlib import import_module
from pathlib import Path
from typing import Any

import click

from nmafit import __version__
from nmafit.errors import ConvergenceError, InputError

BAD_INPUT = 2
NOT_CONVERGED = 3


def _own_commands() -> list[str]:
    """Those with a module in `commands/`. Every other command is made from an analysis."""
    files = (Path(__file__).parent / "commands").iterdir()
    return sorted(file.stem for file in files if file.suffix == ".py" and file.stem[0].isalpha())


def _analysis_commands() -> dict[str, str]:
    """Each one's line of help, in the order of the registry."""
    from nmafit.analyses.registry import ANALYSES  # `nmafit fit` starts sooner without it

    return {analysis.command: analysis.help for analysis in ANALYSES}


class Commands(click.Group):
    """Imports a command only when it is run, or when its help is shown."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*_own_commands(), *_analysis_commands()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _own_commands():
            return import_module(f"nmafit.cli.commands.{cmd_name.replace('-', '_')}").command
        if cmd_name in _analysis_commands():
            from nmafit.cli.ask import analysis_command

            return analysis_command(cmd_name)
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Lists the analyses apart, so that the few commands to start from stand out."""
        commands = {name: self.get_command(ctx, name) for name in _own_commands()}
        with formatter.section("Commands"):
            formatter.write_dl(
                [(name, command.get_short_help_str(120)) for name, command in commands.items() if command]
            )
        with formatter.section("Analyses"):
            formatter.write_dl(list(_analysis_commands().items()))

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
