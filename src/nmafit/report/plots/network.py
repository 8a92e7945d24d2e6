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
from nmafit.model.control import control_treatment, reference_and_parts
from nmafit.model.evidence import has_backgrounds, single_arms
from nmafit.report.plots.caveats import left_out
from nmafit.report.plots.lettering import SIZE, SMALL, width, wrap
from nmafit.report.plots.page import MARGIN, WIDTH, add_axes, add_key, add_notes, extend, literal, new_figure
from nmafit.report.plots.style import BLUE, DASHED, GREY, ORANGE, RED, Style, points
from nmafit.results.overview import bridged_studies

MAX_NODES, MAX_ON_A_CIRCLE, MAX_COUNTED = 120, 14, 24
NAME_ROOM = 2.0
LINK_POINTS = 25
TRIAL: Style = {"color": "#8c8c8c", "linewidth": 2}
BRIDGE: Style = {"color": RED, "linewidth": 1.2, "linestyle": DASHED}
SINGLE: Style = points({"marker": "D", "markersize": 5.5, "color": ORANGE, "markeredgecolor": "black", "mew": 0.6})

Pair = tuple[int, int]


class Evidence(NamedTuple):
    trials: Counter[Pair]
    bridges: set[Pair]
    singles: Ints
    """Each treatment's count of single-arm studies."""
    sizes: Floats
    size_name: str
    unused: int
    """Studies that the model leaves out."""


