"""Phrases that the findings of several analyses share."""

from collections.abc import Iterable

from nmafit.notices import UNANCHORED, Caveats, caveat_text


def proviso(caveats: Caveats) -> str:
    """What must end a claim that has these caveats, before its full stop; empty if there are none."""
    condition = ", if the bridge holds" if UNANCHORED in caveats else ""
    return f"{condition} ({caveat_text(caveats)})" if caveats else ""


def marked(name: str, caveats: Caveats) -> str:
    """A treatment's name, for a list, with its caveats."""
    return f"{name} ({caveat_text(caveats)})" if caveats else name


def in_full(names: Iterable[str]) -> str:
    """A list that is never cut short: the treatment that it hid might be the one that matters."""
    return ", ".join(names)
