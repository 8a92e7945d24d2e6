"""Comparative studies that were not randomised stay out of a model until an option asks for them."""

import numpy as np

from nmafit.arrays import Bools
from nmafit.data.columns.cells import heading_key, name_key
from nmafit.data.network import Network
from nmafit.model.evidence import UNUSED, trial_arms, unrandomised_arms, with_arms
from nmafit.notices import Note
from nmafit.spec import Spec


def admitted(network: Network, spec: Spec) -> tuple[Network, list[Note]]:
    """The network without the studies that stay out, under the full list of treatments, and a note that names them.

    Where there is no randomised trial, nothing could be swamped, and every study is admitted.
    """
    unrandomised = unrandomised_arms(network)
    if not unrandomised.any() or admits_all(spec) or not trial_arms(network).any():
        return network, []
    left_out = unrandomised & ~_given_a_weight(network, spec)
    if not left_out.any():
        return network, []
    text = (
        f"Unused: {network.where(left_out)}, because `design` says that there was no randomisation. "
        "--include-unrandomised would pool such studies with the trials; --design-effects or --power-prior would "
        "let them count for less."
    )
    return with_arms(network, ~left_out), [Note(text, UNUSED)]


def admits_all(spec: Spec) -> bool:
    """Whether an option asks for studies of every design."""
    bridge = spec.bridge
    return bridge.include_unrandomised or bridge.design_effects or heading_key(bridge.tau_by or "") == "design"


def _given_a_weight(network: Network, spec: Spec) -> Bools:
    """The arms whose study, or its design, is named by --quality or --power-prior."""
    names = {name_key(name) for name in (*spec.bridge.quality, *spec.bridge.power_prior)}
    by_study = np.array([name_key(study) in names for study in network.studies])[network.study]
    by_design = np.array([name_key(design) in names for design in network.texts["design"]])
    return by_study | (network.by_study(by_design) > 0)
