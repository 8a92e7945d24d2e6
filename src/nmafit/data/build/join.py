"""Joins patient rows to the other studies: they replace the same study's outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.data.build.arms import listed_order
from nmafit.data.columns.cells import heading_key, name_key
from nmafit.data.columns.problems import counted
from nmafit.data.convert.kinds import OUTCOMES
from nmafit.data.network import Network, Patients
from nmafit.errors import InputError, listing

NONE = -1


def join(network: Network, detailed: Network) -> Network:
    """`detailed` has patient rows. An arm that both have keeps its place and other columns in `network`."""
    assert detailed.patients
    studies, study_of = _union(network.studies, detailed.studies)
    treatments, treatment_of = _union(network.treatments, detailed.treatments)
    study = np.concatenate([network.study, study_of[detailed.study]])
    treatment = np.concatenate([network.treatment, treatment_of[detailed.treatment]])
    arms = list(zip(study.tolist(), treatment.tolist(), strict=True))
    size = len(network)
    first = {arm: index for index, arm in reversed(list(enumerate(arms)))}
    # Each of `detailed`'s arms lands on the first arm, of either network, with its study and treatment.
    landing = np.array([first[arm] for arm in arms[size:]])
    new = np.full(len(arms), NONE)
    new[landing] = np.arange(len(detailed))
    old = np.where(np.arange(len(arms)) < size, np.arange(len(arms)), NONE)
    replaced = np.bincount(study_of, minlength=len(studies))[study] > 0
    notes = _replacement_notes(network, detailed, (replaced & (new == NONE))[:size], replaced[:size], landing, study)
    kept = np.flatnonzero(~replaced | (new != NONE))
    kept = kept[np.argsort(study[kept], kind="stable")]
    old, new = old[kept], new[kept]

    names = _spellings(network)
    numbers, texts = _joined_columns(network, detailed, old, new, treatment[kept])
    kinds = dict(enumerate(network.kinds)) | dict(zip(study_of.tolist(), detailed.kinds, strict=True))
    order = listed_order(treatments, network.codes.values())
    joined = replace(
        network,
        studies=tuple(studies),
        treatments=tuple(treatments[index] for index in order),
        kinds=tuple(kinds[index] for index in range(len(studies))),
        study=study[kept],
        treatment=np.argsort(order)[treatment[kept]],
        numbers=numbers,
        texts={name: tuple(column) for name, column in texts.items()},
        line=np.concatenate([network.line, detailed.line])[kept],
        sources=tuple(detailed.source if arm == NONE else network.source for arm in old),
        categories=detailed.categories,
        roles={**detailed.roles, **network.roles},
        not_reported=(*network.not_reported, *detailed.not_reported),
        patients=_patients(network.patients, detailed.patients, np.where(new == NONE, old, NONE), new, names),
    )
    return joined.keep(np.ones(len(joined), bool)).noting(*detailed.notes, *notes)


def _joined_columns(
    network: Network, detailed: Network, old: Ints, new: Ints, treatment: Ints
) -> tuple[dict[str, Floats], dict[str, np.ndarray]]:
    """The joined arms' numbers and texts. `old` and `new` give each arm's place in either network, or `NONE`."""
    outcome = {*OUTCOMES, *detailed.categories, "design_effect"}
    numbers = {}
    for name in {**network.numbers, **detailed.numbers}:
        aggregate = _at(network.column(name), old, np.nan)
        numbers[name] = (
            np.where(new != NONE, _at(detailed.column(name), new, np.nan), aggregate) if name in outcome else aggregate
        )
    texts = {name: _at(np.array(column, object), old, "") for name, column in network.texts.items()}
    for name, column in _respelled(detailed.texts, _spellings(network)).items():
        if name not in numbers:
            of_patients, aggregate = (
                _at(np.array(column, object), new, ""),
                texts.get(name, np.full(len(old), "", object)),
            )
            texts[name] = np.where(aggregate == "", of_patients, aggregate)
    if "class" in texts:
        classes = {index: name for index, name in zip(treatment.tolist(), texts["class"], strict=True) if name}
        texts["class"] = np.where(texts["class"] == "", [classes.get(index, "") for index in treatment], texts["class"])
    return numbers, texts


def _union(names: Sequence[str], more: Sequence[str]) -> tuple[list[str], Ints]:
    """Both lists of names as one, and where each of `more` stands in it."""
    spelling = {name_key(name): name for name in (*more, *names)}
    place = {key: index for index, key in enumerate(dict.fromkeys(map(name_key, (*names, *more))))}
    return [spelling[key] for key in place], np.array([place[name_key(name)] for name in more])


def _at(column: np.ndarray, index: Ints, empty: Any) -> np.ndarray:
    """The column's values at these places, and `empty` where a place is `NONE`."""
    return np.where(index == NONE, empty, column[index])


