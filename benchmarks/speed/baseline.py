"""The usual T5 tracker: it reads the schema and the whole history, and writes the whole state.

Only its time is measured. It decodes as many tokens as the right state has, so it is not trained.
"""

from collections.abc import Iterator

from kgdst_agent.finetune.datasets.sgd import SgdDialogue
from kgdst_agent.models.t5.folder import FLAN_T5_BASE
from kgdst_agent.models.t5.runtime import Decoding, Runtime
from kgdst_agent.prompts.tokens import END, PAD


def full_history_turns(dialogue: SgdDialogue, runtime: Runtime) -> Iterator[tuple[list[int], int]]:
    """For each user turn, the prompt and the length of the output. It is told the services."""
    services = [dialogue.schema.services[name] for name in dialogue.services]
    text = " ".join(
        f"{slot.name}: {slot.description} {' '.join(slot.members)};"
        for service in services
        for slot in service.slots.values()
        if service.takes(slot.name)
    )
    states, state = iter(dialogue.states), {}
    for message in dialogue.messages:
        text += f" [{message.role}] {message.content}"
        if message.role == "user":
            state |= next(states)
            output = "; ".join(f"{s}={v[0]}" for known in state.values() for s, v in known.items())
            yield [*runtime.vocabulary.ids(text), END], len(runtime.vocabulary.ids(output)) + 1


class InTransformers:
    def __init__(self) -> None:
        from transformers import T5ForConditionalGeneration

        self.model = T5ForConditionalGeneration.from_pretrained(FLAN_T5_BASE.locate()).eval()

    def __call__(self, prompt: list[int], length: int) -> None:
        import torch

        with torch.inference_mode():
            self.model.generate(
                torch.tensor([prompt]), min_new_tokens=length, max_new_tokens=length
            )


def on_our_runtime(runtime: Runtime, prompt: list[int], length: int) -> None:
    decoding, token = Decoding(runtime, runtime.encode([prompt])), PAD
    for _ in range(length):
        token = int(runtime.logits(decoding.feed([[(0, token)]])).argmax())
