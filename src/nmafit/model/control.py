"""The reference, against which effects are shown, and the control, which some models treat unlike the others.

The reference is a matter of display, so it may follow the order of the rows. The control is part of the model, so it
never does: it is stated, or recognised by its name, or asked for.
"""

import numpy as np

from nmafit.arrays import Ints
from nmafit.data.graph import connected_parts
from nmafit.data.network import Network
from nmafit.data.regimens import USUAL_REFERENCES
from nmafit.errors import InputError, blaming, listing
from nmafit.model.control_names import is_control_name
from nmafit.model.evidence import constructed_arms, is_add_on, single_arms
from nmafit.spec import Spec


def reference_and_parts(network: Network, spec: Spec) -> tuple[int, Ints]:
    """The reference, and each treatment's part, numbered from the reference's.

    By default the reference is in the largest part: its control, or else its first treatment.
    An add-on design is one part here, since its regimens and not its treatments are what studies join.
    """
    add_on = is_add_on(network)
    parts = np.zeros(len(network.treatments), np.intp) if add_on or spec.bridge.is_joint else connected_parts(network)
    if spec.reference is not None and not add_on:
        with blaming("reference"):
            reference = network.treatment_index(spec.reference)
    elif spec.bridge.control is not None:
        with blaming("control"):
            reference = network.treatment_index(spec.bridge.control)
    else:
        reference = _default_reference(network, parts)
    numbers = {part: number for number, part in enumerate(dict.fromkeys([parts[reference], *parts]))}
    return reference, np.array([numbers[part] for part in parts])


def _default_reference(network: Network, parts: Ints) -> int:
    if (constructed := constructed_arms(network)).any():
        return int(network.treatment[constructed][0])
    first = first_of_largest_part(network)
    return next((index for index in usual_controls(network) if parts[index] == parts[first]), first)


def first_of_largest_part(network: Network) -> int:
    """The first treatment of the connected part with most arms. Single arms only break ties."""
    parts = connected_parts(network)
    sizes = np.bincount(parts[network.treatment], ~single_arms(network) + 1e-9)
    return int(np.argmax(parts == sizes.argmax()))


def usual_controls(network: Network) -> list[int]:
    """The treatments that are named like a control, with any plain "placebo" or "control" first."""
    controls = [index for index, name in enumerate(network.treatments) if is_control_name(name)]
    return sorted(controls, key=lambda index: network.treatments[index].casefold() not in USUAL_REFERENCES)


def known_control(network: Network, spec: Spec) -> int | None:
    """--control, or that of the constructed arms, or the only treatment that is named like one."""
    if spec.bridge.control is not None:
        with blaming("control"):
            return network.treatment_index(spec.bridge.control)
    if (constructed := constructed_arms(network)).any():
        return int(network.treatment[constructed][0])
    candidates = _candidates(network, spec)
    return candidates[0] if len(candidates) == 1 else None


def require_control(network: Network, spec: Spec, reason: str) -> int:
    """The known control; without one, asks for it. `reason` is a clause that says how the model depends on it."""
    control = known_control(network, spec)
    if control is not None:
        return control
    if candidates := _candidates(network, spec):
        doubt = f"several treatments could be it: {listing(network.treatments[index] for index in candidates)}"
    else:
        doubt = f"no treatment is named like one: {listing(network.treatments)}"
    raise InputError(
        f"The results depend on which treatment is the control, because {reason}. In {network.source} {doubt}. "
        "Name it with --control; --reference only chooses how results are shown.",
        option="control",
        source=network.source,
    )


def _candidates(network: Network, spec: Spec) -> list[int]:
    # Where only trials inform the baselines, a placebo that is seen in single arms alone cannot be the control.
    studied = network.treatment[~single_arms(network)] if spec.bridge.is_cut else network.treatment
    return [index for index in usual_controls(network) if index in studied]


def control_treatment(network: Network, spec: Spec) -> int:
    """The treatment whose outcome is a study's baseline, and from which random effects are measured.

    Where the choice can change no contrast and no control is known, another treatment stands in.
    """
    if reason := _why_baselines_need_control(network, spec):
        return require_control(network, spec, reason)
    control = known_control(network, spec)
    if control is not None:
        return control
    if spec.bridge.tau_per_addition and (single_therapies := _single_therapies(network)):
        return single_therapies[0]
    return reference_and_parts(network, spec)[0]


def _single_therapies(network: Network) -> list[int]:
    """Under --tau-per-addition with unrelated baselines, their arms vary just as a control's do."""
    return [index for index, name in enumerate(network.treatments) if "+" not in name]


def _why_baselines_need_control(network: Network, spec: Spec) -> str | None:
    bridge = spec.bridge
    if is_add_on(network):  # a control arm is then one that adds nothing, whatever its name
        return None
    if bridge.constructed_control is not None and (single := single_arms(network)).any():
        is_made_up = single.all() and not usual_controls(network)
        return None if is_made_up else "each single arm is given an arm on it"
    if bridge.baseline_model != "unrelated":
        return f"--baseline {bridge.baseline_model} relates the studies' outcomes on it"
    if spec.regression.baseline_risk:
        return "the baseline risk is the outcome on it"
    if spec.effects == "common":
        return None
    if bridge.tau_per_addition and (spec.heterogeneity == "active-arms" or not _single_therapies(network)):
        return "--tau-per-addition counts what each arm adds to it"
    if spec.heterogeneity == "active-arms" and not _is_pairwise(network):
        return "--heterogeneity active-arms gives its arms no random effect"
    return None


def _is_pairwise(network: Network) -> bool:
    """Whether every study has one arm on each of the same two treatments, so that neither has a special place."""
    treatments = np.unique(network.treatment)
    arms_on_first = network.by_study(network.treatment == treatments[0])
    return len(treatments) == 2 and bool((network.arm_counts == 2).all() and (arms_on_first == 1).all())
