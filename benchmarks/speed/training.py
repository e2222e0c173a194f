"""`kgdst train` on a schema alone, for a few steps. It needs the `train` extra."""

import json
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from langchain_core.utils.function_calling import convert_to_openai_tool

from benchmarks.speed import shop
from benchmarks.speed.public import functions
from benchmarks.timing import KGDST, Row, run_python
from kgdst_agent.finetune.loop import LOG


def rows(options: Namespace) -> Iterator[Row]:
    for count in (1, options.functions):
        tools = [convert_to_openai_tool(shop.order_product), *functions(options.data, count - 1)]
        with TemporaryDirectory() as folder:
            schema, out = Path(folder, "tools.json"), Path(folder, "model")
            schema.write_text(json.dumps(tools))
            settings = ("--max-steps", str(options.steps), "--set", "dev_dialogues=1")
            whole, _ = run_python(*KGDST, "train", "--data", schema, "--out", out, *settings)
            steps = [json.loads(line)["seconds"] for line in (out / LOG).read_text().splitlines()]
        size = f"{count:,} function{'s' * (count > 1)}"
        yield Row(f"{size}: a step", median(steps), "s")
        yield Row(f"{size}: all but the steps", whole / 1000 - sum(steps), "s")
