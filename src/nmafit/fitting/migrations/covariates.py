"""From version 1 of the saved format: the control and covariates."""

from dataclasses import replace

import numpy as np

from nmafit.data.columns.cells import name_key
from nmafit.data.graph import connected_parts
from nmafit.data.network import Network
from nmafit.fitting.migrations.stored import StoredFit
from nmafit.model.baselines.prepare import evidence_weights
from nmafit.model.control import first_of_largest_part, known_control, reference_and_parts, usual_controls
from nmafit.model.covariates.adjustment.regression import NORMAL_SLOPE_SD, outcome_yardstick
from nmafit.model.covariates.covariate import Covariate
from nmafit.model.covariates.values import finite, stated_for
from nmafit.model.evidence import is_add_on, single_arms, with_arms
from nmafit.model.outcomes.scale import choose_outcome, effect_unit
from nmafit.model.usable import usable_evidence
from nmafit.spec import Spec

CONTROL_NAMES = ("placebo", "control")
"""All that version 1 recognised."""


def from_version_1(stored: StoredFit) -> StoredFit:
    """States as options what a version 1 fit took by default, so that it is assembled as it was."""
    if stored.spec.regression.baseline_risk:
        stored = replace(stored, spec=stored.spec.replace(baseline="unrelated"))
    stored = _with_control_and_reference(stored)
    if stored.spec.regression.has_covariates:
        stored = _with_sorted_groups(stored)
    if stored.spec.population.adjust and not stored.spec.regression.prior_slope:
        stored = _with_slope_scale(stored)
    return stored


def _with_sorted_groups(stored: StoredFit) -> StoredFit:
    """A categorical covariate's groups were in sorted order, after any that --centre named."""
    network, spec, options = stored.network, stored.spec, stored.spec.regression
    used, orders = usable_evidence(network, spec)[0], {}
    across = list(map(network.column_name, options.across))
    for name in (*across, *map(network.column_name, options.within + options.interact + options.regress)):
        # A predicted bridge reads the covariates of baselines in single arms too.
        groups = Covariate(network if spec.bridge.predicts and name in across else used, options, name).groups
        movable = groups if stated_for(name, options.centre) is None else groups[1:]
        in_order = tuple(sorted(movable, key=lambda group: (finite(group) or 0, name_key(group))))
        if in_order != movable:
            orders[name] = "|".join(in_order)
    return replace(stored, spec=spec.replace(group_order=orders))


def _with_slope_scale(stored: StoredFit) -> StoredFit:
    """For a continuous outcome, the yardstick of slopes also took in the differences between neighbouring rows."""
    used, _ = usable_evidence(stored.network, stored.spec)
    outcome = choose_outcome(used, stored.spec)
    if not outcome.has_units:
        return stored
    largest_step = np.nan_to_num(np.abs(np.diff(used.column("mean")))).max()
    if largest_step <= outcome_yardstick(used, effect_unit(used, outcome, np.ones(len(used.studies), bool))):
        return stored
    return replace(stored, spec=stored.spec.replace(slope_scale=NORMAL_SLOPE_SD * largest_step))


def _with_control_and_reference(stored: StoredFit) -> StoredFit:
    """States the control and the reference that version 1 chose, wherever today's choice would differ or ask."""
    network, spec = stored.network, stored.spec
    if spec.bridge.constructed_control is not None and single_arms(network).any():
        return _with_constructed_control(stored)
    if is_add_on(network):
        return stored
    used, _ = usable_evidence(network, spec)
    reference = _reference(used, spec)
    # Population adjustment measured its interactions against the reference, whatever the control.
    control = reference if spec.population.adjust else _control(used, spec, reference)
    if _depends_on(network.treatments[control], spec) and control != known_control(used, spec):
        spec = spec.replace(control=network.treatments[control])
    if reference != reference_and_parts(used, spec)[0]:
        spec = spec.replace(reference=network.treatments[reference])
    return replace(stored, spec=spec)


def _with_constructed_control(stored: StoredFit) -> StoredFit:
    """The constructed arms' treatment is the default reference too, as it was."""
    network, spec = stored.network, stored.spec
    if spec.bridge.control is not None:
        return stored
    used = with_arms(network, evidence_weights(network, spec) > 0)
    if not _named_controls(used) and (single_arms(used).all() or is_add_on(used)):
        if not usual_controls(used):
            return stored
        # The arms were on a new treatment, which today is made only where none is named like a control.
        network = replace(network, treatments=(*network.treatments, "control"))
        return replace(stored, network=network, spec=spec.replace(control="control"))
    control = _control(used, spec, _reference(used, spec))
    if control == known_control(used, spec):
        return stored
    return replace(stored, spec=spec.replace(control=network.treatments[control]))


def _depends_on(control: str, spec: Spec) -> bool:
    """Whether anything in the model sets this control apart."""
    regression, bridge = spec.regression, spec.bridge
    has_interactions = regression.regress or regression.interact or regression.baseline_risk or spec.population.adjust
    shapes_variances = spec.heterogeneity == "active-arms" or (bridge.tau_per_addition and "+" in control)
    return bool(has_interactions or bridge.is_used or shapes_variances)


def _named_controls(network: Network) -> list[int]:
    return [index for index, name in enumerate(network.treatments) if name.casefold() in CONTROL_NAMES]


def _reference(network: Network, spec: Spec) -> int:
    """As stated; or else the largest part's placebo, or its first treatment."""
    stated = spec.bridge.control if spec.reference is None or is_add_on(network) else spec.reference
    if stated is not None:
        return network.treatment_index(stated)
    is_whole = spec.bridge.is_joint or is_add_on(network)
    parts = np.zeros(len(network.treatments), np.intp) if is_whole else connected_parts(network)
    first = first_of_largest_part(network)
    return next((index for index in _named_controls(network) if parts[index] == parts[first]), first)


def _control(network: Network, spec: Spec, reference: int) -> int:
    """As stated; or else a placebo; or else the reference, unless only single arms have it."""
    if spec.bridge.control is not None:
        return network.treatment_index(spec.bridge.control)
    compared = network.treatment[~single_arms(network)]
    studied = compared if spec.bridge.is_cut else network.treatment
    if named := [index for index in _named_controls(network) if index in studied]:
        return reference if reference in named else named[0]
    if reference in compared or not len(compared):
        return reference
    return first_of_largest_part(network)
