"""How many goals a simulated user completes with the agent and the real model.

A goal is complete if the only call made is the right one, with exactly the goal's arguments.
Calls are counted inside the functions, not taken from the agent's own account of them.
"""

import argparse
import random
import statistics
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.simulated_user import NOW, User, draw_goal
from kgdst_agent.agent import Agent
from kgdst_agent.schema import Schema, load_schema

Made = tuple[str, dict[str, Any]]
"""A function's name, and the arguments that it was called with."""


@dataclass
class Run:
    """One goal's conversation."""

    wanted: Made
    made: list[Made] = field(default_factory=list)
    transcript: list[str] = field(default_factory=list)
    unconfirmed: int = 0

    @property
    def is_complete(self) -> bool:
        return [_comparable(call) for call in self.made] == [_comparable(self.wanted)]

    @property
    def repeated(self) -> int:
        return sum(call in self.made[:place] for place, call in enumerate(self.made))


def recording(schema: Schema, log: list[Made]) -> Schema:
    """The schema, with a function behind each intent that notes its calls."""

    def record(name: str, /, **arguments: Any) -> None:
        log.append((name, arguments))

    services = {
        name: replace(
            service, intents={name: replace(service.intents[name], function=partial(record, name))}
        )
        for name, service in schema.services.items()
    }
    return Schema(services)


def converse(agent: Agent, log: list[Made], user: User, session: str, limit: int) -> Run:
    run, text = Run((user.service.name, user.goal)), user.open()
    for _ in range(limit):
        log.clear()
        reply = agent.respond(text, session, NOW)
        run.transcript += [f"> {text}", reply.text]
        run.made += log
        # The user says yes only to a read-back of the goal, so any other call had no yes.
        is_agreed = user.approved is not None
        run.unconfirmed += sum(
            not is_agreed or _comparable(c) != _comparable(run.wanted) for c in log
        )
        if log:
            break
        text = user.reply(reply.text)
    if run.made:
        # As when the user's last message is delivered twice.
        log.clear()
        agent.respond(text, session, NOW)
        run.made += log
    return run


def simulate(folder: Path, goals: int, seed: int, limit: int, model: Any = None) -> list[Run]:
    log: list[Made] = []
    schemas = [recording(load_schema(path), log) for path in sorted(folder.glob("*/tools.json"))]
    if not schemas:
        raise SystemExit(f"There is no */tools.json in {folder}.")
    agents = [Agent(schema, model=model, sessions=":memory:") for schema in schemas]
    tasks = [
        (agent, service) for agent in agents for service in agent.tracker.schema.services.values()
    ]
    runs = []
    for number in range(goals):
        agent, service = tasks[number % len(tasks)]
        rng = random.Random(f"{seed}-{number}")
        user = User(service, draw_goal(service, rng), rng)
        runs.append(converse(agent, log, user, str(number), limit))
    return runs


def _comparable(call: Made) -> Made:
    """The order of a list's items does not matter."""
    return call[0], {k: sorted(v) if isinstance(v, list) else v for k, v in call[1].items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assistants", type=Path, default=Path("../shared/assistants"))
    parser.add_argument("--goals", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--turns", type=int, default=20, help="the most that a goal may take")
    parser.add_argument("--model")
    parser.add_argument("--show", choices=["failed", "all"], help="print these conversations")
    options = parser.parse_args()
    runs = simulate(options.assistants, options.goals, options.seed, options.turns, options.model)
    for run in runs:
        if options.show == "all" or (options.show and not run.is_complete):
            print(run.wanted, *run.transcript, "", sep="\n")
    complete = [run for run in runs if run.is_complete]
    turns = [len(run.transcript) // 2 for run in complete]
    failed = Counter(run.wanted[0] for run in runs if not run.is_complete)
    print(f"completed          {len(complete)} of {len(runs)} ({len(complete) / len(runs):.1%})")
    print(f"  within 10 turns  {sum(count <= 10 for count in turns)}")
    print(f"  median turns     {statistics.median(turns) if turns else '-'}")
    print(f"unconfirmed calls  {sum(run.unconfirmed for run in runs)}")
    print(f"repeated calls     {sum(run.repeated for run in runs)}")
    print(f"failed goals       {dict(failed)}")


if __name__ == "__main__":
    main()
