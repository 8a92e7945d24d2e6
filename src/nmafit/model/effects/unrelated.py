"""Treatment effects under consistency: one parameter for each treatment but the reference."""

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.priors import normal

EFFECT_SD = 10
"""Of any contrast by default, in units of `ModelBuilder.unit`."""


def describe_consistency(builder: ModelBuilder) -> None:
    """For any model that does not relax it."""
    builder.describe("", "Direct and indirect evidence were assumed to be consistent (Lu and Ades 2004).")


def add_effects(builder: ModelBuilder) -> None:
    """One effect for each treatment but the reference."""
    builder.set_effects(unrelated_effects(builder, builder.network.treatments, builder.subnetworks, builder.reference))


def unrelated_effects(builder: ModelBuilder, names: tuple[str, ...], parts: Ints, reference: int) -> Linear:
    """Adds the effects of these nodes, with their priors and as yet no design; gives each node's effect.

    Every part has a reference of its own. What joins it to the first is a parameter that no datum touches,
    which is how contrasts across parts come to be known as not estimable.
    """
    others = np.delete(np.arange(len(names)), reference)
    basis = np.eye(len(names))[:, others]
    mean, precision = np.zeros(len(others)), np.eye(len(others))
    for part in range(parts.max() + 1):
        members = np.flatnonzero(parts[others] == part)
        if part != parts[reference] and len(members):
            basis[others[members], members[0]] = 1
            members = members[1:]
        if len(members):
            mean[members], precision[np.ix_(members, members)] = _prior(builder, part, len(members))
    return Linear(builder.add_columns([f"d[{names[node]}]" for node in others], None, mean, precision), basis)


def _prior(builder: ModelBuilder, part: int, count: int) -> tuple[float, Floats]:
    """The prior mean and precision (count, count) of the effects in one part."""
    given = builder.spec.prior_effect is not None
    label = "each effect against the reference" if given else "any contrast of two treatments"
    if part and not given and builder.outcome.has_units:
        label += f", part {part + 1}"
    mean, sd = builder.prior("prior_effect", label, normal(0, EFFECT_SD * builder.unit(part))).prior.values
    if given:
        return mean, np.eye(count) / sd**2
    # Treatments independent with half the variance each: every contrast is then alike, whatever the reference.
    return 0.0, 2 * (np.eye(count) - 1 / (count + 1)) / sd**2
