"""The loss and the measures for the shipped model's format."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import T5ForConditionalGeneration

from kgdst_agent.finetune.sheets import Example
from kgdst_agent.prompts.tokens import PAD

SHEETS_PER_BATCH = 4
"""On average: a batch holds more short sheets than long ones."""


def decisions(model: T5ForConditionalGeneration, batch: Sequence[Example]) -> tuple[Tensor, Tensor]:
    """Score each decision of a batch over the tokens that it allows. Return logits and targets."""

    def padded(rows: Sequence[Sequence[int]], filler: int) -> Tensor:
        tensors = [torch.tensor(row, device=model.device) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=filler)

    prompts = padded([example.prompt for example in batch], PAD)
    question = padded([example.question for example in batch], -1)
    sees = (question[:, :, None] == question[:, None, :]).tril()
    encoded = model.encoder(input_ids=prompts, attention_mask=prompts != PAD).last_hidden_state
    hidden = model.decoder(
        input_ids=padded([example.decoder for example in batch], PAD),
        attention_mask=torch.where(sees, 0.0, -1e9)[:, None],
        encoder_hidden_states=encoded,
        encoder_attention_mask=prompts != PAD,
        use_cache=False,
    ).last_hidden_state

    targets = [(row, *target) for row, example in enumerate(batch) for target in example.targets]
    rows, places, tokens, allowed = zip(*targets, strict=True)
    candidates = padded(allowed, PAD)
    logits = model.lm_head.weight[candidates] @ hidden[list(rows), list(places), :, None]
    right = [options.index(token) for token, options in zip(tokens, allowed, strict=True)]
    masked = logits.squeeze(-1).masked_fill(candidates == PAD, -torch.inf)
    return masked, torch.tensor(right, device=model.device)


def answer_loss(model: T5ForConditionalGeneration, batch: Sequence[Example]) -> Tensor:
    """Every decision weighs the same, however many sheets its batch has room for."""
    return cross_entropy(*decisions(model, batch), reduction="sum") / SHEETS_PER_BATCH


def measure(model: T5ForConditionalGeneration, examples: Sequence[Example]) -> dict[str, float]:
    """The loss per sheet, and the percentage of sheets with every answer right."""
    total = {"loss": 0.0, "right": 0.0}
    for batch in by_length(examples, len(examples) // SHEETS_PER_BATCH or 1):
        logits, targets = decisions(model, batch)
        right = (logits.argmax(-1) == targets).split([len(example.targets) for example in batch])
        total["loss"] += cross_entropy(logits, targets, reduction="sum").item()
        total["right"] += 100 * sum(bool(sheet.all()) for sheet in right)
    return {name: total[name] / len(examples) for name in total}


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
