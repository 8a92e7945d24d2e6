"""Saved fits: a zip of one JSON manifest and NumPy arrays, from which loading runs no code (docs/exports.md).

The model is put together again from the network and the options. It must then give the priors and the named
draws that were saved, or the file is refused.
"""

import dataclasses
import os
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from nmafit import __version__
from nmafit.arrays import Floats
from nmafit.data.network import Network
from nmafit.engine import ArmResults, Posterior
from nmafit.errors import InputError, listing
from nmafit.files import PathLike, check_output, replacing
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.migrations import covariates, evidence, survival
from nmafit.fitting.migrations.stored import StoredFit
from nmafit.model.assemble import assemble
from nmafit.notices import Note
from nmafit.spec import Spec
from nmafit.spec.options import declared

SUFFIX = ".nmafit"
FORMAT, VERSION = "nmafit saved fit", 2
MANIFEST = "manifest.json"
MAX_BYTES = 4_000_000_000


class Header(msgspec.Struct):
    format: str
    version: int
    written_by: str


class Manifest(Header, forbid_unknown_fields=True):
    """An array stands here as the name of its member of the zip."""

    options: dict[str, Any]
    defaults: dict[str, Any]
    """The other options, so that a later change of a default changes no saved fit."""
    network: Network
    priors: list[tuple[str, tuple[float, ...]]]
    theta_names: tuple[str, ...]
    phi_names: tuple[str, ...]
    theta: np.ndarray
    phi: np.ndarray
    reported: dict[str, np.ndarray]
    arms: dict[str, np.ndarray]
    least_ess: float
    worst_rhat: float
    method: str
    notes: tuple[str, ...]
    """Some, such as a check of integration error, are made only while fitting."""


def check_save(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Path:
    """Refuses a file that `save_fit` could not write; call it before fitting."""
    if Path(path).suffix.lower() != SUFFIX:
        raise InputError(f"Cannot save the fit as {path}: its name must end in {SUFFIX}.")
    return check_output(path, inputs)


def save_fit(fit: Fitted, path: PathLike) -> None:
    """The file holds all of the data, patient rows included."""
    target, model, posterior = check_save(path, fit.network.inputs), fit.model, fit.posterior
    given = fit.spec.given()
    manifest = Manifest(
        format=FORMAT,
        version=VERSION,
        written_by=__version__,
        options=given,
        defaults={name: fit.spec.value_of(name) for name in declared(Spec) if name not in given},
        network=dataclasses.replace(fit.network, inputs=_seen_from(target, fit.network.inputs)),
        priors=_priors(fit),
        theta_names=model.names,
        phi_names=model.hyperparameter_names,
        theta=posterior.theta,
        phi=posterior.phi,
        reported=_reported(fit),
        arms=posterior.arms._asdict(),
        least_ess=float(posterior.least_ess),
        worst_rhat=float(posterior.worst_rhat),
        method=posterior.method,
        notes=tuple(note.text for note in model.notes),
    )
    with replacing(target) as partial, zipfile.ZipFile(partial, "w") as archive:

        def store(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray):
                return dict(value)
            name = f"arrays/{len(archive.filelist)}.npy"
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, value, allow_pickle=False)
            return name

        held = msgspec.to_builtins(manifest, enc_hook=store)
        held["network"]["reading"] = fit.network.reading.given()
        archive.writestr(zipfile.ZipInfo(MANIFEST), msgspec.json.format(msgspec.json.encode(held)))


def _seen_from(target: Path, inputs: Iterable[str]) -> tuple[str, ...]:
    """Relative paths still protect the data when a project's folder moves."""
    folder = target.resolve().parent
    return tuple(os.path.relpath(one, folder) if Path(one).resolve().drive == folder.drive else one for one in inputs)


