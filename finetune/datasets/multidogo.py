"""Read people's short answers from MultiDoGO (Peskov et al., 2019).

The set labels only the customer's side and has no schema. So each answer is put after an opening
and a question of our own, which asks for the slots that it fills. No recipe trains on them.
"""

import csv
import io
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.files import read_text
from kgdst_agent.finetune.datasets.files import find_folder, located
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue
from kgdst_agent.schema import Intent, Schema, Service, Slot

# For each held-out domain: what it does, the opening, and what each slot is called in a question.
# Every slot is text, because the set has lost the punctuation of its dates and addresses.
HELD_OUT = {
    "airline": (
        "Book a flight, change a seat or send a boarding pass",
        "I need help with a flight",
        {
            "name": "name",
            "booking_confirmation_number": "booking confirmation number",
            "email_address": "email address",
            "phone_number": "phone number",
            "departure_city": "departure city",
            "arrival_city": "destination",
            "start_date": "date of travel",
            "number_of_passengers": "number of passengers",
            "seat_type": "preferred kind of seat",
            "new_seat_number": "new seat number",
        },
    ),
    "insurance": (
        "Check a claim, report damage or send proof of insurance",
        "I need help with my insurance",
        {
            "name": "name",
            "ssn": "social security number",
            "policyid": "policy number",
            "claimid": "claim number",
            "phone_number": "phone number",
            "email_address": "email address",
            "car_brand": "car's make",
            "car_model": "car's model",
            "car_year": "car's year",
        },
    ),
}


def read_answers(data: Path, split: str) -> Iterator[LabelledDialogue]:
    """Yield each turn that only gives values, as a dialogue with the id of its conversation."""
    root = find_folder(data, "nlu/multidogo", f"airline/{split}.tsv")
    for domain, (description, opening, phrases) in HELD_OUT.items():
        name, file = f"{domain}_request", root / domain / f"{split}.tsv"
        slots = {
            slot: Slot(slot, description=f"The customer's {phrases[slot]}") for slot in phrases
        }
        intent = Intent(name, description, optional=tuple(slots))
        schema = Schema({name: Service(name, description, slots, {name: intent})})
        start = Act(act="inform_intent", service=name, value=name)
        rows = csv.DictReader(io.StringIO(read_text(file)), delimiter="\t")
        for row in rows:
            with located(f"{file}, line {rows.line_num}"):
                values = _values(row) if row["intent"] == "contentonly" else {}
            if not values or not values.keys() <= slots.keys():
                continue
            asked = [slot for slot in slots if slot in values]
            question = f"May I have your {' and your '.join(phrases[slot] for slot in asked)}?"
            requests = [Act(act="request", service=name, slot=s, role="assistant") for s in asked]
            informs = [Act(act="inform", service=name, slot=s, value=values[s]) for s in asked]
            messages = [
                Message(role="user", content=opening, acts=[start]),
                Message(role="assistant", content=question, acts=requests),
                Message(role="user", content=row["utterance"], acts=informs),
            ]
            yield LabelledDialogue(row["conversationId"], schema, messages)


def _values(row: dict[str, str]) -> dict[str, str]:
    """The labelled spans; none if the labels do not line up or give one slot two values."""
    words, labels = row["utterance"].split(), row["slot-labels"].split()
    if len(words) != len(labels):
        return {}
    runs = groupby(zip(labels, words, strict=True), key=lambda pair: pair[0])
    spans = [(label, " ".join(word for _, word in run)) for label, run in runs if label != "O"]
    return dict(spans) if len(dict(spans)) == len(spans) else {}
