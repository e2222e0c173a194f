"""Time each way of using kgdst-agent, on small and large inputs.

A ratio compares things that were timed in turns, so that a busy spell slows them alike. The first
run also builds the large indexes, which takes some minutes more.
"""

from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

from kgdst_agent.cli.checks import positive

# A child process's peak memory counts its parent's, so `start` runs before anything is loaded.
PARTS = ("start", "turn", "batch", "scale", "interfaces", "indexing", "training")
SIZES = {
    "dialogues": (4, "SGD dev dialogues, for `turn` and `scale`"),
    "batch": (16, "dialogues in a batch"),
    "turns": (200, "turns of the long conversation; `interfaces` takes a fifth"),
    "functions": (1000, "functions in the large schema"),
    "values": (100_000, "values in the large catalogue; `indexing` builds a twentieth"),
    "pages": (300, "pages in the large folder of documents"),
    "steps": (2, "training steps"),
}


def main() -> None:
    parser = ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--data", type=Path, default=Path("data"), help="the public data sets")
    for name, (size, about) in SIZES.items():
        parser.add_argument(f"--{name}", type=positive, default=size, help=f"{about} ({size:,})")
    options = parser.parse_args()
    for name in sorted(set(options.parts) - set(PARTS)):
        parser.error(f"there is no part {name!r}. Choose from {', '.join(PARTS)}.")
    for name in PARTS:
        if name in (options.parts or PARTS):
            part = import_module(f"benchmarks.speed.{name}")
            print(f"\n{name}: {part.__doc__.splitlines()[0]}", flush=True)
            for row in part.rows(options):
                print(row, flush=True)


if __name__ == "__main__":
    main()
