"""The tracker: from messages to a typed state."""

import asyncio
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from kgdst_agent.dialogue.actions import next_actions
from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.conversation import Conversation, moment, restored
from kgdst_agent.dialogue.exchange import Exchange, Reading
from kgdst_agent.dialogue.messages import Dialogue, to_messages
from kgdst_agent.dialogue.reducer import reduce
from kgdst_agent.dialogue.state import Belief
from kgdst_agent.dialogue.turn import Passage, Trace, Turn
from kgdst_agent.knowledge.choosing import Retrieval, retrieval_for
from kgdst_agent.models import ModelSource, load_model
from kgdst_agent.schema import load_schema
from kgdst_agent.values import Resolver

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

    from kgdst_agent.documents import Documents
    from kgdst_agent.tools.middleware import TrackerMiddleware


class Tracker:
    """Tracks conversations about one schema. It keeps none of them, so threads can share it.

    Args:
        schema: A path, or a list of Pydantic models, functions, LangChain tools or OpenAI tools.
        model: A T5 folder, a GGUF file, `openai:NAME` or a LangChain chat model. By default the
            shipped T5, with which no conversation leaves the machine.
        docs: A folder of documents, searched when a turn is out of scope.
        catalogues: The known values of text slots, by `slot` or `function.slot`.
        examples: Labelled dialogues, of which an LLM is shown the most similar turns.
        escalate_to: A larger model that reads the turns of which `model` is unsure.
        chroma: The URL of a Chroma server. By default indexes are kept in the user's cache.
        retrieval: What picks the functions and slots to read: the `sentence` encoder, the T5's own
            `joint` one, or `none`, which reads them all. By default the model's card says.
    """

    def __init__(
        self,
        schema: Any,
        model: ModelSource = None,
        docs: str | os.PathLike[str] | None = None,
        *,
        catalogues: Mapping[str, Any] | None = None,
        examples: Any = None,
        escalate_to: ModelSource = None,
        chroma: str | None = None,
        retrieval: Retrieval | None = None,
    ) -> None:
        self.schema = load_schema(schema, catalogues)
        self.model = load_model(model)
        self._retrieve = retrieval_for(self.schema, self.model, retrieval, chroma)
        if escalate_to is not None:
            from kgdst_agent.models.escalation import Escalation

            self.model = Escalation(self.model, load_model(escalate_to))
        if examples is not None:
            from kgdst_agent.knowledge.examples import with_examples

            self.model = with_examples(self.model, examples, chroma)
        self.documents: Documents | None = None
        if docs is not None:
            from kgdst_agent import documents

            self.documents = documents.Documents(docs, chroma=chroma)

    def track(
        self,
        messages: Any,
        previous: Turn | None = None,
        now: datetime | str | None = None,
        services: Sequence[str] | None = None,
    ) -> Turn:
        """Return the state after the last user turn.

        Args:
            messages: OpenAI-style dicts or LangChain messages.
            previous: An earlier result for this conversation. Only the newer messages are read.
            now: When the user is speaking, in their time zone. By default, this machine's time.
            services: Track only these.
        """
        last = restored(self.schema, previous)
        for turn in self.track_turns(messages, last, now, services):
            last = turn
        return last

    async def atrack(
        self,
        messages: Any,
        previous: Turn | None = None,
        now: datetime | str | None = None,
        services: Sequence[str] | None = None,
    ) -> Turn:
        """`track`, in a thread, so that the event loop goes on."""
        return await asyncio.to_thread(self.track, messages, previous, now, services)

    def track_turns(
        self,
        messages: Any,
        previous: Turn | None = None,
        now: datetime | str | None = None,
        services: Sequence[str] | None = None,
    ) -> Iterator[Turn]:
        """As `track`, but yield the state after each user turn."""
        conversation = Conversation(self.schema, to_messages(messages), previous, now, services)
        return (turn for _, turn in self._run([conversation]))

    def track_batch(self, dialogues: Iterable[Dialogue | Mapping[str, Any]]) -> list[list[Turn]]:
        """Track whole dialogues side by side, which is faster. Return each one's turns."""
        conversations = [
            Conversation(self.schema, dialogue.messages, None, dialogue.now, dialogue.services)
            for dialogue in map(Dialogue.of, dialogues)
        ]
        turns: list[list[Turn]] = [[] for _ in conversations]
        for number, turn in self._run(conversations):
            turns[number].append(turn)
        return turns

    def step(
        self,
        previous: Turn | None,
        assistant: str,
        user: str,
        *,
        assistant_acts: Sequence[Act] | None = None,
        now: datetime | None = None,
    ) -> Turn:
        """Read one exchange, for a caller that keeps no list of messages."""
        messages = [
            {
                "role": "assistant",
                "content": assistant,
                "acts": assistant_acts and [*assistant_acts],
            },
            {"role": "user", "content": user},
        ]
        unmarked = previous and previous.model_copy(update={"cursor": Turn().cursor})
        return self.track(messages, unmarked, now)

    def apply(self, previous: Turn, acts: Sequence[Act], now: datetime | None = None) -> Turn:
        """Change the state without a model, as when the application sets or clears a slot."""
        before = restored(self.schema, previous)
        after = self._reduced(before, acts, now)
        return before.model_copy(
            update={name: getattr(after, name) for name in after.model_fields_set}
        )

    def as_tool(self, **options: Any) -> "BaseTool":
        """A LangChain tool that tells an agent the state of its conversation."""
        from kgdst_agent.tools.tool import make_tool

        return make_tool(self, **options)

    def as_middleware(self, **options: Any) -> "TrackerMiddleware":
        """LangChain middleware that tracks each turn and stops calls with invented arguments."""
        from kgdst_agent.tools.middleware import TrackerMiddleware

        return TrackerMiddleware(self, **options)

    def _run(self, conversations: Sequence[Conversation]) -> Iterator[tuple[int, Turn]]:
        """Advance the conversations a turn at a time, so the model reads them together."""
        history = self.model.history
        if self.documents and history is not None:
            history = max(history, self.documents.history)
        while due := {
            number: replace(exchange, knowledge=self._retrieve(exchange))
            for number, conversation in enumerate(conversations)
            if (exchange := conversation.next_exchange(history))
        }:
            for number, reading in zip(due, self.model.read([*due.values()]), strict=True):
                yield number, conversations[number].advance(self._turn(due[number], reading))

    def _turn(self, exchange: Exchange, reading: Reading) -> Turn:
        acts = [*(exchange.assistant_acts or ()), *reading.acts]
        turn = self._reduced(
            exchange.belief, [] if reading.unreadable else acts, exchange.now, exchange.user
        )
        turn.acts, turn.usage, turn.unreadable = acts, reading.usage, reading.unreadable
        turn.out_of_scope = any(act.act == "undefined" and act.role == "user" for act in acts)
        turn.documents = self._passages(exchange, turn) if turn.out_of_scope else []
        retrieved = [
            f"{found.service.name} ({found.score:.2f}): {', '.join(s.name for s in found.slots)}"
            for found in exchange.knowledge
        ]
        turn.trace = Trace(retrieved=retrieved, prompt=reading.prompt, output=reading.output)
        return turn

    def _reduced(
        self, before: Belief, acts: Sequence[Act], now: datetime | None, said: str = ""
    ) -> Turn:
        resolver = Resolver(moment(now), before.mentions, said)
        after, problems = reduce(self.schema, before, acts, resolver.resolve, resolver.check)
        return Turn(**dict(after), problems=problems, next_actions=next_actions(self.schema, after))

    def _passages(self, exchange: Exchange, turn: Turn) -> list[Passage]:
        if self.documents is None:
            return []
        about = [mention.text for mention in reversed(turn.mentions)]
        recent = [exchange.assistant, *(message.content for message in exchange.history[::-1])]
        return self.documents.search(exchange.user, about, recent=recent)
