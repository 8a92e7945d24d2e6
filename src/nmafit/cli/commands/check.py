from typing import Any

import click

from nmafit.cli.shared import chosen, data_argument, emit, json_option, options_of
from nmafit.data.describe.canonical import write_canonical
from nmafit.data.describe.summary import describe, overview, tables
from nmafit.data.network import Network
from nmafit.data.read import fingerprint, read
from nmafit.spec.reading import Reading


@click.command("check")
@data_argument
@options_of(Reading)
@click.option("--write", metavar="FILE.csv", help="Write the canonical table: the data as they were understood.")
@json_option
def command(data: str, write: str | None, as_json: bool, **flags: Any) -> None:
    """Read the data and describe the network."""
    network = read(data, Reading.of(**chosen(Reading, flags)))
    if write:
        write_canonical(network, write)
    emit(as_json, lambda: _document(network), lambda: describe(network))


def _document(network: Network) -> dict[str, Any]:
    return {
        "network": overview(network) | {"sha256": fingerprint(network)},
        **{name: table.rows() for name, table in tables(network).items()},
        "roles": dict(network.roles),
        "not_reported": network.not_reported,
        "notes": network.notes,
    }
