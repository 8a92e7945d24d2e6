"""`nmafit check`: how the data were understood."""

from typing import Any

import click

from nmafit.cli.shared import Command, chosen, data_argument, emit, force_option, json_option, options_of
from nmafit.data.describe.canonical import write_canonical
from nmafit.data.describe.summary import describe, overview, shortened, tables
from nmafit.data.network import Network
from nmafit.data.outcomes import find_outcomes, outcome_tables
from nmafit.data.read import fingerprint, read
from nmafit.errors import InputError
from nmafit.spec.reading import Reading
from nmafit.table import Table


@click.command("check", cls=Command)
@data_argument
@options_of(Reading, usual=("columns", "sheet", "ipd"))
@click.option("--write", metavar="FILE.csv", help="Write the canonical table: the data as they were understood.")
@force_option
@json_option
def command(data: str, write: str | None, as_json: bool, **flags: Any) -> None:
    """Read the data and describe the network."""
    reading = Reading.of(**chosen(Reading, flags))
    try:
        network = read(data, reading)
    except InputError as error:
        if error.option not in ("outcome", "sheet") or not (outcomes := _outcomes(data, reading)):
            raise
        message = "\n\n".join([str(error), *map(shortened, outcomes.values())])
        raise InputError(message, option=error.option, source=error.source) from None
    if write:
        write_canonical(network, write)
    outcomes = _outcomes(data, reading) if reading.outcome else {}
    emit(
        as_json,
        lambda: _document(network, outcomes),
        lambda: "\n\n".join([describe(network), *map(shortened, outcomes.values())]),
    )


def _outcomes(data: str, reading: Reading) -> dict[str, Table]:
    """The tables of the file's outcomes, if it has several."""
    outcomes = find_outcomes(data, reading)
    return outcome_tables(outcomes) if len(outcomes) > 1 else {}


def _document(network: Network, outcomes: dict[str, Table]) -> dict[str, Any]:
    return {
        "network": overview(network) | {"sha256": fingerprint(network)},
        "roles": dict(network.roles),
        "not_reported": network.not_reported,
        **{name: table.rows() for name, table in (tables(network) | outcomes).items()},
        "notes": network.notes,
    }
