"""Small model-written data in each public set's layout, and a tiny T5 with the real tokenizer."""

import json
import shutil
from importlib.util import find_spec

import pytest

from kgdst_agent.cli import main
from kgdst_agent.hub import fetch
from kgdst_agent.models.t5.folder import FLAN_T5_BASE

collect_ignore = [] if find_spec("torch") else ["test_training.py"]


def dump(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = content if path.suffix == ".jsonl" else [content]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("KGDST_CACHE", str(tmp_path_factory.getbasetemp() / "finetune-cache"))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    folder = tmp_path_factory.mktemp("tiny")
    torch.manual_seed(0)
    sizes = {"d_model": 48, "d_kv": 12, "d_ff": 64, "num_heads": 4, "num_layers": 1}
    config = transformers.T5Config(
        **sizes, vocab_size=32128, feed_forward_proj="gated-gelu", decoder_start_token_id=0
    )
    transformers.T5ForConditionalGeneration(config).save_pretrained(folder)
    real = fetch(FLAN_T5_BASE.name, FLAN_T5_BASE.revision, ["tokenizer.json"])
    shutil.copyfile(real / "tokenizer.json", folder / "tokenizer.json")
    return folder


@pytest.fixture
def kgdst(capsys):
    """Run the command. Return its status, and what it printed to either stream."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return status, printed.out if status == 0 else printed.err

    return run


def woz_domain(name, **slots):
    return {
        "service_name": name,
        "description": f"{name}s in town",
        "slots": [
            {
                "name": f"{name}-{slot}",
                "description": f"the {slot}",
                "is_categorical": bool(values),
                "possible_values": values,
            }
            for slot, values in slots.items()
        ],
        "intents": [
            {"description": f"find a {name}", "optional_slots": [f"{name}-{s}" for s in slots]}
        ],
    }


def woz_dialogue(name, *turns):
    return {
        "dialogue_idx": name,
        "dialogue": [
            {
                "system_transcript": system,
                "transcript": user,
                "belief_state": [{"slots": [pair]} for pair in state.items()],
            }
            for system, user, state in turns
        ],
    }


@pytest.fixture(scope="session")
def multiwoz(tmp_path_factory):
    root = tmp_path_factory.mktemp("woz") / "multiwoz"
    hotel = woz_domain("hotel", area=["north", "south"], bookday=["monday", "friday"])
    dump(root / "schema_2.2.json", [hotel, woz_domain("taxi", destination=[])])
    dialogues = [
        woz_dialogue(
            "a",
            ("", "a hotel up north", {"hotel-area": "north"}),
            ("which day ?", "any", {"hotel-area": "north", "hotel-book day": "dontcare"}),
        ),
        woz_dialogue("b", ("", "cab to the old mill", {"taxi-destination": "old mill|the mill"})),
    ]
    for split in ("train", "dev"):
        dump(root / f"{split}_dials.json", dialogues)
    values = {"hotel-area": ["north", "north|south"], "hotel-book day": ["monday", "friday"]}
    dump(root / "ontology.json", values | {"taxi-destination": ["old mill", "harbour"]})
    return root


def sgd_service(name, intent, slot, members=()):
    described = {"name": slot, "description": f"the {slot}", "possible_values": list(members)}
    return {
        "service_name": name,
        "slots": [described | {"is_categorical": bool(members)}],
        "intents": [
            {"name": intent, "required_slots": [slot], "optional_slots": {}}
            | {"is_transactional": False}
        ],
    }


def sgd_turn(speaker, text, service, actions, **more):
    listed = [
        {"act": act, "slot": slot, "values": values, "canonical_values": values}
        for act, slot, *values in actions
    ]
    frame = {"service": service, "actions": listed, **more}
    return {"speaker": speaker, "utterance": text, "frames": [frame]}


@pytest.fixture(scope="session")
def sgd(tmp_path_factory):
    """One dialogue that goes from `Ferry` to `Cafe`."""
    root = tmp_path_factory.mktemp("sgd")
    turns = [
        sgd_turn(
            "USER",
            "Ferries to Port Ellen",
            "Ferry",
            [("INFORM_INTENT", "intent", "FindFerry"), ("INFORM", "port", "Port Ellen")],
            state={"slot_values": {"port": ["Port Ellen"]}},
        ),
        sgd_turn(
            "SYSTEM",
            "There are two.",
            "Ferry",
            [("INFORM_COUNT", "count", "2")],
            service_call={"method": "FindFerry"},
        ),
        sgd_turn(
            "USER",
            "Now a cheap cafe",
            "Cafe",
            [("INFORM_INTENT", "intent", "FindCafe"), ("INFORM", "price", "cheap")],
            state={"slot_values": {"price": ["cheap"]}},
        ),
        sgd_turn("SYSTEM", "Bye.", "Cafe", [("GOODBYE", "")]),
    ]
    for variant in range(6):
        mark, folder = "x" * variant, root / "sgd_x/data" / f"v{variant}" if variant else root
        schema = [
            sgd_service(f"Ferry{mark}", f"FindFerry{mark}", f"port{mark}"),
            sgd_service(f"Cafe{mark}", f"FindCafe{mark}", f"price{mark}", ["cheap", "dear"]),
        ]
        for split in ("train", "dev"):
            dump(folder / split / "schema.json", schema)
    for split in ("train", "dev"):
        dialogue = {"dialogue_id": "1", "services": ["Ferry", "Cafe"], "turns": turns}
        dump(root / split / "dialogues_001.json", [dialogue])
    return root


@pytest.fixture
def kennel(tmp_path):
    """An assistant's folder, with a catalogue and two conversations labelled by their states."""
    properties = {
        "breed": {"type": "string"},
        "chip": {"type": "string", "pattern": "^[A-Z]{2}[0-9]{3}$"},
        "nights": {"type": "integer", "minimum": 1, "maximum": 9},
        "arrival": {"type": "string", "format": "date"},
        "insured": {"type": "boolean"},
        "extras": {"type": "array", "items": {"type": "string", "enum": ["bath", "long_walk"]}},
    }
    parameters = {"type": "object", "properties": properties, "required": ["nights"]}
    function = {"name": "book_kennel", "description": "Board a dog", "parameters": parameters}
    folder = tmp_path / "kennel"
    dump(folder / "tools.json", [{"type": "function", "function": function}])
    (folder / "catalogues").mkdir()
    (folder / "catalogues" / "breed.txt").write_text("Beagle\nWhippet\nBorder Collie\n")

    def user(text, out_of_scope=False, **values):
        label = {"state": {"book_kennel": values}, "out_of_scope": out_of_scope, "tags": ["plain"]}
        return {"role": "user", "content": text, "expect": label}

    first = [
        user("three nights, with a bath", nights=3, extras=["bath"]),
        {"role": "assistant", "content": "From when?"},
        user("from tomorrow, no bath. cats too?", True, nights=3, arrival="2027-03-11"),
    ]
    second = [user("board my beagle", breed={"any_of": ["Beagle", "hound"]})]
    now = "2027-03-10T09:00:00"
    rows = [{"id": n, "now": now, "messages": m} for n, m in (("a", first), ("b", second))]
    dump(folder / "dialogues.jsonl", rows)
    return folder
