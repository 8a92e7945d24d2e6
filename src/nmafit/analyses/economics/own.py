"""Runs a user's own vectorised economic model on the draws."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nmafit.analyses.economics.simulation import Simulation
from nmafit.analyses.effects.absolute.predict import absolute_outcomes, effects_against, gives_own_outcomes
from nmafit.arrays import Floats
from nmafit.distributions import parse_amount
from nmafit.errors import InputError, listing, unknown
from nmafit.fitting.fitted import Fitted
from nmafit.notices import caveat_text
from nmafit.results.draws import named_draws
from nmafit.spec.decision import Absolute


class ByTreatment(Mapping[str, Floats]):
    """Draws by treatment. One that is not estimable is not listed, and asking for it is an error."""

    def __init__(self, names: tuple[str, ...], draws: Floats) -> None:
        self.names = names
        self.known = {name: row for name, row in zip(names, draws, strict=True) if not np.isnan(row[0])}

    def __getitem__(self, name: str) -> Floats:
        if name not in self.names:
            raise unknown("treatment", str(name), self.names)
        if name not in self.known:
            raise InputError(f"The effect of {name} is not estimable, so it has no draws.")
        return self.known[name].copy()

    def __contains__(self, name: object) -> bool:
        return name in self.known

    def __iter__(self) -> Iterator[str]:
        return iter(self.known)

    def __len__(self) -> int:
        return len(self.known)


@dataclass(frozen=True, eq=False)
class Draws:
    """What a user's model is given. Every array has one value for each of `size` joint draws."""

    size: int
    effects: ByTreatment
    """Against the reference (or `baseline_treatment`), on the link scale."""
    parameters: dict[str, Floats]
    """The model's own."""
    posterior: dict[str, Floats]
    """All that the fit reports, named as in a file of draws."""
    absolute: ByTreatment | None

    @property
    def outcomes(self) -> ByTreatment:
        if self.absolute is None:
            raise InputError("Absolute outcomes need a baseline: give baseline_outcome, or baseline_from='mean'.")
        return self.absolute


OwnModel = Callable[[Draws], tuple[Mapping[str, Any], Mapping[str, Any]]]


def simulate_own(fit: Fitted, model: OwnModel, parameters: Mapping[str, Any], options: Absolute) -> Simulation:
    needs_outcomes = options.replace(baseline_treatment=None, predictive_effects=False).given() or gives_own_outcomes(
        fit
    )
    outcomes = absolute_outcomes(fit, options) if needs_outcomes else None
    kept = outcomes.kept if outcomes else np.arange(fit.posterior.theta[:, :, 0].size)
    names, draws, caveats = effects_against(fit, options)
    effects = ByTreatment(names, draws[:, kept])
    own = {name: _parameter(fit, name, stated, len(kept)) for name, stated in parameters.items()}
    inputs = {f"effect[{name}]": effects[name] for name in effects} | (outcomes.inputs if outcomes else {})
    if clash := own.keys() & {"effect", *inputs}:
        raise InputError(f"A parameter cannot be called {listing(clash)}: that name stands for the fit's draws.")
    inputs |= {name: values.copy() for name, values in own.items()}
    posterior = {name: values.ravel()[kept] for name, values in named_draws(fit).items()}
    absolute = ByTreatment(outcomes.treatments, outcomes.draws) if outcomes else None
    result = model(Draws(len(kept), effects, own, posterior, absolute))
    is_pair = isinstance(result, tuple | list) and len(result) == 2 and all(isinstance(one, Mapping) for one in result)
    if not is_pair or result[0].keys() != result[1].keys() or len(result[0]) < 2:
        raise InputError("The model must return (benefits, costs): two dicts with the same two or more names.")
    chosen = list(result[0])
    benefits, costs = (
        np.array([_filled(part[name], len(kept), f"The model's {role} of {name}") for name in chosen])
        for role, part in zip(("benefit", "cost"), result, strict=True)
    )
    caveat_of = dict(zip(names, outcomes.caveats if outcomes else caveats, strict=True))
    marked = [f"{name} ({caveat_text(caveat_of[name])})" for name in effects if caveat_of[name]]
    notes = [*(outcomes.notes if outcomes else ()), "Benefits and costs come from the user's own model."]
    return Simulation(
        names=tuple(map(str, chosen)),
        benefits=benefits,
        costs=costs,
        caveats=tuple(caveat_of[name] if name in effects else () for name in chosen),
        inputs=inputs,
        left_out=tuple(name for name in names if name not in effects and name not in chosen),
        notes=(*notes, *[f"Whatever it builds on these shares their caveats: {listing(marked)}."] * bool(marked)),
    )


def _parameter(fit: Fitted, name: str, stated: Any, size: int) -> Floats:
    """From a number, a distribution's text, or a function of a generator and a size."""
    rng = fit.generator(f"parameter {name}")
    if isinstance(stated, str):
        return parse_amount(stated, f"The parameter {name}").draw(rng, size)
    return _filled(stated(rng, size) if callable(stated) else stated, size, f"The parameter {name}")


def _filled(values: Any, size: int, called: str) -> Floats:
    try:
        filled = np.broadcast_to(np.asarray(values, float), size).copy()
    except (TypeError, ValueError):
        raise InputError(f"{called} must be one number, or one for each of the {size} draws.") from None
    if not np.isfinite(filled).all():
        raise InputError(f"{called} is not a finite number in {(~np.isfinite(filled)).sum()} of {size} draws.")
    return filled
