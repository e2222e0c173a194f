"""How often the right passage comes first, and how well out-of-scope turns are noticed.

Each challenge's knowledge is written out as FAQ tables and indexed like any user's folder. A search
gets the question and the messages before it, never the entity. A hit needs the right entity and the
right entry. Settings were chosen on DSTC11's dialogues and on model-written questions, never on
the questions of DSTC9 or DSTC10.
"""

import csv
import json
import random
import time
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from typing import Any

from kgdst_agent import Tracker
from kgdst_agent.cache import cache_root
from kgdst_agent.documents import Documents

SETS = {
    "dstc9": ("dstc9", "."),
    "dstc10": ("dstc10_track2", "val"),
    "dstc11": ("dstc11_track5", "val"),
}

Entry = tuple[str, str, str]
"""An entity's name, a question and its answer."""


@dataclass(frozen=True)
class Case:
    """A conversation up to a user turn."""

    messages: list[dict[str, str]]
    seeks_knowledge: bool
    right: list[Entry]


def load(data: Path, name: str) -> tuple[Path, list[Case]]:
    """Write a challenge's FAQ tables to a folder. Return it, and the turns."""
    root = data / "knowledge" / SETS[name][0]
    knowledge = json.loads((root / "knowledge.json").read_bytes())
    logs, labels = (
        json.loads((root / SETS[name][1] / file).read_bytes())
        for file in ("logs.json", "labels.json")
    )
    folder = cache_root() / "benchmarks" / name
    folder.mkdir(parents=True, exist_ok=True)
    entries: dict[tuple[str, str, str], Entry] = {}
    for domain, entities in knowledge.items():
        rows = {
            (domain, entity_id, doc_id): _entry(entity["name"], doc)
            for entity_id, entity in entities.items()
            for doc_id, doc in (entity.get("docs") or entity.get("faqs") or {}).items()
        }
        entries |= rows
        with (folder / f"{domain}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("name", "question", "answer"), *rows.values()])
    roles = {"U": "user", "S": "assistant"}
    return folder, [
        Case(
            [{"role": roles[turn["speaker"]], "content": turn["text"]} for turn in log],
            label["target"],
            [
                entries[gold["domain"], str(gold["entity_id"]), str(gold["doc_id"])]
                for gold in label.get("knowledge", [])
                if gold.get("doc_type", "faq") == "faq"
            ],
        )
        for log, label in zip(logs, labels, strict=True)
    ]


def _entry(name: str | None, doc: dict[str, str]) -> Entry:
    question, answer = doc.get("title") or doc["question"], doc.get("body") or doc["answer"]
    return (name or "").strip(), " ".join(question.split()), answer.strip()


def retrieval(documents: Documents, cases: Sequence[Case]) -> dict[str, Any]:
    places, pages, empty, seconds = [], [], [], []
    for case in cases:
        question, *recent = (message["content"] for message in reversed(case.messages))
        start = time.perf_counter()
        found = documents.search(question, count=5, recent=recent)
        seconds.append(time.perf_counter() - start)
        right = {(" > ".join(filter(None, entry[:2])), entry[2]) for entry in case.right}
        places.append([(passage.title, passage.text) in right for passage in found])
        names = [passage.title.rpartition(" > ")[0] for passage in found[:1]]
        pages.append(any(name in names for name, _, _ in case.right))
        empty.append(not found)
    return {
        "questions": len(cases),
        "right first %": _percent([any(hits[:1]) for hits in places]),
        "in the first five %": _percent([any(hits) for hits in places]),
        "right entity %": _percent(pages),
        "nothing found %": _percent(empty),
        "median ms": round(median(seconds) * 1000, 1),
    }


def detection(tracker: Tracker, cases: Sequence[Case]) -> dict[str, Any]:
    """The tracker has MultiWOZ's schema and reads the last exchange, with no state before it."""
    dialogues = [{"id": str(n), "messages": case.messages[-2:]} for n, case in enumerate(cases)]
    said = [turns[-1].out_of_scope for turns in tracker.track_batch(dialogues)]
    pairs = [(flag, case.seeks_knowledge) for flag, case in zip(said, cases, strict=True)]
    return {
        "turns": len(cases),
        "out-of-scope recall %": _percent([flag for flag, truth in pairs if truth]),
        "precision %": _percent([truth for flag, truth in pairs if flag]),
        "false alarms %": _percent([flag for flag, truth in pairs if not truth]),
    }


def _percent(outcomes: Sequence[bool]) -> float | None:
    return round(100 * fmean(outcomes), 1) if outcomes else None


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=["dstc9", "dstc10"])
    parser.add_argument("--only", choices=["retrieval", "detection"])
    parser.add_argument("--size", type=int, default=200, help="the most turns of each set")
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--model")
    arguments = parser.parse_args()

    def sample(cases: list[Case]) -> list[Case]:
        return random.Random(0).sample(cases, min(arguments.size, len(cases)))

    for name in arguments.sets:
        folder, cases = load(arguments.data, name)
        if arguments.only != "detection":
            questions = sample([case for case in cases if case.right])
            print(name, json.dumps(retrieval(Documents(folder), questions)), flush=True)
        if arguments.only != "retrieval":
            tracker = Tracker(arguments.data / "multiwoz" / "schema_2.2.json", arguments.model)
            print(name, json.dumps(detection(tracker, sample(cases))), flush=True)


if __name__ == "__main__":
    main()
