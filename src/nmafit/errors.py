"""The two ways in which an analysis ends without a result."""

from collections.abc import Iterable

MAX_LISTED = 12


class InputError(ValueError):
    """The data or the options cannot be used. The message names the place, the cause and the remedy."""


class ConvergenceError(RuntimeError):
    """The sampler did not reach its targets, so there are no estimates."""


def listing(items: Iterable[object], most: int = MAX_LISTED) -> str:
    """Items for a message, cut short where there are many."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one."""
    from difflib import get_close_matches

    choices = list(known)
    by_folded = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(name.casefold(), by_folded, n=1)
    hint = f" Did you mean '{by_folded[near[0]]}'?" if near else ""
    return InputError(f"There is no {what} '{name}'.{hint} Choose from: {listing(choices) or 'none'}.")
