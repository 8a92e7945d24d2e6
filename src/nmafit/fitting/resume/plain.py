"""Results as JSON and back, to the last bit.

Text, whole numbers, booleans and None stand as themselves. Anything else is a list that begins with its kind.
The only classes that can be named are nmafit's own records of data, so no file can make code run.
"""

import dataclasses
import re
from base64 import b64decode, b64encode
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import msgspec
import numpy as np

from nmafit.errors import ConvergenceError, InputError
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.saved.columns import without_unused_columns
from nmafit.model.assemble import assemble

COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
ERRORS = {error.__name__: error for error in (InputError, ConvergenceError, RuntimeError)}
"""What a recorded failure may give as its cause."""
OWN_MODULE = re.compile(r"nmafit(\.[a-z]\w*)+")
NUMERIC_KINDS = "biuf"


class NotPlainError(ValueError):
    """The value is more than data, as a function is."""


def to_plain(value: Any) -> Any:
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) is float:
        return ["float", value.hex()]  # JSON has no NaN or infinity
    if isinstance(value, np.ndarray | np.generic):
        return _array_to_plain(value)
    if type(value) in COLLECTIONS.values():
        return [type(value).__name__, [to_plain(item) for item in value]]
    if isinstance(value, Mapping):
        return ["dict", [[to_plain(key), to_plain(item)] for key, item in value.items()]]
    if isinstance(value, type) and value in ERRORS.values():
        return ["error", value.__name__]
    if type(value) is Fitted:  # its model holds functions, and is put together again
        network = without_unused_columns(value.network, value.spec)
        return ["fit", *map(to_plain, (network, value.spec, value.model.notes, value.posterior))]
    kind = type(value)
    fields = {name: to_plain(getattr(value, name)) for name in _field_names(kind)}
    return ["record", kind.__module__, kind.__qualname__, fields]


def from_plain(plain: Any) -> Any:
    """Undoes `to_plain`. Anything else is a `NotPlainError`."""
    match plain:
        case None | str() | int():
            return plain
        case ["float", text]:
            return float.fromhex(text)
        case ["array" | "scalar" as kind, dtype, shape, order, content] if np.dtype(dtype).kind in NUMERIC_KINDS:
            array = np.frombuffer(b64decode(content), dtype).reshape(shape).transpose(order).copy("K")
            return array[()] if kind == "scalar" else array
        case ["dict", pairs]:
            return {from_plain(key): from_plain(item) for key, item in pairs}
        case ["error", name]:
            return ERRORS[name]
        case ["fit", *parts]:
            network, spec, notes, posterior = map(from_plain, parts)
            return Fitted(network, spec, dataclasses.replace(assemble(network, spec), notes=notes), posterior)
        case ["record", module, name, fields]:
            return _record(module, name, {field: from_plain(item) for field, item in fields.items()})
        case [kind, items] if kind in COLLECTIONS:
            return COLLECTIONS[kind](map(from_plain, items))
    raise NotPlainError


def _array_to_plain(value: np.ndarray | np.generic) -> Any:
    """The order of its axes in memory is kept, since that decides the last digit of a sum."""
    if isinstance(value, str):
        return str(value)
    if value.dtype.kind not in NUMERIC_KINDS:
        raise NotPlainError(value.dtype)
    slowest_first = np.argsort([-abs(stride) for stride in value.strides], kind="stable")
    stored = np.asarray(value).transpose(slowest_first.tolist())
    kind = "scalar" if isinstance(value, np.generic) else "array"
    order = np.argsort(slowest_first).tolist()
    return [kind, value.dtype.str, stored.shape, order, b64encode(stored.tobytes()).decode()]


def _field_names(kind: Any) -> tuple[str, ...]:
    """Of one of nmafit's own structs, named tuples or dataclasses. Any other class is refused."""
    if isinstance(kind, type) and OWN_MODULE.fullmatch(kind.__module__):
        if issubclass(kind, msgspec.Struct):
            return kind.__struct_fields__
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return kind._fields
        if dataclasses.is_dataclass(kind):
            return tuple(field.name for field in dataclasses.fields(kind))
    raise NotPlainError(kind)


def _record(module: str, name: str, fields: dict[str, Any]) -> Any:
    if not OWN_MODULE.fullmatch(module):
        raise NotPlainError(module)
    kind: Any = getattr(import_module(module), name)
    if _field_names(kind) != tuple(fields):
        raise NotPlainError(name)
    if not dataclasses.is_dataclass(kind):
        return kind(**fields)
    record = object.__new__(kind)  # type: ignore[arg-type]
    for field, value in fields.items():
        object.__setattr__(record, field, value)
    return record
