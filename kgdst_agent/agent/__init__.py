"""The assistant: it hears a turn, decides, calls your functions and words a reply."""

from kgdst_agent.agent.agent import Agent
from kgdst_agent.agent.answers import Answer
from kgdst_agent.agent.moves import Decision, Move
from kgdst_agent.agent.phrases import Phrases
from kgdst_agent.agent.policy import Policy
from kgdst_agent.agent.reply import Call, Entry, Reply
from kgdst_agent.agent.situation import Situation

__all__ = [
    "Agent",
    "Answer",
    "Call",
    "Decision",
    "Entry",
    "Move",
    "Phrases",
    "Policy",
    "Reply",
    "Situation",
]
