"""How well and how fast words become typed values, given the right span and the right slot.

The corpus has spans but no resolved values, so it gives only the share that is not refused. NLU++
has both. The rules were developed on its folds 0 to 3 and on three corpus files in four; the other
folds and files are measured here.
"""

import json
import random
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time
from pathlib import Path
from statistics import fmean, median
from time import process_time
from typing import Any

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.state import SlotValue
from kgdst_agent.errors import InvalidValueError
from kgdst_agent.finetune.datasets.corpus import FOLDER, read_assistant
from kgdst_agent.schema import Service, Slot, load_schema
from kgdst_agent.schema.catalogue import Catalogue
from kgdst_agent.values import Resolver

NLUPP_NOW = datetime(2022, 3, 15, 9)
NLUPP_TEST_FOLDS = range(4, 20)


def resolve(
    service: Service, slot: Slot, words: str, known: Mapping[str, SlotValue], said: str
) -> SlotValue | None:
    try:
        act = Act(act="inform", value=words)
        return Resolver(NLUPP_NOW, said=said).resolve(service, slot, act, known)
    except InvalidValueError:
        return None


def corpus(limit: int | None) -> None:
    """The corpus has no `now`, so a weekday with a date, "Monday 4th", is mostly refused."""
    results = defaultdict(list)
    for path in sorted(FOLDER.glob("*.txt"))[::4][:limit]:
        for dialogue in read_assistant(path):
            for service, slot, words, said in _spans(dialogue):
                start = process_time()
                is_read = resolve(service, slot, words, {}, said) is not None
                kind = "pattern" if slot.pattern else slot.kind
                results[kind].append((is_read, process_time() - start))
    print("corpus        spans  resolved  median CPU ms")
    for kind, rows in sorted(results.items()):
        reads, seconds = zip(*rows, strict=True)
        print(f"{kind:12} {len(rows):6} {fmean(reads):9.1%} {median(seconds) * 1000:14.2f}")


def _spans(dialogue: Any) -> Iterator[tuple[Service, Slot, str, str]]:
    for message in dialogue.messages:
        for act in message.acts:
            if act.slot and isinstance(act.value, str):
                service = dialogue.schema.services[act.service]
                if not service.slots[act.slot].choices:
                    yield service, service.slots[act.slot], act.value, message.content


def nlupp(folder: Path, limit: int | None) -> None:
    """NLU++ labels a bare "6" as 06:00, so times are also scored on a 12-hour dial."""
    outcomes = defaultdict(list)
    for domain in ("banking", "hotels"):
        for fold in NLUPP_TEST_FOLDS[:limit]:
            for example in json.loads((folder / domain / f"fold{fold}.json").read_bytes()):
                for kind, got, wanted in _labelled(example):
                    outcomes[kind].append(None if got is None else got == wanted)
                    if kind == "time":
                        is_same = got and f"{got:%I:%M}" == f"{wanted:%I:%M}"
                        outcomes["time, 12-hour"].append(is_same)
    print("\nNLU++           spans    right    wrong  refused")
    for kind, rows in sorted(outcomes.items()):
        shares = "".join(
            f"{rows.count(outcome) / len(rows):9.1%}" for outcome in (True, False, None)
        )
        print(f"{kind:14} {len(rows):6}{shares}")


def _labelled(example: dict[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    """The kind, the reading and the label of each date, time and number, in order of name."""
    labels = {
        name: (label["text"], wanted)
        for name, label in sorted(example.get("slots", {}).items())
        if (wanted := _typed(label.get("value"))) is not None
    }
    kinds = {date: "date", time: "time", float: "number"}
    slots = {name: Slot(name, kinds[type(wanted)]) for name, (_, wanted) in labels.items()}  # type: ignore[arg-type]
    service, known = Service("task", "", slots, {}), dict[str, SlotValue]()
    for name, (words, wanted) in labels.items():
        if got := resolve(service, slots[name], words, known, example["text"]):
            known[name] = got
        yield slots[name].kind, got and got.value, wanted


def _typed(value: Any) -> date | time | float | None:
    if isinstance(value, dict) and value.keys() == {"day", "month", "year"}:
        return date(**value)
    if isinstance(value, dict) and value.keys() == {"hour", "minute"}:
        return time(**value)
    return float(value) if isinstance(value, int | float) else None


def catalogue(size: int) -> None:
    """Made-up names of three words, looked up as they are and with a letter dropped."""
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghiklmnoprstuw", k=6)) for _ in range(3000)]
    entries = Catalogue(" ".join(chance.sample(words, 3)) for _ in range(size))
    start = process_time()
    entries.snap(entries[0])
    print(f"\nCatalogue of {size:,}: {process_time() - start:.2f} CPU s to index")
    for name, change in (("exact", str.upper), ("typo", lambda entry: entry[:3] + entry[4:])):
        seconds, hits = [], []
        for entry in chance.sample(entries, 50):
            slot, start = Slot("name", catalogue=entries), process_time()
            got = resolve(Service("task", "", {}, {}), slot, change(entry), {}, "")
            seconds.append(process_time() - start)
            hits.append(bool(got and got.value == entry))
        print(f"{name:6} {fmean(hits):5.0%} right, median {median(seconds) * 1000:.2f} CPU ms")


def loading(count: int) -> None:
    parameters = {
        "type": "object",
        "properties": {f"field_{n}": {"type": "string"} for n in range(8)},
    }
    start = process_time()
    load_schema([{"name": f"function_{n}", "parameters": parameters} for n in range(count)])
    print(f"\n{count:,} tools of 8 fields load in {process_time() - start:.2f} CPU s")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--nlupp", type=Path, default=Path("data/nlu/nlupp/data"))
    parser.add_argument("--limit", type=int, help="corpus files and NLU++ folds to read")
    parser.add_argument("--catalogue", type=int, default=100_000, help="entries in the catalogue")
    options = parser.parse_args()
    corpus(options.limit)
    nlupp(options.nlupp, options.limit)
    catalogue(options.catalogue)
    loading(1000)


if __name__ == "__main__":
    main()
