"""The joint draws of everything that a fit reports."""

from nmafit.arrays import Floats
from nmafit.fitting.fitted import Fitted
from nmafit.model.builder import Linear
from nmafit.notices import NOT_ESTIMABLE


def named_draws(fit: Fitted) -> dict[str, Floats]:
    """(chains, draws) by name. Each part away from the reference's gives effects against its own first."""
    model, draws = fit.model, {}
    for index, (name, first) in enumerate(zip(model.effect_names, model.anchors().tolist(), strict=True)):
        if first < 0 and name != model.reference:
            draws[f"d[{name}]"] = fit.effect_draws[index]
        elif first not in (-1, index):
            draws[f"d[{name} vs {model.effect_names[first]}]"] = fit.effect_draws[index] - fit.effect_draws[first]
    for quantity in model.quantities:
        group, name, source = quantity
        if isinstance(source, Linear) and model.caveat_labels(source.over(len(model.names))) == [NOT_ESTIMABLE.label]:
            continue
        draws[name if group == "heterogeneity" else f"{group}[{name}]"] = fit.draws_of(quantity)
    return draws
