"""The shipped model's format: one prompt for a service, and a question for each of its slots.

The encoder reads the prompt once. The decoder answers all the questions side by side, so a turn
takes as many steps as its longest value has tokens, and each value has a probability of its own.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kgdst_agent.dialogue.acts import Act, ActName, Role
from kgdst_agent.dialogue.exchange import Exchange, Grounding
from kgdst_agent.dialogue.state import Belief, Mention, SlotValue
from kgdst_agent.prompts.answers import Choice, Item, Keyword, Question, spell
from kgdst_agent.prompts.tokens import END, PAD, Tokens, Vocabulary
from kgdst_agent.prompts.wording import clip, label, member_label, template, words
from kgdst_agent.schema import Service, Slot

EARLIER_WHEN_ACTIVE, EARLIER_WHEN_NEW = 4, 8
"""How many earlier values are shown. Most are carried over as a task starts."""

REPLIES: dict[str, ActName] = {
    "other": "undefined",
    "cancel": "cancel",
    "yes": "affirm",
    "no": "negate",
    "select": "select",
    "more": "request_alts",
    "thanks": "thank_you",
    "end": "goodbye",
}
KIND_WORDS = {"integer": "count", "datetime": "date and time", "boolean": "yes, no"}


@dataclass(frozen=True)
class Sheet:
    """A prompt with its questions."""

    service: Service
    text: str
    ids: tuple[int, ...]
    questions: Sequence[Question]


class QuestionFormat:
    """Renders an exchange as a sheet, and translates between acts and answers."""

    name = "questions"

    def __init__(self, vocabulary: Vocabulary, neighbours: int = 0) -> None:
        """A prompt names the tasks of up to `neighbours` other retrieved services."""
        self.vocabulary, self.neighbours = vocabulary, neighbours

    def render(self, exchange: Exchange, grounding: Grounding) -> Sheet:
        belief, service = exchange.belief, grounding.service
        known = belief.state.get(service.name, {})
        elsewhere = (
            belief.active if belief.active and belief.active.service != service.name else None
        )
        earlier = _earlier(belief, service, EARLIER_WHEN_NEW if elsewhere else EARLIER_WHEN_ACTIVE)
        others = [g.service for g in exchange.knowledge if g.service.name != service.name]
        schema = template("questions.jinja").render(
            neighbours=sorted({i for s in others[: self.neighbours] for i in [*s.intents][:2]}),
            intents=[(i, _status(belief, service, name)) for name, i in service.intents.items()],
            slots=[
                (s, _kinds(grounding, s), _shown(s, known.get(s.name))) for s in grounding.slots
            ],
            elsewhere=elsewhere.intent if elsewhere and elsewhere.is_open else None,
            earlier=earlier,
        )
        ids, tokens, mark = self.vocabulary.ids, self.vocabulary.tokens, self.vocabulary.mark
        assistant, user = tokens(exchange.assistant), tokens(exchange.user)
        remembered = [tokens(text) for text in _copyable(service, known, earlier)]
        questions = [
            *self._about_the_turn(service),
            *(self._about_slot(grounding, s, assistant, user, remembered) for s in grounding.slots),
        ]
        said = (mark, *ids("Assistant:"), *assistant.ids) if assistant.ids else ()
        heard = f"Assistant: {assistant.text}\n" if assistant.ids else ""
        return Sheet(
            service,
            f"{schema}{heard}User: {user.text}",
            (*ids(schema), *said, mark, *ids("User:"), *user.ids, END),
            questions,
        )

    def _about_the_turn(self, service: Service) -> list[Question]:
        names = service.intents if len(service.intents) > 1 else ()
        intents = [Choice(self.vocabulary.ids(words(name)), name) for name in names]
        task = [
            self._keyword("done", "assistant", "notify_success"),
            self._keyword("failed", "assistant", "notify_failure"),
            self._keyword("offer", "assistant", "offer_intent", intents),
            self._keyword("start", "user", "inform_intent", intents, is_last=True),
        ]
        replies = [self._keyword(word, "user", act) for word, act in REPLIES.items()]
        return [Question(self._cue("Task"), task), Question(self._cue("User"), replies)]

    def _about_slot(
        self,
        grounding: Grounding,
        slot: Slot,
        assistant: Tokens,
        user: Tokens,
        remembered: list[Tokens],
    ) -> Question:
        choices = self._choices(slot, grounding.choices(slot), f"{user.text} {assistant.text}")
        proposed: Sequence[Choice | Tokens] = choices or [assistant, *remembered]
        given: Sequence[Choice | Tokens] = choices or [user, assistant, *remembered]
        keywords = [
            self._keyword("asked", "assistant", "request"),
            self._keyword("offer", "assistant", "offer", proposed, repeats=True),
            self._keyword("confirm", "assistant", "confirm", proposed, repeats=slot.is_list),
            self._keyword("told", "assistant", "inform", proposed),
            self._keyword("what", "user", "request", is_last=True),
        ]
        if grounding.service.takes(slot.name):
            keywords += [
                self._keyword("any", "user", "dontcare", is_last=True),
                self._keyword("clear", "user", "clear", is_last=not slot.is_list),
            ]
            if slot.is_list:
                keywords += [
                    self._keyword("=", "user", "add", given, repeats=True),
                    self._keyword("not", "user", "remove", given, repeats=True),
                ]
            else:
                keywords += [self._keyword("=", "user", "inform", given, is_last=True)]
        if not assistant.ids:
            keywords = [keyword for keyword in keywords if keyword.role == "user"]
        return Question(self._cue(clip(words(slot.name), 10)), keywords, slot.name)

    def _choices(self, slot: Slot, members: Sequence[Any], said: str) -> list[Choice]:
        """Members with the same tokens, as in Chinese, count only if they were said."""
        choices = [Choice(self.vocabulary.tokens(member_label(slot, m)).ids, m) for m in members]
        uses = Counter(choice.ids for choice in choices)
        return [c for c in choices if uses[c.ids] == 1 or label(c.value) in said]

    def _cue(self, text: str) -> tuple[int, ...]:
        return (PAD, *self.vocabulary.ids(text))

    def _keyword(
        self,
        word: str,
        role: Role,
        act: ActName,
        values: Sequence[Choice | Tokens] = (),
        **flags: bool,
    ) -> Keyword:
        (token,) = self.vocabulary.ids(word)
        return Keyword(token, role, act, values, **flags)

    def spell(self, question: Question, acts: Sequence[Act]) -> list[int] | None:
        """The tokens that say what `acts` hold for a question, up to but without the end token.

        It is `None` if one of their values cannot be copied from the prompt.
        """
        ids: list[int] = []
        for keyword in question.keywords:
            matching = [
                act
                for act in acts
                if (act.role, act.act) == (keyword.role, keyword.act)
                and question.slot in (None, act.slot)
            ]
            for act in matching if keyword.repeats else matching[:1]:
                item = spell(keyword, act.value, self.vocabulary.separator)
                if item is None:
                    return None
                ids += item
            if matching and keyword.is_last:
                break
        return ids


def to_act(service: Service, question: Question, item: Item) -> Act:
    """Turn an item of an answer into the act that it stands for."""
    keyword, value = item.keyword, item.value
    if keyword.act.endswith("_intent") and value is None:
        value = next(iter(service.intents))
    return Act(
        act=keyword.act,
        service=None if keyword.act == "undefined" else service.name,
        slot=question.slot,
        value=value,
        role=keyword.role,
        confidence=round(item.probability, 4),
    )


def _status(belief: Belief, service: Service, intent: str) -> str:
    task = belief.task(service.name, intent)
    if task is None or task.status == "cancelled":
        return "new"
    if task.status == "done":
        return "done"
    return "open" if task == belief.active else "paused"


def _kinds(grounding: Grounding, slot: Slot) -> list[str]:
    kinds = ["list"] if slot.is_list else []
    if slot.kind == "enum":
        return kinds + [clip(member_label(slot, member), 8) for member in grounding.choices(slot)]
    if slot.catalogue:
        return kinds + [clip(value, 8) for value in grounding.values.get(slot.name, ())[:3]]
    if slot.pattern:
        return [*kinds, "code"]
    return kinds if slot.kind == "text" else [*kinds, KIND_WORDS.get(slot.kind, slot.kind)]


def _items(slot: Slot, known: SlotValue) -> list[Any]:
    """A known value's parts: members as the schema has them, anything else as it was said."""
    if slot.is_list:
        return list(known.value)
    return [known.value if slot.choices else known.text]


def _shown(slot: Slot, known: SlotValue | None) -> str:
    if known is None:
        return ""
    return (
        "any"
        if known.dontcare
        else ", ".join(member_label(slot, item) for item in _items(slot, known))
    )


def _earlier(belief: Belief, service: Service, count: int) -> list[Mention]:
    """The latest values of other services, which the user may carry over to this one."""
    seen = {known.text for known in belief.state.get(service.name, {}).values()}
    mentions = {
        mention.text: mention
        for mention in belief.mentions
        if mention.text not in seen and (mention.service != service.name or not seen)
    }
    return list(mentions.values())[-count:]


def _copyable(service: Service, known: dict[str, SlotValue], earlier: list[Mention]) -> list[str]:
    """The texts outside the exchange that a value may be copied from, the newest first."""
    own = [
        str(item)
        for name, value in known.items()
        if not value.dontcare and not service.slots[name].choices
        for item in _items(service.slots[name], value)
    ]
    return [mention.text for mention in reversed(earlier)] + own
