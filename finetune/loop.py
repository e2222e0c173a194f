"""The one training loop. A recipe supplies the batches, the loss and the measure on dev."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from random import Random
from typing import Annotated, Any, Protocol

import torch
from accelerate import Accelerator
from peft import LoraConfig, inject_adapter_in_model
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.utils.data import DataLoader
from tqdm import tqdm
from transformers import T5ForConditionalGeneration

from kgdst_agent.errors import ModelError
from kgdst_agent.finetune.muon import Muon
from kgdst_agent.finetune.speed import fuse, use_int8
from kgdst_agent.models.t5.folder import ADAPTER
from kgdst_agent.models.t5.grounded import HEAD

CHECKPOINT, LOG = "checkpoint.pt", "log.jsonl"
STEPS_AHEAD = 8
"""The steps in a row whose batches one worker prepares."""
Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Settings:
    """How to train, whatever the recipe."""

    steps: PositiveInt
    learning_rate: PositiveFloat = 0.015
    """As a share of the size of each weight, since T5's matrices differ thirtyfold in scale."""
    warmup: NonNegativeInt = 20
    decay: Share = 0.3
    """The closing share of the steps, over which the rate falls to nothing."""
    rank: NonNegativeInt = 16
    """Of the LoRA adapter. At 0 there is none, and every weight is trained."""
    frozen_layers: NonNegativeInt = 0
    """How many of the encoder's first layers get no adapter, and so need no gradients."""
    int8: bool = False
    """On a CPU, multiply by the frozen weights in integers, unless bfloat16 is in use."""
    seed: int = 0
    evaluate_every: PositiveInt = 200
    save_every: PositiveInt = 25
    bfloat16: bool = False
    """Compute in bfloat16 if the device has instructions for it."""
    absolute_rate: bool = False
    """Give every weight `learning_rate` itself, as the papers do."""
    dropout: Share = 0.0
    muon: bool = False
    """Optimise an adapter with Muon, and not AdamW."""
    workers: NonNegativeInt = 0
    """Processes that prepare batches ahead, to keep a GPU busy. They need a system that forks."""


class Objective(Protocol):
    """What a recipe trains on. If it is a torch module, its weights are trained and kept too."""

    def batches(self, step: int) -> Sequence[Any]:
        """The micro-batches of one step. They depend on the step alone, so a run can resume."""

    def loss(self, model: T5ForConditionalGeneration, batch: Any) -> Tensor: ...

    def evaluate(self, model: T5ForConditionalGeneration) -> dict[str, float]:
        """Measure on dev. The checkpoint with the highest `score` is kept."""


class Learner:
    """A T5, and the weights of it and of the objective that are trained."""

    def __init__(
        self, base: Path, settings: Settings, objective: Objective, start: Path | None = None
    ) -> None:
        self.settings = settings
        self.t5 = T5ForConditionalGeneration.from_pretrained(
            base, dropout_rate=settings.dropout, use_safetensors=True
        )
        self.head = objective if isinstance(objective, nn.Module) else nn.Module()
        if start:
            self._continue_from(start)
        elif settings.rank:
            frozen = "|".join(map(str, range(settings.frozen_layers))) or "none"
            layers = rf"(?!encoder\.block\.({frozen})\.).*\.(q|k|v|o|wi|wi_0|wi_1|wo)"
            self._adapt(settings.rank, layers)
        fuse(self.t5)

    def adapter(self) -> dict[str, Tensor]:
        return {name: p.data for name, p in self.t5.named_parameters() if p.requires_grad}

    def parameter_groups(self) -> Iterator[dict[str, Any]]:
        for name, parameter in [*self.t5.named_parameters(), *self.head.named_parameters()]:
            if parameter.requires_grad:
                layer, _, part = name.partition(".lora_")
                like = 3 * parameter if part.startswith("A") else parameter
                if part.startswith("B"):
                    like = self.t5.get_parameter(f"{layer}.base_layer.weight")
                size = 1 if self.settings.absolute_rate else like.square().mean().sqrt().item()
                yield {"params": [parameter], "lr": self.settings.learning_rate * size}

    def save(self, folder: Path) -> None:
        """Write the weights as a model folder holds them."""
        # Half precision would round away much of what full fine-tuning adds to a weight.
        adapter = {
            name.replace(".default", ""): tensor.half() if ".lora_" in name else tensor
            for name, tensor in self.adapter().items()
        }
        for name, tensors in ((HEAD, self.head.state_dict()), (ADAPTER, adapter)):
            if tensors:
                with _replacing(folder / name) as draft:
                    save_file(tensors, draft)

    def _adapt(self, rank: int, layers: str | list[str]) -> None:
        config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=layers)
        inject_adapter_in_model(config, self.t5)

    def _continue_from(self, file: Path) -> None:
        """The adapter's own rank and layers take the place of those in the settings."""
        tensors = load_file(file)
        suffix = ".lora_A.weight"
        ranks = {n.removesuffix(suffix): len(t) for n, t in tensors.items() if n.endswith(suffix)}
        if ranks:
            self._adapt(max(ranks.values()), list(ranks))
            tensors = {n.replace(".weight", ".default.weight"): t for n, t in tensors.items()}
        if strays := self.t5.load_state_dict(tensors, strict=False).unexpected_keys:
            raise ModelError(f"{file} does not belong to its base, which has no {strays[0]}.")


