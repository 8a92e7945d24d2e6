"""The order in which the parts of a model are put together."""

from nmafit.data.network import Network
from nmafit.errors import InputError
from nmafit.model.baselines.unrelated import add_baselines
from nmafit.model.builder import ModelBuilder
from nmafit.model.effects.unrelated import add_effects
from nmafit.model.evidence import describe_parts, is_add_on, reference_and_parts, usable_evidence
from nmafit.model.heterogeneity.random_effects import add_heterogeneity
from nmafit.model.likelihoods.registry import add_aggregate_likelihoods
from nmafit.model.model import Model, finish
from nmafit.model.outcomes.scale import choose_outcome
from nmafit.spec import Spec


def assemble(network: Network, spec: Spec) -> Model:
    if spec.bridge.predicts:
        from nmafit.model.baselines.predicted import predicted_model

        return predicted_model(network, spec)
    whole = network
    network, notes = usable_evidence(network, spec)
    reference, parts = reference_and_parts(network, spec)
    if spec.structure:  # classes and components may join parts, so the network is fitted whole
        parts = parts * 0
    builder = ModelBuilder(network, spec, choose_outcome(network, spec), reference, parts)
    builder.notes += [*network.notes, *notes, *describe_parts(network, parts)]
    # Each further part is loaded only for a model that has it: a usual fit is mostly start-up.
    if is_add_on(whole):
        from nmafit.model.effects.add_on.part import add_add_on_effects

        add_add_on_effects(builder, whole)
    elif spec.structure:
        from nmafit.model.effects.structured import add_structured_effects

        add_structured_effects(builder)
    elif spec.consistency:
        from nmafit.model.effects.inconsistency import add_inconsistent_effects

        add_inconsistent_effects(builder)
    else:
        add_effects(builder)
    if spec.structure and spec.consistency:
        raise InputError("Inconsistency models need unrelated treatments: leave out classes and components.")
    add_heterogeneity(builder)
    if (spec.regression or network.patients) and not spec.population.adjust:
        from nmafit.model.covariates.regression import add_regression

        add_regression(builder)
    if spec.population or spec.survival or network.kind in ("ordered", "survival"):
        from nmafit.model.covariates.adjustment.assemble import add_population

        add_population(builder)
    add_aggregate_likelihoods(builder)
    add_baselines(builder)
    if spec.regression.baseline_risk:
        from nmafit.model.covariates.baseline_risk import add_baseline_risk

        add_baseline_risk(builder)
    return finish(builder)
