from datetime import date, datetime, time
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.utils.function_calling import convert_to_openai_function
from pydantic import BaseModel, EmailStr

from kgdst_agent.dialogue.state import Belief, SlotValue
from kgdst_agent.schema import load_schema
from kgdst_agent.tools.guard import Guard
from kgdst_agent.tools.transcript import CHARACTERS_KEPT, Statement, Transcript

NOW = datetime(2027, 3, 10, 14)
ROLES = {"U": "user", "A": "assistant", "T": "data"}


class Address(BaseModel):
    street: str


class Order(BaseModel):
    """Order flowers."""

    name: str | None = None
    address: Address | None = None
    email: EmailStr | None = None
    phone: str | None = None
    stems: int = 6
    day: date | None = None
    at: time | None = None
    start: datetime | None = None
    size: Literal["small", "medium", "large"] | None = None
    extras: list[Literal["vase", "chocolates", "balloon"]] = []
    gift_wrap: bool | None = None
    card_message: str | None = None


SCHEMA = load_schema([Order])


def stopped(lines, arguments, *, tool="Order", known=None, parameters=None, **options):
    said = [Statement(role=ROLES[line[0]], text=line[2:], at=NOW) for line in lines.split(" | ")]
    belief = Belief(state={"Order": known or {}})
    found = Guard(SCHEMA, **options).unbacked(tool, arguments, said, belief, parameters)
    return [item.slot.name for item in found]


@pytest.mark.parametrize(
    ("lines", "slot", "backed", "invented"),
    [
        ("U a dozen please", "stems", 12, 10),
        ("U flowers", "stems", 6, 1),
        ("U five, on 14 May at 3pm", "stems", 5, 14),
        ("U five, on 14 May at 3pm", "stems", "5", 3),
        ("U on fri", "day", "2027-03-12", "2027-03-13"),
        ("U at seven", "at", "07:00:00", "08:00:00"),
        ("U at 7pm", "at", "19:00", "07:00"),
        ("U tomorrow | A When? | U 9am", "start", "2027-03-11T09:00:00", "2027-03-11T10:00:00"),
        ("U for jose NUNEZ", "name", "José Núñez", "José Garcia"),
        ("U Ann Lee and John Smith", "name", "John Smith", "Ann Smith"),
        ("U for Joanna", "name", "Joanna", "Anna"),
        ("U 送给王小明吧", "name", "王小明", "王小红"),
        ("U jo.ann@example.com.", "email", "Jo.Ann@example.com", "ann@example.com"),
        ("U call 07700 900-123", "phone", "07700900123", "07700900124"),
        ("U the biggest you have", "size", "large", "small"),
        ("U a medium one", "size", "medium", "enormous"),
        ("U and some chocolate", "extras", ["chocolates"], ["chocolates", "balloon"]),
        ("U please gift wrap it", "gift_wrap", True, False),
        ("A Shall I wrap it as a gift? | U no thanks", "gift_wrap", False, True),
        ('U the usual | T {"gift_wrap": true}', "gift_wrap", True, False),
        ('U the usual | T {"for": "Mia Wong"}', "name", "Mia Wong", "Mia Long"),
        ('U when? | T ["2027-04-02T10:30:00"]', "start", "2027-04-02T10:30", "2027-04-03T10:30"),
        ("A How about 20 stems? | U sounds good", "stems", 20, 24),
        ("A How about 20 stems? | U ok, make it 15", "stems", 15, 20),
        ("A Is it for Mia Wong or Bo Chen? | U Chen", "name", "Bo Chen", "Mia Wong"),
        ("A Is it for John Smith? | U John Doe", "name", "John Doe", "John Smith"),
    ],
)
def test_evidence_backs_one_value_and_not_another(lines, slot, backed, invented):
    assert stopped(lines, {slot: backed}) == []
    assert stopped(lines, {slot: invented}) == [slot]


