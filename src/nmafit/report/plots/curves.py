"""Curves with credible bands: survival and hazard over time, and effects along a covariate."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nmafit.arrays import Floats
from nmafit.notices import NOT_ESTIMABLE
from nmafit.report.plots.caveats import caveat_notes, left_out
from nmafit.report.plots.effects import comparison, posterior
from nmafit.report.plots.page import add_key, add_notes, literal
from nmafit.report.plots.panels import MAX_PANELS, Rows, grouped, numbers, panels
from nmafit.report.plots.scales import label_axis, measure, padded
from nmafit.report.plots.style import BLUE, DASHED, GREY, GUIDE, INK, Style, series
from nmafit.table import Table

MAX_CURVES, MAX_BANDS = 16, 5
STEPS: Style = {"linewidth": 0.6, "marker": ""}
BANDS = "Bands are 95% credible intervals."


def survival_plot(curves: Table, kaplan_meier: Table) -> Figure:
    """`curves` are those of each population, or each arm's own fit."""
    title = "Survival in each population" if "population" in curves.columns else "Each arm's fitted survival"
    observed = grouped(kaplan_meier.rows(), "study", "treatment")
    over = ", over the Kaplan-Meier estimates" * bool(observed)
    return _over_time(title + over, curves, "survival", "Survival", observed, kaplan_meier.notes)


def hazard_plot(curves: Table) -> Figure:
    return _over_time("Hazard in each population", curves, "hazard", "Hazard", {})


def hazard_ratio_plot(ratios: Table) -> Figure:
    return _over_time(ratios.title, ratios, "ratio", "Hazard ratio", {})


def regression_plot(lines: Table, studies: Table) -> Figure:
    every = grouped(lines.rows(), "covariate", "treatment")
    shown, scale = dict(list(every.items())[:MAX_PANELS]), lines.scale
    observed = grouped(studies.rows(), "covariate", "treatment")
    figure, all_axes = panels("Effects along each covariate", [comparison(rows[0]) for rows in shown.values()])
    least_se = min((row["se"] for row in studies.rows() if row["se"]), default=1)
    for axes, (key, rows) in zip(all_axes, shown.items(), strict=True):
        value, mean, low, high = numbers(rows, "value", "mean", "q025", "q975")
        x, y, se = numbers(observed.get(key, []), "value", "observed", "se")
        axes.fill_between(value, low, high, color=BLUE, alpha=0.15, linewidth=0)
        axes.plot(value, mean, color=BLUE, linewidth=1.3)
        axes.scatter(x, y, np.maximum(220 * (least_se / se) ** 2, 5), facecolor="none", edgecolor=INK, linewidth=0.6)
        axes.axhline(0, **GUIDE)
        heights = np.r_[0, low, high, y]
        axes.set(xlim=padded(value.tolist(), 0.08), ylim=padded(heights[np.isfinite(heights)].tolist(), 0.08))
        if np.isnan(mean).all():
            axes.text(0.5, 0.9, NOT_ESTIMABLE.label, ha="center", transform=axes.transAxes, **literal(""))
        label_axis(axes.xaxis, key[0])
        label_axis(axes.yaxis, measure(scale), scale)
    notes = [
        *caveat_notes(row for rows in shown.values() for row in rows),
        f"Lines are posterior means. {BANDS} Circles are the studies of that comparison, with areas by precision.",
        *studies.notes,
    ]
    return add_notes(figure, [*notes, *left_out(len(shown), len(every), "panels")])


def _over_time(
    title: str, table: Table, name: str, label: str, observed: Mapping[tuple, Rows], remarks: tuple[str, ...] = ()
) -> Figure:
    every = grouped(table.rows(), "population" if "population" in table.columns else "study")
    places = [*list(every)[: MAX_PANELS - 1], *list(every)[MAX_PANELS - 1 :][-1:]]  # a target comes last
    rows = [row for place in places for row in every[place]]
    # A comparator takes its turn too, so that a treatment keeps its colour from plot to plot.
    turns = list(dict.fromkeys(row[key] for row in rows for key in ("against", "treatment") if key in row))
    styles = {treatment: series(index) for index, treatment in enumerate(turns[:MAX_CURVES])}
    heads = [f"{place}, against {every[place][0]['against']}" if name == "ratio" else place for place in places]
    figure, all_axes = panels(title, heads)
    scale, is_banded = "log ratio" * (name == "ratio"), True
    for axes, place in zip(all_axes, places, strict=True):
        curves = {one: own for one, own in grouped(every[place], "treatment").items() if one in styles}
        is_banded &= len(curves) <= MAX_BANDS
        drawn = [np.zeros((3, 1))]
        for turn, (treatment, own) in enumerate(curves.items()):
            values = numbers(own, *posterior(name))
            drawn.append(np.log(values.clip(1e-300)) if scale else values)
            _draw_curve(axes, own, drawn[-1], styles[treatment], turn, len(curves) <= MAX_BANDS)
            if steps := observed.get((place, treatment)):
                axes.step(*numbers(steps, "time", "survival"), where="post", **styles[treatment] | STEPS)
        axes.set_xlim(left=0)
        axes.set_ylim((0, 1.02) if name == "survival" else _heights(np.concatenate(drawn, 1), bool(scale)))
        if scale:
            axes.axhline(0, **GUIDE)
        label_axis(axes.xaxis, table.heading("time"))
        label_axis(axes.yaxis, label, scale)
    key = [(treatment, style) for treatment, style in styles.items() if any(r["treatment"] == treatment for r in rows)]
    key += [("Kaplan-Meier", STEPS | {"color": GREY})] * bool(observed)
    key += [("Extrapolated", {"color": GREY, "linestyle": DASHED})] * any(row.get("extrapolated") for row in rows)
    add_key(figure, key)
    bands = BANDS if is_banded else f"Panels of up to {MAX_BANDS} curves have 95% credible bands."
    notes = [*caveat_notes(rows), f"Curves are posterior medians. {bands}", *table.notes, *remarks]
    cut = [*left_out(len(places), len(every), "panels"), *left_out(len(styles), len(turns), "treatments")]
    return add_notes(figure, [*notes, *cut])


def _draw_curve(axes: Axes, rows: Rows, values: Floats, style: Style, turn: int, has_band: bool) -> None:
    [time], (middle, low, high) = numbers(rows, "time"), values
    seen = sum(not row.get("extrapolated") for row in rows)
    if has_band:
        axes.fill_between(time, low, high, color=style["color"], alpha=0.13, linewidth=0)
    marks = ((3 * turn + 4) % 15, 15) if len(time) > 20 else None
    axes.plot(time[:seen], middle[:seen], **style, markevery=marks)
    if seen < len(time):
        onward = slice(max(seen - 1, 0), None)
        axes.plot(time[onward], middle[onward], **style, linestyle=DASHED, markevery=[] if seen else marks)


def _heights(values: Floats, is_ratio: bool) -> tuple[float, float]:
    """A band that flares where few patients are left must not flatten the curves."""
    middle, low, high = (one[np.isfinite(one)] for one in values)
    start, stop = padded([*middle, np.quantile(low, 0.1), np.quantile(high, 0.9)], 0.08)
    return start if is_ratio else 0, stop
