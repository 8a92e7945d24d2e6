"""The dictionary that a frozen set of options holds."""

from typing import Any, NoReturn


class ReadOnlyDict(dict[str, Any]):
    """Unlike a `MappingProxyType`, it can be sent to a worker and written as JSON."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("Options cannot be changed in place. Use replace(), as in spec.replace(at={'age': 60}).")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)
