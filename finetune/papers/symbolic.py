"""The examples and metrics of the symbolic paper, on SGD."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from math import prod
from random import Random

from kgdst_agent.dialogue.state import Belief, SlotValue
from kgdst_agent.finetune.datasets.sgd import SgdDialogue
from kgdst_agent.finetune.evaluation.gold import sgd_credit
from kgdst_agent.finetune.evaluation.report import Figure, Tally
from kgdst_agent.models.t5.whole_state import Generator, write
from kgdst_agent.prompts.states import State, conversation
from kgdst_agent.prompts.symbolic import (
    Account,
    Action,
    SymbolicOptions,
    SymbolicPrompt,
    as_actions,
)
from kgdst_agent.schema import Service


@dataclass(frozen=True)
class Case:
    """One service's view of one user turn."""

    dialogue: SgdDialogue
    end: int
    """How many messages have been said."""
    service: Service
    belief: Belief
    gold: dict[str, list[str]]
    is_frame: bool
    """Whether SGD scores this service here. If not, the user has just turned away from it."""

    def prompt(self, options: SymbolicOptions, random: Random) -> SymbolicPrompt:
        context = conversation(self.dialogue.messages[: self.end])
        return SymbolicPrompt(options, self.service, self.belief, context, random)

    @property
    def account(self) -> Account:
        """What the model should write."""
        state = {(self.service.name, slot): values[0] for slot, values in self.gold.items()}
        return Account(state, [self._actions(n) for n in range(self.end)], self._actions(self.end))

    def _actions(self, number: int) -> list[Action]:
        if number == len(self.dialogue.messages):
            return []
        queries = [
            Action("assistant", "query", intent)
            for service, intent in self.dialogue.calls[number]
            if service == self.service.name
        ]
        return queries + as_actions(self.service, self.dialogue.messages[number].acts or ())


def cases_of(dialogues: Iterable[SgdDialogue]) -> list[Case]:
    """A case for each gold frame, and one for each service in the turn that leaves it."""
    cases = []
    for dialogue in dialogues:
        ends = [end for end, message in enumerate(dialogue.messages, 1) if message.role == "user"]
        latest: dict[str, dict[str, list[str]]] = {}
        for end, frames, (exchange, _) in zip(
            ends, dialogue.states, dialogue.exchanges(), strict=True
        ):
            latest |= frames
            belief = Belief(tasks=exchange.belief.tasks)
            left = [task.service for task in belief.tasks[-1:] if task.service not in frames]
            for name in [*frames, *left]:
                service = dialogue.schema.services[name]
                cases.append(Case(dialogue, end, service, belief, latest[name], name in frames))
    return cases


def measure(
    model: Generator, options: SymbolicOptions, cases: Sequence[Case], seen: Container[str]
) -> dict[str, Figure]:
    prompts = [case.prompt(options, Random(0)) for case in cases]
    outputs = write(model, [prompt.ids(model.vocabulary) for prompt in prompts], options.max_output)
    tally = Tally()
    for case, prompt, (output, _) in zip(cases, prompts, outputs, strict=True):
        count(tally, case, prompt.read(output), "seen" if case.service.name in seen else "unseen")
    return tally.figures()


def count(tally: Tally, case: Case, found: Account | None, group: str) -> None:
    """Add a turn to UAAF1, AF1, JGA and SaF1. An output that did not parse earns nothing."""
    name, gold = case.dialogue.id, case.account
    expected, flagged = gold.is_undefined, bool(found and found.is_undefined)
    tally.add_f1(name, "uaaf1", expected and flagged, expected, flagged)
    tally.add(name, "af1", bool(found and _latest(found) == _latest(gold)))
    for suffix in ("", f" {group}") if case.is_frame else ():
        tally.add(name, f"jga{suffix}", _joint(case, found.state) if found else 0)
        tally.add(name, f"saf1{suffix}", bool(found and _essential(found) == _essential(gold)))


def _joint(case: Case, state: State) -> float:
    if {slot for _, slot in state} != case.gold.keys():
        return 0.0
    return prod(
        sgd_credit(case.service.slots[slot], case.gold[slot], SlotValue(value=text, text=text))
        for (_, slot), text in state.items()
    )


def _latest(account: Account) -> Counter[Action]:
    return Counter(action for actions in account.history[-2:] for action in actions)


def _essential(account: Account) -> set[Action]:
    return {action for action in account.next if action.act in ("query", "inform")}