def processes() -> Accelerator:
    """This process's place among those that were launched."""
    # Accelerate joins processes on CPUs only when told that there is no GPU.
    return Accelerator(cpu=not torch.accelerator.is_available())


def train(
    base: Path, objective: Objective, settings: Settings, folder: Path, start: Path | None = None
) -> None:
    """Train, or go on from the checkpoint in `folder`. Leave the best adapter and a log there.

    `start` is an adapter to continue from.
    """
    accelerator = processes()
    torch.manual_seed(settings.seed)
    learner = Learner(base, settings, objective, start)
    modules = nn.ModuleList([learner.t5, learner.head]).to(accelerator.device).train()
    if settings.int8 and accelerator.device.type == "cpu" and not _halves(settings, accelerator):
        use_int8(learner.t5)
    groups = list(learner.parameter_groups())
    rates = [group["lr"] for group in groups]
    optimizer = Muon(groups) if settings.muon and settings.rank else _adam(groups)
    gradient = _one_gradient([group["params"][0] for group in groups])
    first, best = _resume(folder, learner, optimizer)
    is_main = accelerator.is_main_process
    if is_main:
        _rewind_log(folder / LOG, first)

    steps = range(first + 1, settings.steps + 1)
    bar = tqdm(steps, "Training", settings.steps, initial=first, disable=None if is_main else True)
    started = time.perf_counter()
    for step, batches in zip(bar, _prepared(objective, steps, settings.workers), strict=True):
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * _schedule(step, settings)
        loss = _backward(learner, objective, step, batches, gradient, accelerator)
        norm = gradient.norm().item()
        if not norm < torch.inf:
            raise ModelError(f"Training diverged at step {step}. Lower the learning_rate.")
        gradient /= max(norm, 1.0)
        optimizer.step()
        if not is_main:
            continue
        record = {"step": step, "loss": loss, "seconds": time.perf_counter() - started}
        bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
        if step % settings.evaluate_every == 0 or step == settings.steps:
            modules.eval()
            with torch.no_grad(), _autocast(settings, accelerator):
                measures = objective.evaluate(learner.t5)
            modules.train()
            record |= measures
            if shown := [f"{name} {v:.4g}" for name, v in measures.items() if name != "score"]:
                tqdm.write(f"Step {step}, on dev: {', '.join(shown)}")
            if record["score"] >= best:
                best = record["score"]
                learner.save(folder)
        with (folder / LOG).open("a", encoding="utf-8") as log:
            print(json.dumps(record), file=log)
        if step % settings.save_every == 0 or step == settings.steps:
            weights = {"adapter": learner.adapter(), "head": learner.head.state_dict()}
            state = {**weights, "optimizer": optimizer.state_dict(), "step": step, "best": best}
            with _replacing(folder / CHECKPOINT) as draft:
                torch.save(state, draft)
        started = time.perf_counter()
    if is_main and not (folder / ADAPTER).exists():  # A resumed run was given no further steps.
        learner.save(folder)
    accelerator.wait_for_everyone()


