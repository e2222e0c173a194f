"""Read exchanges with a T5 that was trained on the `ifst` format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.exchange import Exchange, Reading
from kgdst_agent.dialogue.turn import Usage
from kgdst_agent.models.t5.runtime import Runtime
from kgdst_agent.models.t5.whole_state import changes, messages_of, write
from kgdst_agent.prompts.states import conversation
from kgdst_agent.prompts.symbolic import (
    ABOUT_INTENTS,
    ABOUT_NO_SERVICE,
    UNDEFINED,
    Account,
    SymbolicOptions,
    SymbolicPrompt,
)
from kgdst_agent.schema import Service

MAX_SERVICES = 3
"""How many services are tried for a turn that is undefined in each."""

# The others need values, which the format gives only as the state.
_PASSED_ON = {
    "user": {"inform_intent", "request", "affirm", "negate", "request_alts", *ABOUT_NO_SERVICE},
    "assistant": {"request", "offer_intent", "notify_success", "notify_failure"},
}


@dataclass(frozen=True)
class _Pass:
    """One service's reading of an exchange."""

    prompt: SymbolicPrompt
    output: str
    usage: Usage
    account: Account | None

    @property
    def claims(self) -> bool:
        """Whether the user did something in this service."""
        said = self.account.history[-1] if self.account else ()
        return any(a.subject != UNDEFINED and a.act not in ABOUT_NO_SERVICE for a in said)


class SymbolicReader:
    """Reads the active service first. As in the paper, an undefined action sends it to the next."""

    history = None

    def __init__(self, runtime: Runtime, options: SymbolicOptions) -> None:
        self.runtime, self.options = runtime, options

    def read(self, exchanges: Sequence[Exchange]) -> list[Reading]:
        passes: list[list[_Pass]] = [[] for _ in exchanges]
        while due := [
            (done, self._prompt(exchange, service))
            for exchange, done in zip(exchanges, passes, strict=True)
            for service in _candidates(exchange)[len(done) :][:1]
            if not done or _is_unexplained(done)
        ]:
            ids = [prompt.ids(self.runtime.vocabulary) for _, prompt in due]
            outputs = write(self.runtime, ids, self.options.max_output)
            for (done, prompt), (output, usage) in zip(due, outputs, strict=True):
                done.append(_Pass(prompt, output, usage, prompt.read(output)))
        return list(map(_reading, exchanges, passes))

    def _prompt(self, exchange: Exchange, service: Service) -> SymbolicPrompt:
        context = conversation(messages_of(exchange))
        return SymbolicPrompt(self.options, service, exchange.belief, context, Random(0))


def _candidates(exchange: Exchange) -> list[Service]:
    active = exchange.belief.active and exchange.belief.active.service
    services = [found.service for found in exchange.knowledge]
    return sorted(services, key=lambda service: service.name != active)[:MAX_SERVICES]


def _is_unexplained(passes: Sequence[_Pass]) -> bool:
    """When two services share a turn, each sees the other's part as undefined."""
    account = passes[-1].account
    return bool(account and account.is_undefined) and sum(one.claims for one in passes) < 2


def _reading(exchange: Exchange, passes: Sequence[_Pass]) -> Reading:
    acts = [act for one in passes for act in _acts(exchange, one)]
    return Reading(
        [*acts, Act(act="undefined")] if passes and _is_unexplained(passes) else acts,
        prompt="\n\n".join(one.prompt.text for one in passes),
        output="\n".join(one.output for one in passes),
        usage=sum((one.usage for one in passes), Usage()),
        unreadable=any(one.account is None for one in passes),
    )


def _acts(exchange: Exchange, one: _Pass) -> Iterator[Act]:
    if one.account is None or (one.account.is_undefined and not one.claims):
        return
    service, history = one.prompt.service, one.account.history
    is_read = exchange.assistant and exchange.assistant_acts is None
    actions = [action for row in history[-2 if is_read else -1 :] for action in row]
    for role, name, subject in actions:
        if name in _PASSED_ON[role] and subject != UNDEFINED:
            about = {"value" if name in ABOUT_INTENTS else "slot": subject or None}
            yield Act.model_validate({"act": name, "service": service.name, "role": role} | about)
    # Starting a finished task again empties it, while the state that the model wrote goes on.
    starts = any(action.act == "inform_intent" for action in actions)
    yield from changes(exchange, [service], one.account.state, restate=starts)
