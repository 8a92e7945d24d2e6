"""Which arms are control arms, and what the others add to them."""

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.data.network import Network
from nmafit.model.builder import ModelBuilder
from nmafit.model.control import control_treatment
from nmafit.model.effects.add_on.part import AddOn
from nmafit.model.evidence import trial_arms
from nmafit.model.model import Model
from nmafit.spec import Spec


def control_arms(builder: ModelBuilder) -> Bools:
    """The arms whose outcome is their study's baseline."""
    return _controls(builder.network, builder.spec, builder.part(AddOn))


def trial_controls(model: Model, network: Network, spec: Spec) -> Bools:
    """The control arms that have an outcome of their own, in randomised trials."""
    controls = _controls(network, spec, model.part(AddOn))
    return controls & trial_arms(network) & ~network.of_kind("contrast")


def effects_over_control(model: Model, network: Network, spec: Spec) -> Floats:
    """(arms, theta): the effect of each arm of a network that may hold more than the model used."""
    add_on = model.part(AddOn)
    if add_on:
        return add_on.arm_effects(network).over(len(model.names))
    control = control_treatment(network, spec)
    return model.effect_rows[network.treatment] - model.effect_rows[control]


def control_name(network: Network, spec: Spec, add_on: AddOn | None) -> str | None:
    """None in an add-on design, where the control is whatever adds nothing."""
    if add_on:
        return None
    return network.treatments[control_treatment(network, spec)]


def control_note(name: str | None) -> str:
    """Says what a baseline is, given `control_name`."""
    if name is None:
        return "A study's baseline is its outcome with nothing added, whatever the background therapy."
    return f"A study's baseline is its outcome on {name}; --control chooses another treatment."


def _controls(network: Network, spec: Spec, add_on: AddOn | None) -> Bools:
    if add_on:
        return add_on.controls(network)
    return np.asarray(network.treatment == control_treatment(network, spec))
