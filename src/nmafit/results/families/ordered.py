"""The cutpoints of an ordered outcome."""

import numpy as np

from nmafit.arrays import Floats
from nmafit.fitting.fitted import Fitted
from nmafit.model.outcomes.ordered.cutpoints import Cutpoints
from nmafit.notices import NOT_ESTIMABLE


def cutpoint_draws(fit: Fitted) -> dict[str, Floats]:
    """(chains, draws) by threshold: P(at least it) = inverse_link(eta - cutpoint), and the first is 0.

    A threshold that no arm ties to the first is not estimable, and is left out.
    """
    model = fit.model
    rows = np.eye(len(model.names))[model.require(Cutpoints).columns]
    rows = np.concatenate([np.zeros((1, len(model.names))), rows])
    thresholds = zip(model.network.categories[1:], fit.combine(rows), model.caveats_of(rows), strict=True)
    return {name: draws for name, draws, caveats in thresholds if NOT_ESTIMABLE not in caveats}
