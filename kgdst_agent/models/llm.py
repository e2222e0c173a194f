"""What Llama, hosted and LangChain models share: one prompt, fitted to a budget, and one check."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

import regex

from kgdst_agent.dialogue.exchange import Exchange, Reading
from kgdst_agent.dialogue.turn import Usage
from kgdst_agent.errors import ModelError
from kgdst_agent.prompts.llm import Example, Prompt
from kgdst_agent.prompts.llm_acts import parse

_KEY = regex.compile(r"\bsk-[\w*.-]+|(?<=Bearer )\S+|(?<=://)[^/\s]+(?=@)|(?<=key=)[^&\s]+")


class LanguageModel(ABC):
    """A model that reads an exchange by following instructions."""

    history = 0

    def __init__(self, budget: int) -> None:
        self.budget = budget
        """The most tokens that a prompt may take."""
        self.examples: Callable[[Exchange], Sequence[Example]] | None = None
        """Finds labelled turns like a given one, the most similar first."""

    def read(self, exchanges: Sequence[Exchange]) -> list[Reading]:
        prompts = (Prompt.of(e, self.examples(e) if self.examples else ()) for e in exchanges)
        return [self._read(self._fitted(prompt)) for prompt in prompts]

    @abstractmethod
    def write(self, system: str, user: str) -> str:
        """Answer in free text, as when phrasing a reply."""

    @abstractmethod
    def _read(self, prompt: Prompt) -> Reading: ...

    @abstractmethod
    def _fits(self, prompt: Prompt) -> bool: ...

    def _fitted(self, whole: Prompt) -> Prompt:
        for prompt in whole.shrinking():
            if self._fits(prompt):
                return prompt
        size = len(whole.exchange.assistant) + len(whole.exchange.user)
        raise ModelError(
            f"An exchange of {size:,} characters and its service do not fit in a prompt of "
            f"{self.budget:,} tokens. Shorten the message, or give the model a larger `budget`."
        )


def read_output(prompt: Prompt, output: str, usage: Usage) -> Reading:
    """Make a reading of text that no grammar has constrained."""
    acts = parse(prompt, output)
    text = f"{prompt.system}\n{prompt.user}"
    return Reading(acts or [], text, output, usage, unreadable=acts is None)


def without_secrets(text: object, secrets: Iterable[str]) -> str:
    """A provider's message as one short, printable line that holds no key."""
    line = str(text)
    for secret in filter(None, secrets):
        line = line.replace(secret, "***")
    line = " ".join("".join(c if c.isprintable() else " " for c in line).split())
    return str(_KEY.sub("***", line))[:300].rstrip(".")
