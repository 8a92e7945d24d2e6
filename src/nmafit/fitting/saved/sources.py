"""The files that a saved fit was made from, and whether they have changed since."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath

import numpy as np

from nmafit.data.network import Network
from nmafit.data.read import read
from nmafit.errors import InputError, listing
from nmafit.files.record import digest_of
from nmafit.fitting.saved.format import SUFFIX, Manifest
from nmafit.notices import Note

SOURCE_CHANGED = "source_changed"
FILE_OPTIONS = ("ipd", "covariates", "treatment_names", "revman_settings")


def relative_inputs(inputs: Iterable[str], target: Path) -> tuple[str, ...]:
    """Paths from the saved fit's folder, which still find the data when a project's folder moves."""
    folder = target.resolve().parent
    paths = []
    for source in inputs:
        try:
            paths.append(Path(os.path.relpath(Path(source).resolve(), folder)).as_posix())
        except ValueError:  # on another drive
            paths.append(Path(source).name)
    return tuple(paths)


def absolute_inputs(inputs: Iterable[str], saved_at: Path) -> tuple[str, ...]:
    """Windows would contact a computer that a path names, so such a path in someone's file is not followed."""
    folder = saved_at.resolve().parent
    return tuple(
        os.path.normpath(folder / source) for source in inputs if not PureWindowsPath(source).drive.startswith("\\\\")
    )


def source_digests(paths: Mapping[str, str]) -> dict[str, str]:
    """The SHA-256 of each of these data files that can be read, under its key."""
    digests = {}
    for key, path in paths.items():
        with suppress(OSError):
            if Path(path).is_file() and not path.lower().endswith(SUFFIX):
                digests[key] = digest_of(Path(path))
    return digests


def notes_on_sources(saved: Manifest, network: Network, saved_at: Path) -> tuple[Note, ...]:
    """A file that is absent draws no note: a fit is often passed on without its data."""
    if saved.version == 1:
        changed = _read_differently(network)
    else:
        now = source_digests({key: path for key in saved.sources for path in absolute_inputs([key], saved_at)})
        changed = [Path(key).name for key, digest in now.items() if digest != saved.sources[key]]
    if not changed:
        return ()
    text = (
        f"The data in {listing(changed)} have changed since this fit was saved. These results are of the data as "
        "they were then: for today's, fit that file again."
    )
    return (Note(text, SOURCE_CHANGED),)


def _read_differently(network: Network) -> list[str]:
    """Version 1 kept no digests, so its files are read again. Gives their names if the arms now differ."""
    paths = {Path(path).name: path for path in network.inputs if not path.lower().endswith(SUFFIX)}

    def find(name: str) -> str:
        """A file as an option named it, perhaps as BOOK.xlsx#SHEET."""
        if Path(name).name in paths:
            return paths[Path(name).name]
        book, _, sheet = name.rpartition("#")
        return f"{paths[Path(book).name]}#{sheet}"

    if not all(Path(path).is_file() for path in paths.values()):
        return []
    try:
        given = network.reading.given()
        reading = network.reading.replace(**{name: find(given[name]) for name in FILE_OPTIONS if name in given})
        today = read(find(network.source), reading)
    except (InputError, KeyError):  # made from a frame, or read by rules that have changed
        return []
    if today.studies == network.studies and len(today) == len(network):
        shared = today.numbers.keys() & network.numbers.keys()
        if all(np.allclose(today.numbers[name], network.numbers[name], equal_nan=True) for name in shared):
            return []
    return list(paths)