def _prepared(objective: Objective, steps: range, workers: int) -> Iterator[Sequence[Any]]:
    """The micro-batches of each step."""
    if not workers:
        return map(objective.batches, steps)
    runs = [list(run) for _, run in groupby(steps, lambda step: (step - 1) // STEPS_AHEAD)]
    loader: DataLoader[Any] = DataLoader(
        runs,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=lambda run: [objective.batches(step) for step in run],
        num_workers=workers,
        multiprocessing_context="fork",
    )
    return chain.from_iterable(loader)


def _backward(
    learner: Learner,
    objective: Objective,
    step: int,
    batches: Sequence[Any],
    gradient: Tensor,
    accelerator: Accelerator,
) -> float:
    """Fill `gradient` with the mean over a step's micro-batches, and return their mean loss.

    Processes sum their gradients once a step. Unlike with DistributedDataParallel, they may take
    different numbers of micro-batches, or none, and a loss may leave some weights unused.
    """
    total = gradient.new_zeros(())
    gradient.zero_()
    for number in range(accelerator.process_index, len(batches), accelerator.num_processes):
        torch.manual_seed(Random(f"{learner.settings.seed} {step} {number}").getrandbits(32))
        with _autocast(learner.settings, accelerator):
            loss = objective.loss(learner.t5, batches[number]) / len(batches)
        loss.backward()
        total += loss.detach()
    if accelerator.num_processes > 1:
        gradient.copy_(accelerator.reduce(gradient, "sum"))
        total = accelerator.reduce(total, "sum")
    return total.item()


def _adam(groups: list[dict[str, Any]]) -> torch.optim.Optimizer:
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.0, fused=True)


def _one_gradient(parameters: Sequence[Tensor]) -> Tensor:
    """One tensor, of which each parameter's gradient is a part."""
    sizes = [parameter.numel() for parameter in parameters]
    whole = parameters[0].new_zeros(sum(sizes))
    for parameter, part in zip(parameters, whole.split(sizes), strict=True):
        parameter.grad = part.view_as(parameter)
    return whole


def _halves(settings: Settings, accelerator: Accelerator) -> bool:
    """Whether bfloat16 is wanted, and fast. Emulated, it is several times slower than float32."""
    if accelerator.device.type == "cuda":
        return settings.bfloat16 and torch.cuda.is_bf16_supported(including_emulation=False)
    has = torch.cpu.get_capabilities() if accelerator.device.type == "cpu" else {}
    return settings.bfloat16 and bool(has.get("avx512_bf16") or has.get("amx_bf16"))


def _autocast(settings: Settings, accelerator: Accelerator) -> AbstractContextManager[Any]:
    return torch.autocast(accelerator.device.type, torch.bfloat16, _halves(settings, accelerator))


def _schedule(step: int, settings: Settings) -> float:
    """Warm up, hold, then decay. Until the decay starts, a run can be given more steps."""
    remaining = (settings.steps - step + 1) / max(settings.decay * settings.steps, 1)
    return min(step / max(settings.warmup, 1), 1.0, remaining)


def _resume(folder: Path, learner: Learner, optimizer: torch.optim.Optimizer) -> tuple[int, float]:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / CHECKPOINT).exists():
        return 0, float("-inf")
    try:
        state = torch.load(folder / CHECKPOINT, map_location="cpu", weights_only=True)
        learner.t5.load_state_dict(state["adapter"], strict=False)
        learner.head.load_state_dict(state.get("head", {}))
        optimizer.load_state_dict(state["optimizer"])
    except Exception as error:  # Each layer of the file's format has errors of its own.
        raise ModelError(
            f"Cannot resume from {folder / CHECKPOINT}, which is damaged or of another model. "
            "Delete it to start again."
        ) from error
    return state["step"], state["best"]


def _rewind_log(file: Path, step: int) -> None:
    """Forget the steps after the checkpoint, which will be taken again. A step is a line."""
    lines = file.read_bytes().splitlines(keepends=True) if file.exists() else []
    with _replacing(file) as draft:
        draft.write_bytes(b"".join(lines[:step]))


@contextmanager
def _replacing(file: Path) -> Iterator[Path]:
    """A path to write to, so that a kill leaves either the old file or the new one."""
    yield file.with_suffix(".tmp")
    file.with_suffix(".tmp").replace(file)
