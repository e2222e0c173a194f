"""Run the user's Pydantic validators on a task that is still being filled."""

from collections.abc import Callable, Mapping
from enum import Enum
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, NoReturn

from pydantic import BaseModel, Field, ValidationError, create_model

from kgdst_agent.errors import InvalidValueError
from kgdst_agent.schema.calls import as_data, reason
from kgdst_agent.schema.model import Service, Slot

_NOT_FINAL = {"missing", "missing_argument", "too_short"}


def validate(service: Service, slot: Slot, value: Any, others: Mapping[str, Any]) -> Any:
    """Refuse a value that a validator holds against it; else return it as they tidy it.

    A rule about several fields counts once they are all known. Any that never gets that far
    is applied by `arguments`.
    """
    model = service.validator
    if model is None:
        return value
    alone = _run(service, model, {slot.name: value})
    values = {**others, slot.name: value}
    together = _run(service, model, values) if others else alone
    path = slot.path or (slot.name,)
    for place, text in [*together.errors, *alone.errors]:
        if place[: len(path)] == path:
            raise InvalidValueError(text)
    before = _run(service, model, others).errors if together.errors else []
    for error in together.errors:
        if error not in before and not _is_curable(service, model, values, error):
            raise InvalidValueError(error[1])
    tidied = _value_at(alone.instance, path)
    if type(tidied) is not type(value) or tidied == value:
        return value
    # The call validates again, so a change such as dollars to cents must not be stored.
    again = _value_at(_run(service, model, {slot.name: tidied}).instance, path)
    return tidied if again == tidied else value


class _NotYetError(Exception):
    """A validator used a field that has no value yet."""


class _Unknown:
    """Stands in for a required field, and stops any validator that relies on it."""

    def _stop(self, *_: Any) -> NoReturn:
        raise _NotYetError

    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __str__ = __hash__ = _stop


class _Outcome(NamedTuple):
    errors: list[tuple[tuple[int | str, ...], str]]
    instance: BaseModel
    crashed: bool = False


def _run(
    service: Service,
    model: type[BaseModel],
    values: Mapping[str, Any],
    filled: tuple[str, ...] = (),
) -> _Outcome:
    partial = _partial(model, filled)
    # Validating into our own instance keeps the fields even if a model validator then stops.
    instance = partial.__new__(partial)
    try:
        partial.__pydantic_validator__.validate_python(
            as_data(service, values), strict=False, self_instance=instance
        )
    except ValidationError as error:
        errors = [(e["loc"], reason(e)) for e in error.errors() if e["type"] not in _NOT_FINAL]
        return _Outcome(errors, instance)
    except _NotYetError:
        pass
    except (TypeError, AttributeError, LookupError):
        # Validators are written for whole objects. A true bug in one shows at the call.
        return _Outcome([], instance, crashed=True)
    return _Outcome([], instance)


def _is_curable(
    service: Service, model: type[BaseModel], values: Mapping[str, Any], error: object
) -> bool:
    """Whether the rule only wants an optional field, as in "a delivery needs an address"."""
    optional = [name for name, field in model.model_fields.items() if field.default is None]
    trials = [*((name,) for name in optional), tuple(optional)]
    outcomes = (_run(service, model, values, filled) for filled in trials)
    return any(not outcome.crashed and error not in outcome.errors for outcome in outcomes)


@lru_cache(maxsize=2048)
def _partial(model: type[BaseModel], filled: tuple[str, ...]) -> type[BaseModel]:
    """A subclass that needs no field, in which the `filled` fields default to something."""
    fields: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        if field.is_required() or name in filled:
            stand_in: Callable[[], Any] = _Unknown if field.is_required() else object
            fields[name] = (
                Annotated[field.annotation, *field.metadata, Field()],
                Field(
                    default_factory=stand_in,
                    validate_default=False,
                    alias=field.alias,
                    validation_alias=field.validation_alias,
                ),
            )
    return create_model(model.__name__, __base__=model, **fields)


def _value_at(value: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        if isinstance(value, BaseModel):
            names = {field.alias: name for name, field in type(value).model_fields.items()}
            key = names.get(key, key)
        value = value.get(key) if isinstance(value, dict) else getattr(value, key, None)
    return value.value if isinstance(value, Enum) else value
