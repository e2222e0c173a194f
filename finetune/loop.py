"""The one training loop. A recipe supplies the batches, the loss and the measure on dev."""

import json
import shutil
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch
from accelerate import Accelerator
from peft import LoraConfig, inject_adapter_in_model
from safetensors.torch import save_file
from torch import Tensor, nn
from tqdm import tqdm
from transformers import T5ForConditionalGeneration

from kgdst_agent.finetune.speed import use_int8


@dataclass(frozen=True)
class Settings:
    """How to train, whatever the recipe."""

    steps: int
    learning_rate: float = 0.004
    """As a share of the size of each weight, since T5's matrices differ thirtyfold in scale."""
    warmup: int = 20
    decay: float = 0.3
    """The closing share of the steps, over which the rate falls to nothing."""
    rank: int = 16
    frozen_layers: int = 0
    """How many of the encoder's first layers get no adapter, and so need no gradients."""
    int8: bool = False
    seed: int = 0
    evaluate_every: int = 200
    save_every: int = 25


class Objective(Protocol):
    """What a recipe trains on."""

    def batches(self, step: int) -> Sequence[Any]:
        """The micro-batches of one step. They depend on the step alone, so a run can resume."""

    def loss(self, model: T5ForConditionalGeneration, batch: Any) -> Tensor: ...

    def evaluate(self, model: T5ForConditionalGeneration) -> dict[str, float]:
        """Measure on dev. The checkpoint with the highest `score` is kept."""


class Learner(nn.Module):
    """A T5 with its adapter. Its forward pass is the recipe's loss, which Accelerate can wrap."""

    def __init__(self, base: Path, settings: Settings, objective: Objective) -> None:
        super().__init__()
        self.objective = objective
        self.t5 = T5ForConditionalGeneration.from_pretrained(base, dropout_rate=0.0)
        frozen = "|".join(map(str, range(settings.frozen_layers))) or "none"
        layers = rf"(?!encoder\.block\.({frozen})\.).*\.(q|k|v|o|wi|wi_0|wi_1|wo)"
        config = LoraConfig(r=settings.rank, lora_alpha=2 * settings.rank, target_modules=layers)
        inject_adapter_in_model(config, self.t5)
        for layer in self.t5.modules():
            if type(getattr(layer, "act", None)).__name__ == "NewGELUActivation":
                layer.act = nn.GELU("tanh")  # The same function, in one kernel and not eight.

    def forward(self, batch: Any) -> Tensor:
        return self.objective.loss(self.t5, batch)

    def adapter(self) -> dict[str, Tensor]:
        return {name: p.data for name, p in self.t5.named_parameters() if p.requires_grad}

    def parameter_groups(self, rate: float) -> Iterable[dict[str, Any]]:
        for name, parameter in self.t5.named_parameters():
            if parameter.requires_grad:
                layer, _, part = name.partition(".lora_")
                base = self.t5.get_parameter(f"{layer}.base_layer.weight")
                size = 3 * parameter if part.startswith("A") else base
                yield {"params": [parameter], "lr": rate * size.square().mean().sqrt().item()}


def train(base: Path, objective: Objective, settings: Settings, folder: Path) -> None:
    """Train, or go on from the checkpoint in `folder`. Leave the best adapter and a log there."""
    accelerator = Accelerator()
    torch.manual_seed(settings.seed)
    learner = Learner(base, settings, objective)
    if settings.int8 and accelerator.device.type == "cpu":
        use_int8(learner.t5)
    groups = list(learner.parameter_groups(settings.learning_rate))
    rates = [group["lr"] for group in groups]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.0, fused=True)
    first, best = _resume(folder, learner, optimizer)
    model, optimizer = accelerator.prepare(learner, optimizer)

    steps = range(first + 1, settings.steps + 1)
    bar = tqdm(steps, "Training", settings.steps, initial=first, disable=None)
    for step in bar:
        started = time.perf_counter()
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * _schedule(step, settings)
        batches = objective.batches(step)[accelerator.process_index :: accelerator.num_processes]
        record = {"step": step, "loss": 0.0}
        for batch in batches:
            loss = model(batch) / len(batches)
            accelerator.backward(loss)
            record["loss"] += loss.item()
        accelerator.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        record["seconds"] = time.perf_counter() - started
        bar.set_postfix(loss=f"{record['loss']:.3f}")
        if not accelerator.is_main_process:
            continue
        if step % settings.evaluate_every == 0 or step == settings.steps:
            with torch.no_grad():
                record |= objective.evaluate(learner.t5)
            if record["score"] >= best:
                best = record["score"]
                _save_adapter(learner, folder / "adapter.safetensors")
        with (folder / "log.jsonl").open("a", encoding="utf-8") as log:
            print(json.dumps(record), file=log)
        if step % settings.save_every == 0 or step == settings.steps:
            state = {"adapter": learner.adapter(), "optimizer": optimizer.state_dict()}
            torch.save(state | {"step": step, "best": best}, folder / "checkpoint.tmp")
            shutil.move(folder / "checkpoint.tmp", folder / "checkpoint.pt")


def _schedule(step: int, settings: Settings) -> float:
    """Warm up, hold, then decay. Until the decay starts, a run can be given more steps."""
    remaining = (settings.steps - step + 1) / max(settings.decay * settings.steps, 1)
    return min(step / max(settings.warmup, 1), 1.0, remaining)


def _resume(folder: Path, learner: Learner, optimizer: torch.optim.Optimizer) -> tuple[int, float]:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "checkpoint.pt").exists():
        return 0, float("-inf")
    state = torch.load(folder / "checkpoint.pt", map_location="cpu", weights_only=True)
    learner.t5.load_state_dict(state["adapter"], strict=False)
    optimizer.load_state_dict(state["optimizer"])
    return state["step"], state["best"]


def _save_adapter(learner: Learner, file: Path) -> None:
    tensors = {name.replace(".default", ""): t.half() for name, t in learner.adapter().items()}
    save_file(tensors, file.with_suffix(".tmp"))
    shutil.move(file.with_suffix(".tmp"), file)
