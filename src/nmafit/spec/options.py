"""Options declared once, as annotated fields, for the command line, the plan and the API alike."""

import os
from collections.abc import Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Self, Union, get_args, get_origin

import msgspec

from nmafit.errors import InputError, unknown


def about(
    help: str, *, commas: bool = False, aliases: Mapping[str, str] | None = None, after_fit: bool = False
) -> msgspec.Meta:
    """Describes an option. With `commas`, one text may hold several values; `after_fit` changes no draw."""
    extra = {"commas": commas, "aliases": dict(aliases or {}), "after_fit": after_fit}
    return msgspec.Meta(description=help, extra=extra)


class Option(NamedTuple):
    name: str
    group: str | None
    """The field that holds this option's group, if it is in one."""
    annotation: Any
    kind: Any
    """The type, less its annotation and `None`."""
    help: str
    commas: bool
    aliases: Mapping[str, str]
    after_fit: bool

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    @property
    def repeats(self) -> bool:
        return get_origin(self.kind) in (tuple, dict)

    def convert(self, value: Any) -> Any:
        """The checked value, from the text of a command line or the objects of a plan or a program."""
        value = _plain(value)
        if self.repeats and value is not None and not isinstance(value, dict):
            value = value if isinstance(value, list) else [value]
            if self.commas:
                value = [part.strip() for item in value for part in str(item).split(",") if part.strip()]
            if get_origin(self.kind) is dict:
                value = dict(self._pair(item) for item in value)
        if self.kind in (str, tuple[str, ...], dict[str, str]):  # a name may be a numeric code
            value = _as_text(value)
        if self.choices and isinstance(value, str):
            value = self.aliases.get(value, value)
            if value not in self.choices:
                raise unknown(f"{self.flag} value", value, self.choices, self.name)
        try:
            return msgspec.convert(value, self.annotation, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"{self.flag} cannot be {value!r}: {error}.", option=self.name) from None

    def _pair(self, item: Any) -> tuple[str, str]:
        key, equals, value = str(item).partition("=")
        if not equals:
            raise InputError(f"{self.flag} takes NAME=VALUE, not {item!r}.", option=self.name)
        return key.strip(), value.strip()


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A frozen set of options. A field is `Annotated[type, about(...)]`, or a further set of options.

    Users never see the grouping: each option has one name, wherever it is held.
    """

    @classmethod
    def of(cls, **options: Any) -> Self:
        return cls().replace(**options)

    def replace(self, **options: Any) -> Self:
        """A checked copy with these options changed."""
        known = declared(type(self))
        changes: dict[str | None, dict[str, Any]] = {None: {}}
        for name, value in options.items():
            if name not in known:
                raise unknown("option", name, known)
            changes.setdefault(known[name].group, {})[name] = known[name].convert(value)
        own = changes.pop(None)
        groups = {name: getattr(self, name).replace(**held) for name, held in changes.items() if name}
        return msgspec.structs.replace(self, **own, **groups)

    def value_of(self, name: str) -> Any:
        group = declared(type(self))[name].group
        return getattr(getattr(self, group) if group else self, name)

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults; `of(**given())` makes an equal set."""
        default = type(self)()
        return {
            name: self.value_of(name) for name in declared(type(self)) if self.value_of(name) != default.value_of(name)
        }


@cache
def declared(options: type[Options]) -> dict[str, Option]:
    """Every option of a set and its groups, by name."""
    found: dict[str, Option] = {}
    for name, annotation in options.__annotations__.items():
        if isinstance(annotation, type) and issubclass(annotation, Options):
            held = [option._replace(group=name) for option in declared(annotation).values()]
        else:
            kind, *metadata = get_args(annotation)
            if get_origin(kind) in (Union, UnionType):
                kind = next(member for member in get_args(kind) if member is not NoneType)
            meta = next(meta for meta in metadata if meta.description)
            held = [Option(name, None, annotation, kind, meta.description, **meta.extra)]
        for option in held:
            if option.name in found:
                raise TypeError(f"Two options are named {option.name}")
            found[option.name] = option
    return found


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    return str(value) if type(value) in (int, float) else value