def _spellings(network: Network) -> dict[str, str]:
    rows = network.patients
    names = [*network.numbers, *network.texts, *([*rows.numbers, *rows.texts] if rows else [])]
    return {heading_key(name): name for name in names}


def _respelled(columns: Mapping[str, Any], spellings: Mapping[str, str]) -> dict[str, Any]:
    return {spellings.get(heading_key(name), name): column for name, column in columns.items()}


def _replacement_notes(
    network: Network, detailed: Network, lost: np.ndarray, replaced: np.ndarray, landing: Ints, study: Ints
) -> list[str]:
    """Refuses a study whose arms have other names in the two files: one of them is likely mistyped."""
    for arm in np.flatnonzero(lost):
        added = np.flatnonzero((landing >= len(network)) & (study[landing] == study[arm]))
        if len(added):
            raise network.error(
                np.array([arm]),
                f"{network.treatments[network.treatment[arm]]} has no patient rows, "
                f"while {detailed.source} gives that study "
                f"{listing(detailed.treatments[index] for index in detailed.treatment[added])}. Use one name in "
                f"both files.",
            )
    names = list(dict.fromkeys(network.studies[index] for index in network.study[replaced]))
    notes = []
    if names:
        notes.append(
            f"The patient rows of {detailed.source} replace {counted(len(names), 'study', 'studies')} "
            f"of {network.source}: {listing(names)}."
        )
    if lost.any():
        notes.append(f"{network.where(lost)}: left out, because the study's patient rows have no such arm.")
    return notes


def _patients(earlier: Patients | None, later: Patients, old: Ints, new: Ints, names: Mapping[str, str]) -> Patients:
    """Both sets of rows, on the joined arms. `old` and `new` give each joined arm's place in either set."""
    later = replace(later, numbers=_respelled(later.numbers, names), texts=_respelled(later.texts, names))
    parts = []
    for rows, origin in ((earlier, old), (later, new)):
        if rows:
            place = np.full(max(origin.max(), rows.arm.max()) + 1, NONE)
            place[origin[origin != NONE]] = np.flatnonzero(origin != NONE)
            parts.append(replace(rows, arm=place[rows.arm]))
    both = parts[0] if len(parts) == 1 else _stacked(*parts)
    if both.arm[0] != NONE and (np.diff(both.arm) >= 0).all():
        return both
    return both.take(np.argsort(both.arm, kind="stable")[(both.arm == NONE).sum() :])


def _stacked(*parts: Patients) -> Patients:
    def empty(name: str, part: Patients) -> np.ndarray:
        return np.full(len(part.arm), 0.0 if name == "entry" else np.nan)

    numeric = dict.fromkeys(name for part in parts for name in part.numbers)
    textual = dict.fromkeys(name for part in parts for name in part.texts)
    source = " and ".join(part.source for part in parts)
    if mixed := numeric.keys() & textual.keys():
        raise InputError(
            f"{source}: {listing(sorted(mixed))} holds numbers in one file and text in the other.", source=source
        )
    return Patients(
        arm=np.concatenate([part.arm for part in parts]),
        numbers={name: np.concatenate([p.numbers.get(name, empty(name, p)) for p in parts]) for name in numeric},
        texts={name: sum((p.texts.get(name, ("",) * len(p.arm)) for p in parts), ()) for name in textual},
        line=np.concatenate([part.line for part in parts]),
        source=source,
    )
