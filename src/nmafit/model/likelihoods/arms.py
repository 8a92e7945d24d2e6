"""Gives every arm its likelihood."""

from pkgutil import resolve_name

import numpy as np

from nmafit.data.convert.shared_error import loaded_arms
from nmafit.engine import Normal, ScaledByHyperparameter
from nmafit.model.builder import ModelBuilder
from nmafit.model.likelihoods.normal import KnownVariance
from nmafit.model.outcomes.scale import arm_estimates


def add_aggregate_likelihoods(builder: ModelBuilder) -> None:
    """For the arms that no earlier part of the model has given a likelihood."""
    network, outcome = builder.network, builder.outcome
    y, variance = arm_estimates(network, outcome)
    shares_error = loaded_arms(network)
    variance[shares_error] = 1 / network.column("n")[shares_error]
    variance = variance / builder.weight
    contrast = network.of_kind("contrast")
    # The level of a contrast study is a parameter that fits its one spare pseudo-arm exactly: it adds 1 to the
    # mean deviance, shared among the arms by precision, and nothing to the plug-in deviance.
    share = contrast / variance / np.bincount(network.study, 1 / variance)[network.study]
    builder.points -= share
    builder.deviance_shifts[0] -= share
    if isinstance(builder.data, Normal):
        return
    if len(arms := np.flatnonzero(shares_error)):
        from nmafit.model.likelihoods.hedges import add_shared_errors

        builder.add_likelihood(add_shared_errors(builder, arms, y[arms], variance[arms]))
    if outcome.family.is_normal and not builder.data:
        builder.data = Normal(y, ScaledByHyperparameter.of(np.sqrt(variance)))
        return
    without_likelihood = np.ones(len(network), bool)
    for likelihood in builder.data:
        without_likelihood[likelihood.arms] = False
    is_normal = contrast | outcome.family.is_normal
    if len(arms := np.flatnonzero(without_likelihood & ~is_normal)):
        builder.add_likelihood(outcome.family.likelihood(network, outcome.link, arms, builder.weight[arms]))
    if len(arms := np.flatnonzero(without_likelihood & is_normal)):
        builder.add_likelihood(KnownVariance(arms, y[arms], variance[arms]))


def add_family_part(builder: ModelBuilder) -> None:
    """The likelihood of a kind of outcome that has parameters of its own, such as cutpoints or a hazard's shape."""
    assert builder.outcome.family.part
    resolve_name(builder.outcome.family.part)(builder)
