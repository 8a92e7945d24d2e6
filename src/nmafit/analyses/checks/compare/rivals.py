"""Rival models: read from the text of --versus, and named by how they differ."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from nmafit.errors import InputError
from nmafit.spec import Spec
from nmafit.spec.options import about, declared

Versus = Annotated[
    tuple[str, ...], about("A rival model, as changes such as 'effects=common link=probit'; may be repeated.")
]

# A shell's rules would eat the apostrophe of "Crohn's" and the backslashes of a Windows path. So a value runs to the
# next OPTION=, and a quote is special only if it wraps a whole value or a whole change.
CHANGE = re.compile(
    r"""\s* (?P<outer>['"]?) (?:--)? (?P<option>[A-Za-z][\w-]*) =
        (?: (?P<inner>['"]) (?P<quoted>.*?) (?P=inner) | (?P<bare>.*?) ) (?P=outer)
        (?: \s*\Z | (?= \s+ ['"]? (?:--)? [A-Za-z][\w-]* = ) )""",
    re.VERBOSE | re.DOTALL,
)


def changed_spec(spec: Spec, text: str) -> Spec:
    """`spec` with the changes of one --versus. An option with nothing after `=` goes back to its default."""
    changes: dict[str, Any] = {}
    for name, value in _parse_changes(text):
        option = declared(Spec).get(name)
        if option and not value:
            changes[name] = Spec().value_of(name)
        elif option and option.repeats:
            changes[name] = [*changes.get(name, ()), value]
        else:
            changes[name] = value
    try:
        changed = spec.replace(**changes)
    except InputError as error:
        raise InputError(f"In --versus '{text}': {error}", option="versus") from None
    if changed.reading != spec.reading:
        raise InputError(
            f"--versus '{text}' changes how the data are read, and models of different data cannot be compared.",
            option="versus",
        )
    return changed


def _parse_changes(text: str) -> list[tuple[str, str]]:
    """Each option's keyword, and its value."""
    changes: list[tuple[str, str]] = []
    position = 0
    while position < len(text) or not changes:
        match = CHANGE.match(text, position)
        if match is None:
            raise InputError(
                f"--versus takes OPTION=VALUE, such as 'effects=common link=probit', not '{text}'.", option="versus"
            )
        changes.append((match["option"].replace("-", "_"), match["quoted"] or match["bare"] or ""))
        position = match.end()
    return changes


def model_names(specs: Sequence[Spec]) -> list[str]:
    """By the options in which the models differ."""
    varied = [
        option
        for option in declared(Spec)
        if option not in ("seed", "ess", "better") and len({repr(spec.value_of(option)) for spec in specs}) > 1
    ]
    names = []
    for spec in specs:
        words = [f"{option}={_as_typed(spec.value_of(option))}" for option in varied if spec.value_of(option)]
        names.append(" ".join(words) or "base")
    return [f"{name} ({index + 1})" if names.count(name) > 1 else name for index, name in enumerate(names)]


def _as_typed(value: Any) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{key}={item}" for key, item in value.items())
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
