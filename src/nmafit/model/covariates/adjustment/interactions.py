"""Which treatments share each covariate's interaction."""

from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.data.columns.cells import name_key
from nmafit.data.network import Network
from nmafit.errors import InputError, listing
from nmafit.model.covariates.adjustment.covariates import Covariates
from nmafit.spec import Spec

ACTIVE = "active"


class Terms(NamedTuple):
    """The slopes, which hold on the reference, and then the interactions."""

    names: tuple[str, ...]
    covariate: Ints
    applies: Floats
    """(treatments, terms): 1 or 0."""
    notes: tuple[str, ...]


def find_terms(network: Network, covariates: Covariates, spec: Spec, reference: int) -> Terms:
    options, sharing = spec.population, spec.regression.interactions
    prognostic = covariates.chosen(options.prognostic, "--prognostic")
    own = covariates.chosen(options.own_interactions, "--own-interactions")
    if (prognostic & own).any():
        raise InputError("A covariate cannot be in both --prognostic and --own-interactions.", option="prognostic")
    treatments, used = np.array(network.treatments, object), np.unique(network.treatment)
    if sharing == "exchangeable":
        raise InputError("With --adjust, --interactions may be class, shared or independent.", option="adjust")
    if sharing == "class" and not any(network.texts.get("class", ())):
        raise InputError(
            f"--interactions class needs a `class` column, and {network.source} has none.",
            option="interactions",
            source=network.source,
        )
    classes = treatments if sharing == "independent" else _classes(network)
    if sharing == "shared":
        classes = np.where(np.arange(len(treatments)) == reference, "", ACTIVE).astype(object)
    terms = [(name, index, np.ones(len(treatments))) for index, name in enumerate(covariates.names)]
    for index in np.flatnonzero(~prognostic).tolist():
        groups = treatments if own[index] else classes
        terms += [
            (f"{covariates.names[index]}:{group}", index, 1.0 * (groups == group))
            for group in dict.fromkeys(groups)
            if group != groups[reference]
        ]
    together = [
        f"{listing(members)} ({group})"
        for group in dict.fromkeys(classes[used])
        if len(members := treatments[used][classes[used] == group]) > 1
    ]
    notes = [f"These treatments are assumed to share their effect modifiers: {'; '.join(together)}."]
    names, covariate, applies = zip(*terms, strict=True)
    shares = bool(together) and bool((~prognostic & ~own).any())
    return Terms(names, np.array(covariate), np.array(applies).T, tuple(notes * shares))


def _classes(network: Network) -> np.ndarray:
    """Each treatment's class; one without any is a class of its own."""
    given = np.array(network.texts.get("class", [""] * len(network)), object)
    spelling = {name_key(name): name for name in given[::-1]}
    classes = np.array(network.treatments, object)
    for treatment, name in enumerate(network.treatments):
        arms = (network.treatment == treatment) & (given != "")
        found = sorted({spelling[name_key(own)] for own in given[arms]})
        if len(found) > 1:
            raise network.error(arms, f"{name} is in more than one class: {listing(found)}.")
        classes[treatment] = found[0] if found else name
    return classes
