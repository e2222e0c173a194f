"""Two sets of real functions to talk to, and a way to talk to them."""

import datetime as dt
from typing import Annotated, Literal, get_args
from uuid import uuid4
from zoneinfo import ZoneInfo

from pydantic import EmailStr, Field

from kgdst_agent.dialogue.acts import Act, ActName
from kgdst_agent.schema import DependsOn, load_schema, read_only
from kgdst_agent.tracker import Tracker

NOW = dt.datetime(2027, 3, 10, 14, 0, tzinfo=ZoneInfo("Europe/London"))


def book_table(guests: Annotated[int, Field(ge=1, le=12)], time: dt.time, date: dt.date):
    """Book a table at the restaurant."""
    if guests == 11:
        raise ValueError("No table seats eleven")
    return {"booking_ref": "T-17"}


def cancel_booking(booking_ref: str):
    """Cancel a table booking."""


def sign_up(name: str, email: EmailStr):
    """Sign up for the newsletter."""


def order_pizza(
    size: Literal["small", "large"], toppings: list[Literal["ham", "olives", "onion", "peppers"]]
):
    """Order a pizza."""


def order_shoes(shoe_size: int, item_number: Annotated[int, Field(le=999)]):
    """Order a pair of shoes from the catalogue."""


@read_only
def get_weather(city: str):
    """Get the weather in a city."""
    return f"It is raining in {city}"


@read_only
def find_hotels(city: str):
    """Search for hotels in a city."""
    hotels = [("Grand Plaza", 210), ("Blue Inn", 120), ("Oak House", 150), ("Nook Hostel", 40)]
    rows = [{"name": name, "price": price, "phone": f"555-0{price}"} for name, price in hotels]
    return {"Leeds": rows, "York": rows[1:2]}.get(city, [])


def book_hotel(hotel: str, nights: int, parking: bool):
    """Reserve a room in a hotel."""


def book_taxi(pickup_place: str, destination: str):
    """Book a taxi."""


def book_haircut(city: str, salon: Annotated[str, DependsOn("city")], date: dt.date):
    """Book a haircut at one of our salons."""


def send_parcel(
    sender: str,
    recipient: str,
    street: str,
    town: str,
    postcode: Annotated[str, Field(pattern=r"^\d{5}$")],
    weight: float,
):
    """Send a parcel."""


def track_parcel(postcode: Annotated[str, Field(pattern=r"^\d{5}$")]):
    """Get alerts about parcels that are on their way to a postcode."""


def leave_review(review: str):
    """Leave a review."""


def transfer_money(amount: Annotated[float, Field(gt=0, le=500)], recipient: str):
    """Send money to someone."""
    if recipient == "Mallory":
        return {"error": "That account is frozen"}
    return None


def report_lost_card(card: Literal["debit", "credit"]):
    """Report a lost or stolen card."""


def apply_for_loan(monthly_income: int, monthly_expenses: int):
    """Apply for a personal loan."""


def get_statements(name: str, email: EmailStr):
    """Subscribe to statements by email."""


def activate_card(code: Annotated[str, Field(pattern=r"^\d{4}$")]):
    """Activate a new card with the four-digit code."""


@read_only
def get_exchange_rate(currency: Literal["euro", "dollar", "yen"]):
    """Look up today's exchange rate."""
    return {"rate": 1.17}


@read_only
def list_savings_plans(term: Literal["short", "long"]):
    """List the savings plans on offer."""
    rows = [{"plan": "Easy Saver", "fee": 3}, {"plan": "Gold Bond", "fee": 9}]
    return rows if term == "short" else rows[1:]


def open_savings(plan: str, deposit: int, overdraft_fee_cap: int | None = None):
    """Open a savings account."""


def set_alerts(events: list[Literal["deposits", "withdrawals", "logins"]]):
    """Turn on text alerts for account events."""


def book_appointment(
    city: str, branch: Annotated[str, DependsOn("city")], date: dt.date, time: dt.time
):
    """Book an appointment at a branch."""


def open_ticket(ticket_text: str):
    """Open a support ticket."""


def join_bank(first_name: str, surname: str, age: int, dependants: int, employer: str, salary: int):
    """Become a customer of the bank."""


WORLDS = {
    "town": [
        *(book_table, cancel_booking, sign_up, order_pizza, order_shoes, get_weather, find_hotels),
        *(book_hotel, book_taxi, book_haircut, send_parcel, track_parcel, leave_review),
    ],
    "bank": [
        *(transfer_money, report_lost_card, apply_for_loan, get_statements, activate_card),
        *(get_exchange_rate, list_savings_plans, open_savings, set_alerts, book_appointment),
        *(open_ticket, join_bank),
    ],
}
PAGES = {
    "town": {
        "parking.md": "# Parking\n\nParking is free for customers at every salon.",
        "blue-inn.md": "# Blue Inn\n\n## Dogs\n\nDogs are allowed in the garden rooms.",
        "oak-house.md": "# Oak House\n\n## Dogs\n\nDogs are not allowed, except guide dogs.",
    },
    "bank": {
        "access.md": "# Wheelchair access\n\nEvery branch has wheelchair access and a ramp.",
        "fees.md": "# Transfer fees\n\nTransfers to other banks cost nothing.",
    },
}


def to_acts(labels, service=None):
    """Read "start book_table; guests=4; add toppings=ham; size~large; negate" as a model's acts.

    `~` gives a value of which the model is unsure, and "in NAME" changes the service.
    """
    acts = []
    for label in filter(None, labels.split("; ")):
        head, _, value = label.replace("~", "=").partition("=")
        verb, _, name = head.partition(" ") if " " in head or not value else ("inform", "", head)
        service = name if verb in ("start", "in") else service
        if verb == "start":
            acts.append(Act(act="inform_intent", service=service, value=name))
        elif verb in get_args(ActName):
            fields = {"slot": name or None, "value": value or None}
            acts.append(
                Act(act=verb, service=service, confidence=0.3 if "~" in label else 1, **fields)
            )
    return acts


class Chat:
    """One session. `labels` are what a scripted model reads in a message."""

    def __init__(self, agent):
        self.agent, self.session = agent, uuid4().hex

    def say(self, text, labels="", now=NOW, **options):
        if hasattr(self.agent.tracker.model, "script"):
            self.agent.tracker.model.script[text] = to_acts(labels)
        return self.agent.respond(text, self.session, now, **options)


def values(reply, service=None):
    """The active task's values, as JSON."""
    state = reply.turn.model_dump(mode="json")["state"]
    held = state.get(service or reply.turn.active.service, {})
    return {name: slot["value"] for name, slot in held.items()}


class Labelled(Tracker):
    """A tracker for messages that are their own labels. It loads no model, so it can be forked."""

    def __init__(self, functions):
        self.schema, self.model, self.documents = load_schema(functions), None, None

    def step(self, previous, assistant, user, *, assistant_acts=None, now=None):
        acts = [*assistant_acts, *to_acts(user)]
        changes = {"turn": previous.turn + 1, "acts": acts, "out_of_scope": "undefined" in user}
        return self.apply(previous, acts, now).model_copy(update=changes)
