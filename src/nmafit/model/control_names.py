"""Whether a treatment is named like a control.

A name that is missed only costs the user a question, while one that is wrongly taken chooses a model. So the rules are
narrow: "Rate control", "Saline" and "Aspirin + placebo" are all active treatments.
"""

import re

PLACEBOS = frozenset({"placebo", "placebos", "pbo", "plac", "dummy", "vehicle"})
PLACEBO_FORMS = frozenset(
    {"matching", "matched", "pill", "oral", "tablet", "capsule", "topical", "cream", "patch", "injection", "infusion"}
    | {"iv", "sc", "intravenous", "subcutaneous", "inhaled", "saline", "psychological", "attention"}
    | {"once", "twice", "daily", "weekly", "qd", "od", "bid", "tid", "qw", "q2w", "q4w", "q8w", "q12w", "eow"}
)
OTHER_CONTROLS = frozenset(
    {"usual care", "care as usual", "treatment as usual", "tau", "routine care", "usual treatment"}
    | {"standard care", "standard of care", "soc", "standard treatment", "standard therapy", "conventional care"}
    | {"usual medical care", "standard medical care", "usual practice", "usual therapy", "conventional treatment"}
    | {"supportive care", "best supportive care", "bsc", "observation", "watchful waiting"}
    | {"waitlist", "wait list", "waiting list", "attention", "inactive", "untreated", "unvaccinated"}
    | {"none", "nothing", "no treatment", "no therapy", "no intervention", "no contact", "no prophylaxis"}
)
CONTROL_WORDS = frozenset({"control", "controls", "ctrl"})
FILLERS = frozenset({"group", "arm", "alone", "only"})
SEPARATORS = re.compile(r"[/+&,;()]|\b(?:or|and|plus|with|then)\b")


def is_control_name(name: str) -> bool:
    """True for "PBO", "Sham surgery" or "Usual care", and for a name made only of such, as "Placebo/Control" is."""
    pieces = [re.findall(r"[^\W_]+", piece) for piece in SEPARATORS.split(name.casefold())]
    return any(pieces) and all(_names_control(words) for words in pieces if words)


def _names_control(words: list[str]) -> bool:
    telling = [word for word in words if word not in FILLERS | CONTROL_WORDS and not word.isdigit()]
    if not telling:
        return not CONTROL_WORDS.isdisjoint(words)
    if telling[0] == "sham":
        return True
    if not PLACEBOS.isdisjoint(telling):
        return set(telling) <= PLACEBOS | PLACEBO_FORMS
    return " ".join(telling) in OTHER_CONTROLS
