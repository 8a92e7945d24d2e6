"""What the options for a broken network do to the evidence before any model is built."""

from dataclasses import replace

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.data.columns.cells import heading_key, name_key
from nmafit.data.network import Network
from nmafit.errors import InputError, listing, unknown
from nmafit.model.baselines.refusals import check_options
from nmafit.model.control import control_treatment, reference_and_parts, usual_controls
from nmafit.model.evidence import CONSTRUCTED, is_add_on, single_arms, trial_arms, with_arms
from nmafit.spec import Spec

WEIGHT = "likelihood weight"
"""The column that holds the power of each arm's likelihood."""


def prepared(network: Network, spec: Spec) -> tuple[Network, list[str]]:
    """Without the studies of no weight, with any constructed control arms, and with notes on both."""
    check_options(network, spec)
    weight, notes = evidence_weights(network, spec), []
    network = network.having(**{WEIGHT: weight})
    for own in np.unique(weight[weight < 1]).tolist():
        effect = (
            f"likelihood to the power {own:.4g}, as if standard errors were {own**-0.5:.4g} times as large"
            if own
            else "left out, with a weight of 0"
        )
        notes.append(f"{network.where(weight == own)}: {effect}.")
    if not weight.all():
        network = with_arms(network, weight > 0)
    designs = set(np.array(network.texts.get("design", ("",) * len(network)))[trial_arms(network)]) - {""}
    if spec.bridge.is_used and len(designs) > 1:
        notes.append(
            f"Studies of two arms or more count as randomised trials under these designs: {listing(sorted(designs))}. "
            "Write 'non-randomised' in the `design` of any that is not."
        )
    if spec.bridge.constructed_control is None:
        return network, notes
    single = single_arms(network)
    if not single.any():
        return network, [*notes, "No study has a single arm, so no control arm was constructed."]
    notes.append(
        f"{network.where(single)}: given a constructed control arm ({spec.bridge.constructed_control}) of the "
        "treated arm's size. It is an assumption, though the model and its DIC count it as data."
    )
    return with_constructed_controls(network, spec, single), notes


def without_bridge(spec: Spec) -> Spec:
    """Unrelated baselines, with none of the options that describe related ones."""
    if spec.bridge.baseline_model == "unrelated":
        return spec.replace(constructed_control=None)
    options = spec.regression
    across, left = (
        set(map(heading_key, names)) for names in (options.across, options.within + options.interact + options.regress)
    )
    if across:
        moving = set(map(heading_key, options.regress))
        spec = spec.replace(
            across=(),
            centre={name: at for name, at in options.centre.items() if heading_key(name) not in across - moving},
            categorical=[name for name in options.categorical if heading_key(name) not in across - left],
        )
    if across and not left:
        spec = spec.replace(prior_slope=None, impute_covariates=False)
    return spec.replace(
        baseline="unrelated", prior_baseline=None, prior_baseline_sd=None, match_on=(), constructed_control=None
    )


def leaving_out(network: Network, spec: Spec, arms: Bools) -> Spec:
    """The same model, with no constructed arms and no weight on the studies of these arms."""
    names = {name_key(network.studies[study]): 0.0 for study in network.study[arms]}
    kept = {name: power for name, power in spec.bridge.power_prior.items() if name_key(name) not in names}
    spec = spec.replace(power_prior=kept | names, constructed_control=None)
    if spec.bridge.design_effects and len(set(study_labels(with_arms(network, ~arms), "design", ""))) < 2:
        return spec.replace(design_effects=False, prior_design_sd=None)
    return spec


