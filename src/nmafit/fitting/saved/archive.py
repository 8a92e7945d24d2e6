"""The zip that holds a saved fit's manifest and arrays, and the digest that shows whether it was edited."""

import hashlib
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from nmafit import __version__
from nmafit.errors import InputError
from nmafit.fitting.saved.format import FORMAT, VERSION, Header, Manifest

MANIFEST = "manifest.json"
MAX_BYTES = 4_000_000_000


def write_archive(manifest: Manifest, path: Path) -> None:
    """The same fit gives the same bytes: members carry no dates."""
    arrays: dict[str, np.ndarray] = {}

    def name_array(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name = f"arrays/{len(arrays)}.npy"
        arrays[name] = value
        return name

    # Through JSON and back, so that the digest is of what a reader will see.
    document = msgspec.json.decode(msgspec.json.encode(manifest, enc_hook=name_array))
    document["sha256"] = _digest(document, arrays)
    with path.open("wb") as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
        archive.writestr(zipfile.ZipInfo(MANIFEST), msgspec.json.format(msgspec.json.encode(document)))


def read_archive(path: Path) -> Manifest:
    """Raises `InputError` for a file that is too new, too large or edited, and other errors for a damaged one."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.filelist) > MAX_BYTES:
            raise InputError(f"It holds more than {MAX_BYTES:,} bytes.")
        text = archive.read(MANIFEST)
        _check_version(msgspec.json.decode(text, type=Header))
        arrays: dict[str, np.ndarray] = {}

        @cache
        def read_array(_: type, name: str) -> np.ndarray:
            with archive.open(name) as member:
                arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
            if arrays[name].dtype.kind not in "biuf":
                raise ValueError(f"{name} does not hold numbers")
            return arrays[name]

        manifest = msgspec.json.decode(text, type=Manifest, dec_hook=read_array)
    has_digest = manifest.version >= 2 or manifest.sha256
    if has_digest and manifest.sha256 != _digest(msgspec.json.decode(text), arrays):
        raise InputError(
            "It was edited or damaged after it was saved, so its estimates may not belong to its data. "
            "To change the data, change the file that they came from, and fit again."
        )
    return manifest


def _check_version(header: Header) -> None:
    if header.format != FORMAT or not 1 <= header.version <= VERSION:
        raise InputError(
            f"It is in version {header.version} of the format '{header.format}', from nmafit {header.written_by}. "
            f"This is nmafit {__version__}, which reads up to {VERSION}: upgrade it."
        )


def _digest(document: dict[str, Any], arrays: dict[str, np.ndarray]) -> str:
    """Of the content, and not of its layout, so that zipping the file again does no harm."""
    digest = hashlib.sha256(msgspec.json.encode(_canonical(document | {"sha256": ""})))
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def _canonical(value: Any) -> Any:
    """With sorted keys, and with floats in hexadecimal, which every release of a JSON library writes alike."""
    if isinstance(value, dict):
        return {key: _canonical(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [item if isinstance(item, str) else _canonical(item) for item in value]
    return value.hex() if isinstance(value, float) else value
