"""IFST, the format of "Symbolic Dialogue for general Domain State Tracking" (Nguyen et al.)."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, PositiveInt

from kgdst_agent.dialogue.acts import EDITS, Act, Role
from kgdst_agent.dialogue.state import Belief
from kgdst_agent.prompts.states import NOTHING, Params, State, fit, numbers, write_pairs
from kgdst_agent.prompts.tokens import Vocabulary
from kgdst_agent.prompts.wording import words
from kgdst_agent.schema import Intent, Service

UNDEFINED = "undefined information"
# How each act reads. `{}` stands for its slot's symbol or its intent's name.
WORDING: dict[Role, dict[str, str]] = {
    "user": {
        **{"inform": "user inform {}", "request": "user request {}"},
        **{"inform_intent": "user want to {}", "affirm": "user agree", "negate": "user deny"},
        **{"select": "user select the offer", "request_alts": "user ask for another offer"},
        **{"thank_you": "user thank", "goodbye": "user say goodbye"},
    },
    "assistant": {
        **{"inform": "inform {}", "request": "request {}", "confirm": "confirm {}"},
        **{"offer": "offer user {}", "offer_intent": "offer user to {}", "query": "query {} api"},
        **{"notify_success": "notify success", "notify_failure": "notify failure"},
        **{"inform_count": "inform number of items", "req_more": "ask if more is needed"},
        **{"goodbye": "goodbye user"},
    },
}
ABOUT_INTENTS = frozenset({"inform_intent", "offer_intent", "query"})
ABOUT_NO_SERVICE = frozenset({"thank_you", "goodbye", "req_more"})
_OUTPUT = re.compile(r"\s*\[states\](.*)\[history\](.*)\[nextacts\](.*)")


class SymbolicOptions(BaseModel):
    """What training and inference must agree on. A model folder stores it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    tags: bool = True
    """Show `[dependencies]` and `[targetacts]`."""
    randomise: bool = True
    """Draw the symbols' ids and order afresh for each example."""
    act_history: PositiveInt | None = None
    """How many of the latest messages the output gives the acts of. `None` is all of them."""
    max_tokens: PositiveInt = 2048
    max_output: PositiveInt = 512


class Action(NamedTuple):
    """An act without its value: what the paper calls a behaviour."""

    role: Role
    act: str
    subject: str = ""
    """A slot, an intent or `UNDEFINED`."""


@dataclass(frozen=True)
class Account:
    """What the model writes."""

    state: State
    history: Sequence[Sequence[Action]]
    """The actions of each message, the user's latest one last."""
    next: Sequence[Action]

    @property
    def is_undefined(self) -> bool:
        return any(action.subject == UNDEFINED for action in self.history[-1])


def actions_of(service: Service) -> list[Action]:
    """The closed list of what either side can do in a service."""
    arguments = list(filter(service.takes, service.slots))
    actions = []
    for role, wordings in WORDING.items():
        for act, wording in wordings.items():
            subjects = list(service.intents if act in ABOUT_INTENTS else service.slots)
            if act == "confirm" or (role, act) in (("user", "inform"), ("assistant", "request")):
                subjects = arguments
            subjects = [*subjects, UNDEFINED] if act in ("inform", "request") else subjects
            actions += [Action(role, act, s) for s in (subjects if "{}" in wording else [""])]
    return actions


def as_actions(service: Service, acts: Iterable[Act]) -> list[Action]:
    """A message's acts as one service sees them. Each act of another service is undefined."""
    own, elsewhere = [], []
    for act in acts:
        name = "inform" if act.act in EDITS else act.act
        if act.service == service.name or name in ABOUT_NO_SERVICE:
            own.append(
                Action(act.role, name, act.value if name in ABOUT_INTENTS else act.slot or "")
            )
        else:
            elsewhere.append(
                Action(act.role, "request" if name == "request" else "inform", UNDEFINED)
            )
    known = set(actions_of(service))
    named = (action if action in known else action._replace(subject="") for action in own)
    return [action for action in dict.fromkeys(named) if action in known] + elsewhere


