"""Which plots there are, and what each is drawn from."""

from collections.abc import Callable
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from nmafit.analyses.answer import Answer
from nmafit.errors import InputError, unknown
from nmafit.fitting.fitted import Fitted
from nmafit.report.plots import curves, economics, effects, grids, limits, misfit, ranks, sampling
from nmafit.report.plots.effects import estimates_plot
from nmafit.report.plots.forest import Forest, named_pages
from nmafit.report.plots.network import network_plot
from nmafit.results.effects import pairwise, relative_effects
from nmafit.results.overview import family_tables
from nmafit.table import Table

FIT = ""
"""In place of a question, for a plot of the fit itself."""

Drawing = Figure | Forest
"""A forest waits to learn whether it is wanted whole or in pages."""


class Plot(NamedTuple):
    question: str
    draw: Callable[[Any], Drawing | None]
    """Given the question's answer, or the fit. `None` where there is nothing to draw."""
    needs: str = ""
    """Finishes "It needs ..."."""
    is_routine: bool = True
    """Whether a report includes it."""


def _of(draw: Callable[..., Drawing], *names: str, **how: Any) -> Callable[[Answer], Drawing | None]:
    """Draws from the answer's tables of these names, unless the first is absent or empty."""

    def from_answer(answer: Answer) -> Drawing | None:
        tables = [answer.tables.get(name, Table("", {})) for name in names]
        return draw(*tables, **how) if len(tables[0]) else None

    return from_answer


def _further(draw: Callable[..., Drawing], name: str, needs: str, is_routine: bool = True, **how: Any) -> Plot:
    return Plot(FIT, lambda fit: _of(draw, name, **how)(Answer(family_tables(fit))), needs, is_routine)


def _league(fit: Fitted) -> Drawing | None:
    return None if fit.model.reference is None else grids.league_plot(pairwise(fit))


def _prior(fit: Fitted) -> Drawing | None:
    from nmafit.analyses.sensitivity.priors import heterogeneity_tables

    return _of(sampling.prior_posterior_plot, "tau_density")(Answer(heterogeneity_tables(fit)))


def _regression(fit: Fitted) -> Drawing | None:
    from nmafit.results.families.regression import regression_lines

    return _of(curves.regression_plot, "lines", "studies")(Answer(regression_lines(fit)))


def _residual(draw: Callable[[Table], Figure], name: str) -> Plot:
    def if_residual(answer: Answer) -> Drawing | None:
        return None if None in answer["arms"]["residual"] else draw(answer[name])

    return Plot("deviance", if_residual, "a likelihood that has a residual deviance")


def _contributions(answer: Answer) -> Drawing | None:
    return _of(grids.contribution_plot, next(iter(answer.tables)))(answer)


def _thresholds(name: str, is_routine: bool) -> Plot:
    return Plot("threshold", lambda one: _of(limits.threshold_plot, name, findings=one.findings)(one), "", is_routine)


def _economic(draw: Callable[[Answer], Figure], is_routine: bool = True) -> Plot:
    return Plot("economics", lambda one: draw(one) if len(one["plane"]) else None, "two treatments", is_routine)


def _frequentist(table: Table) -> Forest:
    """The reference has a row only to hold its P-score."""
    rows = [row for row in table.rows() if row["lower"] is not None or row.get("caveat")]
    return estimates_plot(Table.of(table.title, rows, table.scale, table.notes))


def _net_benefit(table: Table) -> Forest:
    """A decision rests on expected values, so this plot alone leaves the median out."""
    means = table.select(*(name for name in table.columns if name != "median"))
    return estimates_plot(means.replace(scale=f"net benefit at a {table.scale}"))


