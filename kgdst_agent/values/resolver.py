"""Give each act's value the type of its slot, or refuse it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

from pydantic_core import to_jsonable_python

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.state import Mention, SlotValue
from kgdst_agent.errors import InvalidValueError
from kgdst_agent.schema import Service, Slot, rules
from kgdst_agent.schema.catalogue import Catalogue
from kgdst_agent.schema.validators import validate
from kgdst_agent.values.codes import find_codes, read_code
from kgdst_agent.values.context import Context
from kgdst_agent.values.emails import find_emails, read_email
from kgdst_agent.values.members import find_members, read_boolean, read_member, wording
from kgdst_agent.values.moments import find_moments, read_moment
from kgdst_agent.values.numbers import find_numbers, read_number

MAX_SPAN = 500
"""The most characters that may state one value, free text apart."""

_MOMENTS = ("date", "time", "datetime")
_QUOTED = re.compile(
    r"[\"\u201c]([^\"\u201c\u201d]+)[\"\u201d][.,!?]?|['\u2018`](.+)['\u2019`][.,!?]?", re.DOTALL
)


class Resolver:
    """Resolves the values of one exchange, against the moment and the time zone of `now`.

    Give the user's message as `said`. It tells words said afresh from words carried from a
    mention, and may hold the "tonight" that settles a bare hour.
    """

    def __init__(self, now: datetime, mentions: Sequence[Mention] = (), said: str = "") -> None:
        self.now, self.mentions, self.said = now, mentions, said

    def resolve(
        self, service: Service, slot: Slot, act: Act, known: Mapping[str, SlotValue]
    ) -> SlotValue:
        """Type an act's value, which for a list is one item. Raises `InvalidValueError`."""
        text = "" if act.value is None else str(act.value).strip()
        if not text:
            raise InvalidValueError("No value was given.")
        value = self._carried(service, slot, act, text)
        if value is None:
            own = [m for m in self.mentions if (m.service, m.slot) == (service.name, slot.name)]
            unsettled = own[-1].text if own and own[-1].value is None else ""
            said = self.said if act.role == "user" else ""
            context = Context(slot, self.now, service, known, said, unsettled)
            value = _read(act.value, text, context)
        if slot.kind == "enum" and act.role == "user":
            text = wording(value, self.said) or text
        if act.act != "remove":
            rules.check(slot, value)
            _check_tense(slot, value, self.now)
        return SlotValue(value=value, text=text, confidence=act.confidence)

    def check(
        self, service: Service, slot: Slot, value: Any, known: Mapping[str, SlotValue]
    ) -> Any:
        """Check a slot's whole value against its limits and the user's validators."""
        others = {
            name: held.value
            for name, held in known.items()
            if name != slot.name
            and name in service.slots
            and not held.dontcare
            # A value that this change makes stale has no say in it.
            and slot.name not in service.slots[name].depends_on
        }
        return validate(service, slot, rules.check(slot, value), others)

    def _carried(self, service: Service, slot: Slot, act: Act, text: str) -> Any:
        """What the same words meant earlier. Only days and times change their meaning."""
        is_read_back = act.act == "confirm"
        is_fresh = act.act == "offer" or text.casefold() in self.said.casefold()
        if slot.kind not in _MOMENTS or (is_fresh and not is_read_back):
            return None
        for mention in reversed(self.mentions):
            # A read-back repeats the slot's own value, while a user carries another slot's.
            is_own = (mention.service, mention.slot) == (service.name, slot.name)
            if mention.text.casefold() == text.casefold() and is_own == is_read_back:
                with suppress(InvalidValueError):
                    value = rules.restore(slot, mention.value)
                    # Pydantic would also make a date into its midnight.
                    if to_jsonable_python(value) == to_jsonable_python(mention.value):
                        return value
        return None


def candidates(slot: Slot, text: str, now: datetime) -> list[Any]:
    """The valid values for a slot that a message states. Free text and booleans have none."""
    valid = []
    with suppress(InvalidValueError):
        for value in dict.fromkeys(_find(text, Context(slot, now))):
            with suppress(InvalidValueError):
                rules.check(slot, value)
                _check_tense(slot, value, now)
                valid.append(value)
    return valid


def _check_tense(slot: Slot, value: Any, now: datetime) -> None:
    if slot.tense and (ahead := value.toordinal() - now.toordinal()):
        if ahead < 0 and slot.tense == "future":
            raise InvalidValueError("That day has passed.")
        if ahead > 0 and slot.tense == "past":
            raise InvalidValueError("That day has not come yet.")


def _find(text: str, context: Context) -> Sequence[Any]:
    slot = context.slot
    if slot.kind in _MOMENTS:
        return find_moments(text, context)
    if slot.kind in ("integer", "number"):
        return find_numbers(text, context)
    if slot.kind == "email":
        return find_emails(text)
    return find_codes(text, slot.pattern) if slot.pattern else find_members(text, slot)


def _read(value: Any, text: str, context: Context) -> Any:
    slot = context.slot
    if isinstance(value, list | tuple | set | dict):
        raise InvalidValueError("It must be a single value.")
    if slot.kind == "text":
        return _read_text(text, slot)
    if len(text) > MAX_SPAN:
        raise InvalidValueError("It is too long.")
    if slot.kind == "enum":
        return read_member(value, slot)
    if slot.kind == "boolean":
        return read_boolean(value)
    if slot.kind == "email":
        return read_email(text)
    if slot.kind not in _MOMENTS:
        return read_number(text, context) if isinstance(value, str) else rules.restore(slot, value)
    if isinstance(value, time) or type(value) is date:
        text = value.isoformat()[:10] if isinstance(value, date) else f"{value:%H:%M:%S}"
    try:
        return read_moment(text, context)
    except OverflowError:
        raise InvalidValueError("It is out of range.") from None


def _read_text(text: str, slot: Slot) -> str:
    quoted = _QUOTED.fullmatch(text)
    text = (quoted[1] or quoted[2]).strip() if quoted else text.rstrip(",; ")
    if not text:
        raise InvalidValueError("No value was given.")
    if slot.catalogue:
        entries = slot.catalogue
        return (entries if isinstance(entries, Catalogue) else Catalogue(entries)).snap(
            text[:MAX_SPAN]
        )
    return read_code(text, slot.pattern) if slot.pattern else text
