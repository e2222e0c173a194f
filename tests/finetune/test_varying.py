"""However a dialogue is varied, its labels must still be true of it."""

import json
from random import Random

import pytest

from kgdst_agent.finetune.cases import cases_in
from kgdst_agent.finetune.datasets import corpus, multidogo
from kgdst_agent.finetune.datasets.clinc import read_asides
from kgdst_agent.finetune.datasets.snips import SCHEMA, read_commands
from kgdst_agent.finetune.varying import Variations

ASIDE = "who won the cup"


@pytest.fixture(scope="module")
def pairs():
    files = Random(0).sample(sorted(corpus.FOLDER.glob("*.txt")), 30)
    dialogues = [dialogue for file in files for dialogue in corpus.read_assistant(file)]
    vary, random = Variations(dialogues, [ASIDE]), Random(0)
    return [(dialogue, vary(dialogue, random)) for dialogue in dialogues for _ in range(3)]


def values(dialogue):
    return [act.value for message in dialogue.messages for act in message.acts if act.slot]


def test_every_value_is_still_a_member_or_in_the_text(pairs):
    for _, varied in pairs:
        said = ""
        for message in varied.messages:
            said += f"{message.content.lower()}\n"
            for act in (act for act in message.acts if act.slot and act.value is not None):
                slot = varied.schema.services[act.service].slots[act.slot]
                if slot.choices:
                    assert act.value in slot.choices, varied.id
                else:
                    assert act.value.lower().rstrip(".!?") in said, varied.id


def test_values_and_names_change(pairs):
    def names(dialogue):
        return {act.slot for message in dialogue.messages for act in message.acts}

    assert sum(not set(values(b)) <= set(values(a)) for a, b in pairs) > len(pairs) / 5
    assert sum(not names(b) <= names(a) for a, b in pairs) > len(pairs) / 100


def test_an_added_aside_is_out_of_scope(pairs):
    added = [m for _, varied in pairs for m in varied.messages if ASIDE in m.content]
    assert added
    assert all(any(act.act == "undefined" for act in message.acts) for message in added)


def test_every_service_that_the_user_addresses_gets_a_sheet(pairs):
    for _, varied in pairs[::10]:
        cases = list(cases_in(varied, Random(0)))
        for case in cases:
            read = {other.service for other in cases if other.acts is case.acts}
            assert {a.service for a in case.acts if a.role == "user" and a.service} <= read


def test_snips_gives_the_slots_that_our_schema_has(tmp_path):
    parts = [{"text": "rain in "}, {"text": "Lerwick ", "entity": "city"}]
    parts += [{"text": "nearby", "entity": "spatial_relation"}]
    for name in SCHEMA.services:
        (tmp_path / name).mkdir()
        rows = [{"data": parts}] if name == "GetWeather" else []
        (tmp_path / name / f"train_{name}_full.json").write_text(json.dumps({name: rows}))
    (command,) = read_commands(tmp_path)
    assert (command.messages[0].content, values(command)) == ("rain in Lerwick nearby", ["Lerwick"])


def test_clinc_gives_only_idle_remarks(tmp_path):
    rows = {"train": [["wake me at 6", "alarm"], ["got a joke", "tell_joke"]]}
    (tmp_path / "data_full.json").write_text(json.dumps(rows | {"oos_train": [[ASIDE, "oos"]]}))
    assert read_asides(tmp_path) == ["got a joke", ASIDE]


def test_multidogo_trains_on_other_domains_than_it_tests():
    assert multidogo.TRAINED.keys().isdisjoint(multidogo.HELD_OUT)
