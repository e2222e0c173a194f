"""Tell text that a model is meant to write from facts that it must be given."""

from typing import Any

import regex

from kgdst_agent.prompts.wording import words
from kgdst_agent.schema import Slot

_WRITTEN = regex.compile(
    r"(quer(y|ie)|q|search|keyword|term|question|prompt|sql|expression|command|script|regex"
    r"|summar(y|ie)|description|desc|detail|explanation|reason|reasoning|rationale|justification"
    r"|thought|instruction|issue|problem|complaint|feedback|review|topic|input"
    r"|message|msg|body|text|content|subject|title|headline|caption|note|memo|comment|remark"
    r"|reply|response|answer|draft|translation|post|tweet|markdown|html|todo)s?"
)
_FACT = regex.compile(
    r"(name|surname|address|street|city|town|country|postcode|zip|location|place|id|identifier"
    r"|number|no|code|ref|reference|key|token|password|phone|email|url|account|user|username"
    r"|recipient|to|from|cc|bcc)(e?s)?"
)
_WORK = regex.compile(r"\b(book|film|movie|song|track|album|show|episode|game|job)s?\b")
_ASKS_TO_WRITE = regex.compile(
    r"\b(free[- ](text|form)|summar\w+|in your own words|search (query|terms?|string)"
    r"|describ\w+|description|compose\w*|natural language|source code|(python|sql) (code|query))\b"
    r"|^why\b"
)
PROSE = 8
"""The number of words from which a text of no known purpose is taken for prose."""


def is_composed(slot: Slot, value: Any) -> bool:
    """Whether an argument is free text, going by its name, then its description, then its value."""
    if slot.kind != "text" or slot.pattern or slot.catalogue or not isinstance(value, str):
        return False
    name, description = words(slot.name), slot.description.casefold()
    head = name.rpartition(" ")[2]
    if head in ("title", "titles") and _WORK.search(f"{name} {description}"):
        return False
    if _WRITTEN.fullmatch(head):
        return True
    if head == "code" and regex.search(r"\w\(|\n|\w = ", value):
        return True  # A program, not a discount.
    if _FACT.fullmatch(head):
        return False
    is_prose = sum(word.islower() for word in value.split()) >= PROSE
    return is_prose or bool(_ASKS_TO_WRITE.search(description))
