"""The user's validators, as the reducer meets them one value at a time."""

from datetime import date, datetime
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.reducer import reduce
from kgdst_agent.dialogue.state import Belief
from kgdst_agent.errors import InvalidValueError
from kgdst_agent.schema import arguments, load_schema
from kgdst_agent.values import Resolver


class Stay(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", validate_default=True)

    guest: str = Field(alias="guestName")
    check_in: date
    check_out: date
    room: str = "any"
    deposit: int = 0
    pickup: bool = False
    flight: str | None = None
    extras: list[str] = Field(default=["towels", "soap"], min_length=2, max_length=3)

    @field_validator("guest")
    @classmethod
    def tidy(cls, guest):
        if guest == "root":
            raise ValueError("that name is reserved")
        return guest.title()

    @field_validator("deposit")
    @classmethod
    def to_cents(cls, deposit):
        return deposit * 100

    @field_validator("room")
    @classmethod
    def suite_needs_a_name(cls, room, info):
        assert room != "suite" or info.data["guest"] == "Ana", "The suite is Ana's"
        return room

    @model_validator(mode="after")
    def consistent(self):
        if self.pickup and not self.flight:
            raise ValueError("A pickup needs a flight")
        if self.check_out <= self.check_in:
            raise ValueError("Check-out must be after check-in")
        return self


def fill(source, *pairs):
    schema = load_schema([source])
    (name,) = schema.services
    resolver, belief, reasons = Resolver(datetime(2027, 3, 10)), Belief(), []
    for slot, words in pairs:
        act = Act(act="inform", service=name, slot=slot, value=words)
        belief, problems = reduce(schema, belief, [act], resolver.resolve, resolver.check)
        reasons += [problem.reason.splitlines()[0] for problem in problems]
        belief = Belief.model_validate_json(belief.model_dump_json())
    return {slot: held.value for slot, held in belief.state.get(name, {}).items()}, reasons


def test_a_field_validator_refuses_at_once_and_the_old_value_stays():
    values, reasons = fill(Stay, ("guestName", "ana lee"), ("guestName", "root"))
    assert (values, reasons) == ({"guestName": "Ana Lee"}, ["That name is reserved."])


def test_a_conversion_is_not_stored_since_the_call_would_repeat_it():
    assert fill(Stay, ("deposit", "20")) == ({"deposit": 20}, [])


def test_a_model_validator_does_not_wait_for_fields_that_it_does_not_use():
    values, reasons = fill(Stay, ("check_out", "2027-05-01"), ("check_in", "2027-05-03"))
    assert (values, reasons) == ({"check_out": "2027-05-01"}, ["Check-out must be after check-in."])


def test_a_field_validator_waits_for_the_field_that_it_reads():
    values, reasons = fill(Stay, ("room", "suite"), ("guestName", "bo"), ("guestName", "ana"))
    assert values == {"room": "suite", "guestName": "Ana"}
    assert len(reasons) == 1
    assert reasons[0].startswith("The suite is Ana's")


def test_a_rule_that_wants_an_optional_field_waits_until_the_call():
    dates = [("check_in", "may 1"), ("check_out", "may 3")]
    values, reasons = fill(Stay, *dates, ("pickup", True), ("guestName", "Ana"))
    assert (len(values), reasons) == (4, [])
    service = load_schema(Stay).services["Stay"]
    with pytest.raises(InvalidValueError, match=r"^A pickup needs a flight\.$"):
        arguments(service, "Stay", values)
    assert arguments(service, "Stay", values | {"flight": "X1"})["check_in"] == date(2027, 5, 1)


def test_a_list_may_be_short_for_now_but_never_long():
    values, reasons = fill(Stay, ("extras", ["cot"]), ("extras", list("abcd")))
    assert (values, reasons) == ({"extras": ["cot"]}, ["It can have at most 3 items."])


def test_validators_in_a_signature_and_in_its_nested_models():
    def even(number):
        if number % 2:
            raise ValueError("It must be even")
        return number

    def book(seats: Annotated[int, AfterValidator(even)], stay: Stay): ...

    values, reasons = fill(book, ("seats", "3"), ("stay.guestName", "root"), ("seats", "4"))
    assert (values, reasons) == ({"seats": 4}, ["It must be even.", "That name is reserved."])
