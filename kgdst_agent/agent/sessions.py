"""Stored conversations. Each change is one transaction, made only if nobody else got in first."""

import builtins
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from os import PathLike
from typing import Any, TypeVar
from uuid import uuid4

import sqlalchemy as sql
from pydantic import BaseModel
from sqlalchemy.exc import IntegrityError

from kgdst_agent.agent.conversation import Conversation
from kgdst_agent.agent.database import SESSIONS, TURNS, Database
from kgdst_agent.agent.reply import Entry
from kgdst_agent.errors import InputError, StorageError, unknown

FORMAT = 1
LONGEST_NAME = 200

Stored = TypeVar("Stored", bound=BaseModel)


@dataclass(frozen=True)
class Summary:
    """One line of the list of sessions."""

    name: str
    turns: int
    updated: datetime


class Sessions:
    """The sessions in a SQLite file or a PostgreSQL database. Safe across threads and processes.

    `append`, `amend` and `retract` return `False`, and change nothing, if the session has changed
    since it was loaded.
    """

    def __init__(self, place: str | PathLike[str] | None = None) -> None:
        self._database = Database(place)

    def list(self) -> builtins.list[Summary]:
        """All sessions, the most recently used first."""
        columns = SESSIONS.c.name, SESSIONS.c.turns, SESSIONS.c.updated
        rows = self._rows(sql.select(*columns).order_by(SESSIONS.c.updated.desc()))
        return [Summary(row.name, row.turns, datetime.fromisoformat(row.updated)) for row in rows]

    def export(self, name: str) -> dict[str, Any]:
        """A session's state and history, as JSON values."""
        conversation = self.load(name)
        if conversation.version is None:
            raise InputError(unknown("session", name, (summary.name for summary in self.list())))
        belief = conversation.turn.model_dump(mode="json", include={"state", "tasks"})
        history = [entry.model_dump(mode="json") for entry in self.history(name)]
        return {"format": FORMAT, "session": name, **belief, "history": history}

    def delete(self, name: str) -> bool:
        """Erase a session, even a damaged one. Return whether there was one."""
        with self._database.transaction() as connection:
            deleted = connection.execute(SESSIONS.delete().where(SESSIONS.c.name == _valid(name)))
            connection.execute(TURNS.delete().where(TURNS.c.session == name))
        return bool(deleted.rowcount)

    def close(self) -> None:
        """Close the connections. A `:memory:` store is then gone."""
        self._database.close()

    def history(self, name: str) -> builtins.list[Entry]:
        self.load(name)  # It refuses a format that this release cannot read.
        query = sql.select(TURNS.c.entry).where(TURNS.c.session == name).order_by(TURNS.c.number)
        return [self._parse(Entry, name, row.entry) for row in self._rows(query)]

    def load(self, name: str) -> Conversation:
        """A session's state, which is empty if it is new."""
        for row in self._rows(SESSIONS.select().where(SESSIONS.c.name == _valid(name))):
            if row.format != FORMAT:
                raise StorageError(
                    f"The session {name!r} in {self._database.name} has format {row.format}, and "
                    f"this release reads format {FORMAT}. Upgrade kgdst-agent."
                )
            conversation = self._parse(Conversation, name, row.conversation)
            conversation.version = row.version
            return conversation
        return Conversation()

    def find(self, name: str, id: str) -> Entry | None:
        """The entry of a message that has been answered before."""
        query = sql.select(TURNS.c.entry).where(TURNS.c.session == name, TURNS.c.id == _valid(id))
        return next((self._parse(Entry, name, row.entry) for row in self._rows(query)), None)

    def before(self, name: str, current: Conversation) -> Conversation:
        """The state before the last entry. If that entry is gone, `retract` will refuse anyway."""
        last = (TURNS.c.session == name) & (TURNS.c.number == current.length)
        for row in self._rows(sql.select(TURNS.c.before).where(last)):
            earlier = self._parse(Conversation, name, row.before)
            return earlier.model_copy(update={"version": current.version})
        return current

    def append(self, name: str, after: Conversation, entry: Entry, before: Conversation) -> bool:
        row = {"id": entry.id, "entry": _dump(entry), "before": _dump(before)}
        return self._commit(
            name, after, TURNS.insert().values(session=name, number=after.length, **row)
        )

    def amend(self, name: str, after: Conversation, entry: Entry) -> bool:
        same = (TURNS.c.session == name) & (TURNS.c.id == entry.id)
        return self._commit(name, after, TURNS.update().where(same).values(entry=_dump(entry)))

    def retract(self, name: str, after: Conversation) -> bool:
        later = (TURNS.c.session == name) & (TURNS.c.number > after.length)
        return self._commit(name, after, TURNS.delete().where(later))

    def _commit(self, name: str, conversation: Conversation, change: sql.Executable) -> bool:
        # A random version, unlike a count, cannot come round again after a delete.
        version = uuid4().hex
        row = {
            "format": FORMAT,
            "version": version,
            "turns": conversation.length,
            "updated": datetime.now(UTC).isoformat(timespec="microseconds"),
            "conversation": _dump(conversation),
        }
        unchanged = (SESSIONS.c.name == name) & (SESSIONS.c.version == conversation.version)
        with self._database.transaction() as connection:
            if conversation.version is None:
                try:
                    connection.execute(SESSIONS.insert().values(name=name, **row))
                except IntegrityError:
                    connection.rollback()
                    return False
            elif not connection.execute(SESSIONS.update().where(unchanged).values(row)).rowcount:
                return False
            connection.execute(change)
        conversation.version = version
        return True

    def _rows(self, query: sql.Executable) -> builtins.list[Any]:
        with self._database.transaction() as connection:
            return list(connection.execute(query))

    def _parse(self, kind: type[Stored], name: str, text: str) -> Stored:
        try:
            return kind.model_validate(json.loads(text))
        except (ValueError, TypeError) as error:
            raise StorageError(
                f"The session {name!r} in {self._database.name} is damaged, and is left as it is. "
                "Restore it from a backup, or delete the session."
            ) from error


def _dump(model: BaseModel) -> str:
    # ASCII JSON holds any text, even the NUL that PostgreSQL refuses.
    return json.dumps(model.model_dump(mode="json", fallback=str), separators=(",", ":"))


def _valid(name: object) -> str:
    if isinstance(name, str) and 0 < len(name) <= LONGEST_NAME and name.isprintable():
        return name
    raise InputError(
        f"{name!r:.60} cannot name a session or a message. "
        f"Give a string of 1 to {LONGEST_NAME} printable characters."
    )
