"""Read a function tool, whose parameters are a JSON Schema."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

from pydantic.alias_generators import to_camel

from kgdst_agent.errors import SchemaError, unknown
from kgdst_agent.schema.fields import by_name, inside, take, take_name, take_names, take_scalars
from kgdst_agent.schema.model import Intent, Kind, Limits, Service, Slot
from kgdst_agent.schema.patterns import compile_pattern
from kgdst_agent.schema.references import Simplifier, Spec

MAX_DEPTH = 8
MAX_SLOTS = 500

_TYPES: dict[str, Kind] = {
    "string": "text",
    "boolean": "boolean",
    "integer": "integer",
    "number": "number",
}
_FORMATS: dict[str, Kind] = {
    "date": "date",
    "time": "time",
    "date-time": "datetime",
    "email": "email",
}
_LIMITS = {to_camel(limit.name): limit.name for limit in fields(Limits)}
_SUPPORTED = (
    "Use text, an enum, a boolean, a number, a date, a time, an email, "
    "a list of one of those, or an object with named fields."
)

Path = tuple[str, ...]


def service_from_tool(tool: dict[str, Any]) -> Service:
    """Read a tool in the shape of Chat Completions or of Responses."""
    if (kind := take(tool, "type", str, "function")) != "function":
        raise SchemaError(f"Expected a tool of type 'function', but found {kind!r}. Remove it.")
    function = take(tool, "function", dict, tool)
    name = take_name(function, "name")
    with inside(name):
        description = take(function, "description", str, "")
        # Ignoring other vendors' keys would silently give a function with no arguments.
        key = next((k for k in ("input_schema", "inputSchema") if k in function), "parameters")
        reader = _Parameters(take(function, key, dict, {}))
        slots = reader.read()
        required = tuple(slot for slot in slots if slot in reader.required)
        optional = tuple(slot for slot in slots if slot not in reader.required)
        read_only = take(tool, "read_only", bool, take(function, "read_only", bool, False))
    intent = Intent(name, description, required, optional, read_only)
    return Service(name, description, slots, {name: intent}, blanks=reader.blanks)


class _Parameters:
    """Flattens one function's parameters into slots."""

    def __init__(self, root: Spec) -> None:
        self.root = root
        self.simplify = Simplifier(root)
        self.required: set[str] = set()
        self.blanks: dict[Path, Any] = {}
        self.count = 0

    def read(self) -> dict[str, Slot]:
        root = self.simplify(self.root)
        if root and not root.keys() & {"type", "properties"}:
            raise SchemaError("`parameters` must be a JSON Schema. Put them under `properties`.")
        if root.get("type", "object") != "object":
            raise SchemaError(f"`parameters` must be of type 'object', not {root['type']!r}.")
        slots = by_name("field", self._fields(root, (), ()))
        return {name: _link(slot, slots) for name, slot in slots.items()}

    def _fields(self, parent: Spec, path: Path, optional: Path) -> Iterator[Slot]:
        """The slots of an object. `optional` is the innermost optional object around them."""
        properties = {str(k): v for k, v in take(parent, "properties", dict, {}).items()}
        listed = take_names(parent, "required")
        if stray := [key for key in listed if key not in properties]:
            raise SchemaError(f"In `required`: {unknown('field', stray[0], properties)}")
        for key, raw in properties.items():
            here = (*path, key)
            with inside(f"field {'.'.join(here)!r}"):
                self._count(here)
                spec = self.simplify(raw)
                slot = None if spec.get("properties") else self._slot(here, spec)
            # OpenAI's strict mode lists every field, and makes the optional ones nullable.
            is_required = key in listed and not spec.get("nullable")
            if key in listed and not (is_required and slot):
                self.blanks[here] = {} if is_required else None
            if slot is None:
                yield from self._fields(spec, here, optional if is_required else here)
                continue
            if is_required and not optional:
                self.required.add(slot.name)
            yield replace(
                slot,
                description=slot.description
                or (take(parent, "description", str, "") if path else ""),
                depends_on=slot.depends_on + take_names(parent, "depends_on"),
                required_with=optional if is_required else (),
            )

    def _count(self, path: Path) -> None:
        self.count += 1
        if len(path) > MAX_DEPTH:
            raise SchemaError(f"It is nested over {MAX_DEPTH} deep, or holds itself. Flatten it.")
        if self.count > MAX_SLOTS:
            raise SchemaError(f"A function may have {MAX_SLOTS} fields at most. Split it.")

    def _slot(self, path: Path, spec: Spec) -> Slot:
        is_list = spec.get("type") == "array" or "items" in spec
        if "prefixItems" in spec or isinstance(spec.get("items"), list):
            raise SchemaError(f"A tuple is not supported. {_SUPPORTED}")
        item = self.simplify(spec.get("items", {})) if is_list else spec
        members = tuple(take_scalars(item, "enum"))
        labels = take_names(item, "x-enum-varnames")
        kind = _kind(item, members, is_list)
        if pattern := take(item, "pattern", str, None):
            compile_pattern(pattern)
        return Slot(
            ".".join(path),
            kind,
            take(item | spec, "description", str, ""),
            is_list=is_list,
            members=members if kind == "enum" else (),
            labels=labels if len(labels) == len(members) else (),
            pattern=pattern,
            has_default="default" in spec,
            default=spec.get("default"),
            depends_on=take_names(item | spec, "depends_on"),
            limits=_limits(spec | item),
            path=path if len(path) > 1 else (),
            tense=_tense(item | spec, kind),
        )