def load_fit(path: PathLike) -> Fitted:
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _read(archive)
        return _rebuild(manifest, path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
    except InputError as error:
        raise InputError(f"{path} cannot be opened. {error}") from None
    except (zipfile.BadZipFile, EOFError, LookupError, MemoryError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a saved fit, or is damaged: {error}.") from None


def _read(archive: zipfile.ZipFile) -> Manifest:
    if sum(member.file_size for member in archive.filelist) > MAX_BYTES:
        raise InputError(f"It holds more than {MAX_BYTES:,} bytes.")
    text = archive.read(MANIFEST)
    header = msgspec.json.decode(text, type=Header)
    if header.format != FORMAT or not 1 <= header.version <= VERSION:
        raise InputError(
            f"It is in version {header.version} of the format '{header.format}', from nmafit {header.written_by}. "
            f"This is nmafit {__version__}, which reads up to {VERSION}: upgrade it."
        )

    def fetch(_: type, name: str) -> np.ndarray:
        with archive.open(name) as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    fields = msgspec.json.decode(text)["network"].keys()
    if strange := fields - {field.name for field in dataclasses.fields(Network)}:
        raise InputError(f"Its data have {listing(sorted(strange))}, unknown to nmafit {__version__}: upgrade it.")
    return msgspec.json.decode(text, type=Manifest, dec_hook=fetch)


def _rebuild(saved: Manifest, path: PathLike) -> Fitted:
    here = Path(path).resolve()
    network = dataclasses.replace(
        saved.network, inputs=(*(str(here.parent / one) for one in saved.network.inputs), str(here))
    )
    defaults = {name: value for name, value in saved.defaults.items() if name in declared(Spec)}
    spec = Spec.of(**defaults, **saved.options)
    stored = StoredFit(
        network, spec, saved.priors, saved.theta_names, saved.phi_names, saved.theta, saved.phi, saved.reported
    )
    if saved.version == 1:
        for migration in (survival, evidence, covariates):
            stored = migration.from_version_1(stored)
    network, spec = stored.network, stored.spec
    model = assemble(network, spec)
    codes = {note.text: note.code for note in model.notes}
    model = dataclasses.replace(model, notes=tuple(Note(text, codes.get(text, "")) for text in saved.notes))

    def require(holds: bool, what: str) -> None:
        if not holds:
            raise InputError(
                f"Its {what} are not those that nmafit {__version__} makes of its data and options, so its draws "
                f"could be misread. It was written by nmafit {saved.written_by}: open it with that, or fit again."
            )

    require((model.names, model.hyperparameter_names) == (stored.theta_names, stored.phi_names), "parameters")
    chains, draws, _ = stored.theta.shape
    shapes = (chains, draws, len(model.names)), (chains, draws, len(model.hyperparameter_names))
    arms = ArmResults(**saved.arms)
    require((stored.theta.shape, stored.phi.shape) == shapes and arms.eta.shape[1] == len(model.network), "sizes")
    posterior = Posterior(stored.theta, stored.phi, arms, saved.least_ess, saved.worst_rhat, saved.method)
    fit = Fitted(network, spec, model, posterior)
    priors, reported = _priors(fit), _reported(fit)
    require([family for family, _ in priors] == [family for family, _ in stored.priors], "priors")
    require(all(_same(now[1], then[1]) for now, then in zip(priors, stored.priors, strict=True)), "priors")
    require(all(name in reported and _same(reported[name], own) for name, own in stored.reported.items()), "effects")
    return fit


def _priors(fit: Fitted) -> list[tuple[str, tuple[float, ...]]]:
    return sorted({(used.prior.family, tuple(map(float, used.prior.values))) for used in fit.model.priors})


def _reported(fit: Fitted) -> dict[str, Floats]:
    """Whether estimable or not: these pin down what the parameters mean."""
    effects = {f"d[{name}]": draws for name, draws in zip(fit.model.effect_names, fit.effect_draws, strict=True)}
    return effects | {f"{one.group}[{one.name}]": fit.draws_of(one) for one in fit.model.quantities}


def _same(now: Any, then: Any) -> bool:
    """Up to the rounding that differs between machines."""
    return np.shape(now) == np.shape(then) and np.allclose(now, then, 1e-6, 1e-6 * np.std(then), equal_nan=True)
