"""Component models: a combination's effect is the sum of its components', and of any chosen interactions."""

import numpy as np

from nmafit.arrays import Floats
from nmafit.data.columns.cells import name_key
from nmafit.errors import InputError, unknown
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.effects.make_up import MakeUp
from nmafit.model.effects.unrelated import EFFECT_SD
from nmafit.model.priors import normal

USUALLY_INACTIVE = "placebo"


def component_effects(builder: ModelBuilder) -> Linear:
    """Each treatment's effect against no active component."""
    structure, treatments = builder.spec.structure, builder.network.treatments
    separator = structure.component_separator
    held = [_split(name, separator) for name in treatments]
    spellings: dict[str, str] = {}
    for own in held:
        spellings = own | spellings
    known = {key: spellings[key] for own in held for key in own}
    if max(map(len, held)) == 1:
        raise InputError(
            f"{builder.network.source}: no treatment is a combination such as 'A {separator} B', so --components "
            "would do nothing. Give --component-separator if another mark joins them.",
            option="components",
            source=builder.network.source,
        )
    inactive = [_known(name, known) for name in structure.inactive] or [key for key in known if key == USUALLY_INACTIVE]
    active = {key: name for key, name in known.items() if key not in inactive}
    if not active:
        raise InputError("--inactive leaves no active component.", option="inactive")
    terms = {name: {key} for key, name in active.items()}
    for text in structure.component_interaction:
        keys = {_known(name, active) for name in _split(text, separator).values()}
        if len(keys) < 2 or keys in terms.values():
            raise InputError(
                f"--component-interaction cannot be '{text}': name two or more components, once.",
                option="component_interaction",
            )
        if not any(keys <= own.keys() for own in held):
            raise InputError(
                f"--component-interaction cannot be '{text}': no treatment has all of these.",
                option="component_interaction",
            )
        terms[" x ".join(name for key, name in active.items() if key in keys)] = keys
    weights: Floats = np.array([[keys <= own.keys() for keys in terms.values()] for own in held], float)
    mean, sd = builder.prior(
        "prior_effect", "each component's effect", normal(0, EFFECT_SD * builder.unit())
    ).prior.values
    is_single = np.arange(len(terms)) < len(active)
    columns = builder.add_columns([f"component[{name}]" for name in terms], None, mean * is_single, 1 / sd**2)
    for name, column, single in zip(terms, columns, is_single, strict=True):
        builder.report("components" if single else "component_interactions", name, [column])
    builder.describe("additive components" + " with interactions" * (not is_single.all()))
    make_up = ("; ".join(known[key] for key in own if key in active) or "(none)" for own in held)
    builder.keep(MakeUp("components", tuple(make_up)))
    builder.note(
        f"Components are measured against {' and '.join(known[key] for key in inactive)}, taken to have no effect."
        if inactive
        else "No component is taken to be inactive, so each control has an effect of its own, and components are "
        "measured against giving nothing. If a control does nothing, name it with --inactive."
    )
    return Linear(columns, weights)


def _split(name: str, separator: str) -> dict[str, str]:
    """The components of a name, by their key."""
    if not separator:
        raise InputError("--component-separator cannot be empty.", option="component_separator")
    pieces = [piece.strip() for piece in name.split(separator)]
    found = {name_key(piece) or piece: piece for piece in pieces}
    if "" in found or len(found) < len(pieces):
        raise InputError(
            f"Splitting '{name}' at '{separator}' gives an empty or repeated component. Rename it with --merge, "
            "or give another --component-separator, such as ' + ' with its spaces.",
            option="merge",
        )
    return found


def _known(name: str, known: dict[str, str]) -> str:
    if name_key(name) not in known:
        raise unknown("component", name, known.values())
    return name_key(name)
