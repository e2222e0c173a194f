"""Acts: what each side did with a message. Every model returns these."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Role = Literal["user", "assistant"]
ActName = Literal[
    "inform_intent",
    "offer_intent",
    "affirm_intent",
    "negate_intent",
    "inform",
    "add",
    "remove",
    "clear",
    "dontcare",
    "request",
    "offer",
    "confirm",
    "affirm",
    "negate",
    "select",
    "request_alts",
    "cancel",
    "inform_count",
    "notify_success",
    "notify_failure",
    "req_more",
    "thank_you",
    "goodbye",
    "undefined",
]

EDITS = frozenset({"inform", "add", "remove", "clear", "dontcare"})
"""The acts with which a user changes a slot."""

PLEASANTRIES = frozenset({"thank_you", "goodbye"})


class Act(BaseModel):
    """One thing done by one side. An act about an intent names it in `value`."""

    model_config = ConfigDict(frozen=True)

    act: ActName
    service: str | None = None
    slot: str | None = None
    value: Any = None
    """An enum member, a boolean, or words from the conversation that are not yet resolved."""
    role: Role = "user"
    confidence: float = 1.0
