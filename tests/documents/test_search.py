"""Searching with the real encoder and Chroma."""

import pytest

from kgdst_agent.documents import Documents
from kgdst_agent.documents.names import Names
from kgdst_agent.knowledge.encoder import default_encoder

FILES = {
    "blue.md": "# Blue Inn\n## Pets\nDogs are welcome.\n## Parking\nParking is free.",
    "harbour.md": "# The Harbourside Hotel\n## Pets\nNo animals.\n## Parking\nIt is 9 a day.\n"
    "## Sauna\nThe sauna opens at six.",
    "maple.md": "# Maple Lodge\n## Pets\nOnly cats may stay.\n## Parking\nUse the street.",
    "policy.md": "# Cancellation Policy\nYou can cancel a booking for free until the day before.",
    "faq.csv": "question,answer\nWhat is error E41?,Your card expired.\nWhat is error E14?,Log in.",
}


class Counting:
    name = "counting"

    def __init__(self):
        self.texts = []

    def embed(self, texts):
        self.texts += texts
        return default_encoder().embed(texts)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return folder


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("cache")
        patch.setenv("KGDST_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="module")
def documents(cache, tmp_path_factory):
    return Documents(write(tmp_path_factory.mktemp("docs"), FILES))


DOGS = "do they allow dogs?"


@pytest.mark.parametrize(
    ("question", "about", "recent", "answer"),
    [
        (DOGS, ["2", "Blue Inn"], [], "Dogs are welcome."),
        (DOGS, ["harbourside hotel"], [], "No animals."),
        (DOGS, ["Maple Lodge", "Blue Inn"], [], "Only cats may stay."),
        (DOGS, [], ["Anything else?", "Try the Harborside.", "Blue Inn is full."], "No animals."),
        (DOGS, ["Maple Lodge"], ["I have Blue Inn and Maple Lodge."], "Only cats may stay."),
        ("Does Maple Lodge allow dogs?", ["Blue Inn"], [], "Only cats may stay."),
        ("Two nights, please. Is parking free?", ["Harbourside Hotel"], [], "It is 9 a day."),
        ("can I cancel?", ["Blue Inn"], [], FILES["policy.md"].splitlines()[1]),
        (DOGS, ["Blue Inn"], ["See our cancellation policy."], "Dogs are welcome."),
        ("I get E14", [], [], "Log in."),
        ("is there a sauna?", [], [], "The sauna opens at six."),
    ],
)
def test_the_conversation_chooses_the_page(documents, question, about, recent, answer):
    assert documents.search(question, about, recent=recent)[0].text == answer


@pytest.mark.parametrize(
    "question", ["is there a sauna?", "does Blue Inn have a helipad?", "who won the cup?", "", "?"]
)
def test_no_good_passage_gives_nothing_and_never_another_hotels(documents, question):
    assert documents.search(question, ["Blue Inn"]) == []


def test_a_passage_says_where_it_is_from(documents):
    (passage,) = documents.search(DOGS, ["Blue Inn"], count=1)
    assert (passage.source, passage.title) == ("blue.md", "Blue Inn > Pets")


@pytest.mark.parametrize(
    "files",
    [
        {"all.md": "# Hotels\n## Ash Inn\nDogs are welcome.\n## Elm Inn\nNo pets, sorry."},
        {"ash-inn/pets.txt": "Dogs are welcome.", "elm-inn/pets.txt": "No pets, sorry."},
        {"ash_inn.txt": "Dogs are welcome.", "elm_inn.txt": "No pets, sorry."},
        {
            "faq.csv": "hotel,question,answer\nAsh Inn,Dogs?,Dogs are welcome.\nAsh Inn,Wifi?,Yes\n"
            'Elm Inn,Dogs?,"No pets, sorry."'
        },
    ],
    ids=["headings", "folders", "file names", "column"],
)
def test_other_ways_to_lay_out_a_folder(tmp_path, files):
    documents = Documents(write(tmp_path, files))
    assert documents.search(DOGS, ["Ash Inn"])[0].text == "Dogs are welcome."
    for about in (["Elm Inn"], ["Elm Inn", "Ash Inn"]):
        assert documents.search(DOGS, about)[0].text == "No pets, sorry."


def test_a_topic_with_a_page_in_each_folder_is_not_a_thing(tmp_path):
    files = {"ash/pets.md": "# Pets\nDogs can stay.", "elm/pets.md": "# Pets\nDogs cannot stay."}
    documents = Documents(write(tmp_path, files))
    for name in ("Ash", "Elm"):
        assert documents.search("are pets ok?", [name])[0].source == f"{name.lower()}/pets.md"


def test_only_what_changed_is_embedded_and_nothing_piles_up(tmp_path, monkeypatch):
    monkeypatch.setenv("KGDST_CACHE", str(tmp_path / "cache"))
    folder = write(tmp_path / "docs", FILES)

    def reopened():
        encoder = Counting()
        documents = Documents(folder, encoder)
        kept = [path for path in tmp_path.glob("cache/*/*") if path.suffix != ".lock"]
        return documents, list(encoder.texts), len(kept)

    *_, stored = reopened()
    assert reopened()[1:] == ([], stored)

    write(folder, {"blue.md": FILES["blue.md"].replace("is free", "is dear")})
    (folder / "policy.md").unlink()
    documents, embedded, now_stored = reopened()
    assert embedded and all("dear" in text for text in embedded) and now_stored == stored
    assert documents.search("parking?", ["Blue Inn"])[0].text == "Parking is dear."
    assert "policy.md" not in [passage.source for passage in documents.search("can I cancel?")]

    (vectors,) = tmp_path.glob("cache/vectors/*.npz")
    vectors.write_bytes(vectors.read_bytes()[:500])
    assert reopened()[0].search("parking?", ["Blue Inn"])[0].text == "Parking is dear."


def test_problems_are_listed_and_logged_as_text(tmp_path, caplog):
    documents = Documents(write(tmp_path, {"\x1b[2Jempty.md": ""}))
    assert len(documents.problems) == 1 and documents.search(DOGS) == []
    assert caplog.messages == [r"Skipped \x1b[2Jempty.md: It has no text."]


@pytest.mark.parametrize(
    ("text", "pages"),
    [
        ("book cafe zoe", [0]),
        ("Frankie & Bennys, please", [1]),
        ("the worth guesthouse or the Lensfeld", [2, 3]),
        ("is it worth the money?", []),
        ("any hotel will do", []),
        ("pizza hut north", [5]),
    ],
)
def test_names_as_people_write_them(text, pages):
    titles = ["Café Zoë", "Frankie and Benny's", "Worth Guest House", "The Lensfield Hotel"]
    names = Names([[title] for title in (*titles, "Pizza Hut", "Pizza Hut North")], {"hotel"})
    assert [page for naming in names.find(text) for page in naming.pages] == pages


def test_a_question_is_looked_up_once_and_ranked_for_each_context(tmp_path):
    encoder = Counting()
    documents = Documents(write(tmp_path, FILES), encoder)
    encoder.texts.clear()
    assert documents.search("parking?", ["Blue Inn"])[0].source == "blue.md"
    assert documents.search("parking?", ["Maple Lodge"], 1)[0].source == "maple.md"
    assert encoder.texts == ["parking?"]
