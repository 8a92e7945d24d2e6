"""Gives treatments their names, merges them, and leaves them out."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from nmafit.data.columns.cells import label, name_key
from nmafit.data.columns.sheet import Sheet, coded, packed
from nmafit.data.network import Network
from nmafit.errors import InputError, listing


def read_names(table: Sheet, used: list[str]) -> dict[str, str]:
    """The table of names. Its codes are in the column that has most of the `used` ones."""
    keys = set(map(name_key, used))
    columns = [list(map(label, table.cells(name))) for name in table.columns]
    codes = max(columns, key=lambda column: len(keys & set(map(name_key, column))))
    called = [table.find(name) for name in ("description", "name", "label", "treatment", "trtc")]
    others = [list(map(label, table.cells(name))) for name in called if name] if len(columns) > 2 else columns
    names = next((column for column in others if column != codes), None)
    if names is None:
        raise InputError(
            f"{table.source} must have a column of codes and one of names, such as id,description.", source=table.source
        )
    by_code = dict(zip(codes, names, strict=True))
    problems = table.problems()
    problems.each(
        np.array([not (code and name) for code, name in zip(codes, names, strict=True)]),
        "a code or its name is missing.",
    )
    problems.each(
        np.array([by_code[code] != name for code, name in zip(codes, names, strict=True)]),
        lambda row: f"the code {codes[row]} has another name further down.",
    )
    problems.refuse()
    return by_code


def with_names(sheet: Sheet, names: Mapping[str, str], origin: str) -> Sheet:
    """The sheet with names in place of codes. A treatment that is already one of the names stays."""
    by_key = {name_key(name): name for name in names.values()} | {name_key(c): name for c, name in names.items()}
    distinct, code = coded(sheet.cells("treatment"))
    if nameless := [label(cell) for cell in distinct if label(cell) and name_key(cell) not in by_key]:
        raise InputError(
            f"{origin} has no name for these treatments of {sheet.source}: {listing(nameless)}.", source=sheet.source
        )
    called = np.array([by_key.get(name_key(cell), "") for cell in distinct], object)
    ordered = sorted(names.items(), key=lambda item: int(item[0]) if item[0].isdecimal() else 0)
    return sheet.having(treatment=packed(called[code].tolist())).replace(codes=dict(ordered))


def merged(network: Network, new: Mapping[str, str]) -> Network:
    """Arms stay apart, so a study may come to have two on one treatment."""
    names = list(network.treatments)
    spelling = {name_key(name): name for name in reversed([*names, *map(label, new.values())])}
    notes = []
    for old, name in new.items():
        if not label(name):
            raise InputError(f"--merge gives '{old}' no new name.", option="merge")
        index = network.treatment_index(old)
        is_respelling = name_key(name) == name_key(names[index])
        names[index] = label(name) if is_respelling else network.codes.get(name) or spelling[name_key(name)]
        notes.append(f"{network.treatments[index]} is analysed as {names[index]}.")
    chained = {name for name in names if name in network.treatments and names[network.treatments.index(name)] != name}
    if chained:
        raise InputError(
            f"--merge both renames {listing(sorted(chained))} and merges into it. Give each final name.", option="merge"
        )
    treatments, code = coded(names)
    return replace(network, treatments=tuple(treatments), treatment=code[network.treatment]).noting(*notes)


def without_treatments(network: Network, names: tuple[str, ...]) -> Network:
    """Also leaves out the studies that then have nothing to compare."""
    gone = np.isin(network.treatment, [network.treatment_index(name) for name in names])
    emptied = (network.by_study(gone) > 0) & (network.by_study(~gone) < 2)
    keep = ~gone & ~emptied
    diff, se = network.column("diff").copy(), network.column("se").copy()
    # A contrast study that loses its baseline takes its first remaining arm for one.
    for old in np.flatnonzero(gone & ~emptied & network.of_kind("contrast") & np.isnan(diff)):
        arms = network.arms_of(network.study[old])
        new, *others = arms[keep[arms]]
        arm_variance = se**2 - se[old] ** 2
        diff[others] -= diff[new]
        se[others] = np.sqrt(arm_variance[others] + arm_variance[new])
        diff[new], se[new] = np.nan, np.sqrt(arm_variance[new])
    if "diff" in network.numbers:
        network = network.having(diff=diff, se=se)
    lost = dict.fromkeys(network.studies[study] for study in network.study[emptied])
    also = f", and so are the studies with nothing else to compare: {listing(lost)}" if lost else ""
    return network.keep(keep).noting(f"The arms on {listing(names)} are left out{also}.")
