"""Read people's short answers from MultiDoGO (Peskov et al., 2019).

The set labels only the customer's side and has no schema. So each answer is put after an opening
and a question of our own, which asks for the slots that it fills. Two domains are held out.
"""

import csv
import io
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from random import Random

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.files import read_text
from kgdst_agent.finetune.datasets.files import find_folder, located
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue
from kgdst_agent.schema import Intent, Schema, Service, Slot

Domains = Mapping[str, tuple[str, str, Mapping[str, str]]]

# For each domain: what it does, the opening, and what each slot is called in a question.
# Every slot is text, because the set has lost the punctuation of its dates and addresses.
HELD_OUT: Domains = {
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
TRAINED: Domains = {
    "fastfood": (
        "Take the details for a food delivery",
        "I'd like my order delivered",
        {
            **{"name": "name", "address": "address", "phonenumber": "phone number"},
            **{"payment_type": "way of paying", "size": "size", "quantity": "quantity"},
        },
    ),
    "finance": (
        "Report a card, dispute a charge or move money",
        "I need help with my card",
        {
            **{"name": "name", "ssn": "SSN", "card_number": "card number", "address": "address"},
            **{"account_number": "account number", "transferamount": "amount to transfer"},
            **{"charge_date": "date of the charge", "charge_amount": "amount of the charge"},
        },
    ),
    "media": (
        "Start an internet, phone or cable service",
        "I want a new connection",
        {
            **{"current_city": "city", "current_zipcode": "zip code", "username": "user name"},
            **{"datacategoryvalues": "data plan", "service_type": "kind of service"},
        },
    ),
    "software": (
        "Get support, order equipment or claim a cost",
        "I need some support",
        {
            **{"name": "name", "password": "PIN", "company_name": "company", "cost": "total cost"},
            **{"account_number": "account number", "software_name": "application"},
            **{"item_code": "item code", "quantity": "quantity"},
        },
    ),
}
_QUESTIONS = ("May I have your {}?", "What's your {}?", "Sure. Please give me your {}.", "Your {}?")


def read_answers(
    data: Path, split: str, domains: Domains = HELD_OUT, random: Random | None = None
) -> Iterator[LabelledDialogue]:
    """Yield each turn that only gives values, as a dialogue with the id of its conversation.

    With `random`, for training, questions vary and may ask for more than the answer gives.
    """
    root = find_folder(data, "nlu/multidogo", f"airline/{split}.tsv")
    for domain, (description, opening, phrases) in domains.items():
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
            if random and _digits(row["utterance"]) != _digits("".join(values.values())):
                continue  # A number that is labelled in part would teach the model to cut it.
            asked = [slot for slot in slots if slot in values]
            if random:
                asked = list(dict.fromkeys(asked + random.sample([*slots], random.random() < 0.2)))
                random.shuffle(asked)
            form = random.choice(_QUESTIONS) if random else _QUESTIONS[0]
            question = form.format(" and your ".join(phrases[slot] for slot in asked))
            requests = [Act(act="request", service=name, slot=s, role="assistant") for s in asked]
            informs = [Act(act="inform", service=name, slot=s, value=v) for s, v in values.items()]
            messages = [
                Message(role="user", content=opening, acts=[start]),
                Message(role="assistant", content=question, acts=requests),
                Message(role="user", content=row["utterance"], acts=informs),
            ]
            yield LabelledDialogue(row["conversationId"], schema, messages)


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))


def _values(row: dict[str, str]) -> dict[str, str]:
    """The labelled spans; none if the labels do not line up or give one slot two values."""
    words, labels = row["utterance"].split(), row["slot-labels"].split()
    if len(words) != len(labels):
        return {}
    runs = groupby(zip(labels, words, strict=True), key=lambda pair: pair[0])
    spans = [(label, " ".join(word for _, word in run)) for label, run in runs if label != "O"]
    return dict(spans) if len(dict(spans)) == len(spans) else {}
