import json
import shutil

import pytest

from kgdst_agent.errors import InputError
from kgdst_agent.finetune.datasets import assistant, corpus
from kgdst_agent.finetune.datasets.multiwoz import MultiWoz
from kgdst_agent.finetune.datasets.sgd import SgdSplit
from kgdst_agent.finetune.datasets.states import with_acts
from kgdst_agent.finetune.evaluation.sets import NOW, from_acts

HEADER = "fn book :: Book\n  size enum small,large\n  name* string\n---\nU hi >> start book\n"


def test_every_file_of_the_corpus_reads():
    files = list(corpus.FOLDER.glob("*.txt"))
    assert len(files) > 100
    assert all(corpus.read_assistant(file) for file in files)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("U it's Ana >> name=Anna", "'Anna' is not in the dialogue so far"),
        ("U big >> size=big", "Unknown member of size 'big'"),
        ("U large >> add size=large", "add needs a list"),
        ("U Ana >> nam=Ana", "Did you mean 'name'"),
        ("U no labels", "Expected `U text >> labels`"),
    ],
)
def test_a_fault_in_the_corpus_is_named_with_its_line(tmp_path, line, message):
    (tmp_path / "a.txt").write_text(HEADER + line, encoding="utf-8-sig", newline="\r\n")
    with pytest.raises(InputError, match=rf"a\.txt, line 6: .*{message}"):
        corpus.read_assistant(tmp_path / "a.txt")


def test_a_fault_in_a_public_set_is_named_with_its_place(sgd, multiwoz, tmp_path):
    file = shutil.copytree(sgd, tmp_path / "sgd") / "dev" / "dialogues_001.json"
    file.write_text(file.read_text().replace('"utterance"', '"text"'))
    split = SgdSplit(tmp_path, "dev")
    with pytest.raises(
        InputError, match=r"dialogues_001\.json, dialogue 1: 'utterance' is missing"
    ):
        split.dialogue(next(split.records()))
    file = shutil.copytree(multiwoz, tmp_path / "multiwoz") / "dev_dials.json"
    file.write_text(file.read_text()[:70])
    with pytest.raises(InputError, match=r"dev_dials\.json: .*line 1 column"):
        MultiWoz(tmp_path).dialogues("dev")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "message 1: It has no label"),
        ({"expect": {"state": {"book_kennel": {"night": 1}}}}, "Did you mean 'nights'"),
        ({"expect": {"state": {"book_kennel": {"nights": {"one": 1}}}}}, "is no label"),
        ({"acts": [{"act": "inform", "service": "kennel"}]}, "Unknown service 'kennel'"),
        ({"acts": [{"act": "shout"}]}, "Message 1"),
    ],
)
def test_a_fault_in_saved_conversations_is_named_with_its_line(kennel, fields, message):
    file = kennel / "dialogues.jsonl"
    row = {"messages": [{"role": "user", "content": "hi", **fields}]}
    file.write_text(f"{file.read_text()}\n{json.dumps(row)}")
    with pytest.raises(InputError, match=rf"dialogues\.jsonl, line 4.*{message}"):
        assistant.read_conversations(kennel, assistant.read_schema(kennel))


def test_states_become_acts_in_the_users_own_words(kennel):
    schema = assistant.read_schema(kennel)
    saved = assistant.read_conversations(kennel, schema)[0]
    messages = with_acts(saved, schema, NOW).messages
    assert [[(act.act, act.value) for act in m.acts or ()] for m in messages] == [
        [("inform_intent", "book_kennel"), ("inform", "three"), ("add", "bath")],
        [],
        [("undefined", None), ("inform", "tomorrow"), ("clear", None)],
    ]


def test_made_up_dialogues_are_valid_varied_and_seeded(kennel):
    pytest.importorskip("rstr")
    from kgdst_agent.finetune.synthetic.dialogues import make_dialogues
    from kgdst_agent.finetune.synthetic.samples import Samples

    schema = assistant.read_schema(kennel)
    samples = Samples(corpus.read_assistant(corpus.FOLDER / "skerry_air.txt"), NOW)
    dialogues = list(make_dialogues(schema, samples, 150, "0"))
    assert dialogues[:5] == list(make_dialogues(schema, samples, 5, "0"))
    acts = [(m.content, act) for d in dialogues for m in d.messages for act in m.acts]
    assert {"remove", "cancel", "offer", "confirm", "undefined"} <= {act.act for _, act in acts}
    assert all(a.value in text for text, a in acts if a.slot in ("breed", "chip") and a.value)
    unwanted = [m for d in dialogues for m in d.messages if " but not " in m.content]
    assert unwanted
    for message in unwanted:
        refused = message.content.partition(" but not ")[2]
        assert not any(refused.startswith(a.value) for a in message.acts if a.act == "add")
    found = {slot: set() for slot in schema.services["book_kennel"].slots}
    for dialogue in dialogues:
        for (_, slot), value in from_acts(dialogue).frames[-1].values.items():
            found[slot].add(str(value))
    assert all(found.values())
    assert found["breed"] == {"Beagle", "Whippet", "Border Collie"}
    assert found["nights"] <= set("123456789")
