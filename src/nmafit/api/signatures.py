"""Puts the options that are declared once into the docstrings and signatures of the functions that take them."""

import inspect
import textwrap
from collections.abc import Callable, Iterable
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from nmafit.spec.options import Option, Options, declared

Function = TypeVar("Function", bound=Callable[..., Any])


class _Default:
    def __repr__(self) -> str:
        return "DEFAULT"


DEFAULT: Any = _Default()
"""A keyword that was not given. It differs from None, which resets an option that a `Spec` or a fit has set."""


def given(**keywords: Any) -> dict[str, Any]:
    """The keywords that the caller gave."""
    return {name: value for name, value in keywords.items() if value is not DEFAULT}


def type_text(kind: Any) -> str:
    """What a caller may pass for an option of this type, as an annotation's text."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return type_text(arguments[0])
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, arguments))}]"
    if origin in (Union, UnionType):
        return " | ".join(dict.fromkeys(map(type_text, arguments)))
    if origin is tuple:
        item = type_text(arguments[0])
        return f"str | Sequence[{item}]"
    if origin is not None:
        return f"str | Mapping[str, {type_text(arguments[1])}]"
    return "None" if kind is type(None) else kind.__name__


def parameter_lines(options: Iterable[Option], width: int = 100) -> list[str]:
    """These options as the entries of a NumPy-style docstring."""
    lines = []
    for option in options:
        kind = "{" + ", ".join(map(repr, option.choices)) + "}" if option.choices else type_text(option.kind)
        lines += textwrap.wrap(f"{option.name} : {kind}", width, subsequent_indent="        ")
        lines += textwrap.wrap(option.help, width, initial_indent="    ", subsequent_indent="    ")
    return lines


def takes_options(options: type[Options]) -> Callable[[Function], Function]:
    """Lists these options where the docstring says `{options}`, and names them in the signature that notebooks read."""

    def decorate(function: Function) -> Function:
        known = declared(options)
        text = inspect.cleandoc(function.__doc__ or "")
        function.__doc__ = text.replace("{options}", "\n".join(parameter_lines(known.values())))
        signature = inspect.signature(function)
        named = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
        named += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=DEFAULT)
            for name in known
            if name not in signature.parameters
        ]
        function.__signature__ = signature.replace(parameters=named)  # type: ignore[attr-defined]
        return function

    return decorate
