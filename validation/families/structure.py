"""Class effects and component models."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from validation.families import Family, Replicate, columns
from validation.families.aggregate import observe

CLASSES = {"Placebo": "Placebo", "A1": "A", "A2": "A", "A3": "A", "B1": "B", "B2": "B"}
CLASS_TRIALS = ("Placebo,A1", "Placebo,A2", "A2,A3", "Placebo,A1,B1", "A3,B2", "Placebo,B2")
COMPONENT_TRIALS = ("Placebo,A", "Placebo,B", "Placebo,A,A+B", "B,A+B", "A+C,B+C", "A,A+C")
OPTIONS = {"prior_effect": "normal(0,1)", "prior_baseline": "normal(-1,1)", "prior_tau": "halfnormal(0.5)"}


def trials(
    rng: Generator, outcome: str, designs: tuple[str, ...], d: dict[str, float]
) -> tuple[list[dict[str, Any]], dict[str, float]]:
    """Random-effects trials about these effects: their rows, and the true effects and tau."""
    tau, rows = abs(rng.normal(0, 0.5)), []
    for index, design in enumerate(designs):
        names = design.split(",")
        effects = np.array([d[name] for name in names])
        eta = rng.normal(-1, 1) + effects - effects.mean() + rng.normal(0, tau / np.sqrt(2), len(names))
        arms = zip(names, observe(rng, outcome, eta), strict=True)
        rows += [{"study": f"S{index}", "treatment": name, **arm} for name, arm in arms]
    return rows, {f"d[{name}]": effect for name, effect in d.items() if name != "Placebo"} | {"tau": tau}


def classes(rng: Generator, outcome: str, exchangeable: bool) -> Replicate:
    """Treatments in two classes, drawn about their class's mean or equal to it."""
    means = {"Placebo": 0.0, "A": rng.normal(), "B": rng.normal()}
    sds = {name: abs(rng.normal(0, 0.5)) for name in "AB"} if exchangeable else {}
    d = {name: rng.normal(means[group], sds.get(group, 0)) for name, group in CLASSES.items()}
    rows, truth = trials(rng, outcome, CLASS_TRIALS, d)
    truth |= {f"class_sd[{name}]": sd for name, sd in sds.items()}
    truth |= {f"class_effects[{name}]": means[name] for name in sds}
    model = {"classes": "exchangeable", "prior_class_sd": "halfnormal(0.5)"} if exchangeable else {"classes": "common"}
    return Replicate(columns([row | {"class": CLASSES[row["treatment"]]} for row in rows]), OPTIONS | model, truth)


def components(rng: Generator) -> Replicate:
    """Three additive components, of which A and B interact."""
    a, b, c, both = rng.standard_normal(4)
    d = {"Placebo": 0.0, "A": a, "B": b, "A+B": a + b + both, "A+C": a + c, "B+C": b + c}
    rows, truth = trials(rng, "logit", COMPONENT_TRIALS, d)
    truth |= {"components[C]": c, "component_interactions[A x B]": both}
    return Replicate(columns(rows), OPTIONS | {"components": True, "component_interaction": "A+B"}, truth)


FAMILIES = {
    "exchangeable classes, logit": Family(partial(classes, outcome="logit", exchangeable=True)),
    "exchangeable classes, contrast": Family(partial(classes, outcome="contrast", exchangeable=True)),
    "common classes, logit": Family(partial(classes, outcome="logit", exchangeable=False)),
    "components with an interaction, logit": Family(components),
}
