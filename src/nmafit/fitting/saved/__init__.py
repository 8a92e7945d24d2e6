"""Saved fits: a zip of one JSON manifest and NumPy arrays, from which loading runs no code (docs/saved-fits.md).

`format` says what the file holds and `archive` reads and writes it. `columns` chooses the data that are saved.
`rebuild` puts the model together again, and refuses it unless it is the one that was saved (`checks`).
"""

import stat
from contextlib import suppress
from pathlib import Path

from nmafit import __version__
from nmafit.data.network import Network
from nmafit.errors import InputError
from nmafit.files import Inputs, PathLike, check_output, replacing
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.saved import checks
from nmafit.fitting.saved.archive import read_archive, write_archive
from nmafit.fitting.saved.columns import without_unused_columns
from nmafit.fitting.saved.format import FORMAT, SUFFIX, VERSION, Manifest, SavedArms, SavedNetwork
from nmafit.fitting.saved.rebuild import chosen_defaults, rebuild
from nmafit.fitting.saved.sources import relative_inputs, source_digests
from nmafit.spec import Spec
from nmafit.spec.options import declared


def check_save(path: PathLike, inputs: Inputs = ()) -> Path:
    """Refuses a file that `save_fit` could not write; call it before fitting."""
    if Path(path).suffix.lower() != SUFFIX:
        raise InputError(f"Cannot save the fit as {path}: its name must end in {SUFFIX}.", option="save")
    return check_output(path, inputs)


def save_fit(fit: Fitted, path: PathLike) -> None:
    """The file holds the data that the model uses, with each patient's outcome and covariates where it has those."""
    target = check_save(path, fit.network.inputs)
    manifest = _manifest(fit, target)
    try:
        rebuild(manifest, target)  # better to learn now than when the fit is needed
    except InputError as error:
        raise InputError(f"Cannot save this fit, since it would not open again. {error}", option="save") from None
    with replacing(target, fit.network.inputs) as partial:
        _restrict_to_readers_of(fit.network, partial)
        write_archive(manifest, partial)


def load_fit(path: PathLike) -> Fitted:
    """The fit as it was saved, with a note if a file that it was made from has changed since."""
    source = str(path)
    try:
        return rebuild(read_archive(Path(path)), Path(path), checks_sources=True)
    except InputError as error:
        raise InputError(f"{path} cannot be opened. {error}", source=source) from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.", source=source) from None
    except Exception as error:  # zips, their compressors and NumPy each have errors of their own for bad bytes
        cause = str(error) or type(error).__name__
        raise InputError(f"{path} is not a saved fit, or is damaged: {cause}.", source=source) from None


def _manifest(fit: Fitted, target: Path) -> Manifest:
    """All that is saved at `target`: the data, options and draws, and what `rebuild` checks them against."""
    model, posterior, given = fit.model, fit.posterior, fit.spec.given()
    network = without_unused_columns(fit.network, fit.spec)
    withheld_notes = set(fit.network.notes) - set(network.notes)
    notes = [note for note in model.notes if note.text not in withheld_notes]
    inputs = relative_inputs(network.inputs, target)
    return Manifest(
        format=FORMAT,
        version=VERSION,
        written_by=__version__,
        options=given,
        defaults={name: fit.spec.value_of(name) for name in declared(Spec) if name not in given},
        network=SavedNetwork.of(network, inputs),
        priors=checks.distinct_priors(model),
        theta_names=model.names,
        phi_names=model.hyperparameter_names,
        theta=posterior.theta,
        phi=posterior.phi,
        reported=checks.reported_draws(fit),
        arms=SavedArms.of(posterior.arms),
        least_ess=float(posterior.least_ess),
        worst_rhat=float(posterior.worst_rhat),
        method=posterior.method,
        notes=tuple(note.text for note in notes),
        note_codes=tuple(note.code for note in notes),
        chosen=chosen_defaults(fit),
        deviances=checks.first_deviances(fit),
        sources=source_digests(dict(zip(inputs, network.inputs, strict=True))),
    )


def _restrict_to_readers_of(network: Network, file: Path) -> None:
    """Patient rows that only their owner may read must not become readable by being saved."""
    if network.patients is None:
        return
    for source in network.inputs:
        with suppress(OSError):
            allowed = stat.S_IMODE(Path(source).stat().st_mode) | stat.S_IRWXU
            file.chmod(stat.S_IMODE(file.stat().st_mode) & allowed)
