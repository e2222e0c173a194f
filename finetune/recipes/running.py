"""Run a recipe into a model folder: start it, resume it, or refuse to overwrite it."""

import gc
from pathlib import Path
from typing import Any, Literal

import torch
import transformers
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from kgdst_agent.errors import StorageError
from kgdst_agent.finetune.loop import CHECKPOINT, LOG, processes, train
from kgdst_agent.finetune.recipes.recipe import Job, Recipe
from kgdst_agent.models.t5.folder import ADAPTER, CARD
from kgdst_agent.models.t5.grounded import HEAD, KNOWLEDGE

RECORD, LOCK = "recipe.json", "training.lock"


class Record(BaseModel):
    """The contents of `recipe.json`: what a folder was trained with."""

    version: Literal[1] = 1
    recipe: str
    data: Path
    options: dict[str, Any]

    def differences(self, other: "Record") -> list[str]:
        """What keeps one run from going on as the other. The number of steps does not."""
        ours, theirs = (
            r.options | {"recipe": r.recipe, "data": str(r.data)} for r in (self, other)
        )
        names = [name for name in ours if ours[name] != theirs.get(name) and name != "steps"]
        return [f"{name} {ours[name]}" for name in (["recipe"] if "recipe" in names else names)]


def run_recipe(recipe: Recipe, data: Path, out: Path, *, overwrite: bool = False) -> str:
    """Train into `out`, going on from any checkpoint there. Return what to tell the user."""
    record = Record(
        recipe=type(recipe).__name__.lower(), data=data.resolve(), options=recipe.options()
    )
    _check(out, record, overwrite)
    job, accelerator = recipe.prepare(data), processes()
    accelerator.wait_for_everyone()
    lock = FileLock(out / LOCK, blocking=False)
    try:
        if accelerator.is_main_process:
            lock.acquire()
            for name in (CARD, CHECKPOINT, ADAPTER, HEAD, KNOWLEDGE, LOG) if overwrite else ():
                (out / name).unlink(missing_ok=True)
            for name, text in {RECORD: record.model_dump_json(indent=2), **job.files}.items():
                (out / name).write_text(text, encoding="utf-8")
        accelerator.wait_for_everyone()
        _train(job, recipe, out)
        if not accelerator.is_main_process:
            return ""
        job.card.write(out)  # The card comes last, so only a finished folder loads.
        (out / CHECKPOINT).unlink()
        (out / LOCK).unlink(missing_ok=True)
    except Timeout as error:
        raise StorageError(f"Another run is training into {out}. Choose another --out.") from error
    except OSError as error:
        raise StorageError(f"Cannot write to {out}: {error.strerror or error}.") from error
    finally:
        lock.release()
    review = f"{job.review(out)}\n" if job.review else ""
    return f"{review}Saved the model. Use it with --model {out}"


def _train(job: Job, recipe: Recipe, out: Path) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_flush_denormal(True)  # Tiny gradients otherwise take a CPU's slow path.
    gc.freeze()  # The data stays to the end, so the collector need not walk it again and again.
    try:
        train(job.card.base.locate(), job.objective, recipe.settings, out, job.start)
    finally:
        gc.unfreeze()
        torch.set_flush_denormal(False)


def _check(out: Path, record: Record, overwrite: bool) -> None:
    if not out.exists() or (out.is_dir() and all(file.name == LOCK for file in out.iterdir())):
        return
    try:
        earlier = Record.model_validate_json((out / RECORD).read_bytes())
    except (OSError, ValidationError) as error:
        raise StorageError(
            f"{out} exists, and `kgdst train` did not write it. Give --out a new or empty folder."
        ) from error
    if overwrite:
        return
    if (out / CARD).exists():
        raise StorageError(
            f"{out} holds a finished model. Choose another --out, or add --overwrite."
        )
    if (out / CHECKPOINT).exists() and (differences := earlier.differences(record)):
        raise StorageError(
            f"{out} holds an unfinished run with {', '.join(differences)}. "
            "Repeat its command to resume it, choose another --out, or add --overwrite."
        )
