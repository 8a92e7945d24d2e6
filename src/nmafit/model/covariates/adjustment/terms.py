"""The coefficients of multilevel network meta-regression: a slope for each covariate, and its interactions."""

from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.errors import InputError, listing
from nmafit.model.builder import ModelBuilder
from nmafit.model.covariates.adjustment.covariates import Covariates
from nmafit.model.covariates.interactions import Groups, interaction_groups


class AdjustmentTerms(NamedTuple):
    """The slopes, which hold on the control, and then the interactions."""

    names: tuple[str, ...]
    covariate: Ints
    """(terms,): the covariate that each multiplies."""
    applies: Floats
    """(treatments, terms): 1 or 0."""
    groups: dict[int, Groups]
    """For each covariate that modifies effects, the treatments that share its interactions."""


def find_terms(builder: ModelBuilder, covariates: Covariates) -> AdjustmentTerms:
    """The slopes of the regression: a prognostic one for each covariate, and then each group's interaction."""
    groups = _groups(builder, covariates)
    names, covariate = list(covariates.names), list(range(len(covariates.names)))
    applies = [np.ones((len(builder.network.treatments), len(names)))]
    for index, sharing in groups.items():
        names += [f"{covariates.names[index]}:{group}" for group in sharing.names]
        covariate += [index] * len(sharing.names)
        applies.append(sharing.treatments)
    return AdjustmentTerms(tuple(names), np.array(covariate), np.hstack(applies), groups)


def _groups(builder: ModelBuilder, covariates: Covariates) -> dict[int, Groups]:
    """For each effect modifier, by its index: the groups of treatments that share an interaction."""
    options = builder.spec.population
    is_prognostic = covariates.chosen(options.prognostic, "--prognostic")
    is_unshared = covariates.chosen(options.own_interactions, "--own-interactions")
    if (is_prognostic & is_unshared).any():
        raise InputError("A covariate cannot be in both --prognostic and --own-interactions.", option="prognostic")
    if builder.spec.regression.interactions == "exchangeable":
        raise InputError("With --adjust, --interactions may be class, shared or independent.", option="interactions")
    return {
        index: interaction_groups(builder, "independent" if is_unshared[index] else None)
        for index in np.flatnonzero(~is_prognostic).tolist()
    }


def shared_modifiers(builder: ModelBuilder, terms: AdjustmentTerms) -> str:
    """Lists the treatments that are assumed to have the same interactions; empty if none are."""
    network, members = builder.network, {}
    for groups in terms.groups.values():
        labels = np.array(groups.labels, object)
        for label in dict.fromkeys(labels[np.unique(network.treatment)]):
            treatments = np.unique(network.treatment[labels[network.treatment] == label])
            if len(treatments) > 1:
                members[label] = listing(network.treatments[index] for index in treatments)
    return "; ".join(f"{names} ({label})" for label, names in members.items())