def _limits(spec: Spec) -> Limits:
    # OpenAPI 3.0 writes `minimum: 0, exclusiveMinimum: true`.
    for side in ("Minimum", "Maximum"):
        if isinstance(is_exclusive := spec.get(f"exclusive{side}"), bool):
            spec = spec | {f"exclusive{side}": spec.get(side.lower()) if is_exclusive else None}
    bounds = {}
    for key in filter(spec.__contains__, _LIMITS):
        bound = bounds[_LIMITS[key]] = take(spec, key, int | float, None)
        if isinstance(bound, bool) or bound != bound:
            raise SchemaError(f"`{key}` must be a number, but is {bound}.")
    return Limits(**bounds)


def _tense(spec: Spec, kind: Kind) -> str | None:
    tense: str | None = take(spec, "tense", str, None)
    if tense not in (None, "past", "future"):
        raise SchemaError(unknown("tense", tense, ("past", "future")))
    if tense and kind not in ("date", "datetime"):
        raise SchemaError("Only a date or a datetime has a `tense`. Change the type, or remove it.")
    return tense


def _kind(item: Spec, members: tuple[Any, ...], is_list: bool) -> Kind:
    if "enum" in item and not members:
        raise SchemaError("`enum` is empty. List its members, or remove it.")
    if members:
        is_boolean = len(members) == 2 and all(isinstance(member, bool) for member in members)
        return "boolean" if is_boolean else "enum"
    name = item.get("type", "object" if "properties" in item else "string")
    form = take(item, "format", str, "")
    if form in ("binary", "duration"):
        name = form
    if name in _TYPES:
        return _FORMATS.get(form, "text") if name == "string" else _TYPES[name]
    if is_list:
        raise SchemaError(f"A list of {name!r} is not supported. {_SUPPORTED}")
    what = "An object with no named fields" if name == "object" else f"The type {name!r}"
    raise SchemaError(f"{what} is not supported. {_SUPPORTED}")


def _link(slot: Slot, slots: dict[str, Slot]) -> Slot:
    """Spell out `depends_on`, whose names may be of siblings, outer fields or whole objects."""
    linked: list[str] = []
    for name in slot.depends_on:
        scopes = [".".join((*slot.path[:size], name)) for size in range(len(slot.path))][::-1]
        groups = ([s for s in slots if f"{s}.".startswith(f"{full}.")] for full in [*scopes, name])
        if not (found := next(filter(None, groups), None)):
            raise SchemaError(f"`depends_on` of {slot.name!r}: {unknown('field', name, slots)}")
        linked += found
    return replace(slot, depends_on=tuple(linked)) if linked else slot
