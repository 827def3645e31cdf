"""The database: SQLite under NISSL_HOME unless NISSL_DATABASE_URL names another."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, event, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import OperationalError, SQLAlchemyError
from sqlmodel import Session, create_engine

from nissl.agents import disk
from nissl.agents.settings import settings
from nissl.agents.store import schema
from nissl.errors import SetupError

RUNS, WORKFLOWS = "nissl.sqlite3", "workflows.sqlite3"
_PASSING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_queue, _turn = threading.RLock(), threading.RLock()


def url(file: str = RUNS) -> URL:
    if stated := settings().database_url:
        return make_url(stated.get_secret_value())
    return URL.create("sqlite", database=str(settings().home / file))


def lock(name: str) -> FileLock:
    """A lock among the processes that share NISSL_HOME. It ends with its holder, however that dies."""
    return FileLock(settings().home / "locks" / f"{name}.lock", thread_local=False)


@cache
def engine() -> Engine:
    """The engine, with the schema brought up to date."""
    try:
        # Runs hold what was said in private conversations.
        settings().home.mkdir(mode=0o700, parents=True, exist_ok=True)
        made = create_engine(url(), pool_size=20)
        if made.dialect.name == "sqlite":
            event.listen(made, "connect", _configure_sqlite)
            event.listen(made, "begin", _begin_sqlite)
        # Two processes that turn a new file to WAL at once do not wait for each other.
        with lock("migration"), made.connect() as connection:
            if not schema.is_current(connection):
                connection.rollback()
                with connection.execution_options(writes=True).begin():
                    schema.upgrade(connection)
    except (OSError, SQLAlchemyError) as error:
        cause = getattr(error, "orig", error)
        raise SetupError(
            f"The run store cannot be opened: {cause}. Check NISSL_HOME and NISSL_DATABASE_URL."
        ) from None
    return made


@contextmanager
def reading() -> Iterator[Session]:
    with Session(engine(), expire_on_commit=False) as session:
        yield session


@contextmanager
def writing(urgent: bool = False) -> Iterator[Session]:
    """One transaction. On SQLite it excludes other writers from its start, so do not nest two.

    SQLite's waiting writers poll, in no order and each holding a connection. So a process's threads queue
    here instead, and an `urgent` one goes to the front.
    """
    with ExitStack() as stack:
        if engine().dialect.name == "sqlite":
            for gate in (_turn,) if urgent else (_queue, _turn):
                stack.enter_context(gate)
        session = stack.enter_context(
            Session(engine().execution_options(writes=True), expire_on_commit=False)
        )
        with session.begin():
            yield session


def purge() -> None:
    """SQLite's log keeps the earlier content of rows until it is emptied."""
    if engine().dialect.name == "sqlite":
        with closing(engine().raw_connection()) as connection:
            connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")


def is_unavailable(error: BaseException) -> bool:
    """Whether SQLite failed for a reason that passes: another writer, a full disk, a disk that is away."""
    return disk.sqlite_code(error) in _PASSING


@event.listens_for(Engine, "handle_error")
def _after_error(context: ExceptionContext) -> OperationalError | None:
    if not is_unavailable(context.original_exception) or context.engine is None:
        return None
    disk.make_way()
    if Path(context.engine.url.database or "").name != WORKFLOWS:
        return None
    # DBOS waits out only an error with these words. After any other, its workflow is stranded.
    return OperationalError(None, None, sqlite3.OperationalError("database is locked, or its disk is full"))


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None
    for pragma in ("busy_timeout = 30000", "journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    if writes := connection.get_execution_options().get("writes"):
        disk.make_way()
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
