"""The network: treatments sized by their evidence, joined by trials and by bridges."""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from nmafit.arrays import Floats, Ints
from nmafit.data.columns.problems import counted
from nmafit.data.graph import connected_parts
from nmafit.data.network import Network
from nmafit.data.regimens import as_regimens
from nmafit.fitting.fitted import Fitted
from nmafit.model.baselines.anchors import Span
from nmafit.model.control import control_treatment
from nmafit.model.evidence import has_backgrounds, single_arms
from nmafit.report.plots.caveats import left_out
from nmafit.report.plots.lettering import SIZE, SMALL, width, wrap
from nmafit.report.plots.page import MARGIN, WIDTH, add_axes, add_key, add_notes, extend, literal, new_figure
from nmafit.report.plots.style import BLUE, DASHED, GREY, ORANGE, RED, Style, points
from nmafit.results.overview import bridged_studies

MAX_NODES, MAX_ON_A_CIRCLE, MAX_COUNTED = 120, 14, 24
MAX_STRAIGHT = 8
"""Treatments, past which lines are bowed."""
NAME_ROOM = 2.0
LINK_POINTS = 25
TRIAL: Style = {"color": "#8c8c8c", "linewidth": 2}
BRIDGE: Style = {"color": RED, "linewidth": 1.2, "linestyle": DASHED}
SINGLE: Style = points({"marker": "D", "markersize": 5.5, "color": ORANGE, "markeredgecolor": "black", "mew": 0.6})

Pair = tuple[int, int]


class Evidence(NamedTuple):
    """What joins the treatments, and how much evidence each has."""

    trials: Counter[Pair]
    """The number of studies that compare each two treatments."""
    bridges: set[Pair]
    singles: Ints
    """Each treatment's count of single-arm studies."""
    sizes: Floats
    """(treatments,)"""
    size_name: str
    """What `sizes` counts."""
    unused: int
    """Studies that the model leaves out."""


class Layout(NamedTuple):
    """Where everything goes, in inches from the centre."""

    nodes: Ints
    """The treatments that are drawn, in their order round the ring."""
    names: list[str]
    """Of `nodes`, wrapped."""
    font_size: float
    places: Floats
    """(treatments, 2); NaN for one that is not drawn."""
    radii: Floats
    """(treatments,)"""
    wide: float
    tall: float


def network_plot(fit: Fitted) -> Figure:
    """Treatments on a ring, with those of one connected part together."""
    network = as_regimens(fit.network, fit.spec.bridge.control)
    evidence, parts = _evidence(fit, network), connected_parts(network)
    layout = _layout(network, evidence, parts)
    wide, tall = layout.wide, layout.tall
    figure = new_figure(f"Network of {counted(len(network.studies), 'study', 'studies')}", wide)
    axes = add_axes(figure, 0, extend(figure, tall), wide, tall)
    axes.set(xlim=(-wide / 2, wide / 2), ylim=(-tall / 2, tall / 2))
    axes.set_axis_off()
    is_counted = _draw_links(axes, layout, evidence)
    _draw_nodes(axes, layout, evidence)
    _write_names(axes, layout)
    add_key(figure, _key(evidence, fit.spec.bridge.is_used))
    cut = left_out(len(layout.nodes), len(parts), "treatments, those with most evidence")
    return add_notes(figure, [*_notes(evidence, parts, is_counted), *cut])


