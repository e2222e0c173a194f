"""Open the database that holds the sessions, and turn its faults into clear errors."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

import sqlalchemy as sql
from platformdirs import user_data_path
from sqlalchemy.exc import ArgumentError, SQLAlchemyError
from sqlalchemy.schema import CreateTable

from kgdst_agent.errors import StorageError

MEMORY = ":memory:"
LOCK_WAIT = 30
IDLE_WAIT = 15.0
"""The seconds after which PostgreSQL drops the transaction of a worker that has gone silent."""

_METADATA = sql.MetaData()
SESSIONS = sql.Table(
    "kgdst_sessions",
    _METADATA,
    sql.Column("name", sql.Text, primary_key=True),
    sql.Column("format", sql.Integer, nullable=False),
    sql.Column("version", sql.Text, nullable=False),
    sql.Column("turns", sql.Integer, nullable=False),
    sql.Column("updated", sql.Text, nullable=False),
    sql.Column("conversation", sql.Text, nullable=False),
)
TURNS = sql.Table(
    "kgdst_turns",
    _METADATA,
    sql.Column("session", sql.Text, primary_key=True),
    sql.Column("number", sql.Integer, primary_key=True),
    sql.Column("id", sql.Text, nullable=False),
    sql.Column("entry", sql.Text, nullable=False),
    sql.Column("before", sql.Text, nullable=False),
    sql.UniqueConstraint("session", "id"),
)


def default_path() -> Path:
    """The SQLite file in `$KGDST_DATA`, or in the platform's folder for a user's data."""
    return Path(os.environ.get("KGDST_DATA") or user_data_path("kgdst-agent")) / "sessions.db"


class Database:
    """A SQLite file, a PostgreSQL URL, or `:memory:`."""

    def __init__(self, place: str | PathLike[str] | None) -> None:
        url = _to_url(os.fspath(default_path() if place is None else place))
        is_sqlite = url.drivername == "sqlite"
        self.name = url.database if is_sqlite else url.set(query={}).render_as_string()
        with self._faults():
            self._engine = _sqlite(url) if is_sqlite else _postgres(url)
        with self.transaction() as connection:
            if not is_sqlite:
                # Two workers that create one table at once would collide.
                connection.execute(sql.text("SELECT pg_advisory_xact_lock(hashtext('kgdst'))"))
            for table in (SESSIONS, TURNS):
                if not sql.inspect(connection).has_table(table.name):
                    connection.execute(CreateTable(table, if_not_exists=True))
        if url.database != MEMORY:
            self._engine.dispose()  # A server that now forks its workers hands them no connection.

    @contextmanager
    def transaction(self) -> Iterator[sql.Connection]:
        with self._faults(), self._engine.begin() as connection:
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, OSError) as error:
            cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
            if "malformed" in cause or "not a database" in cause:
                fix = (
                    "It is left as it is. Restore it from a backup, or move it away to start anew."
                )
            else:
                fix = "Earlier turns are safe. Check that it is reachable, writable and has space."
            raise StorageError(f"Cannot use the sessions in {self.name}: {cause}. {fix}") from error


def _to_url(place: str) -> sql.URL:
    if "://" not in place:
        path = place if place == MEMORY else str(Path(place).expanduser().absolute())
        return sql.URL.create("sqlite", database=path)
    with suppress(ArgumentError, ValueError):
        url = sql.make_url(place)
        if url.get_backend_name() == "sqlite":
            return _to_url(url.database or MEMORY)
        if url.get_backend_name() in ("postgresql", "postgres"):
            return url.set(drivername="postgresql+psycopg")
    # The rest of the URL may hold a password.
    raise StorageError(
        f"Cannot keep sessions at this {place.partition('://')[0]}:// address. "
        "Give the path of a SQLite file, or postgresql://USER@HOST:PORT/DATABASE."
    )


def _sqlite(url: sql.URL) -> sql.Engine:
    if url.database != MEMORY:
        path = Path(str(url.database))
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite gives its journal the same mode. Opening a file in use would drop its locks.
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
    # SQLite has one writer at a time, and threads queue more fairly here than on its lock.
    engine = sql.create_engine(
        url,
        poolclass=sql.QueuePool,
        pool_size=1,
        max_overflow=0,
        pool_timeout=2 * LOCK_WAIT,
        hide_parameters=True,
        connect_args={"timeout": LOCK_WAIT, "check_same_thread": False},
    )
    sql.event.listen(engine, "connect", lambda raw, _: raw.execute("PRAGMA secure_delete = ON"))
    return engine


def _postgres(url: sql.URL) -> sql.Engine:
    patience = {"connect_timeout": "5", "tcp_user_timeout": "30000", "keepalives_idle": "15"}
    try:
        url = url.set(query=patience | dict(url.query))
        engine = sql.create_engine(url, pool_pre_ping=True, hide_parameters=True)
    except ImportError as error:
        raise StorageError(
            "Sessions in PostgreSQL need its driver: pip install 'kgdst-agent[postgres]'"
        ) from error
    # Set in each transaction, since a pooler such as PgBouncer keeps no setting of a connection.
    limits = (
        f"SET LOCAL lock_timeout = '{LOCK_WAIT}s'; "
        f"SET LOCAL idle_in_transaction_session_timeout = '{IDLE_WAIT}s'"
    )
    sql.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(limits))
    return engine
