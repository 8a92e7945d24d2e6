"""`nmafit examples`: the bundled data and plans, for the manual's tutorials."""

from pathlib import Path

import click

from nmafit.cli.commands.demo import EXAMPLES
from nmafit.cli.shared import force_option
from nmafit.files import replacing, together


@click.command("examples")
@force_option
def command() -> None:
    """Copy the bundled data and plans to this folder."""
    examples = [path for path in sorted(EXAMPLES.iterdir()) if path.suffix in (".csv", ".toml", ".md")]
    with together():
        for example in examples:
            target = Path(example.name)
            if target.is_file() and target.read_bytes() == example.read_bytes():
                continue
            with replacing(target) as partial:
                partial.write_bytes(example.read_bytes())
    click.echo("\n  ".join(["These are now in this folder:", *(example.name for example in examples)]))
