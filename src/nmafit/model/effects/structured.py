"""Treatment effects that are built from classes or components."""

import numpy as np

from nmafit.data.graph import connected_parts
from nmafit.errors import InputError, listing
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.effects.classes import class_effects
from nmafit.model.effects.components import component_effects
from nmafit.notices import Caveat

SHARED_CLASSES = Caveat(
    "shared_classes",
    "rests on shared classes",
    "no chain of trials supports it: only the assumption that treatments of one class are alike joins the two.",
)
ADDITIVE_COMPONENTS = Caveat(
    "additive_components",
    "rests on additive components",
    "no chain of trials supports it: only the assumption that components add up joins the two.",
)
TRACE = 1e-100
"""A weight that changes no number, but that a caveat can follow."""


def add_structured_effects(builder: ModelBuilder) -> None:
    _refuse_conflicts(builder)
    by_class = builder.spec.structure.classes is not None
    columns, weights = class_effects(builder) if by_class else component_effects(builder)
    effects = Linear(columns, weights - weights[builder.reference])
    builder.set_design(columns, effects.weights[builder.network.treatment])
    builder.effects = _marking_parts(builder, effects, SHARED_CLASSES if by_class else ADDITIVE_COMPONENTS)


def _refuse_conflicts(builder: ModelBuilder) -> None:
    spec, structure = builder.spec, builder.spec.structure
    chosen = "--components" if structure.components else f"--classes {structure.classes}"
    if spec.bridge.baseline_model != "unrelated":
        raise InputError(f"{chosen} needs unrelated baselines: leave out --baseline.", option="baseline")
    for column in ("terms", "background"):
        if any(builder.network.texts.get(column, ())):
            raise InputError(
                f"{chosen} and the `{column}` column both say how effects are built. "
                f"Leave out one of them; --ignore-columns {column} passes over the column.",
                option="ignore_columns",
            )


def _marking_parts(builder: ModelBuilder, effects: Linear, label: Caveat) -> Linear:
    """Labels the contrasts that no chain of trials supports.

    Such a contrast can equal one that trials do support, so each further part gets a parameter as its mark.
    """
    parts = connected_parts(builder.network)
    home = parts[builder.reference]
    others = sorted(set(parts.tolist()) - {home})
    if not others:
        return effects
    marks = builder.add_columns([f"mark[part {number + 2}]" for number in range(len(others))], None, 0.0, 1.0)
    builder.caveats[label] = Linear(marks, np.eye(len(marks)))
    builder.informed.append(builder.caveats[label])
    names = np.array(builder.network.treatments, object)
    listed = "; ".join(
        f"part {number}: {listing(names[parts == part])}" for number, part in enumerate([home, *others], 1)
    )
    builder.note(
        f"No chain of trials joins the parts of this network ({listed}). They are fitted together, with any "
        f"heterogeneity in common. A contrast across parts is either marked '{label.label}', an assumption that these "
        "data cannot check there, or is not estimable."
    )
    return effects.plus(Linear(marks, TRACE * (parts[:, None] == others)))
