"""Read an OpenAI function tool."""

from typing import Any

from kgdst_agent.schema.model import Intent, Service, Slot


def service_from_tool(tool: dict[str, Any]) -> Service:
    function = tool.get("function", tool)
    name, description = function["name"], function.get("description", "")
    parameters = function["parameters"]
    slots = {}
    for key, spec in parameters.get("properties", {}).items():
        item = spec.get("items", spec)
        kind = "enum" if "enum" in item else item.get("format", item["type"])
        slots[key] = Slot(
            key,
            "text" if kind == "string" else kind,
            spec.get("description", ""),
            is_list="items" in spec,
            members=tuple(item.get("enum", ())),
            pattern=item.get("pattern"),
        )
    required = tuple(key for key in slots if key in parameters.get("required", ()))
    optional = tuple(key for key in slots if key not in required)
    return Service(name, description, slots, {name: Intent(name, description, required, optional)})
