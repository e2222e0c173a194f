"""Reduce a JSON Schema with `$ref`, `allOf`, `anyOf`, `const` or null to one plain form."""

from typing import Any
from urllib.parse import unquote

from kgdst_agent.errors import SchemaError
from kgdst_agent.schema.fields import take, take_names, take_scalars

MAX_HOPS = 16
MAX_PARTS = 50_000

Spec = dict[str, Any]


class Simplifier:
    """Simplifies the parts of one function's schema, with a cap on what references add."""

    def __init__(self, root: Spec) -> None:
        self.root = root
        self.parts = 0

    def __call__(self, spec: Any, hops: int = 0) -> Spec:
        """The same schema with at most one `type`, and `nullable` set if it takes null."""
        self.parts += 1
        if hops > MAX_HOPS or self.parts > MAX_PARTS:
            raise SchemaError("It refers to itself, or to too many other parts. Simplify it.")
        spec = {} if spec is True else spec
        reference = take(spec, "$ref", str, None)
        bases = ([self._target(reference)] if reference else []) + take(spec, "allOf", list, [])
        plain: Spec = {}
        for base in bases:
            plain = _merge(plain, self(base, hops + 1))
        if options := take(spec, "anyOf", list, []) + take(spec, "oneOf", list, []):
            plain = _merge(plain, _either([self(option, hops + 1) for option in options]))
        own = {k: v for k, v in spec.items() if k not in ("$ref", "allOf", "anyOf", "oneOf")}
        if "const" in own:
            own["enum"] = [own.pop("const")]
        types = take_names(own, "type")
        own.pop("type", None)
        own |= _either([{"type": name} for name in types]) if types else {}
        if None in take(own, "enum", list, []):
            own["nullable"] = True
        return _merge(plain, own)

    def _target(self, reference: str) -> Any:
        origin, *keys = unquote(reference).split("/")
        target: Any = self.root if origin == "#" else None
        for key in keys:
            key = key.replace("~1", "/").replace("~0", "~")
            target = target.get(key) if isinstance(target, dict) else None
        if target is None:
            raise SchemaError(f"{reference!r} is not in these parameters. Define it under `$defs`.")
        return target


def _merge(base: Spec, spec: Spec) -> Spec:
    merged = base | spec
    if "properties" in base:
        merged["properties"] = take(base, "properties", dict, {}) | take(
            spec, "properties", dict, {}
        )
        merged["required"] = [*take_names(base, "required"), *take_names(spec, "required")]
    return merged


def _either(options: list[Spec]) -> Spec:
    """The one option of a union that a conversation should fill."""
    real = [o for o in options if o.get("type") != "null" and o.get("enum") != [None]]
    nullable = {"nullable": True} if len(real) < len(options) else {}
    types = [option.get("type") for option in real]
    if len(real) <= 1:
        return (real[0] if real else {"type": "null"}) | nullable
    if all("enum" in option for option in real):
        titled = [(m, o.get("title", m)) for o in real for m in take_scalars(o, "enum")]
        members = {"enum": [member for member, _ in titled]}
        has_labels = all(len(option["enum"]) == 1 for option in real)
        return (
            members | nullable | ({"x-enum-varnames": [t for _, t in titled]} if has_labels else {})
        )
    if not any(types) and not any("properties" in option for option in real):
        return nullable  # Only constraints, such as which fields are required together.
    if types.count("array") == 1 and "object" not in types:
        return real[types.index("array")] | nullable
    if set(types) <= {"number", "integer", "string"}:
        # Pydantic writes a Decimal as a number or a string.
        for wanted in ("number", "integer", "string"):
            fitting = [o for o in real if o.get("type") == wanted and "enum" not in o]
            if fitting:
                return (fitting[0] if len(fitting) == 1 else {"type": wanted}) | nullable
    raise SchemaError(
        f"A union of {' and '.join(map(str, types))} is not supported. Pick one type."
    )
