"""Gives every arm its likelihood."""

import numpy as np

from nmafit.data.convert.shared_error import loaded_arms
from nmafit.engine import Likelihood, Normal, ScaledByHyperparameter
from nmafit.model.builder import ModelBuilder
from nmafit.model.likelihoods.binomial import Binomial
from nmafit.model.likelihoods.normal import KnownVariance
from nmafit.model.likelihoods.poisson import Poisson
from nmafit.model.links import LINKS
from nmafit.model.outcomes.scale import arm_estimates


def add_aggregate_likelihoods(builder: ModelBuilder) -> None:
    """For the arms that no earlier part of the model has given a likelihood."""
    network, outcome = builder.network, builder.outcome
    y, variance = arm_estimates(network, outcome)
    loaded = loaded_arms(network)
    variance[loaded] = 1 / network.column("n")[loaded]
    variance = variance / builder.weight
    contrast = network.of_kind("contrast")
    # The level of a contrast study is a parameter that fits its one spare pseudo-arm exactly: it adds 1 to the
    # mean deviance, shared among the arms by precision, and nothing to the plug-in deviance.
    share = contrast / variance / np.bincount(network.study, 1 / variance)[network.study]
    builder.points -= share
    builder.deviance_shifts[0] -= share
    if isinstance(builder.data, Normal):
        return
    if len(arms := np.flatnonzero(loaded)):
        from nmafit.model.likelihoods.hedges import add_shared_errors

        builder.data = (*builder.data, add_shared_errors(builder, arms, y[arms], variance[arms]))
    if outcome.kind in ("continuous", "contrast") and not builder.data:
        builder.data = Normal(y, ScaledByHyperparameter.of(np.sqrt(variance)))
        return
    free = np.ones(len(network), bool)
    for likelihood in builder.data:
        free[likelihood.arms] = False
    likelihoods: list[Likelihood] = []
    events, weight = network.column("events"), builder.weight
    if len(arms := np.flatnonzero(free & network.of_kind("binary"))):
        n = network.column("n")
        likelihoods.append(Binomial(arms, events[arms], n[arms], weight[arms], LINKS[outcome.link]))
    if len(arms := np.flatnonzero(free & network.of_kind("rate"))):
        likelihoods.append(Poisson(arms, events[arms], network.column("exposure")[arms], weight[arms]))
    if len(arms := np.flatnonzero(free & (contrast | network.of_kind("continuous")))):
        likelihoods.append(KnownVariance(arms, y[arms], variance[arms]))
    builder.data = (*builder.data, *likelihoods)
