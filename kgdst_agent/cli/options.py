"""The options that several subcommands share."""

from argparse import ArgumentParser
from pathlib import Path


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        metavar="M",
        help="a T5 model folder, FILE.gguf or openai:NAME (default: the shipped T5)",
    )


def add_retrieval(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--retrieval",
        choices=("sentence", "joint", "none"),
        help="what picks the functions and slots to read (default: as the model's card says)",
    )


def add_schema(parser: ArgumentParser, *, required: bool) -> None:
    parser.add_argument(
        "--schema",
        type=Path,
        required=required,
        metavar="FILE",
        help="OpenAI tools or an SGD schema, as JSON or YAML",
    )
    parser.add_argument(
        "--docs", type=Path, metavar="DIR", help="documents that answer out-of-scope turns"
    )
