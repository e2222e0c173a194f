"""Read people's spoken commands from SNIPS (Coucke et al., 2018), under a schema of our own."""

import json
from collections.abc import Iterator
from pathlib import Path

from kgdst_agent.dialogue.acts import Act
from kgdst_agent.dialogue.messages import Message
from kgdst_agent.finetune.datasets.files import find_folder, located
from kgdst_agent.finetune.datasets.labelled import LabelledDialogue
from kgdst_agent.schema import Intent, Schema, Service, Slot

# What each intent does, and its slots. Labels such as `object_select` are no function's argument.
_INTENTS = {
    "AddToPlaylist": (
        "Add music to a playlist",
        {
            "playlist": "Name of the playlist",
            "artist": "Who performs it",
            "entity_name": "Its title",
        },
    ),
    "BookRestaurant": (
        "Reserve a table",
        {
            **{"restaurant_name": "The place, if it is named", "restaurant_type": "Kind of place"},
            **{"party_size_number": "How many people", "timeRange": "When", "cuisine": ""},
            **{"city": "", "state": "", "country": "", "served_dish": "A dish that it must serve"},
            **{"facility": "Something that it must have", "poi": "A landmark nearby"},
        },
    ),
    "GetWeather": (
        "Give the forecast",
        {
            **{"timeRange": "When", "city": "", "state": "", "country": ""},
            "geographic_poi": "A park or another landmark",
        },
    ),
    "PlayMusic": (
        "Play music",
        {
            **{"artist": "", "track": "Title of a song", "album": "", "playlist": "", "genre": ""},
            **{"service": "The streaming app to use", "year": "Year or decade"},
        },
    ),
    "RateBook": (
        "Give a book a rating",
        {
            **{"object_name": "The book's title", "rating_value": "The score given"},
            "best_rating": "The highest score on the scale",
        },
    ),
    "SearchCreativeWork": (
        "Look up a book, show, game or other work by its title",
        {"object_name": "The title", "object_type": "What kind of work it is"},
    ),
    "SearchScreeningEvent": (
        "Find what is on at the cinema",
        {"movie_name": "", "location_name": "Name of the cinema", "timeRange": "When"},
    ),
}
SCHEMA = Schema(
    {
        name: Service(
            name,
            about,
            {slot: Slot(slot, description=text) for slot, text in slots.items()},
            {name: Intent(name, about, optional=tuple(slots))},
        )
        for name, (about, slots) in _INTENTS.items()
    }
)


def read_commands(data: Path) -> Iterator[LabelledDialogue]:
    """Yield each training command as a dialogue of one turn."""
    root = find_folder(data, "nlu/snips", "GetWeather")
    for name, service in SCHEMA.services.items():
        file = root / name / f"train_{name}_full.json"
        with located(file):  # One of the files is not valid UTF-8.
            rows = json.loads(file.read_text("utf-8", "replace"))[name]
            commands = [_command(service, row["data"]) for row in rows]
        yield from (LabelledDialogue(name, SCHEMA, [command]) for command in commands)


def _command(service: Service, parts: list[dict[str, str]]) -> Message:
    acts = [Act(act="inform_intent", service=service.name, value=service.name)]
    acts += [
        Act(act="inform", service=service.name, slot=part["entity"], value=part["text"].strip())
        for part in parts
        if part.get("entity") in service.slots
    ]
    return Message(role="user", content="".join(part["text"] for part in parts).strip(), acts=acts)
