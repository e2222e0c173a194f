"""Playing a conversation test, and saying how what happened differs from what it expects."""

import json
from collections.abc import Iterator
from typing import Any

from kgdst_agent.repl.chat import Chat
from kgdst_agent.repl.script import Script, Step


def replay(script: Script, chat: Chat) -> list[str]:
    """Report the first turn that differs, since all after it would too. Empty if none does."""
    now = None
    for number, expected in enumerate(script.turns, 1):
        now = expected.now or now
        reply = chat.say(expected.user, now)
        if lines := list(_differences(expected, Step.of(reply), reply.text)):
            said = [f"turn {number}: {expected.user}", f"reply: {reply.text}"]
            return [*said, "(- expected, + found)", *lines]
    return []


def signature(name: str, arguments: dict[str, Any]) -> str:
    """A call as it would be written in code."""
    return f"{name}({', '.join(f'{key}={_json(value)}' for key, value in arguments.items())})"


def _differences(expected: Step, found: Step, reply: str) -> Iterator[str]:
    if expected.state is not None:
        wanted, got = _values(expected), _values(found)
        for name in wanted | got:
            if name not in wanted or name not in got or wanted[name] != got[name]:
                sides = (("-", wanted), ("+", got))
                yield from (
                    f"{s} {name} = {_json(side[name])}" for s, side in sides if name in side
                )
    if expected.calls is not None and expected.calls != found.calls:
        for sign, step in (("-", expected), ("+", found)):
            calls = [f"call {signature(c.name, c.arguments)}: {c.status}" for c in step.calls or ()]
            yield from (f"{sign} {call}" for call in calls or ["no call"])
    if expected.sources is not None and expected.sources != (found.sources or []):
        yield f"- sources {_json(expected.sources)}"
        yield f"+ sources {_json(found.sources or [])}"
    if expected.reply is not None and _loose(expected.reply) not in _loose(reply):
        yield f"- a reply with {_json(expected.reply)}"


def _values(step: Step) -> dict[str, Any]:
    services = (step.state or {}).items()
    return {f"{name}.{slot}": value for name, slots in services for slot, value in slots.items()}


def _loose(text: str) -> str:
    return " ".join(text.casefold().split())


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