def _layout(network: Network, evidence: Evidence, parts: Ints) -> Layout:
    """A circle for a few treatments, and for a crowd an ellipse that is tall enough for their names."""
    kept = np.sort(np.argsort(-evidence.sizes, kind="stable")[:MAX_NODES])
    nodes = kept[np.argsort(parts[kept], kind="stable")]
    count = len(nodes)
    is_crowded = count > MAX_ON_A_CIRCLE
    font_size = SMALL if is_crowded else SIZE
    room, lines = (NAME_ROOM, 2) if count <= 60 else (NAME_ROOM + 0.6, 1)
    names = [wrap(network.treatments[node], room, lines, font_size) for node in nodes]
    half_wide = 1.85 if count > MAX_STRAIGHT else 1.45
    if is_crowded:
        step = 0.28 if count <= 30 or any("\n" in name for name in names) else 0.18
        largest_radius, half_tall, padding = step / 2, max(step * ((count + 1) // 2) / 2, half_wide), 0.3
    else:
        largest_radius, half_tall, padding = 0.2, half_wide if count > 2 else 0, 1.2
    longest_name = max(width(name, font_size) for name in names)
    wide = max(WIDTH, 2 * (half_wide + largest_radius + 0.1 + longest_name + MARGIN))
    places = np.full((len(network.treatments), 2), np.nan)
    places[nodes] = _ring(count) * (half_wide, half_tall)
    radii = np.maximum(largest_radius * np.sqrt(evidence.sizes / evidence.sizes.max()), 0.03)
    return Layout(nodes, names, font_size, places, radii, wide, 2 * half_tall + padding)


def _draw_nodes(axes: Axes, layout: Layout, evidence: Evidence) -> None:
    """A circle for each treatment, with a diamond on its inner side if it has single-arm studies."""
    nodes, places, radii = layout.nodes, layout.places, layout.radii
    x, y = places[nodes].T
    diameters = 2 * 72 * radii[nodes]  # in points
    axes.scatter(x, y, s=diameters**2, color=BLUE, edgecolor="white", linewidth=0.8, zorder=3)
    if (alone := nodes[evidence.singles[nodes] > 0]).size:
        outwards = places[alone] / np.hypot(*places[alone].T)[:, None]
        axes.plot(*(places[alone] - outwards * (radii[alone, None] + 0.03)).T, **SINGLE, zorder=4)


def _write_names(axes: Axes, layout: Layout) -> None:
    """Outside the ring: above or below a circle on its axis, and otherwise beside it."""
    for name, node in zip(layout.names, layout.nodes, strict=True):
        (x, y), gap = layout.places[node], layout.radii[node] + 0.06
        look = literal(name, layout.font_size)
        if abs(x) < 0.01:
            axes.text(x, y + np.sign(y) * gap, name, ha="center", va="bottom" if y > 0 else "top", **look)
        else:
            axes.text(x + np.sign(x) * gap, y, name, ha="left" if x > 0 else "right", va="center", **look)


def _key(evidence: Evidence, has_bridge: bool) -> dict[str, Style]:
    """Empty for a network of trials alone, which needs none."""
    key = {}
    if evidence.singles.any():
        key["Has single-arm studies" if has_bridge else "Has single-arm studies (not used)"] = SINGLE
    if evidence.bridges:
        key["Bridge: assumed, not randomised"] = BRIDGE
    return {"Compared within studies": TRIAL} | key if key and evidence.trials else key


def _notes(evidence: Evidence, parts: Ints, is_counted: bool) -> list[str]:
    if is_counted:
        lines = "A line's number and width show the number of studies."
    else:
        lines = f"A line's width shows the number of studies (at most {max(evidence.trials.values(), default=0)})."
    notes = [f"A circle's area shows the number of {evidence.size_name}. {lines}"]
    if parts.any():
        notes.append(f"Comparisons within studies leave the network in {parts.max() + 1} parts.")
    if evidence.unused:
        notes.append(f"The model leaves out {counted(evidence.unused, 'study', 'studies')}.")
    return notes


def _evidence(fit: Fitted, network: Network) -> Evidence:
    """What the picture shows: the trials on each edge, the bridges, and each node's single arms and size."""
    span = fit.model.part(Span)
    bridged = bridged_studies(fit)
    used = {*fit.model.network.studies, *bridged, *(span.network.studies if span else ())}
    control = 0  # of regimens, the simplest
    if fit.spec.bridge.is_used and not has_backgrounds(fit.network):
        control = control_treatment(network, fit.spec)
    trials: Counter[Pair] = Counter()
    bridges, parts = set(), connected_parts(network)
    for study, name in enumerate(network.studies):
        treatments = sorted(set(network.treatment[network.arms_of(study)].tolist()))
        if name in used:
            trials.update(combinations(treatments, 2))
            is_apart = name in bridged and parts[treatments[0]] != parts[control]
            if (is_apart or network.arm_counts[study] == 1) and treatments[0] != control:
                bridges.add((control, treatments[0]))
    count, people = len(network.treatments), network.column("n")
    has_people = bool((people > 0).all())
    return Evidence(
        trials,
        bridges,
        np.bincount(network.treatment[single_arms(network)], minlength=count),
        np.bincount(network.treatment, people if has_people else np.ones(len(network)), count),
        "participants" if has_people else "arms",
        len(set(network.studies) - used),
    )


def _ring(count: int) -> Floats:
    """Clockwise on the unit circle. A crowd is spaced evenly downwards, which gives every name a line of its own."""
    if count <= MAX_ON_A_CIRCLE:
        angles = 2 * np.pi * np.arange(count) / count - (np.pi / 2 if count == 2 else 0)
        return np.c_[np.sin(angles), np.cos(angles)]
    right, left = (1 - (2 * np.arange(side) + 1) / side for side in ((count + 1) // 2, count // 2))
    return np.r_[np.c_[np.sqrt(1 - right**2), right], -np.c_[np.sqrt(1 - left**2), left]]


def _draw_links(axes: Axes, layout: Layout, evidence: Evidence) -> bool:
    """Draws the trials' lines and the bridges. Says whether there was room to number the lines."""
    places, is_bowed = layout.places, len(layout.nodes) > MAX_STRAIGHT
    thickest = 4 if len(layout.nodes) > MAX_ON_A_CIRCLE else 7
    trials = {pair: count for pair, count in evidence.trials.items() if np.isfinite(places[list(pair)]).all()}
    lines = np.array([_link(places[list(pair)], is_bowed) for pair in trials]).reshape(-1, LINK_POINTS, 2)
    counts = np.array(list(trials.values()), float)
    widths = np.maximum(counts * min(1.2, thickest / counts.max(initial=1)), 0.6)
    axes.add_collection(LineCollection(list(lines), color=TRIAL["color"], linewidths=widths, alpha=0.8), False)
    for pair in sorted(evidence.bridges):
        axes.plot(*_link(places[list(pair)], is_bowed, aside=0.35).T, **BRIDGE)
    if len(trials) > MAX_COUNTED:
        return False
    # A number goes as near its line's middle as it can while clear of the other lines.
    outwards = LINK_POINTS // 2 + np.array([0, -2, 2, -4, 4, -6, 6])
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": GREY, "linewidth": 0.4}
    for index, count in enumerate(trials.values()):
        spots, others = lines[index, outwards], np.delete(lines, index, 0).reshape(-1, 2)
        x, y = spots[np.linalg.norm(spots[:, None] - others, axis=2).min(1, initial=0.2).argmax()]
        axes.text(x, y, str(count), ha="center", va="center", bbox=box, **literal("", SMALL))
    return True


def _link(ends: Floats, is_bowed: bool, aside: float = 0) -> Floats:
    """(LINK_POINTS, 2) along a line between two `ends` (2, 2).

    Bowed inwards, a line clears the circles between its ends. `aside` lets a bridge show beside a trial.
    """
    start, end = ends
    middle, across = (start + end) / 2, (end - start)[::-1] * (1, -1)
    inwards = -across if across @ middle > 0 else across
    depth = 0.7 * np.hypot(*middle) / np.hypot(*start) if is_bowed else 0
    bow = (depth + aside) * inwards
    along = np.linspace(0, 1, LINK_POINTS)[:, None]
    return start + along * (end - start) + along * (1 - along) * bow
