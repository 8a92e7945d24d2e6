"""Control arms that are assumed, and not observed: a sensitivity analysis of Thom et al. (2015)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.data.network import Network
from nmafit.errors import blaming
from nmafit.model.control import control_treatment, usual_controls
from nmafit.model.evidence import CONSTRUCTED, is_add_on
from nmafit.model.outcomes.scale import family_of
from nmafit.spec import Spec


class AssumedOutcome(NamedTuple):
    """What --constructed-control states, and how that becomes an arm's data."""

    meaning: str
    lowest: float
    highest: float
    column: str
    size: str | None
    """The column that multiplies the stated value."""


ASSUMED = {
    "mean": AssumedOutcome("a mean", -1e100, 1e100, "mean", None),
    "risk": AssumedOutcome("a risk from 0 to 1", 0, 1, "events", "n"),
    "rate": AssumedOutcome("a rate of 0 or more", 0, 1e100, "events", "exposure"),
}
"""By `OutcomeFamily.natural_scale`."""


def with_constructed_controls(network: Network, spec: Spec, single: Bools) -> Network:
    """Each `single` arm is followed by a copy of itself on the control, with the assumed outcome."""
    assumed = ASSUMED[str(family_of(network.kind).natural_scale)]
    values = _stated_values(network, str(spec.bridge.constructed_control), single, assumed)
    treatments, is_named = network.treatments, spec.bridge.control is not None or usual_controls(network)
    if not is_named and (single.all() or is_add_on(network)):
        control, treatments = len(treatments), (*treatments, "control")
    else:
        control = control_treatment(network, spec)
    is_copied = single & (network.treatment != control)
    rows = np.repeat(np.arange(len(network)), 1 + is_copied)
    is_new = np.diff(rows, prepend=-1) == 0
    numbers = {name: column[rows] for name, column in network.numbers.items()} | {CONSTRUCTED: is_new.astype(float)}
    size = numbers[assumed.size] if assumed.size else 1
    numbers[assumed.column] = np.where(is_new, values[rows] * size, numbers[assumed.column])
    texts = {name: np.array(column, object)[rows] for name, column in network.texts.items()}
    if "terms" in texts:
        texts["terms"][is_new] = ""
    if "class" in texts:
        control_classes = np.array(network.texts["class"], object)[network.treatment == control]
        texts["class"][is_new] = control_classes[0] if len(control_classes) else treatments[control]
    patients = network.patients
    return replace(
        network,
        treatments=treatments,
        study=network.study[rows],
        treatment=np.where(is_new, control, network.treatment[rows]),
        numbers=numbers,
        texts={name: tuple(column) for name, column in texts.items()},
        line=network.line[rows],
        sources=network.sources and tuple(network.sources[row] for row in rows),
        patients=patients and replace(patients, arm=np.flatnonzero(~is_new)[patients.arm]),
    )


def _stated_values(network: Network, text: str, single: Bools, assumed: AssumedOutcome) -> Floats:
    """(arms,), from a number or the name of a column."""
    try:
        values = np.full(len(network), float(text))
    except ValueError:
        with blaming("constructed_control"):
            values = network.column(network.column_name(text))
    if (invalid := single & ~((values >= assumed.lowest) & (values <= assumed.highest))).any():
        raise network.error(
            invalid, f"--constructed-control {text} must give {assumed.meaning}.", option="constructed_control"
        )
    return values
