"""A small model for most turns, and a larger one for those that it is unsure of."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kgdst_agent.dialogue.exchange import Exchange, Model, Reading
from kgdst_agent.errors import ModelError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Escalation:
    """Reads with `first`. Only a turn read with odds below `threshold` is shown to `second`.

    If `second` fails or is unreadable, the first reading stands, so an outage stops no dialogue.
    """

    first: Model
    second: Model
    threshold: float = 0.7

    @property
    def history(self) -> int | None:
        first, second = self.first.history, self.second.history
        return None if first is None or second is None else max(first, second)

    @property
    def write(self) -> Callable[[str, str], str] | None:
        """Replies are phrased by `first`, if it can: `second` sees nothing of a sure turn."""
        return getattr(self.first, "write", None)

    def read(self, exchanges: Sequence[Exchange]) -> list[Reading]:
        readings = self.first.read([_for(self.first, exchange) for exchange in exchanges])
        return [
            reading if self._is_sure(reading) else self._reread(exchange, reading)
            for exchange, reading in zip(exchanges, readings, strict=True)
        ]

    def _is_sure(self, reading: Reading) -> bool:
        odds = [reading.certainty, *(act.confidence for act in reading.acts)]
        return not reading.unreadable and min(odds) >= self.threshold

    def _reread(self, exchange: Exchange, first: Reading) -> Reading:
        try:
            (second,) = self.second.read([_for(self.second, exchange)])
        except ModelError as error:
            logger.warning("An unsure turn keeps its first reading. %s", error)
            return first
        return replace(first if second.unreadable else second, usage=first.usage + second.usage)


def _for(model: Model, exchange: Exchange) -> Exchange:
    """The exchange with no more history than the model asks for."""
    if model.history is None:
        return exchange
    return replace(exchange, history=exchange.history[-model.history :] if model.history else ())
