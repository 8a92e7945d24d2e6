"""Labels whatever is informed by comparative studies that were not randomised, once they are admitted."""

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.evidence import trial_arms, unrandomised_arms
from nmafit.model.identification import NOISE, informing_rows
from nmafit.notices import UNRANDOMISED


def label_unrandomised(builder: ModelBuilder) -> None:
    """Marks every contrast that a study without randomisation informs, and says so in the methods and notes."""
    network = builder.network
    unrandomised = unrandomised_arms(network)
    directions = _influence(builder, unrandomised)
    if builder.spec.bridge.baseline_model in ("exchangeable", "shared"):  # through the baselines, they reach it all
        directions = np.eye(len(builder.names))
    builder.caveats[UNRANDOMISED] = Linear(np.arange(len(builder.names)), directions)
    if trial_arms(network).any():
        use = "Studies that were not randomised were analysed with the trials, with no adjustment for their bias."
        remedy = " --power-prior lowers their weight."
    else:
        use, remedy = "None of the studies was randomised, and no adjustment was made for their bias.", ""
    builder.describe("with studies that were not randomised", use)
    builder.note(
        f"{network.where(unrandomised)}: not randomised, to judge by `design`. Every contrast that they inform is "
        f"marked '{UNRANDOMISED.label}'.{remedy}"
    )


def _influence(builder: ModelBuilder, arms: Bools) -> Floats:
    """(these arms, theta): how least squares within studies would move `theta`, were each arm's outcome to change."""
    network = builder.network
    # Uneven weights, since equal ones could cancel by symmetry an influence that the real ones have.
    weight = 1 + np.sin(np.arange(len(network))) ** 2
    shares = weight / network.by_study(weight)
    # Taking one arm off first leaves exact zeros in a column that is constant within studies.
    design = builder.design - builder.design[network.first_arm][network.study]
    design = design - np.add.reduceat(design * shares[:, None], network.first_arm)[network.study]
    other_rows = informing_rows(builder, np.zeros(len(network), bool))
    information = design.T @ (design * weight[:, None]) + other_rows.T @ other_rows
    unit = np.sqrt(np.where(np.diag(information) > 0, np.diag(information), 1))
    pull = (design[arms] / unit) @ np.linalg.pinv(information / np.outer(unit, unit), 1e-10, hermitian=True)
    pull[np.abs(pull) < NOISE * np.abs(pull).max()] = 0
    return pull / unit
