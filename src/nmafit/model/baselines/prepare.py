"""What the options for a broken network do to the evidence before any model is built."""

from collections.abc import Mapping

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.data.columns.cells import heading_key, name_key
from nmafit.data.network import Network
from nmafit.errors import InputError, listing, unknown
from nmafit.model.admission import admitted
from nmafit.model.baselines.constructed import with_constructed_controls
from nmafit.model.evidence import single_arms, trial_arms, with_arms
from nmafit.notices import Note
from nmafit.spec import Spec
from nmafit.spec.options import flag_of

WEIGHT = "likelihood weight"
"""The column that holds the power of each arm's likelihood."""


def prepared(network: Network, spec: Spec) -> tuple[Network, list[Note]]:
    """The admitted studies that have some weight, with any constructed control arms, and notes on all of that."""
    network, unused = admitted(network, spec)
    weight = evidence_weights(network, spec)
    network = network.having(**{WEIGHT: weight})
    notes = [_weight_note(network, weight == power, power) for power in np.unique(weight[weight < 1]).tolist()]
    if not weight.all():
        network = with_arms(network, weight > 0)
    designs = set(np.array(network.texts.get("design", ("",) * len(network)))[trial_arms(network)]) - {""}
    if spec.bridge.is_used and len(designs) > 1:
        notes.append(
            f"Studies of two arms or more count as randomised trials under these designs: {listing(sorted(designs))}. "
            "Write 'non-randomised' in the `design` of any that is not."
        )
    if spec.bridge.constructed_control is not None:
        single = single_arms(network)
        if single.any():
            notes.append(
                f"{network.where(single)}: given a constructed control arm ({spec.bridge.constructed_control}) of the "
                "treated arm's size. It is an assumption, though the model and its DIC count it as data."
            )
            network = with_constructed_controls(network, spec, single)
        else:
            notes.append("No study has a single arm, so no control arm was constructed.")
    return network, [*unused, *map(Note, notes)]


def _weight_note(network: Network, arms: Bools, power: float) -> str:
    if not power:
        return f"{network.where(arms)}: left out, with a weight of 0."
    return (
        f"{network.where(arms)}: likelihood to the power {power:.4g}, as if standard errors were {power**-0.5:.4g} "
        "times as large."
    )


def without_bridge(spec: Spec) -> Spec:
    """Unrelated baselines, with none of the options that describe related ones."""
    if spec.bridge.baseline_model == "unrelated":
        return spec.replace(constructed_control=None)
    options = spec.regression
    if options.across:
        across, regressed = set(map(heading_key, options.across)), set(map(heading_key, options.regress))
        still_used = regressed | set(map(heading_key, options.within + options.interact))
        spec = spec.replace(
            across=(),
            centre={name: at for name, at in options.centre.items() if heading_key(name) not in across - regressed},
            categorical=[name for name in options.categorical if heading_key(name) not in across - still_used],
        )
        if not still_used:
            spec = spec.replace(prior_slope=None, impute_covariates=False)
    return spec.replace(
        baseline="unrelated",
        prior_baseline=None,
        prior_baseline_sd=None,
        prior_bridge_sd=None,
        match_on=(),
        constructed_control=None,
    )


def leaving_out(network: Network, spec: Spec, arms: Bools) -> Spec:
    """The same model, with no constructed arms and no weight on the studies of these arms."""
    names = {name_key(network.studies[study]): 0.0 for study in network.study[arms]}
    kept = {name: power for name, power in spec.bridge.power_prior.items() if name_key(name) not in names}
    spec = spec.replace(power_prior=kept | names, constructed_control=None)
    if spec.bridge.design_effects and len(set(study_labels(with_arms(network, ~arms), "design", ""))) < 2:
        return spec.replace(design_effects=False, prior_design_sd=None, include_unrandomised=True)
    return spec


def study_labels(network: Network, column: str, purpose: str) -> list[str]:
    """Each study's value in a column of text or codes; one typed once holds for the whole study."""
    name = network.column_name(column)
    if name not in network.texts and name not in network.numbers:
        raise InputError(f"{purpose} needs `{name}` for each study, not for each patient.", source=network.source)
    cells = network.texts.get(name) or ["" if np.isnan(code) else f"{code:g}" for code in network.numbers[name]]
    labels = []
    for study in range(len(network.studies)):
        arms = network.arms_of(study)
        values = {cells[arm] for arm in arms} - {""}
        if len(values) != 1:
            raise network.error(arms, f"{purpose} needs one value of `{name}` for each study.")
        labels.append(values.pop())
    return labels


def evidence_weights(network: Network, spec: Spec) -> Floats:
    """The power of each arm's likelihood. Dividing a standard error by delta is a power of delta squared."""
    quality = {name: delta**2 for name, delta in spec.bridge.quality.items()}
    return _powers(network, quality, "quality") * _powers(network, spec.bridge.power_prior, "power_prior")


def _powers(network: Network, by_name: Mapping[str, float], option: str) -> Floats:
    """(arms,), from powers by the name of a study or a design. A study's own overrides its design's."""
    powers = np.ones(len(network))
    if not by_name:
        return powers
    studies = np.array([name_key(name) for name in network.studies])[network.study]
    designs = np.array([name_key(name) for name in network.texts.get("design", ("",) * len(network))])
    for name in sorted(by_name, key=lambda name: name_key(name) in studies):
        labels = studies if name_key(name) in studies else designs
        arms = network.by_study(labels == name_key(name)) > 0
        if not (name_key(name) and arms.any()):
            known = [*filter(None, dict.fromkeys(network.texts.get("design", ()))), *network.studies]
            raise unknown(f"design or study for {flag_of(option)} called", name, known, option)
        powers[arms] = by_name[name]
    return powers