def network_plot(fit: Fitted) -> Figure:
    network = as_regimens(fit.network, fit.spec.bridge.control)
    evidence, parts = _evidence(fit, network), connected_parts(network)
    kept = np.sort(np.argsort(-evidence.sizes, kind="stable")[:MAX_NODES])
    nodes = kept[np.argsort(parts[kept], kind="stable")]
    count, crowded = len(nodes), len(nodes) > MAX_ON_A_CIRCLE
    size = SMALL if crowded else SIZE
    names = [wrap(network.treatments[node], NAME_ROOM + 0.6 * (count > 60), 1 + (count <= 60), size) for node in nodes]
    step = 0.28 if any("\n" in name for name in names) or count <= 30 else 0.18
    largest = step / 2 if crowded else 0.2
    half_wide = 1.85 if count > 8 else 1.45
    half_tall = max(step * ((count + 1) // 2) / 2, half_wide) if crowded else half_wide * (count > 2)
    wide = max(WIDTH, 2 * (half_wide + largest + 0.1 + max(width(name, size) for name in names) + MARGIN))
    places = np.full((len(network.treatments), 2), np.nan)
    places[nodes] = _ring(count) * (half_wide, half_tall)

    figure = new_figure(f"Network of {counted(len(network.studies), 'study', 'studies')}", wide)
    tall = 2 * half_tall + (0.3 if crowded else 1.2)
    axes = add_axes(figure, 0, extend(figure, tall), wide, tall)
    axes.set(xlim=(-wide / 2, wide / 2), ylim=(-tall / 2, tall / 2))
    axes.set_axis_off()
    radii = np.maximum(largest * np.sqrt(evidence.sizes / evidence.sizes.max()), 0.03)
    is_counted = _draw_links(axes, places, evidence, 4 if crowded else 7, count > 8)
    axes.scatter(
        places[nodes, 0],
        places[nodes, 1],
        s=(144 * radii[nodes]) ** 2,
        color=BLUE,
        edgecolor="white",
        linewidth=0.8,
        zorder=3,
    )
    if (alone := nodes[evidence.singles[nodes] > 0]).size:
        inwards = places[alone] / np.hypot(*places[alone].T)[:, None]
        axes.plot(*(places[alone] - inwards * (radii[alone, None] + 0.03)).T, **SINGLE, zorder=4)
    for name, (x, y), gap in zip(names, places[nodes], radii[nodes] + 0.06, strict=True):
        if abs(x) < 0.01:
            axes.text(
                x, y + np.sign(y) * gap, name, ha="center", va="bottom" if y > 0 else "top", **literal(name, size)
            )
        else:
            axes.text(
                x + np.sign(x) * gap, y, name, ha="left" if x > 0 else "right", va="center", **literal(name, size)
            )

    key = {"Compared within studies": TRIAL} if evidence.trials else {}
    if evidence.singles.any():
        key["Has single-arm studies" + ("" if fit.spec.bridge.is_used else " (not used)")] = SINGLE
    if evidence.bridges:
        key["Bridge: assumed, not randomised"] = BRIDGE
    add_key(figure, key if len(key) > 1 or not evidence.trials else {})
    lines = "A line's number and width show" if is_counted else "A line's width shows"
    most = "" if is_counted else f" (at most {max(evidence.trials.values(), default=0)})"
    notes = [f"A circle's area shows the number of {evidence.size_name}. {lines} the number of studies{most}."]
    if parts.any():
        notes.append(f"Comparisons within studies leave the network in {parts.max() + 1} parts.")
    if evidence.unused:
        notes.append(f"The model leaves out {counted(evidence.unused, 'study', 'studies')}.")
    return add_notes(figure, [*notes, *left_out(count, len(parts), "treatments, those with most evidence")])


def _evidence(fit: Fitted, network: Network) -> Evidence:
    span = fit.model.part(Span)
    bridged = bridged_studies(fit)
    used = {*fit.model.network.studies, *bridged, *(span.network.studies if span else ())}
    control = 0  # of regimens, the simplest
    if fit.spec.bridge.is_used and not has_backgrounds(fit.network):
        control = control_treatment(network, fit.spec, reference_and_parts(network, fit.spec)[0])
    trials: Counter[Pair] = Counter()
    bridges, parts = set(), connected_parts(network)
    for study, name in enumerate(network.studies):
        own = sorted(set(network.treatment[network.arms_of(study)].tolist()))
        if name in used:
            trials.update(combinations(own, 2))
            is_apart = name in bridged and parts[own[0]] != parts[control]
            if (is_apart or network.arm_counts[study] == 1) and own[0] != control:
                bridges.add((control, own[0]))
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
        angles = 2 * np.pi * np.arange(count) / count - np.pi / 2 * (count == 2)
        return np.c_[np.sin(angles), np.cos(angles)]
    right, left = (1 - (2 * np.arange(side) + 1) / side for side in ((count + 1) // 2, count // 2))
    return np.r_[np.c_[np.sqrt(1 - right**2), right], -np.c_[np.sqrt(1 - left**2), left]]


def _draw_links(axes: Axes, places: Floats, evidence: Evidence, thickest: float, is_bowed: bool) -> bool:
    """Says whether there was room to number the lines."""
    trials = {pair: count for pair, count in evidence.trials.items() if np.isfinite(places[list(pair)]).all()}
    lines = np.array([_link(places[list(pair)], is_bowed) for pair in trials]).reshape(-1, LINK_POINTS, 2)
    counts = np.array(list(trials.values()), float)
    widths = np.maximum(counts * min(1.2, thickest / counts.max(initial=1)), 0.6)
    axes.add_collection(LineCollection(list(lines), color=TRIAL["color"], linewidths=widths, alpha=0.8), False)
    for pair in sorted(evidence.bridges):
        axes.plot(*_link(places[list(pair)], is_bowed, aside=0.35).T, **BRIDGE)
    if len(trials) > MAX_COUNTED:
        return False
    outwards = LINK_POINTS // 2 + np.array([0, -2, 2, -4, 4, -6, 6])
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": GREY, "linewidth": 0.4}
    for index, count in enumerate(trials.values()):
        spots, others = lines[index, outwards], np.delete(lines, index, 0).reshape(-1, 2)
        x, y = spots[np.linalg.norm(spots[:, None] - others, axis=2).min(1, initial=0.2).argmax()]
        axes.text(x, y, str(count), ha="center", va="center", bbox=box, **literal("", SMALL))
    return True


def _link(ends: Floats, is_bowed: bool, aside: float = 0) -> Floats:
    """Bowed inwards, a line clears the circles between its ends. `aside` lets a bridge show beside a trial."""
    start, end = ends
    middle, across = (start + end) / 2, (end - start)[::-1] * (1, -1)
    bow = (0.7 * is_bowed * np.hypot(*middle) / np.hypot(*start) + aside) * (-across if across @ middle > 0 else across)
    along = np.linspace(0, 1, LINK_POINTS)[:, None]
    return start + along * (end - start) + along * (1 - along) * bow