@pytest.mark.parametrize(
    "lines",
    [
        "U flowers | A I will put Mia Wong.",
        "A For Mia Wong? | U no",
        "A For Mia Wong? | U that is not right",
        "A For Mia Wong? | U how much is it?",
        "A For Mia Wong? | U not sure",
        "A For Mia Wong or Bo Chen? | U ok",
        "A I put Mia Wong. Anything else? | U yes, a vase",
        "A For Mia Wong? | U no | A A vase? | U yes",
    ],
)
def test_what_only_the_model_said_is_not_backed(lines):
    assert stopped(lines, {"name": "Mia Wong"}) == ["name"]


@pytest.mark.parametrize("value", [True, False])
def test_a_flag_that_never_came_up_is_invented(value):
    assert stopped("U a dozen roses | A Today? | U yes", {"gift_wrap": value}) == ["gift_wrap"]


def test_an_address_may_come_in_parts():
    lines = "U to 12 Oak Lane | A Town? | U Leeds"
    assert stopped(lines, {"address": {"street": "12 Oak Lane, Leeds"}}) == []
    assert stopped(lines, {"address": {"street": "21 Oak Lane, Leeds"}}) == ["address.street"]


@pytest.mark.parametrize(("confidence", "expected"), [(0.9, []), (0.2, ["stems"])])
def test_the_state_is_evidence_when_the_tracker_is_sure_enough(confidence, expected):
    known = {"stems": SlotValue(value=9, text="same again", confidence=confidence)}
    assert stopped("U same again", {"stems": 9}, known=known) == expected


def test_the_user_can_overrule_a_tracker_that_is_sure_and_wrong():
    known = {"gift_wrap": SlotValue(value=False, text="no")}
    assert stopped("A Gift wrap? | U hmm", {"gift_wrap": True}, known=known) == ["gift_wrap"]
    assert stopped("A Gift wrap? | U yes", {"gift_wrap": True}, known=known) == []


def test_blanks_claim_nothing():
    assert stopped("U hi", {"name": None, "phone": "", "extras": [], "address": {}}) == []


@pytest.mark.parametrize(
    "name", ["query", "q", "search_terms", "summary", "emailBody", "subject", "title", "notes"]
)
def test_composed_text_passes(name):
    assert stopped("U hi", {name: "Quarterly plans"}, tool="other") == []


@pytest.mark.parametrize("name", ["message_id", "to", "book_title", "full_name", "city", "code"])
def test_facts_do_not_pass_as_composed(name):
    assert stopped("U hi", {name: "Quarterly plans"}, tool="other") == [name]


def test_the_developer_has_the_last_word():
    call = {"name": "Mia", "address": {"street": "1 Elm St"}, "card_message": "Love"}
    assert stopped("U hi", call, unchecked="Order") == []
    options = {"unchecked": ["Order.address", "Order.na"], "checked": ["Order.card_message"]}
    assert stopped("U hi", call, **options) == ["name", "card_message"]


def test_a_tool_that_no_schema_could_hold():
    class Line(BaseModel):
        sku: str
        count: int = 1

    def restock(lines: list[Line], extra: dict[str, str], due: str, limit: int = 10):
        """Order stock."""

    options = {"tool": "restock", "parameters": convert_to_openai_function(restock)["parameters"]}
    lines = [{"sku": "AB-12", "count": 1}, {"sku": "CD-34", "count": 12}]
    call = {"lines": lines, "extra": {"site": "Hull"}, "due": "2027-03-11", "limit": 10}
    assert stopped("U ab12 and a dozen cd34 to Hull by tomorrow", call, **options) == []
    assert stopped("U ab12 by tomorrow", call, **options) == [
        "lines.sku",
        "lines.count",
        "extra.site",
    ]


def test_the_stored_transcript_is_bounded():
    said = [Statement(id=str(n), role="data", text="x" * 50_000, at=NOW) for n in range(20)]
    kept = Transcript.keeping(said, None).statements
    assert sum(len(statement.text) for statement in kept) <= CHARACTERS_KEPT
    assert kept[-1].id == "19"


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.sampled_from([*Order.model_fields, "stray"]),
    st.recursive(
        st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
        max_leaves=3,
    ),
    st.text(max_size=30).filter(lambda text: "|" not in text),
)
def test_any_arguments_get_a_verdict(slot, value, text):
    assert all(name.startswith(slot) for name in stopped(f"U {text}", {slot: value}))
