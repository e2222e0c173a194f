"""Check a value against what its slot declares: type, members, bounds and pattern."""

import math
import operator
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from kgdst_agent.errors import InvalidValueError
from kgdst_agent.schema.model import Slot
from kgdst_agent.schema.patterns import matches

_TYPES: dict[str, tuple[type, str]] = {
    "text": (str, "text"),
    "email": (str, "an email address"),
    "boolean": (bool, "yes or no"),
    "integer": (int, "a whole number"),
    "number": (float, "a number"),
    "date": (date, "a date"),
    "time": (time, "a time"),
    "datetime": (datetime, "a date and a time"),
}


def restore(slot: Slot, value: Any) -> Any:
    """Give a value that went through JSON its type again. `None` stays `None`."""
    if value is None:
        return None
    if slot.is_list and isinstance(value, list | tuple | set):
        return [restore(slot, item) for item in value]
    if slot.kind == "enum":
        return value.value if isinstance(value, Enum) else value
    kind, noun = _TYPES[slot.kind]
    # Pydantic would take True for 1, and a number for a timestamp.
    is_miscast = isinstance(value, bool) if kind in (int, float) else False
    is_miscast |= kind in (date, time, datetime) and isinstance(value, int | float)
    try:
        if not is_miscast:
            return _adapter(kind).validate_python(value)
    except ValidationError:
        pass
    raise InvalidValueError(f"It must be {noun}.")


def check(slot: Slot, value: Any, *, is_final: bool = False) -> Any:
    """Return the typed value, or refuse it. A list may be too short until it `is_final`."""
    value = restore(slot, value)
    if not slot.is_list:
        _check_item(slot, value)
        return value
    items = value if isinstance(value, list) else [value]
    for item in items:
        _check_item(slot, item)
    fewest = slot.limits.min_items if is_final else None
    _compare(len(items), operator.ge, fewest, "It needs at least {} items.")
    _compare(len(items), operator.le, slot.limits.max_items, "It can have at most {} items.")
    return items


def not_a_member(slot: Slot) -> InvalidValueError:
    shown = ", ".join(map(str, slot.members[:12])) + (", ..." if len(slot.members) > 12 else "")
    return InvalidValueError(f"It must be one of: {shown}.")


def _check_item(slot: Slot, value: Any) -> None:
    limits = slot.limits
    if slot.kind == "enum":
        if value not in slot.members:
            raise not_a_member(slot)
    elif slot.kind in ("integer", "number"):
        if isinstance(value, float) and not math.isfinite(value):
            raise InvalidValueError("It must be a number.")
        _compare(value, operator.ge, limits.minimum, "It must be at least {}.")
        _compare(value, operator.le, limits.maximum, "It must be at most {}.")
        _compare(value, operator.gt, limits.exclusive_minimum, "It must be more than {}.")
        _compare(value, operator.lt, limits.exclusive_maximum, "It must be less than {}.")
        _compare(value, _is_multiple, limits.multiple_of or None, "It must be a multiple of {}.")
    elif isinstance(value, str):
        _compare(len(value), operator.ge, limits.min_length, "It needs at least {} characters.")
        _compare(len(value), operator.le, limits.max_length, "It can have at most {} characters.")
        if slot.pattern and not matches(slot.pattern, value):
            raise InvalidValueError("It is not in the expected format.")


def _compare(value: Any, holds: Any, limit: float | None, reason: str) -> None:
    if limit is not None and not holds(value, limit):
        raise InvalidValueError(reason.format(str(limit).removesuffix(".0")))


def _is_multiple(value: float, step: float) -> bool:
    quotient = Decimal(str(value)) / Decimal(str(step))
    return quotient == quotient.to_integral_value()


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
