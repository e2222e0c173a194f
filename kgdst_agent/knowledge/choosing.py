"""The three ways to decide what a model is shown of a schema."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, Protocol, get_args, runtime_checkable

from kgdst_agent.dialogue.exchange import Exchange, Grounding, Model
from kgdst_agent.errors import InputError, unknown
from kgdst_agent.knowledge.encoder import Encoder, default_encoder
from kgdst_agent.knowledge.retriever import Retriever
from kgdst_agent.schema import Schema

Retrieval = Literal["sentence", "joint", "none"]


@runtime_checkable
class Retrieving(Protocol):
    """A model that can retrieve for itself, and says whether it should."""

    retrieval: Retrieval
    encoder: Encoder


def retrieval_for(
    schema: Schema, model: Model, retrieval: Retrieval | None, chroma: str | None
) -> Callable[[Exchange], Sequence[Grounding]]:
    """Without `retrieval`, a T5's card decides, and any other model gets the sentence encoder."""
    own = model if isinstance(model, Retrieving) else None
    match retrieval or (own.retrieval if own else "sentence"):
        case "sentence":
            return Retriever(schema, default_encoder(), chroma).retrieve
        case "none":
            return partial(_everything, schema)
        case "joint" if own:
            return Retriever(schema, own.encoder, chroma).retrieve
        case "joint":
            raise InputError(
                "retrieval='joint' needs the shipped T5, or one tuned from it. Use 'sentence'."
            )
    raise InputError(unknown("retrieval", str(retrieval), get_args(Retrieval)))


def _everything(schema: Schema, exchange: Exchange) -> list[Grounding]:
    names = schema.services if exchange.services is None else exchange.services
    return [Grounding(schema.services[n], [*schema.services[n].slots.values()]) for n in names]
