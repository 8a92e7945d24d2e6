"""`nmafit export`: draws, a covariance matrix or a JAGS model."""

from typing import Any

import click

from nmafit.cli.shared import Command, chosen, data_argument, force_option, options_of
from nmafit.errors import InputError
from nmafit.fitting.subject import subject_of
from nmafit.report.exports import check_covariance, check_draws, write_covariance, write_draws
from nmafit.report.text import notes_text
from nmafit.spec import Spec


@click.command("export", cls=Command)
@data_argument
@click.option("--draws", metavar="FILE", help="The joint draws, as .csv, .xlsx, .coda or ArviZ's .json.")
@click.option("--covariance", metavar="FILE.csv", help="The mean and covariance of the effects.")
@click.option("--jags", metavar="FOLDER", help="The same model for JAGS, with its data and a script.")
@options_of(Spec, idle=("better", "contrast"))
@force_option
def command(data: str, draws: str | None, covariance: str | None, jags: str | None, **flags: Any) -> None:
    """Write draws, a covariance matrix or a JAGS model, for other programs."""
    if not (draws or covariance or jags):
        raise InputError("Say what to write: --draws, --covariance or --jags.", option="draws")
    subject = subject_of(data, None, chosen(Spec, flags))
    files = [
        (check(path, subject.network.inputs), write)
        for path, check, write in ((draws, check_draws, write_draws), (covariance, check_covariance, write_covariance))
        if path
    ]
    if len({path.resolve() for path, _ in files}) < len(files):
        raise InputError("--draws and --covariance name the same file.", option="draws")
    if jags:
        from nmafit.report.exports.jags import write_jags

        write_jags(subject.network, subject.spec, jags)
        click.echo(f"Wrote the JAGS model to {jags}. Run it there with: jags run.jags")
    for path, write in files:
        write(subject.fit, path)
        click.echo(f"Wrote {path}")
    for block in notes_text(subject.notes):
        click.echo(block)
