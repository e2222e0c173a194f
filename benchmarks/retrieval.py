"""Compare the three kinds of retrieval on recall, accuracy and time, on schemas never trained on.

Recall is of the function that a user starts, and of the slots that they fill, given the labelled
state before the turn. The accuracy is through `Tracker`, which is not told the services.
"""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from time import process_time
from typing import get_args

from kgdst_agent.dialogue.acts import EDITS
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue
from kgdst_agent.finetune.evaluation.gold import GoldDialogue
from kgdst_agent.finetune.evaluation.run import evaluate
from kgdst_agent.finetune.evaluation.sets import SETS, Selection
from kgdst_agent.knowledge.choosing import Retrieval, retrieval_for
from kgdst_agent.models import load_model


def recalls(golds: Sequence[GoldDialogue], model, retrieval: Retrieval) -> list[float]:
    """How often the started function is first, and in the first two, and a filled slot is shown."""
    schemas = {id(gold.schema): gold.schema for gold in golds}
    retrieve = {key: retrieval_for(s, model, retrieval, None) for key, s in schemas.items()}
    first, two, slots = [], [], []
    for gold in golds:
        for exchange, acts in LabelledDialogue(gold.id, gold.schema, gold.messages).exchanges():
            found = retrieve[id(gold.schema)](exchange)
            ranked = [grounding.service.name for grounding in found]
            shown = {(g.service.name, slot.name) for g in found for slot in g.slots}
            for act in (act for act in acts if act.role == "user"):
                if act.act == "inform_intent":
                    first.append(act.service in ranked[:1])
                    two.append(act.service in ranked[:2])
                elif act.act in EDITS:
                    slots.append((act.service, act.slot) in shown)
    return [100 * mean(hits) for hits in (first, two, slots)]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=("corpus", "sgd"))
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--limit", type=int, default=60, help="dialogues")
    parser.add_argument("--only", nargs="+", default=get_args(Retrieval))
    parser.add_argument("--model")
    given = parser.parse_args()

    rules, model = SETS[given.set], load_model(given.model)
    golds = rules.read(Selection([given.data], limit=given.limit))
    turns = sum(message.role == "user" for gold in golds for message in gold.messages)
    print(f"{len(golds)} dialogues, {turns} turns")
    print("| Retrieval | Function first | In the first two | Slots shown | JGA | CPU ms a turn |")
    print("| --- " * 6 + "|")
    for retrieval in given.only:
        cells = [f"{recall:.1f}" for recall in recalls(golds, model, retrieval)]
        cells[:2] = ("", "") if retrieval == "none" else cells[:2]
        started = process_time()  # The indexes are built by now.
        jga = evaluate(golds, rules, model, retrieval=retrieval).figures["jga"]
        cost = 1000 * (process_time() - started) / turns
        cells += [f"{jga.value:.1f} ({jga.low:.0f} to {jga.high:.0f})", f"{cost:.0f}"]
        print("|", *(f"{cell} |" for cell in [retrieval, *cells]), flush=True)


if __name__ == "__main__":
    main()