def study_labels(network: Network, column: str, purpose: str) -> list[str]:
    """Each study's value in a column of text or codes; one typed once holds for the whole study."""
    name = network.column_name(column)
    if name not in network.texts and name not in network.numbers:
        raise InputError(f"{purpose} needs `{name}` for each study, not for each patient.")
    cells = network.texts.get(name) or ["" if np.isnan(code) else f"{code:g}" for code in network.numbers[name]]
    labels = []
    for study in range(len(network.studies)):
        arms = network.arms_of(study)
        own = {cells[arm] for arm in arms} - {""}
        if len(own) != 1:
            raise network.error(arms, f"{purpose} needs one value of `{name}` for each study.")
        labels.append(own.pop())
    return labels


def evidence_weights(network: Network, spec: Spec) -> Floats:
    """The power of each arm's likelihood. Dividing a standard error by delta is a power of delta squared."""
    weight, bridge = np.ones(len(network)), spec.bridge
    for flag, given, power in (("--quality", bridge.quality, 2), ("--power-prior", bridge.power_prior, 1)):
        if not given:
            continue
        studies = np.array([name_key(name) for name in network.studies])[network.study]
        designs = np.array([name_key(name) for name in network.texts.get("design", ("",) * len(network))])
        own = np.ones(len(network))
        # A study's own weight overrides its design's.
        for name in sorted(given, key=lambda name: name_key(name) in studies):
            arms = network.by_study((studies if name_key(name) in studies else designs) == name_key(name)) > 0
            if not (name_key(name) and arms.any()):
                known = [*filter(None, dict.fromkeys(network.texts.get("design", ()))), *network.studies]
                raise unknown(f"design or study for {flag} called", name, known)
            own[arms] = given[name] ** power
        weight *= own
    return weight


def with_constructed_controls(network: Network, spec: Spec, single: Bools) -> Network:
    """Each single arm is followed by a copy of itself on the control, with the assumed outcome."""
    value = _assumed_outcomes(network, str(spec.bridge.constructed_control), single)
    treatments, is_named = network.treatments, spec.bridge.control is not None or usual_controls(network)
    if not is_named and (single.all() or is_add_on(network)):
        control, treatments = len(treatments), (*treatments, "control")
    else:
        control = control_treatment(network, spec, reference_and_parts(network, spec)[0])
    copied = single & (network.treatment != control)
    rows = np.repeat(np.arange(len(network)), 1 + copied)
    new = np.diff(rows, prepend=-1) == 0
    numbers = {name: column[rows] for name, column in network.numbers.items()} | {CONSTRUCTED: 1.0 * new}
    outcome = "mean" if network.kind == "continuous" else "events"
    size = 1 if network.kind == "continuous" else numbers["n" if network.kind == "binary" else "exposure"]
    numbers[outcome] = np.where(new, value[rows] * size, numbers[outcome])
    texts = {name: np.array(column, object)[rows] for name, column in network.texts.items()}
    if "terms" in texts:
        texts["terms"][new] = ""
    if "class" in texts:
        own = np.array(network.texts["class"], object)[network.treatment == control]
        texts["class"][new] = own[0] if len(own) else treatments[control]
    patients = network.patients
    return replace(
        network,
        treatments=treatments,
        study=network.study[rows],
        treatment=np.where(new, control, network.treatment[rows]),
        numbers=numbers,
        texts={name: tuple(column) for name, column in texts.items()},
        line=network.line[rows],
        sources=network.sources and tuple(network.sources[row] for row in rows),
        patients=patients and replace(patients, arm=np.flatnonzero(~new)[patients.arm]),
    )


def _assumed_outcomes(network: Network, text: str, single: Bools) -> Floats:
    try:
        value = np.full(len(network), float(text))
    except ValueError:
        value = network.column(network.column_name(text))
    what, lowest, highest = {
        "continuous": ("a mean", -1e100, 1e100),
        "binary": ("a risk from 0 to 1", 0, 1),
        "rate": ("a rate of 0 or more", 0, 1e100),
    }[network.kind]
    if (bad := single & ~((value >= lowest) & (value <= highest))).any():
        raise network.error(bad, f"--constructed-control {text} must give {what}.", option="constructed_control")
    return value
