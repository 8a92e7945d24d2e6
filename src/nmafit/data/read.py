"""From the user's data to a checked network."""

from dataclasses import replace
from typing import Any

import numpy as np

from nmafit.data.build.arms import arms_network
from nmafit.data.columns.cells import name_key
from nmafit.data.columns.sheet import Sheet
from nmafit.data.columns.tables import Tables, gather
from nmafit.data.convert.clusters import with_design_effects
from nmafit.data.convert.outcomes import with_outcomes
from nmafit.data.convert.shared_error import loading_notes
from nmafit.data.describe.remarks import remarks
from nmafit.data.network import Kind, Network
from nmafit.errors import InputError
from nmafit.spec.reading import Reading

DEFAULTS = Reading()
SMD = "standardised mean difference"


def read(data: Any, reading: Reading = DEFAULTS, *, patients: Any = None) -> Network:
    """Reads a file, a pandas or polars frame or a dict of lists. `patients` is a frame in place of `ipd`."""
    # Bad numbers are reported with their rows, after the arithmetic that they would trip up.
    with np.errstate(all="ignore"):
        tables = gather(data, reading, patients)
        network = _with_patients(tables, reading) if tables.patients else _of_arms(tables.arms, reading)
        if tables.covariates or network.patients:
            from nmafit.data.build.covariates import with_patient_means, with_table

            network = with_table(network, tables.covariates) if tables.covariates else network
            network = with_patient_means(network) if network.patients else network
        if reading.exclude_treatment or reading.merge:
            from nmafit.data.build.treatments import merged, without_treatments

            if reading.exclude_treatment:
                network = without_treatments(network, reading.exclude_treatment)
            network = merged(network, reading.merge)
        if network.measure == SMD and network.kind != "contrast":
            from nmafit.data.convert.standardised import standardised

            network = standardised(network)
    _check_measure(network)
    network = network.noting(*loading_notes(network))
    return replace(network, inputs=tables.inputs, reading=reading).noting(*tables.notes, *remarks(network))


def _check_measure(network: Network) -> None:
    if (
        network.measure
        and network.kind != "contrast"
        and network.measure.endswith("mean difference") != (network.kind == "continuous")
    ):
        raise InputError(
            f"{network.source}: the {network.measure} is no measure of a {network.kind} outcome.", source=network.source
        )


def _of_arms(sheet: Sheet | None, reading: Reading, replaced: frozenset[str] = frozenset()) -> Network:
    """The outcomes of `replaced` studies go unchecked, since patient rows will take their place."""
    assert sheet
    network, problems = arms_network(sheet, reading.categories)
    if replaced:
        problems.settled |= np.array([name_key(name) in replaced for name in network.studies])[network.study]
    return with_design_effects(with_outcomes(network, sheet, reading, problems), reading, problems)


def _with_patients(tables: Tables, reading: Reading) -> Network:
    from nmafit.data.build.join import join
    from nmafit.data.build.patients import patients_network

    network = None
    if tables.arms:
        replaced = frozenset(map(name_key, tables.patients[-1].labels("study").names))
        network = _of_arms(tables.arms, reading, replaced)
    while tables.patients:
        kind: Kind | None = None if network is None or network.kind == "contrast" else network.kind
        detailed = patients_network(tables.patients.pop(0), reading, kind)
        network = detailed if network is None else join(network, detailed)
    if network is None:
        raise InputError("No study is left to analyse.")
    return network


def fingerprint(network: Network) -> str:
    """The SHA-256 of the data as they were understood, whatever file and layout they came in."""
    from hashlib import sha256

    import msgspec

    digest = sha256()
    names = (network.studies, network.treatments, network.kinds, network.categories, network.measure)
    digest.update(msgspec.json.encode(names))
    tables = [((network.study, network.treatment), network.numbers, network.texts)]
    if rows := network.patients:
        tables.append(((rows.arm, rows.arm), rows.numbers, rows.texts))
    for indices, numbers, texts in tables:
        digest.update(msgspec.json.encode([sorted(numbers), sorted(texts.items())]))
        for column in (*indices, *(numbers[name] for name in sorted(numbers))):
            # NaN and zero each have more than one pattern of bits.
            digest.update(np.where(np.isnan(column), np.inf, column + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()
