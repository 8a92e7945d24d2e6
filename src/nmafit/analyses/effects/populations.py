"""Effects and outcomes in each study's population and in a target one."""

from nmafit.analyses.answer import Answer
from nmafit.fitting.subject import LazyFit
from nmafit.spec.options import Options


def run(subject: LazyFit, options: Options) -> Answer:
    from nmafit.results.families.population import effects
    from nmafit.results.families.population.populations import populations, require_adjustment

    require_adjustment(subject.spec)
    fit = subject.fit
    chosen = populations(fit)
    tables = {"conditional_effects": effects.conditional_effects(fit, chosen), **effects.marginal_tables(fit, chosen)}
    if fit.spec.better:
        tables["ranks"] = effects.population_ranks(fit, chosen)
    tables["populations"] = effects.population_table(fit, chosen)
    return Answer(tables, effects.population_findings(tables["conditional_effects"]))
