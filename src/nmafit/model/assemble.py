"""From a network and a specification to a model."""

from nmafit.data.network import Network
from nmafit.model.model import Model
from nmafit.model.parts import assemble_parts
from nmafit.spec import Spec


def assemble(network: Network, spec: Spec) -> Model:
    """One joint model or, where missing control arms are predicted, the trials' model with the bridge beside it."""
    if spec.bridge.predicts:
        from nmafit.model.baselines.predicted import predicted_model

        return predicted_model(network, spec)
    return assemble_parts(network, spec)
