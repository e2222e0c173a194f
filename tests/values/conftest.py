from datetime import datetime

import pytest

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.state import SlotValue
from kgdst_agent.schema import Service, Slot
from kgdst_agent.values import Resolver

WEDNESDAY = datetime(2027, 3, 10, 14)


def _read(slot, words, *, old=None, beside=(), now=WEDNESDAY, service="task", **options):
    """Resolve words for a slot or a kind. `beside` pairs earlier slots with their values."""
    slot = Slot("x", slot) if isinstance(slot, str) else slot
    held = [*beside, (slot, old)]
    known = {s.name: SlotValue(value=v, text=str(v)) for s, v in held if v is not None}
    task = Service(service, "", {s.name: s for s, _ in held}, {})
    return Resolver(now, **options).resolve(task, slot, Act(act="inform", value=words), known).value


@pytest.fixture(scope="session")
def read():
    return _read
