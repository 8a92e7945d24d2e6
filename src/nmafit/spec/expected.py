"""What an option takes, in words, for the message that refuses a value."""

from typing import Any

MAX_SHOWN = 100


def shortened(value: object) -> str:
    """A value as a message quotes it."""
    text = repr(value)
    return text if len(text) <= MAX_SHOWN else f"{text[:MAX_SHOWN]}..."


def expected_value(annotation: Any) -> str:
    """Such as "a whole number of at least 100 and at most 1,000,000"."""
    from msgspec import inspect  # only a refusal needs it

    def words(kind: inspect.Type) -> str:
        match kind:
            case inspect.Metadata():
                return words(kind.type)
            case inspect.UnionType():
                return " or ".join(words(member) for member in kind.types if not isinstance(member, inspect.NoneType))
            case inspect.IntType():
                return "a whole number" + _limits(kind)
            case inspect.FloatType():
                return "a number" + _limits(kind)
            case inspect.BoolType():
                return "true or false"
            case inspect.LiteralType():
                return "one of " + ", ".join(map(str, kind.values))
            case inspect.VarTupleType():
                return f"values that are each {words(kind.item_type)}"
            case inspect.DictType():
                return f"pairs NAME=VALUE, where each value is {words(kind.value_type)}"
        return "text"

    return words(inspect.type_info(annotation))


def _limits(number: Any) -> str:
    bounds = {"of at least": number.ge, "above": number.gt, "of at most": number.le, "below": number.lt}
    limits = [f"{relation} {bound:,.15g}" for relation, bound in bounds.items() if bound is not None]
    return f" {' and '.join(limits)}".rstrip().replace("and of ", "and ")
