"""The assistant that `kgdst chat` runs by default: hotels in two made-up towns."""

from pathlib import Path
from typing import Any

from kgdst_agent.agent import Agent
from kgdst_agent.demo.hotels import Hotels

DOCS = Path(__file__).with_name("docs")

WELCOME = """\
This demo books hotels in Saltby and Fernwick, two made-up towns. Try:
  find me a hotel in Saltby
  the second one
  do they allow dogs?
  two nights from Friday, for 2 guests"""

QUESTIONS = {
    "ask.town": "Which town: Saltby or Fernwick?",
    "ask.check_in": "Which day do you arrive?",
    "ask.nights": "For how many nights?",
    "ask.guests": "For how many guests?",
}


def make_agent(
    docs: Path | None = None,
    model: Any = None,
    *,
    sessions: str | Path | None = ":memory:",
    bookings: str | Path = ":memory:",
) -> Agent:
    """The demo. By default it forgets its conversations and its bookings when it ends."""
    hotels = Hotels(bookings)
    functions = [hotels.find_hotels, hotels.book_room, hotels.list_bookings, hotels.cancel_booking]
    return Agent(functions, docs or DOCS, model, sessions=sessions, templates=QUESTIONS)
