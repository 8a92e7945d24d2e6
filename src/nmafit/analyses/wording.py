"""Phrases that the findings of several analyses share."""

from nmafit.notices import UNANCHORED, UNRANDOMISED, Caveats, caveat_text

CONDITIONS = {
    UNANCHORED.code: "the bridge holds",
    "single_arm_data": "the bridge holds",
    UNRANDOMISED.code: "the studies that were not randomised are free of confounding",
    "shared_classes": "treatments of one class are alike",
    "additive_components": "the components add up",
}
"""By a caveat's code: what a claim assumes in place of randomisation."""


def assumption(caveats: Caveats) -> str:
    """The clause on which a claim with these caveats depends, such as "if the bridge holds"; empty if on none."""
    conditions = dict.fromkeys(CONDITIONS[caveat.code] for caveat in caveats if caveat.code in CONDITIONS)
    return f"if {' and '.join(conditions)}" if conditions else ""


def proviso(caveats: Caveats) -> str:
    """What must end a claim that has these caveats, before its full stop; empty if there are none."""
    if not caveats:
        return ""
    if clause := assumption(caveats):
        return f", {clause} ({caveat_text(caveats)})"
    return f" ({caveat_text(caveats)})"


def marked(name: str, caveats: Caveats) -> str:
    """A treatment's name, for a list, with its caveats."""
    return f"{name} ({caveat_text(caveats)})" if caveats else name
