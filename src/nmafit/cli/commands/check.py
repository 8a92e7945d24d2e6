"""`nmafit check`: how the data were understood."""

from typing import Any

import click

from nmafit.cli.shared import Command, chosen, data_argument, emit, force_option, json_option, options_of
from nmafit.data.describe.canonical import write_canonical
from nmafit.data.describe.summary import describe, overview, shortened, tables
from nmafit.data.network import Network
from nmafit.data.outcomes import FoundOutcome, find_outcomes, outcome_readings, outcome_tables
from nmafit.data.read import fingerprint, read
from nmafit.errors import InputError
from nmafit.spec.reading import Reading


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
        # The list of outcomes is a result, but the choice of one is still a question.
        if error.option in ("outcome", "sheet") and (outcomes := _several_outcomes(data, reading)):
            emit(
                as_json,
                lambda: {"roles": {}, "not_reported": (), **_outcomes_document(outcomes)},
                lambda: "\n\n".join(_outcomes_text(outcomes)) + "\n",
            )
        raise
    if write:
        write_canonical(network, write)
    outcomes = _several_outcomes(data, reading) if reading.outcome else []
    emit(
        as_json,
        lambda: _document(network, outcomes),
        lambda: "\n\n".join([describe(network), *_outcomes_text(outcomes)]),
    )


def _several_outcomes(data: str, reading: Reading) -> list[FoundOutcome]:
    outcomes = find_outcomes(data, reading)
    return outcomes if len(outcomes) > 1 else []


def _outcomes_text(outcomes: list[FoundOutcome]) -> list[str]:
    return list(map(shortened, outcome_tables(outcomes).values())) if outcomes else []


def _outcomes_document(outcomes: list[FoundOutcome]) -> dict[str, Any]:
    if not outcomes:
        return {}
    rows = {name: table.rows() for name, table in outcome_tables(outcomes).items()}
    readings = outcome_readings(outcomes)
    return rows | {"outcomes": [row | readings.get(row["outcome"], {}) for row in rows["outcomes"]]}


def _document(network: Network, outcomes: list[FoundOutcome]) -> dict[str, Any]:
    return {
        "network": overview(network) | {"sha256": fingerprint(network)},
        "roles": dict(network.roles),
        "not_reported": network.not_reported,
        **{name: table.rows() for name, table in tables(network).items()},
        **_outcomes_document(outcomes),
        "notes": network.notes,
    }
