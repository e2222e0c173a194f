"""Train a model into a folder that `--model` loads.

The recipe `assistant` tunes the shipped model on your own schema and conversations, `shipped`
rebuilds it, and `kgdst` and `ifst` are the two papers'. Repeat a command to resume it.
"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from kgdst_agent.cli.checks import positive, require_extra
from kgdst_agent.errors import InputError, unknown

RECIPES = ("assistant", "shipped", "kgdst", "ifst")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--recipe", choices=RECIPES, default="assistant", help="(default: assistant)")
    add(
        "--data",
        type=Path,
        required=True,
        metavar="PATH",
        help="an assistant's folder or schema file, or an unpacked data set",
    )
    add("--out", type=Path, required=True, metavar="FOLDER", help="the model folder to write")
    add("--max-steps", type=positive, metavar="N", help="train for N steps, not the preset's")
    add("--preset", default="cpu", help="`cpu` (default); `gpu` for shipped; `paper` for a paper")
    add(
        "--set",
        type=_option,
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="change options of the preset, such as seed=1 or method=type",
    )
    add("--overwrite", action="store_true", help="replace the model or the run that is in --out")


def run(arguments: Namespace) -> int:
    require_extra("train", "kgdst train", "torch", "transformers", "peft", "accelerate", "rstr")
    if not arguments.data.exists():
        raise InputError(f"There is no {arguments.data}. Check the path given to --data.")
    from kgdst_agent.finetune.recipes import PRESETS
    from kgdst_agent.finetune.recipes.running import run_recipe

    presets = PRESETS[arguments.recipe]
    if arguments.preset not in presets:
        raise InputError(unknown(f"preset of {arguments.recipe}", arguments.preset, presets))
    steps = {"steps": arguments.max_steps} if arguments.max_steps else {}
    recipe = presets[arguments.preset].changed(dict(arguments.set) | steps)
    if outcome := run_recipe(recipe, arguments.data, arguments.out, overwrite=arguments.overwrite):
        print(outcome)
    return 0


def _option(text: str) -> tuple[str, str | None]:
    name, sign, value = text.partition("=")
    if not sign:
        raise ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, None if value == "none" else value
