"""Schemas, catalogues and tables as JSON, YAML and CSV."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgdst_agent.errors import InputError, InvalidValueError, SchemaError
from kgdst_agent.files import read_table, read_text
from kgdst_agent.schema import arguments, load_schema


def function(properties, **more):
    return {"name": "f", "parameters": {"type": "object", "properties": properties, **more}}


def service(properties, **more):
    return load_schema([function(properties, **more)]).services["f"]


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def test_both_openai_shapes_give_one_schema(saved):
    plain = function({"n": {"type": "integer"}}, required=["n"]) | {"read_only": True}
    chat = saved("chat.json", "\ufeff" + json.dumps([{"type": "function", "function": plain}]))
    schema = load_schema(chat)
    assert schema == load_schema({"tools": [{"type": "function", **plain}]})
    assert schema.services["f"].intents["f"].read_only
    assert load_schema(schema) is schema


def test_yaml_members_stay_as_written(saved):
    members = ["yes", "no", "on", "NO", "2027-01-05", "10:30", "007", "1_000"]
    text = "- name: f\r\n  parameters:\r\n    properties:\r\n"
    text += f"      on: {{enum: [{', '.join(members)}, 2]}}"
    assert load_schema(saved("s.yaml", text)).services["f"].slots["on"].members == (*members, 2)


def test_yaml_may_override_what_it_merges(saved):
    text = "x: {y: &a {<<: {name: f}, name: g}}\ntools: [{<<: *a, name: h}, *a]\nz: {<<: *a}"
    assert list(load_schema(saved("s.yaml", text)).services) == ["h", "g"]


def test_an_exclusive_bound_as_openapi_writes_it():
    bounds = {"minimum": 0, "exclusiveMinimum": True, "maximum": 9, "exclusiveMaximum": False}
    limits = service({"a": {"type": "number", **bounds}}).slots["a"].limits
    assert (limits.exclusive_minimum, limits.maximum, limits.exclusive_maximum) == (0, 9, None)


def test_references_unions_and_constants():
    slots = service(
        {
            "size": {"$ref": "#/$defs/Size", "description": "How big"},
            "note": {"type": ["string", "null"], "maxLength": 9},
            "day": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}]},
            "tier": {"oneOf": [{"const": 1, "title": "Basic"}, {"const": 2, "title": "Pro"}]},
            "sizes": {"type": "array", "items": {"allOf": [{"$ref": "#/$defs/Size"}]}},
        },
        **{"$defs": {"Size": {"enum": ["S", "L", None]}}},
    ).slots
    assert (slots["size"].members, slots["size"].description) == (("S", "L"), "How big")
    assert (slots["note"].kind, slots["note"].limits.max_length, slots["day"].kind) == (
        "text",
        9,
        "date",
    )
    assert (slots["tier"].members, slots["tier"].labels) == ((1, 2), ("Basic", "Pro"))
    assert (slots["sizes"].members, slots["sizes"].is_list) == (("S", "L"), True)


def test_an_optional_object_needs_its_fields_only_once_begun():
    gift = {"type": "object", "properties": {"to": {}, "note": {}}, "required": ["to"]}
    task = service({"gift": gift})
    assert task.intents["f"].required == ()
    assert arguments(task, "f", {}) == {}
    with pytest.raises(InvalidValueError, match=r"gift\.to: It is missing"):
        arguments(task, "f", {"gift.note": "hi"})


def test_a_call_holds_the_blanks_that_the_schema_demands():
    properties = {
        "note": {"type": ["string", "null"]},
        "options": {"properties": {"x": {}}},
        "a.b": {},
    }
    task = service(properties, required=["note", "options"])
    assert task.intents["f"].required == ()
    assert arguments(task, "f", {"a.b": "c"}) == {"note": None, "options": {}, "a.b": "c"}


SGD = {
    "service_name": "Trains_1",
    "slots": [
        {"name": "seats", "is_categorical": True, "possible_values": ["1", 2]},
        {"name": "date", "is_categorical": False, "possible_values": ["March 1st"]},
    ],
    "intents": [
        {
            "name": "Find",
            "is_transactional": False,
            "required_slots": ["date"],
            "optional_slots": {"seats": "1"},
        }
    ],
}


def test_sgd():
    trains = load_schema([SGD]).services["Trains_1"]
    assert [(s.kind, s.members) for s in trains.slots.values()] == [
        ("enum", ("1", "2")),
        ("text", ()),
    ]
    find = trains.intents["Find"]
    assert (find.required, find.optional, find.read_only) == (("date",), ("seats",), True)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("s.json", " \n", "is empty"),
        ("s.json", "[]", "is empty"),
        ("s.json", '[{"name": "f", "para', "not valid JSON.*line 1"),
        ("s.json", "[" * 100_000, "nested too deeply"),
        ("s.json", '{"id": 1, "messages": []}', "Expected a list of functions"),
        ("s.json", "[]".encode("utf-16"), "Save it as UTF-8"),
        ("s.yaml", "- name: [f\n", "not valid YAML.*line"),
        ("s.yaml", "Dear team", "Expected a list of functions"),
        ("s.yaml", "!!python/object/apply:os.getcwd []", "not valid YAML"),
        ("s.yaml", "- name: f\n  name: g", "'name' is given twice at line 2"),
        ("s.yaml", "- !!timestamp soon", "does not fit"),
        ("s.yaml", "[" * 300, "nested too deeply"),
        ("s.yaml", BOMB, "aliases"),
        ("s.yaml", "&a [*a]", "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_gives_one_line_that_names_it(saved, name, text, message):
    with pytest.raises(SchemaError, match=message) as caught:
        load_schema(saved(name, text))
    assert name in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("nowhere.json", "Cannot read nowhere.json"),
        ([function({}), function({})], "Two functions are named 'f'"),
        ([{"type": "web_search"}], "type 'function'"),
        ([{"name": "f", "parameters": {"city": "string"}}], "under `properties`"),
        ([function({"city": {}}, required=["cty"])], "Did you mean 'city'"),
        ([function({"a": {"depends_on": ["b"]}})], "`depends_on` of 'a'"),
        ([function({"a": {"type": "strng"}})], "field 'a': The type 'strng'"),
        ([function({"a": {"maximum": "5"}})], "`maximum` must be a number"),
        ([function({"a": {"maximum": float("nan")}})], "must be a number, but is nan"),
        ([function({"a": {"multipleOf": True}})], "must be a number, but is True"),
        ([function({"a": {"format": "date", "tense": "futur"}})], "Did you mean 'future'"),
        ([function({"a": {"tense": "past"}})], "Only a date"),
        ([function({"a": {"pattern": "("}})], "pattern.*not valid"),
        ([function({"a": {"pattern": "(a{9999}){9999}"}})], "repeats too many times"),
        ([function({"a": {"$ref": "other.json"}})], "not in these parameters"),
        ([function({"a": {"$ref": "#/properties/a"}})], "refers to itself"),
        ([function({f"a{n}": {} for n in range(501)})], "500 fields at most"),
        ([function({}) | {"read_only": "no"}], "true or false"),
        ([SGD | {"slots": SGD["slots"][:1]}], "Find: Unknown slot 'date'"),
    ],
)
def test_a_bad_schema_is_refused_with_the_cause(source, message):
    with pytest.raises(SchemaError, match=message):
        load_schema(source)


NAMES = "a type properties required items enum const anyOf allOf $ref pattern minimum depends_on"
KEYS = st.sampled_from(NAMES.split())
LEAVES = st.sampled_from([None, True, 1, "", "a", "#", "string", "array", "object", "null", "date"])
JSON = st.recursive(
    LEAVES, lambda part: st.lists(part, max_size=3) | st.dictionaries(KEYS, part, max_size=4)
)


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(JSON)
def test_any_json_loads_or_is_refused(part):
    for source in (function({"a": part}), {"name": "f", "parameters": part}, SGD | {"slots": part}):
        with suppress(SchemaError):
            for loaded in load_schema([source]).services.values():
                assert all(set(i.arguments) <= set(loaded.slots) for i in loaded.intents.values())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.txt", "\ufeffMug, large\r\n\r\n Kettle \r\nKettle"),
        ("p.json", '["Mug, large", "Kettle"]'),
        ("p.csv", 'sku,product\n1,"Mug, large"\n2,Kettle\n'),
        ("p.csv", "\ufeffStock, March\r\n\r\nSKU;Product\r\n1;Mug, large\r\n;\r\n2;Kettle\r\n"),
        ("p.csv", 'product\n"Mug, large"\nKettle\n'),
    ],
)
def test_catalogue_files(saved, name, text):
    schema = load_schema([function({"product": {}})], {"product": saved(name, text)})
    assert schema.services["f"].slots["product"].catalogue == ("Mug, large", "Kettle")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("product\nKettle\nMug, large\n", "line 3: It has more cells than the header"),
        ('product\n"Mug\nKettle\n', "a quote is never closed"),
    ],
)
def test_a_table_that_would_lose_text_is_refused(saved, text, message):
    with pytest.raises(SchemaError, match=message):
        load_schema([function({"product": {}})], {"product": saved("p.csv", text)})


def test_a_table_pasted_with_its_markdown_fence_is_read_without_it(saved):
    file = saved("p.csv", "```csv\r\nproduct\r\nKettle\r\nMug\r\n```\r\n")
    schema = load_schema([function({"product": {}})], {"product": file})
    assert [s.slots["product"].catalogue for s in schema.services.values()] == [("Kettle", "Mug")]


def test_a_functions_own_catalogue_wins():
    tools = [function({"item": {}}), function({"item": {}}) | {"name": "g"}]
    schema = load_schema(tools, {"g.item": iter(["Mug"]), "item": ["Pan"]})
    assert [s.slots["item"].catalogue for s in schema.services.values()] == [("Pan",), ("Mug",)]


@pytest.mark.parametrize(
    ("catalogues", "message"),
    [
        ({"itme": ["Mug"]}, "Did you mean 'item'"),
        ({"count": ["1"]}, "Only a text slot"),
        ({"item": []}, "empty"),
        ({"item": [{"name": "Mug"}]}, "Give only texts"),
    ],
)
def test_bad_catalogues(catalogues, message):
    with pytest.raises(SchemaError, match=message):
        load_schema([function({"item": {}, "count": {"type": "integer"}})], catalogues)


def test_a_table_keeps_line_breaks_in_a_cell(saved):
    assert read_table(saved("t.tsv", 'q\ta\nWhy, then?\t"One\r\nTwo"\n'), any) == [
        ["q", "a"],
        ["Why, then?", "One\nTwo"],
    ]


def test_a_file_over_the_limit_is_refused(saved):
    with pytest.raises(InputError, match="over the limit"):
        read_text(saved("t.txt", "12345"), max_bytes=4)
