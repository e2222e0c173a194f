"""Turn whatever a developer hands over into one `Schema`."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from os import PathLike
from typing import Any

from pydantic import BaseModel

from kgdst_agent.errors import InputError, SchemaError, unknown
from kgdst_agent.files import read_data
from kgdst_agent.schema.catalogue import read_catalogue
from kgdst_agent.schema.fields import by_name, inside
from kgdst_agent.schema.json_schema import service_from_tool
from kgdst_agent.schema.markers import is_langchain_tool
from kgdst_agent.schema.model import Schema, Service
from kgdst_agent.schema.python import (
    service_from_function,
    service_from_langchain,
    service_from_model,
)
from kgdst_agent.schema.sgd import service_from_sgd

MAX_FILE_BYTES = 20_000_000
MAX_SERVICES = 10_000
MAX_TOTAL_SLOTS = 100_000

_EXPECTED = "functions, Pydantic models, LangChain tools, OpenAI tools or SGD services"


def load_schema(source: Any, catalogues: Mapping[str, Any] | None = None) -> Schema:
    """Read a file, or functions, Pydantic models, LangChain tools, OpenAI tools or SGD services.

    `catalogues` gives the known values of text slots, by `"slot"` or `"function.slot"`.
    """
    try:
        if isinstance(source, str | PathLike):
            data = read_data(source, MAX_FILE_BYTES)
            with inside(str(source)):
                source = _schema(data)
        schema = source if isinstance(source, Schema) else _schema(source)
        return _with_catalogues(schema, catalogues) if catalogues else schema
    except InputError as error:
        raise SchemaError(str(error)) from error


def _schema(source: Any) -> Schema:
    if isinstance(source, Mapping):
        source = source.get("tools", source.get("functions", source))
    is_single = isinstance(source, Mapping | str | type | BaseModel) or not isinstance(
        source, Iterable
    )
    items = [source] if is_single else list(islice(source, MAX_SERVICES + 1))
    if source is None or not items:
        raise SchemaError(f"The schema is empty. Give a list of {_EXPECTED}.")
    services, slots = [], 0
    for number, item in enumerate(items, 1):
        services.append(_service(item, number))
        slots += len(services[-1].slots)
        if len(items) > MAX_SERVICES or slots > MAX_TOTAL_SLOTS:
            raise SchemaError(
                f"A schema may have {MAX_SERVICES:,} functions and {MAX_TOTAL_SLOTS:,} fields "
                "at most. Split it."
            )
    return Schema(by_name("function", services))


def _service(item: Any, number: int) -> Service:
    if isinstance(item, Service):
        return item
    if is_langchain_tool(item):
        return service_from_langchain(item)
    if isinstance(item, type) and issubclass(item, BaseModel):
        return service_from_model(item)
    if callable(item):
        return service_from_function(item)
    if isinstance(item, dict) and item.keys() & {"service_name", "function", "name", "type"}:
        with inside(f"entry {number}"):
            return service_from_sgd(item) if "service_name" in item else service_from_tool(item)
    raise SchemaError(f"Entry {number} is {reprlib.repr(item)}. Expected a list of {_EXPECTED}.")


def _with_catalogues(schema: Schema, catalogues: Mapping[str, Any]) -> Schema:
    if not isinstance(catalogues, Mapping):
        raise SchemaError('`catalogues` must be a dict, such as {"product": ["Kettle", "Mug"]}.')
    places: dict[str, list[tuple[str, str]]] = {}
    for service in schema.services.values():
        for name in service.slots:
            for key in (name, f"{service.name}.{name}"):
                places.setdefault(key, []).append((service.name, name))
    services = dict(schema.services)
    # The longer key goes last, so that "function.slot" overrides "slot".
    for key in sorted(catalogues, key=lambda key: len(str(key))):
        with inside(f"Catalogue {key!r}"):
            if key not in places:
                raise SchemaError(unknown("slot", key, places))
            texts = [(s, name) for s, name in places[key] if services[s].slots[name].kind == "text"]
            if not texts:
                raise SchemaError("Only a text slot can have a catalogue. Change the slot's type.")
            catalogue = read_catalogue(catalogues[key], texts[0][1])
        for owner, name in texts:
            slots = dict(services[owner].slots)
            slots[name] = replace(slots[name], catalogue=catalogue)
            services[owner] = replace(services[owner], slots=slots)
    return Schema(services)
