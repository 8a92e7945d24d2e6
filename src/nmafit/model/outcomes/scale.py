"""The scale on which a network is analysed, and each arm's own estimate on it."""

from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.data.network import Kind, Network
from nmafit.errors import InputError
from nmafit.model.links import LINKS
from nmafit.spec import Spec

MEASURES: dict[Kind, dict[str, str]] = {
    # The first link of each kind is its default.
    "binary": {
        "logit": "log odds ratio",
        "probit": "probit difference",
        "cloglog": "log hazard ratio",
        "log": "log risk ratio",
        "identity": "risk difference",
    },
    "rate": {"log": "log rate ratio"},
    "continuous": {"identity": "mean difference"},
    "contrast": {
        "identity": "difference",
        "logit": "log odds ratio",
        "probit": "probit difference",
        "cloglog": "log hazard ratio",
        "log": "log ratio",
    },
    "ordered": {"probit": "probit difference", "logit": "log odds ratio"},
    "survival": {"log": "log hazard ratio"},
}
STATED_LINKS = {measure: link for link, measure in MEASURES["binary"].items()} | {"log rate ratio": "log"}


class OutcomeScale(NamedTuple):
    kind: Kind
    link: str
    measure: str
    """What an effect is, on the link scale."""

    @property
    def ratio(self) -> str | None:
        """What the exponential of an effect is, if it is anything."""
        return self.measure.removeprefix("log ") if self.measure.startswith("log ") else None

    @property
    def names_link(self) -> bool:
        """Whether a description of the model should say which link it has."""
        return self.kind not in ("contrast", "continuous", "survival")

    @property
    def has_units(self) -> bool:
        """Whether the size of an effect depends on what was measured, so that priors must follow the data."""
        return self.link == "identity"


def choose_outcome(network: Network, spec: Spec) -> OutcomeScale:
    kind, stated = network.kind, network.measure
    measures = MEASURES[kind]
    link = spec.link or STATED_LINKS.get(stated or "")
    if kind == "binary" and not link and np.isfinite(network.column("followup")).any():
        link = "cloglog"
    if kind == "contrast" and stated:
        own = STATED_LINKS.get(stated, "log" if stated.startswith("log ") else "identity")
        if (link == "identity") != (own == "identity") and link:
            raise InputError(f"--link {link} does not suit {network.source}, which gives the {stated}.")
        return OutcomeScale(kind, own, stated)
    if link not in measures and spec.link:
        raise InputError(f"--link {link} does not suit {kind} data, which take {' or '.join(measures)}.")
    link = link if link in measures else next(iter(measures))
    same = {stated, measures[link]} == {"log hazard ratio", "log rate ratio"} or stated in (
        None,
        measures[link],
    )
    if not same and "contrast" in network.kinds:
        raise InputError(
            f"{network.source}: the contrasts give the {stated}, but the arms would give the {measures[link]}. "
            "Both must be on one scale."
        )
    return OutcomeScale(kind, link, stated or measures[link] if same else measures[link])


def link_offsets(network: Network, outcome: OutcomeScale) -> Floats:
    """What time at risk adds to each arm's linear predictor."""
    offsets, arms = np.zeros(len(network)), network.of_kind("binary")
    followup = network.column("followup")
    if outcome.link == "cloglog" and np.isfinite(followup[arms]).any():
        if (missing := arms & np.isnan(followup)).any():
            raise InputError(
                f"{network.where(missing)}: `followup` is missing, and the cloglog link needs it for every arm. "
                "Fill it in, or use --link logit to leave follow-up out."
            )
        offsets[arms] = np.log(followup[arms])
    return offsets


def arm_estimates(network: Network, outcome: OutcomeScale) -> tuple[Floats, Floats]:
    """Each arm's estimate on the link scale and its variance, such that arms are independent.

    Counts get half an event, so these suit starting values and prior scales; no likelihood uses them.
    Contrasts become arms with the baseline at zero: only differences within a study mean anything.
    """
    events, n = network.column("events"), network.column("n")
    if outcome.kind == "binary":
        link, risk = LINKS[outcome.link], (events + 0.5) / (n + 1)
        eta = link.forward(risk)
        y, variance = eta - link_offsets(network, outcome), risk * (1 - risk) / (n * link.slope(eta) ** 2)
    elif outcome.kind in ("rate", "survival"):
        y, variance = np.log((events + 0.5) / network.column("exposure")), 1 / (events + 0.5)
    elif outcome.kind == "ordered":
        counts = np.nan_to_num([network.numbers[name] for name in network.categories])
        link, n = LINKS[outcome.link], counts.sum(0)
        risk = (n - counts[0] + 0.5) / (n + 1)
        y = link.forward(risk)
        variance = risk * (1 - risk) / (n * link.slope(y) ** 2)
    else:
        y, variance = network.column("mean"), network.column("se") ** 2
    if "contrast" in network.kinds:
        contrast = network.of_kind("contrast")
        y = np.where(contrast, np.nan_to_num(network.column("diff")), y)
        variance = np.where(contrast, _pseudo_variances(network), variance)
    return y, variance


def _pseudo_variances(network: Network) -> Floats:
    is_baseline, squared = np.isnan(network.column("diff")), np.nan_to_num(network.column("se")) ** 2

    def total(by_arm: Floats) -> Floats:
        return np.add.reduceat(by_arm, network.first_arm)[network.study]

    contrasts = total(squared * ~is_baseline)
    multi_arm = np.where(is_baseline, squared, squared - total(squared * is_baseline))
    # An arm of no variance is allowed, as the limit of a very small one.
    return np.where(network.arm_counts[network.study] == 2, contrasts / 2, np.maximum(multi_arm, 1e-9 * contrasts))


def effect_unit(network: Network, outcome: OutcomeScale, studies: np.ndarray) -> float:
    """The yardstick of default priors: 1 on a log scale, else the largest difference within these studies.

    It is no less than a typical standard error of one, nor than that of the weakest link that holds the
    treatments together. It ignores the order and names of everything.
    """
    if not outcome.has_units:
        return 1.0
    y, variance = arm_estimates(network, outcome)
    first = network.first_arm
    ranges = (np.maximum.reduceat(y, first) - np.minimum.reduceat(y, first))[studies]
    if not len(ranges):
        return 1.0
    errors = difference_errors(network, variance)
    by_error = np.flatnonzero(studies)[errors[studies].argsort()]
    return float(max(ranges.max(), errors[by_error[len(by_error) // 2]], errors[_last_link(network, by_error)]))


def difference_errors(network: Network, variance: Floats) -> Floats:
    """For each study, the typical standard error of a difference between two arms of these variances."""
    return np.sqrt(2 * np.add.reduceat(variance, network.first_arm) / network.arm_counts)


def _last_link(network: Network, studies: Ints) -> int:
    """The last of these studies to join treatments that those before it leave apart."""
    treatments, starts = network.treatment.tolist(), [*network.first_arm.tolist(), len(network)]
    part, last = list(range(len(network.treatments))), int(studies[0])
    for study in studies.tolist():
        joined = {part[treatment] for treatment in treatments[starts[study] : starts[study + 1]]}
        if len(joined) > 1:
            part, last = [min(joined) if old in joined else old for old in part], study
    return last
