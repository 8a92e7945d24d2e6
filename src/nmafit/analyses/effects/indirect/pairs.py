"""Which arms with patient rows are compared with which aggregate arms."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Ints
from nmafit.data.network import Network
from nmafit.data.regimens import USUAL_REFERENCES
from nmafit.errors import InputError, listing
from nmafit.model.covariates.adjustment.covariates import Covariates
from nmafit.model.covariates.adjustment.target import study_index
from nmafit.spec import Spec
from nmafit.spec.population import Pairing

MAX_PAIRS = 200


class Pair(NamedTuple):
    """In each study, the arm of interest and then, if anchored, the arm on the common comparator."""

    own: Ints
    target: Ints

    @property
    def is_anchored(self) -> bool:
        return len(self.own) == 2


def find_pairs(network: Network, covariates: Covariates, spec: Spec, options: Pairing) -> list[Pair]:
    if options.unanchored and options.anchor:
        raise InputError("Give --anchor or --unanchored, not both.", option="anchor")
    has_rows = (network.by_study(~covariates.observed) == 0)[network.first_arm]
    indexes, targets = np.flatnonzero(has_rows).tolist(), np.flatnonzero(~has_rows).tolist()
    if options.index_study:
        indexes = [study_index(network, options.index_study, "--index-study")]
    if spec.population.target_study:
        targets = [study_index(network, spec.population.target_study, "--target-study")]
    if not indexes or not has_rows[indexes].all():
        raise InputError(
            "The study to be adjusted needs patient rows with covariates: see --ipd and --index-study.", option="ipd"
        )
    if not targets:
        raise InputError(
            "Every study has patient rows, so none is the obvious target: give --target-study.", option="target_study"
        )
    studies = [(index, target) for index, target in product(indexes, targets) if index != target]
    pairs = [pair for index, target in studies for pair in _between(network, spec, options, index, target)]
    if not pairs:
        names = [listing(network.studies[study] for study in side) for side in (indexes, targets)]
        raise InputError(
            f"{names[0]} and {names[1]} have no different treatments to compare"
            + (
                " as arms."
                if options.unanchored
                else f" through {options.anchor or 'a common comparator'}. --unanchored needs no such comparator, but "
                "assumes that every prognostic factor and effect modifier has been adjusted for."
            ),
            option="unanchored",
        )
    if len(pairs) > MAX_PAIRS:
        raise InputError(
            f"That makes {len(pairs)} comparisons, over {MAX_PAIRS}: give --index-study or --target-study.",
            option="index_study",
        )
    return pairs


def _between(network: Network, spec: Spec, options: Pairing, index: int, target: int) -> Iterator[Pair]:
    treatment, own, theirs = network.treatment, network.arms_of(index), network.arms_of(target)
    common = [one for one in treatment[own].tolist() if one in treatment[theirs]]
    anchors = own[:0], theirs[:0]
    if not options.unanchored:
        if (anchor := _anchor(network, common, options.anchor, spec.reference)) is None:
            return
        anchors = own[treatment[own] == anchor], theirs[treatment[theirs] == anchor]
        if len(anchors[1]) > 1:
            raise network.error(anchors[1], "the common comparator has several arms; pool them first.")
        own, theirs = own[treatment[own] != anchor], theirs[treatment[theirs] != anchor]
    elif network.kinds[target] == "contrast":
        return
    for first, second in product(own, theirs):
        if treatment[first] != treatment[second]:
            yield Pair(np.append(first, anchors[0]), np.append(second, anchors[1]))


def _anchor(network: Network, common: list[int], stated: str | None, reference: str | None) -> int | None:
    """The stated treatment; or else the reference, a placebo or control, or the first that both studies have."""
    if stated:
        return anchor if (anchor := network.treatment_index(stated)) in common else None
    liked = [network.treatment_index(reference)] if reference else []
    liked += [one for one in common if network.treatments[one].casefold() in USUAL_REFERENCES]
    return next((one for one in [*liked, *common] if one in common), None)
