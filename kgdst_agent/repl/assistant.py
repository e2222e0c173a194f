"""Which assistant a command is to talk to."""

import sys
import traceback
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from kgdst_agent import demo
from kgdst_agent.agent import Agent
from kgdst_agent.agent.database import default_path
from kgdst_agent.errors import InputError, KgdstError, StorageError


@dataclass(frozen=True)
class Assistant:
    """The user's own app, a schema file, or with neither, the demo."""

    app: Path | None = None
    schema: Path | None = None
    docs: Path | None = None
    model: str | None = None

    def __post_init__(self) -> None:
        if self.app and (self.schema or self.docs or self.model):
            raise InputError(
                f"--app cannot go with --schema, --docs or --model. Give those in {self.app}."
            )

    @property
    def is_demo(self) -> bool:
        return not self.app and not self.schema

    def load(self, *, lasting: bool) -> Agent:
        """Unless it is `lasting`, an agent that is not the user's own writes nothing to disk."""
        if self.app:
            return _load_app(self.app)
        if self.schema:
            return Agent(
                self.schema, self.docs, self.model, sessions=None if lasting else ":memory:"
            )
        if lasting:
            bookings = private_file("demo.db")
            return demo.make_agent(self.docs, self.model, sessions=None, bookings=bookings)
        return demo.make_agent(self.docs, self.model)


def private_file(name: str) -> Path:
    """A file beside the sessions that only the user can read."""
    path = default_path().with_name(name)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror}. Set KGDST_DATA to a folder that you can write."
        ) from error
    return path


def _load_app(path: Path) -> Agent:
    """Run a file as Python would, but not as `__main__`, and take the agent that it makes."""
    if not path.is_file():
        raise InputError(f"There is no app at {path}. Give a Python file that makes an Agent.")
    module = sys.modules["kgdst_app"] = ModuleType("kgdst_app")
    module.__file__ = file = str(path.resolve())
    sys.path.insert(0, str(path.resolve().parent))
    try:
        SourceFileLoader(module.__name__, file).exec_module(module)
    except KgdstError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f", line {f.lineno}" for f in frames[::-1] if f.filename == file), "")
        raise InputError(f"{path}{line}: {type(error).__name__}: {error}") from error
    agents = {name: value for name, value in vars(module).items() if isinstance(value, Agent)}
    if "agent" in agents or len(agents) == 1:
        return agents.get("agent") or next(iter(agents.values()))
    found = f"several agents ({', '.join(agents)})" if agents else "no Agent"
    raise InputError(f"{path} makes {found}. Write `agent = Agent(...)` at its top level.")
