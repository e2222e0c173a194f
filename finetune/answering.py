"""The loss and the measures for the shipped model's format."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import T5ForConditionalGeneration

from kgdst_agent.finetune.sheets import Example
from kgdst_agent.models.t5 import runtime
from kgdst_agent.prompts.tokens import PAD


class Sheets(NamedTuple):
    """A batch of examples as tensors. The last four have a row for each decision."""

    prompts: Tensor
    decoder: Tensor
    question: Tensor
    vocabulary: Tensor
    """The tokens that any decision allows. `allowed` holds places in it."""
    sheet: Tensor
    place: Tensor
    allowed: Tensor
    right: Tensor


def padded(rows: Sequence[Sequence[int]], filler: int = PAD) -> Tensor:
    return torch.from_numpy(runtime.padded(rows, filler))


def stacked(batch: Sequence[Example]) -> Sheets:
    targets = [(row, *target) for row, example in enumerate(batch) for target in example.targets]
    rows, places, tokens, allowed = zip(*targets, strict=True)
    vocabulary, candidates = padded(allowed).unique(return_inverse=True)
    return Sheets(
        padded([example.prompt for example in batch]),
        padded([example.decoder for example in batch]),
        padded([example.question for example in batch], -1),
        vocabulary,
        torch.tensor(rows),
        torch.tensor(places),
        candidates,
        torch.tensor(
            [options.index(token) for token, options in zip(tokens, allowed, strict=True)]
        ),
    )


def decisions(model: T5ForConditionalGeneration, batch: Sheets) -> tuple[Tensor, Tensor]:
    """Score each decision of a batch over the tokens that it allows. Return logits and targets."""
    batch = Sheets(*(tensor.to(model.device) for tensor in batch))
    sees = (batch.question[:, :, None] == batch.question[:, None, :]).tril()
    is_text = batch.prompts != PAD
    hidden = model.decoder(
        input_ids=batch.decoder,
        attention_mask=torch.where(sees, 0.0, -1e9)[:, None],
        encoder_hidden_states=model.encoder(batch.prompts, is_text).last_hidden_state,
        encoder_attention_mask=is_text,
        use_cache=False,
    ).last_hidden_state
    with torch.autocast(model.device.type, enabled=False):
        head = model.lm_head.weight[batch.vocabulary]
        logits = (hidden[batch.sheet, batch.place].float() @ head.T).gather(1, batch.allowed)
    return logits.masked_fill(batch.vocabulary[batch.allowed] == PAD, -torch.inf), batch.right


def measure(model: T5ForConditionalGeneration, batches: Sequence[Sheets]) -> dict[str, float]:
    """The loss per sheet, and the percentage of sheets with every answer right."""
    loss, wrong, count = 0.0, 0, sum(len(batch.prompts) for batch in batches)
    for batch in batches:
        logits, targets = decisions(model, batch)
        loss += cross_entropy(logits, targets, reduction="sum").item()
        wrong += len(batch.sheet[(logits.argmax(-1) != targets).cpu()].unique())
    return {"loss": loss / count, "right": 100 * (1 - wrong / count)}


def by_length(examples: Sequence[Example], count: int) -> list[list[Example]]:
    """Make up to `count` batches of equal work, of like examples, which need little padding."""

    def size(example: Example) -> int:
        return len(example.prompt) + len(example.decoder)

    batches: list[list[Example]] = [[] for _ in range(count)]
    total, done = sum(map(size, examples)), 0
    for example in sorted(examples, key=size):
        batches[(2 * done + size(example)) * count // (2 * total)].append(example)
        done += size(example)
    return [batch for batch in batches if batch]
