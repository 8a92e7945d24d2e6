"""Puts finished files in their places: all of them, or none."""

import os
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from nmafit.files.failures import explaining_failures


def swap_in(partials: Mapping[Path, Path], obsolete: Sequence[Path] = ()) -> None:
    """Moves each finished file to the target that is its key, and removes the `obsolete` files.

    The earlier files are first set aside. So one that cannot be moved, as when Word has it open, is met before
    anything new is in place, and a failure or an interruption at any point can be undone.
    """
    for target, partial in partials.items():
        _keep_permissions(target, partial)
    if len(partials) == 1 and not obsolete:  # one move is all or nothing by itself
        [(target, partial)] = partials.items()
        with explaining_failures(target):
            partial.replace(target)
        return
    earlier = [path for path in (*partials, *obsolete) if os.path.lexists(path)]
    tag = os.urandom(4).hex()
    aside = {path: path.with_name(f".{path.stem[:40]}.{tag}-{index}.old") for index, path in enumerate(earlier)}
    try:
        for target, place in aside.items():
            with explaining_failures(target):
                target.replace(place)
        for target, partial in partials.items():
            with explaining_failures(target):
                partial.replace(target)
    except BaseException:
        _undo(partials, aside)
        raise
    for place in aside.values():
        with suppress(OSError):
            place.unlink()


def _undo(partials: Mapping[Path, Path], aside: Mapping[Path, Path]) -> None:
    """It goes by what is on the disk, since an interruption can come between a move and any note of it."""
    for target, partial in partials.items():
        if not partial.exists() and target not in aside:
            with suppress(OSError):
                target.unlink()
    for target, place in aside.items():
        with suppress(OSError):
            place.replace(target)


def _keep_permissions(target: Path, partial: Path) -> None:
    with suppress(OSError):  # there may be no earlier file, and some drives have no permissions
        status = target.stat()
        partial.chmod(stat.S_IMODE(status.st_mode))
        if hasattr(os, "chown"):
            os.chown(partial, -1, status.st_gid)