PLOTS = {
    "network": Plot(FIT, network_plot),
    "forest": Plot(FIT, lambda fit: estimates_plot(relative_effects(fit))),
    "league": Plot(FIT, _league, "whole treatments, not spelled-out terms"),
    "contrasts": _further(estimates_plot, "contrasts", "--contrast"),
    "add_on": _further(estimates_plot, "add_on", "backgrounds that vary", by="background", lead="Background: "),
    "designs": _further(estimates_plot, "by_design", "--design-effects", by="design"),
    "bridge": _further(effects.bridge_plot, "without_bridge", "a bridge, and randomised contrasts"),
    "tipping": _further(limits.tipping_plot, "tipping_points", "a bridge, and an unanchored contrast"),
    "single_arms": _further(effects.predictions_plot, "single_arm_check", "--baseline predicted, and single arms"),
    "regression": Plot(FIT, _regression, "a regression on a number that describes studies"),
    "subgroups": _further(estimates_plot, "effects_at", "subgroups, or several values of --at", by="at"),
    "traces": Plot(FIT, sampling.trace_plot),
    "prior": Plot(FIT, _prior, "random effects"),
    "rankogram": Plot("ranks", _of(ranks.rankogram, "probabilities", "ranks"), "two treatments"),
    "cumulative_ranks": Plot("ranks", _of(ranks.cumulative_ranks, "probabilities", "ranks"), "two treatments", False),
    "new_study": Plot("new_study", _of(effects.new_study_plot, "new_study")),
    "direct": Plot("direct", _of(effects.direct_plot, "comparisons"), "a study of two treatments"),
    "studies": Plot("direct", _of(effects.studies_plot, "trials"), "a study of two treatments"),
    "deviance": _residual(misfit.deviance_plot, "studies"),
    "leverage": _residual(misfit.leverage_plot, "arms"),
    "nodesplit": Plot("nodesplit", _of(effects.nodesplit_plot, "splits"), "a loop of evidence"),
    "dev_dev": Plot("inconsistency", _of(misfit.dev_dev_plot, "deviances"), "a loop of evidence"),
    "unrelated": Plot("inconsistency", _of(effects.unrelated_plot, "unrelated"), "a loop of evidence", False),
    "funnel": Plot("funnel", _of(misfit.funnel_plot, "funnel", "asymmetry"), "a study of two treatments"),
    "contributions": Plot("contributions", _contributions, "an estimable effect"),
    "threshold": _thresholds("comparisons", True),
    "study_thresholds": _thresholds("studies", False),
    "leave_one_out": Plot("leave_one_out", _of(effects.refits_plot, "effects", by="study", title="Without each study")),
    "priors": Plot("priors", _of(effects.refits_plot, "effects", by="prior", title="Under other priors")),
    "frequentist": Plot("frequentist", _of(_frequentist, "effects"), "", False),
    "holdout": Plot("holdout", _of(effects.predictions_plot, "holdout")),
    "select": Plot("select", _of(estimates_plot, "effects")),
    "populations": Plot("populations", _of(estimates_plot, "conditional_effects", by="population")),
    "marginal": Plot("populations", _of(estimates_plot, "marginal_effects", by="population"), "baselines"),
    "maic": Plot("maic", _of(effects.adjusted_plot, "comparisons")),
    "stc": Plot("stc", _of(effects.adjusted_plot, "comparisons")),
    "kaplan_meier": Plot("curves", _of(curves.survival_plot, "fitted", "kaplan_meier"), "a study's own arms"),
    "survival": Plot("curves", _of(curves.survival_plot, "curves", "kaplan_meier")),
    "hazard": Plot("curves", _of(curves.hazard_plot, "curves")),
    "hazard_ratio": Plot("curves", _of(curves.hazard_ratio_plot, "hazard_ratios"), "two treatments"),
    "absolute": Plot("absolute", _of(estimates_plot, "outcomes", null=None)),
    "plane": _economic(economics.plane_plot),
    "frontier": _economic(economics.frontier_plot),
    "acceptability": _economic(economics.acceptability_plot),
    "evpi": _economic(economics.evpi_plot),
    "evppi": _economic(economics.evppi_plot, False),
    "net_benefit": Plot("economics", _of(_net_benefit, "net_benefit"), "two treatments", False),
}


def find_plot(name: str) -> Plot:
    if (key := name.replace("-", "_")) not in PLOTS:
        raise unknown("plot", name, PLOTS)
    return PLOTS[key]


def draw_plot(name: str, source: Fitted | Answer) -> Figure:
    """One that was asked for by name, so having nothing to draw is an error."""
    plot = find_plot(name)
    if (drawing := plot.draw(source)) is None:
        why = [f"It needs {plot.needs}."] * bool(plot.needs) + list(getattr(source, "findings", ())[:1])
        raise InputError(" ".join([f"This analysis has no {name} plot.", *why]))
    return drawing.figure() if isinstance(drawing, Forest) else drawing


def figures_of_fit(fit: Fitted) -> dict[str, Figure]:
    """Those that a report shows. A league of two treatments says nothing new, and a vast one cannot be read."""
    has_league = 2 < len(fit.model.effect_rows) <= grids.MAX_IN_LEAGUE
    return _routine(FIT, fit, omit=() if has_league else ("league",))


def figures_of_answer(question: str, answer: Answer) -> dict[str, Figure]:
    """Those that a report shows; none for a question without plots."""
    return _routine(question.replace("-", "_"), answer)


def _routine(question: str, source: Fitted | Answer, omit: tuple[str, ...] = ()) -> dict[str, Figure]:
    figures: dict[str, Figure] = {}
    for name, plot in PLOTS.items():
        if plot.question == question and plot.is_routine and name not in omit and (drawing := plot.draw(source)):
            figures |= named_pages(name, drawing.pages() if isinstance(drawing, Forest) else [drawing])
    return figures
