"""Participants whose binary outcome is missing: says what is assumed of them, or applies the user's assumption."""

import numpy as np

from nmafit.data.columns.cells import heading_key
from nmafit.data.columns.problems import Problems
from nmafit.data.columns.synonyms import MISSING
from nmafit.data.network import Network
from nmafit.errors import InputError
from nmafit.spec.reading import Reading

ASSUMPTIONS = {
    "no-event": "are taken to be among n, and count as having had no event",
    "event": "are taken to be among n, and count as having had the event",
    "excluded": "are taken out of n, as if missing at random",
}


def with_missing_participants(network: Network, reading: Reading, problems: Problems) -> Network:
    """The network with `events` and `n` under the assumption, and a note that states it."""
    name = next((name for name in network.numbers if heading_key(name) in MISSING), None)
    binary = network.of_kind("binary")
    if name is None or not binary.any():
        if reading.missing_participants:
            cause = "--missing-participants needs a binary outcome, and a column headed missing"
            raise InputError(f"{network.source}: {cause}.", option="missing_participants", source=network.source)
        return network
    missing = np.where(binary, np.nan_to_num(network.numbers[name]), 0)
    if not missing.any():
        return network
    assumption, events, n = reading.missing_participants or "no-event", network.column("events"), network.column("n")
    note = f"The {missing.sum():,.0f} participants under '{name}' {ASSUMPTIONS[assumption]}."
    if reading.missing_participants is None:
        return network.noting(f"{note} --missing-participants excluded or event makes another assumption.")
    problems.each(
        (missing < 0) | (missing % 1 != 0) | (events + missing > n) | (missing == n),
        f"{name} must be a count of those among n who have no outcome, and leave some who have one.",
    )
    if assumption == "event":
        network = network.having(events=events + missing)
    elif assumption == "excluded":
        network = network.having(n=n - missing)
    return network.noting(note)
