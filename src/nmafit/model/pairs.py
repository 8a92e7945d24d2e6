"""The head-to-head comparisons of a finished model."""

from nmafit.data.pairs import Pairs
from nmafit.data.regimens import as_regimens
from nmafit.model.effects.add_on.part import AddOn
from nmafit.model.model import Model


def pairs_of(model: Model) -> Pairs:
    """In an add-on design, arms are compared as whole regimens."""
    network = model.network
    if model.part(AddOn) is not None:
        network = as_regimens(network)
    return Pairs.of(network, model.reference)
