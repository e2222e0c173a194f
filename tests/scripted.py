"""A model that reads nothing, for tests of what happens around it."""

from kgdst_agent.dialogue.exchange import Reading


class Scripted:
    """Returns the acts that `script` has for the user's exact words, and none for other words."""

    history = 0

    def __init__(self, script=None):
        self.script = script or {}
        self.exchanges = []

    def read(self, exchanges):
        self.exchanges += exchanges
        return [Reading(self.script.get(exchange.user, [])) for exchange in exchanges]
