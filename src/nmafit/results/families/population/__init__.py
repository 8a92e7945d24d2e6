"""Results in a study's population or a target one."""

from nmafit.results.families.population.effects import population_tables
from nmafit.results.families.population.outcomes import population_outcomes
from nmafit.results.families.population.populations import populations, study_baseline

__all__ = ["population_outcomes", "population_tables", "populations", "study_baseline"]
