"""The scale of the default priors of SDs: tau, and those of inconsistency, classes, designs and baselines.

It follows how much the outcome varies, and never how large the effects are. Otherwise one trial of a strong drug
would widen the interval of every other.
"""

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.data.network import Network
from nmafit.model.outcomes.scale import OutcomeScale, arm_estimates, effect_unit

PATIENT_SDS = 0.75
"""The yardstick in SDs of the patients' outcome. At 0.5, five very heterogeneous studies are covered under 90%."""
SCATTERS = 2
"""The least yardstick in SDs of the studies' differences, where no study gives its size."""
ASSUMED_ARM_SIZE = 64
"""Turns a standard error into a patients' SD, where no study gives its size."""


def sd_yardstick(network: Network, outcome: OutcomeScale, studies: Bools | None = None, rule: str = "spread") -> float:
    """The SD of tau's default half-normal prior, for these `studies` (studies,) or for all. `rule` is --sd-yardstick.

    It is 1 on a log, logit or probit scale, and otherwise three quarters of the patients' SD in the median study.
    """
    if not outcome.has_units:
        return 1.0
    if studies is None:
        studies = np.ones(len(network.studies), bool)
    if rule == "largest-difference" or not studies.any():
        return effect_unit(network, outcome, studies)
    if outcome.measure.is_standardised:
        return PATIENT_SDS
    y, variance = arm_estimates(network, outcome)
    stated_sd = np.where(network.of_kind("continuous"), network.column("sd"), np.nan)
    patient_variance = np.where(stated_sd > 0, stated_sd**2, variance * network.column("n"))
    by_study = study_means(network, patient_variance)
    if (known := studies & np.isfinite(by_study)).any():
        return PATIENT_SDS * _median(by_study[known]) ** 0.5
    patient_sd = (ASSUMED_ARM_SIZE * _median(study_means(network, variance)[studies])) ** 0.5
    # Very large trials make that guess far too small, which shows in how far they disagree.
    return max(PATIENT_SDS * patient_sd, SCATTERS * _scatter_of_differences(network, y, studies[network.study]))


def study_means(network: Network, by_arm: Floats) -> Floats:
    """From (arms, ...) to (studies, ...)."""
    return (np.add.reduceat(by_arm, network.first_arm).T / network.arm_counts).T


def _median(values: Floats) -> float:
    """As `np.median`, without its cost in start-up."""
    ordered = np.sort(values)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _scatter_of_differences(network: Network, y: Floats, arms: Bools) -> float:
    """The SD of the studies' differences about their least-squares fit; 0 if no comparison is repeated or in a loop."""
    blank = ("",) * len(network)
    # In an add-on design, a treatment has an effect of its own on each background.
    keys = list(
        zip(network.treatment, network.texts.get("background", blank), network.texts.get("terms", blank), strict=True)
    )
    nodes = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    columns = np.column_stack([y, np.eye(len(nodes))[[nodes[key] for key in keys]]])
    means = np.add.reduceat(columns, network.first_arm) / network.arm_counts[:, None]
    centred = (columns - means[network.study])[arms]
    differences, design = centred[:, 0], centred[:, 1:]
    effects, _, rank, _ = np.linalg.lstsq(design.T @ design, design.T @ differences, rcond=1e-10)
    freedom = arms.sum() - len(set(network.study[arms].tolist())) - rank
    if freedom < 1:
        return 0.0
    return float(np.sqrt(2 * ((differences - design @ effects) ** 2).sum() / freedom))