class SymbolicPrompt:
    """One service's prompt for a turn, which can write an account as symbols and read one back."""

    def __init__(
        self,
        options: SymbolicOptions,
        service: Service,
        belief: Belief,
        context: str,
        random: Random,
    ) -> None:
        """`belief` is the one before the turn, and names the target."""
        self.options, self.service, self.context = options, service, context
        slots, actions = list(service.slots.values()), actions_of(service)
        drawn = random if options.randomise else None
        if drawn:
            drawn.shuffle(slots)
            drawn.shuffle(actions)
        self._params = Params([(service, slot) for slot in slots], numbers(len(slots), drawn), "p")
        self._symbols = {
            action: f"{'u' if action.role == 'user' else 's'}{number}"
            for action, number in zip(actions, numbers(len(actions), drawn), strict=False)
        }
        parts = [f"[params] {self._params.describe()}"]
        parts += [
            f"[useracts] {self._describe('user')}",
            f"[sysacts] {self._describe('assistant')}",
        ]
        if options.tags:
            task = belief.task(service.name)
            targets = [task.intent] if task else service.intents
            rules = (rule for intent in service.intents.values() for rule in self._rules(intent))
            queries = self._row(Action("assistant", "query", name) for name in targets)
            parts += [f"[dependencies] {'; '.join(rules)}", f"[targetacts] {queries}"]
        self.head = " ".join([*parts, "[conversation]"])

    @property
    def text(self) -> str:
        return f"{self.head} {self.context}"

    def ids(self, vocabulary: Vocabulary) -> tuple[int, ...]:
        return fit(vocabulary, self.head, self.context, self.options.max_tokens)

    def write(self, account: Account) -> str:
        history = "; ".join(map(self._row, account.history[-(self.options.act_history or 0) :]))
        state, following = self._params.write(account.state), self._row(account.next)
        return f"[states] {state} [history] {history} [nextacts] {following}"

    def read(self, output: str) -> Account | None:
        """The account that an output gives, or `None` if it does not parse."""
        match = _OUTPUT.fullmatch(output)
        state = self._params.read(match[1]) if match else None
        if not match or state is None:
            return None
        known = {symbol: action for action, symbol in self._symbols.items()}
        rows = [
            [symbol.strip() for symbol in row.split(",") if symbol.strip() != NOTHING]
            for row in [*match[2].split(";"), match[3]]
        ]
        if any(symbol not in known for row in rows for symbol in row):
            return None
        *history, following = [[known[symbol] for symbol in row] for row in rows]
        return Account(state, history, following)

    def _describe(self, role: Role) -> str:
        pairs = [(self._symbols[a], self._wording(a)) for a in self._symbols if a.role == role]
        return write_pairs(pairs, "=")

    def _wording(self, action: Action) -> str:
        symbol = self._params.symbols.get((self.service.name, action.subject), action.subject)
        subject = words(action.subject) if action.act in ABOUT_INTENTS else symbol
        return WORDING[action.role][action.act].format(subject)

    def _rules(self, intent: Intent) -> Iterator[str]:
        """What must come before an intent's query: its required slots, and a yes if it acts."""
        given = [Action("user", "inform_intent", intent.name)]
        given += [Action("user", "inform", slot) for slot in intent.required]
        if not intent.read_only:
            confirms = [Action("assistant", "confirm", slot) for slot in intent.required]
            if confirms:
                yield f"{self._row(given)} -> {self._row(confirms)}"
            given = [*(confirms or given), Action("user", "affirm")]
        yield f"{self._row(given)} -> {self._row([Action('assistant', 'query', intent.name)])}"

    def _row(self, actions: Iterable[Action]) -> str:
        return ", ".join(self._symbols[action] for action in actions) or NOTHING
