"""Schemas that are declared in Python."""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from typing import Annotated, Any, Literal

import pytest
from langchain.tools import ToolRuntime
from langchain_core.tools import InjectedToolArg, StructuredTool, tool
from pydantic import BaseModel, EmailStr, Field, field_validator
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict

from kgdst_agent.errors import InvalidValueError, SchemaError
from kgdst_agent.schema import DependsOn, arguments, load_schema, nest, read_only


class Priority(enum.IntEnum):
    LOW = 1
    HIGH = 3


class Address(BaseModel):
    city: str
    branch: Annotated[str | None, DependsOn("city")] = None
    zip: str = Field(pattern=r"^\d{5}$")


@dataclass
class Window:
    day: date
    at: time | None = None


class Contact(TypedDict):
    email: EmailStr


class Tree(BaseModel):
    child: Tree | None = None


class Opaque:
    pass


def only(source):
    (service,) = load_schema(source).services.values()
    return service, service.intents[service.name]


def ship(
    to: Address,
    window: Window,
    price: Annotated[Decimal, Field(gt=0, description="In dollars")],
    priority: Priority = Priority.LOW,
    tags: list[Literal["gift", "fragile"]] | None = None,
    contact: Contact | None = None,
    copy: int = Field(1, le=5),
    insured=False,
    by: datetime | None = None,
    **others,
):
    """Ship a parcel."""


def test_a_function_becomes_typed_slots():
    service, intent = only([ship])
    assert {name: slot.kind for name, slot in service.slots.items()} == {
        **{"to.city": "text", "to.branch": "text", "to.zip": "text", "window.day": "date"},
        **{"window.at": "time", "price": "number", "priority": "enum", "tags": "enum"},
        **{"contact.email": "email", "copy": "integer", "insured": "boolean", "by": "datetime"},
    }
    assert intent.required == ("to.city", "to.zip", "window.day", "price")
    assert (intent.function, intent.read_only, intent.description) == (
        ship,
        False,
        "Ship a parcel.",
    )
    slots = service.slots
    assert (slots["priority"].members, slots["priority"].labels) == ((1, 3), ("LOW", "HIGH"))
    assert (slots["price"].description, slots["price"].limits.exclusive_minimum) == (
        "In dollars",
        0,
    )
    assert slots["to.branch"].depends_on == ("to.city",)
    assert slots["tags"].is_list


VALUES = {"to.city": "Oslo", "to.zip": "01234", "window.day": "2027-03-12", "price": 86.4}


def test_arguments_have_the_types_of_the_signature():
    given = arguments(*only(ship), VALUES | {"priority": 3, "tags": None})
    assert given == {
        "to": Address(city="Oslo", zip="01234"),
        "window": Window(date(2027, 3, 12)),
        "price": Decimal("86.4"),
        "priority": Priority.HIGH,
        "copy": 1,
    }
    assert given["priority"] is Priority.HIGH


@pytest.mark.parametrize(
    ("change", "message"),
    [({"to.zip": None}, "to.zip: It is missing"), ({"copy": 9}, "copy: It must be at most 5")],
)
def test_bad_arguments_are_refused_by_name(change, message):
    with pytest.raises(InvalidValueError, match=message):
        arguments(*only(ship), VALUES | change)


@pytest.mark.parametrize(
    "notes",
    [
        "Args:\n    city: Where to look.",
        "Parameters\n----------\ncity : str\n    Where to look.",
        ":param city: Where to look.",
    ],
)
def test_docstring_styles(notes):
    async def weather(city: str): ...

    weather.__doc__ = f"Get the weather.\n\n{notes}\n"
    service, _ = only(weather)
    assert (service.description, service.slots["city"].description) == (
        "Get the weather.",
        "Where to look.",
    )


def test_a_model_is_a_service_named_after_its_class():
    service, intent = only([Address])
    assert (service.name, service.description, intent.function) == ("Address", "", None)
    assert arguments(service, intent, {"city": "Oslo", "zip": "01234"}) == {
        "city": "Oslo",
        "zip": "01234",
    }


@pytest.mark.parametrize(
    "kind",
    [
        dict[str, int],
        list[Address],
        list[list[int]],
        tuple[int, int],
        bytes,
        timedelta,
        Opaque,
        Callable,
        Tree,
        Address | Window,
    ],
)
def test_an_unsupported_type_is_refused_by_name(kind):
    def upload(payload): ...

    upload.__annotations__["payload"] = kind
    with pytest.raises(SchemaError, match=r"upload: field 'payload"):
        load_schema([upload])


def test_a_type_that_cannot_be_found():
    def broken(a: Nowhere): ...  # noqa: F821

    with pytest.raises(SchemaError, match=r"broken.*Nowhere"):
        load_schema([broken])


def test_methods_and_partials():
    class Shop:
        def find(self, name: str, shelf: int):
            """Find a product."""

    shop = Shop()
    service, intent = only(partial(read_only(shop.find), shelf=2))
    assert (service.name, service.description, intent.arguments) == (
        "find",
        "Find a product.",
        ("name",),
    )
    assert intent.read_only
    assert not only(shop.find)[1].read_only


def test_a_subclass_is_not_read_only_by_inheritance():
    @read_only
    class Find(BaseModel):
        name: str

    class Delete(Find): ...

    assert [only(model)[1].read_only for model in (Find, Delete)] == [True, False]


def test_injected_arguments_are_hidden():
    def refund(order: str, user: Annotated[str, InjectedToolArg], runtime: ToolRuntime[Any, Any]):
        """Refund an order.

        Args:
            order: The order number.
        """

    for source in (refund, tool(refund)):
        service, intent = only([source])
        assert [(s.name, s.description) for s in service.slots.values()] == [
            ("order", "The order number.")
        ]
        assert arguments(service, intent, {"order": "7"}) == {"order": "7"}


def test_a_tool_runs_its_validators_once():
    class Pay(BaseModel):
        amount: int

        @field_validator("amount")
        @classmethod
        def to_cents(cls, amount):
            return amount * 100

    pay = StructuredTool.from_function(
        lambda amount: amount, name="pay", description="Pay", args_schema=Pay
    )
    service, intent = only(pay)
    assert intent.function(**arguments(service, intent, {"amount": 2})) == 200


async def test_an_async_read_only_tool():
    @read_only
    @tool
    async def double(number: int):
        """Double it."""
        return number * 2

    _, intent = only([double])
    assert double.metadata == {"read_only": True}
    assert intent.read_only
    assert await intent.function(number=2) == 4


def test_a_tool_with_a_json_schema():
    spec = {"type": "object", "properties": {"n": {"type": "integer"}}}
    count = StructuredTool(name="count", description="Count", args_schema=spec, func=lambda n: n)
    assert only(count)[0].slots["n"].kind == "integer"


def test_nest():
    assert nest({"a.b": 1, "a.c": 2, "d": 3}) == {"a": {"b": 1, "c": 2}, "d": 3}


def test_a_field_can_be_hidden():
    def search(query: str, options: SkipJsonSchema[dict[str, int] | None] = None): ...

    assert only(search)[1].arguments == ("query",)
