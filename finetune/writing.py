"""Loss, generation and batching for the formats in which T5 writes freely."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import GenerationConfig, T5ForConditionalGeneration

from kgdst_agent.finetune.answering import padded
from kgdst_agent.prompts.tokens import END, PAD, Vocabulary

CPU_TOKENS, GPU_TOKENS = 4_000, 64_000
"""How many tokens of prompts are read at once."""

Item = TypeVar("Item")
Rows = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Writer:
    """A T5 in training, with the methods that the runtime has."""

    model: T5ForConditionalGeneration
    vocabulary: Vocabulary

    def loss(self, prompts: Rows, targets: Sequence[str], max_tokens: int) -> Tensor:
        """The cross-entropy of each target, summed over its tokens and averaged over the batch."""
        ids = self._padded(prompts)
        labels = self._padded([[*self.vocabulary.ids(text), END][:max_tokens] for text in targets])
        shifted = torch.nn.functional.pad(labels[:, :-1], (1, 0), value=PAD)
        logits = self.model(ids, ids != PAD, decoder_input_ids=shifted, use_cache=False).logits
        losses = cross_entropy(
            logits.flatten(0, 1), labels.flatten(), ignore_index=PAD, reduction="sum"
        )
        return losses / len(prompts)

    def first_vectors(self, prompts: Rows) -> Tensor:
        """The encoder's last layer at the first token of each prompt."""
        parts = map(self._padded, self._parts(prompts))
        hidden = (self.model.encoder(ids, ids != PAD).last_hidden_state for ids in parts)
        return torch.cat([states[:, 0].float() for states in hidden])

    def generate(self, prompts: Rows, max_tokens: int) -> list[list[int]]:
        return [row for part in self._parts(prompts) for row in self._generate(part, max_tokens)]

    def _parts(self, prompts: Rows) -> list[Rows]:
        tokens = CPU_TOKENS if self.model.device.type == "cpu" else GPU_TOKENS
        return split(prompts, max(1, tokens // max(map(len, prompts))))

    def _generate(self, prompts: Rows, max_tokens: int) -> list[list[int]]:
        ids = self._padded(prompts)
        greedy = GenerationConfig(
            max_new_tokens=max_tokens,
            decoder_start_token_id=PAD,
            pad_token_id=PAD,
            eos_token_id=END,
        )
        rows = self.model.generate(ids, greedy, attention_mask=ids != PAD)[:, 1:].tolist()
        return [row[: row.index(END) + 1] if END in row else row for row in rows]

    def _padded(self, rows: Rows) -> Tensor:
        return padded(rows).to(self.model.device)


def draw(items: Sequence[Item], step: int, size: int, seed: int) -> list[Item]:
    """A step's share of an endless series of seeded shuffles."""
    places = (divmod(place, len(items)) for place in range((step - 1) * size, step * size))
    return [items[_order(len(items), seed, epoch)[place]] for epoch, place in places]


def split(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


@lru_cache(maxsize=2)
def _order(count: int, seed: int, epoch: int) -> list[int]:
    return Random(f"{seed} {epoch}").sample(range(count), count)
