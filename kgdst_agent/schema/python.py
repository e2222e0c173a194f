"""Read Pydantic models, plain functions and LangChain tools, by way of their JSON Schema."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, TypeAlias, get_args, get_origin

import docstring_parser
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PydanticUndefinedAnnotation,
    PydanticUserError,
    create_model,
)
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, SkipJsonSchema
from pydantic_core import SchemaError as CoreSchemaError

from kgdst_agent.errors import SchemaError
from kgdst_agent.schema.json_schema import service_from_tool
from kgdst_agent.schema.markers import is_read_only
from kgdst_agent.schema.model import Service

_INJECTED = {"InjectedToolArg", "ToolRuntime", "RunnableConfig"}
_Hidden: TypeAlias = SkipJsonSchema[Any]
_PYDANTIC_ERRORS = (PydanticUserError, PydanticUndefinedAnnotation, CoreSchemaError)


class Signature(BaseModel):
    """A function's parameters. Fields go by alias, since `copy` or `_id` cannot name a field."""

    model_config = ConfigDict(arbitrary_types_allowed=True)
    python_defaults: ClassVar[frozenset[str]] = frozenset()
    """The parameters that can be left out of a call. One whose default is a `Field` cannot."""

    def keywords(self) -> dict[str, Any]:
        return {
            str(field.alias): getattr(self, name)
            for name, field in type(self).model_fields.items()
            if name in self.model_fields_set or field.alias not in self.python_defaults
        }


def service_from_model(model: type[BaseModel]) -> Service:
    return _service(model.__name__, model.__doc__, model, None, is_read_only(model))


def service_from_function(function: Callable[..., Any]) -> Service:
    named = function.func if isinstance(function, partial) else function
    name = getattr(named, "__name__", type(named).__name__)
    if not name.isidentifier():
        raise SchemaError(f"{name} has no name to track it by. Define it with `def`.")
    try:
        parameters = inspect.signature(function, eval_str=True).parameters.values()
    except (NameError, AttributeError, ValueError) as error:
        raise SchemaError(
            f"{name}: Cannot read its signature: {error}. Define its types at module level."
        ) from error
    bound = function.keywords if isinstance(function, partial) else {}
    fields: dict[str, Any] = {
        f"field_{number}": _field(name, parameter)
        for number, parameter in enumerate(parameters)
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        and parameter.name not in bound
        and not _is_injected(parameter.annotation)
    }
    try:
        model = create_model(name, __base__=Signature, __module__=named.__module__, **fields)
    except _PYDANTIC_ERRORS as error:
        raise SchemaError(f"{name}: {error}") from error
    model.python_defaults = frozenset(
        p.name
        for p in parameters
        if p.default is not p.empty and not isinstance(p.default, FieldInfo)
    )
    return _service(name, inspect.getdoc(named), model, function, is_read_only(function))


def service_from_langchain(tool: Any) -> Service:
    plain, coroutine = getattr(tool, "func", None), getattr(tool, "coroutine", None)
    read_only = (tool.metadata or {}).get("read_only") is True or is_read_only(plain or coroutine)

    def call(**arguments: Any) -> Any:
        return tool.invoke(arguments)

    async def acall(**arguments: Any) -> Any:
        return await tool.ainvoke(arguments)

    parameters = tool.tool_call_schema
    if not isinstance(parameters, dict):
        # That subset hides the injected arguments, but it also drops the user's validators.
        whole = tool.get_input_schema()
        if not issubclass(whole, BaseModel):
            raise SchemaError(
                f"{tool.name}: Its arguments use Pydantic 1. Move them to Pydantic 2."
            )
        injected = whole.model_fields.keys() - parameters.model_fields.keys()
        hidden: dict[str, Any] = dict.fromkeys(injected, (_Hidden, None))
        parameters = create_model(whole.__name__, __base__=whole, **hidden) if hidden else whole
    function = acall if coroutine and not plain else call
    return _service(tool.name, tool.description, parameters, function, read_only)


def _service(
    name: str,
    docstring: str | None,
    parameters: type[BaseModel] | dict[str, Any],
    function: Callable[..., Any] | None,
    read_only: bool,
) -> Service:
    model = None if isinstance(parameters, dict) else parameters
    try:
        spec = model.model_json_schema(schema_generator=_Generator) if model else parameters
    except _PYDANTIC_ERRORS as error:
        raise SchemaError(f"{name}: {error}") from error
    service = service_from_tool({"name": name, "parameters": spec, "read_only": read_only})
    parsed = docstring_parser.parse(docstring or "")
    description = " ".join((parsed.description or "").split())
    notes = {note.arg_name: " ".join((note.description or "").split()) for note in parsed.params}
    slots = {
        key: replace(slot, description=slot.description or notes.get(key.partition(".")[0], ""))
        for key, slot in service.slots.items()
    }
    intent = replace(service.intents[name], description=description, function=function)
    return replace(
        service, description=description, slots=slots, intents={name: intent}, validator=model
    )


def _field(function: str, parameter: inspect.Parameter) -> tuple[Any, Any]:
    if parameter.kind is parameter.POSITIONAL_ONLY:
        raise SchemaError(f"{function}: {parameter.name!r} is positional-only. Remove the `/`.")
    annotation, default = parameter.annotation, parameter.default
    if annotation is parameter.empty:
        annotation = type(default) if isinstance(default, bool | int | float) else str
    if isinstance(default, FieldInfo):
        annotation = Annotated[annotation, default]
    elif default is not parameter.empty:
        annotation = Annotated[annotation, Field(default=default)]
    return annotation, Field(alias=parameter.name)


def _is_injected(annotation: Any) -> bool:
    """Whether LangChain supplies the parameter, as it does for a plain function given as a tool."""
    origin = get_origin(annotation)
    marks = get_args(annotation)[1:] if origin is Annotated else [origin or annotation]
    classes = (mark if isinstance(mark, type) else type(mark) for mark in marks)
    return any(base.__name__ in _INJECTED for kind in classes for base in kind.__mro__)


class _Generator(GenerateJsonSchema):
    """Keeps the names of enum members, and leaves a bad type for the reader to refuse by field."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def enum_schema(self, schema: Any) -> dict[str, Any]:
        spec = super().enum_schema(schema)
        spec.pop("description", None)  # The class's docstring would hide the parameter's note.
        return spec | {"x-enum-varnames": [member.name for member in schema["members"]]}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        return {"type": getattr(schema.get("cls"), "__name__", schema["type"])}
