"""Samplers for a fit in stages, where later data must not inform earlier estimates."""

from nmafit.engine.samplers.conditional import draws_given
from nmafit.engine.samplers.cut import Cut

__all__ = ["Cut", "draws_given"]
