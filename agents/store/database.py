"""The database and its locks: SQLite under NISSL_HOME, unless NISSL_DATABASE_URL names PostgreSQL."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, event, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError
from sqlmodel import Session, create_engine
from sqlmodel.sql.expression import SelectOfScalar

from nissl.agents.settings import settings
from nissl.agents.store import disk, file_locks, leases, migrations, moving, postgres
from nissl.errors import SetupError

RUNS, WORKFLOWS = "nissl.sqlite3", "workflows.sqlite3"
_TEMPORARY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_queue, _turn = threading.RLock(), threading.RLock()
T = TypeVar("T")


def url(file: str = RUNS) -> URL:
    if not (stated := settings().database_url):
        return URL.create("sqlite", database=str(settings().home / file))
    # No message quotes a URL that was misread, since any part of it could be the password.
    unreadable = SetupError(
        "NISSL_DATABASE_URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE. "
        "In a password, write @ as %40 and % as %25."
    )
    try:
        found = make_url(stated.get_secret_value().strip())
    except (ArgumentError, ValueError):
        raise unreadable from None
    if found.get_backend_name() == "sqlite":
        return found
    if found.get_backend_name() not in ("postgres", "postgresql") or "@" in f"{found.host}{found.database}":
        raise unreadable
    return found.set(drivername="postgresql+psycopg")


def is_shared() -> bool:
    """Return whether other hosts may be using the database."""
    return settings().database_url is not None and url().get_backend_name() == "postgresql"


def lock(name: str, *, wait: bool = True, once: bool = False) -> AbstractContextManager[None]:
    """Return a lock among the lab's processes. It ends with its holder, however that dies.

    Without `wait`, raises filelock's Timeout if it is taken. `once` says that no other will use this name.
    """
    if is_shared():
        return leases.held(engine().url, name, wait)
    return file_locks.held(settings().home / "locks" / f"{name}.lock", wait=wait, once=once)


def held_locks(prefix: str) -> set[str]:
    """Return the names with this prefix of the locks that are used `once`, and whose holders live."""
    if is_shared():
        with reading() as session:
            return leases.names(session.connection(), prefix)
    files = list(settings().home.glob(f"locks/{prefix}*.lock"))
    return {file.stem for file in files if not file_locks.is_abandoned(file) and file.exists()}


@cache
def engine() -> Engine:
    """Return the engine, with the schema brought up to date."""
    try:
        # Runs hold what was said in private conversations.
        settings().home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return _open_postgres() if is_shared() else _open_sqlite()
    except (OSError, SQLAlchemyError) as error:
        if is_shared() and isinstance(error, DBAPIError) and not disk.sqlite_code(error):
            raise postgres.explained(error, url()) from None
        cause = getattr(error, "orig", error)
        raise SetupError(
            f"The run store cannot be opened: {cause}. Check NISSL_HOME and NISSL_DATABASE_URL."
        ) from None


def workflow_engine() -> Engine:
    """Return a new engine for DBOS, which the caller disposes of."""
    if is_shared():
        made = postgres.engine(url())
        event.listen(made, "commit", leases.await_certainty)
        return made
    made = create_engine(
        url(WORKFLOWS), pool_size=20, connect_args={"isolation_level": "IMMEDIATE", "timeout": 30}
    )
    event.listen(made, "connect", lambda connection, _: connection.execute("PRAGMA foreign_keys = ON"))
    event.listen(made, "handle_error", _make_room)
    event.listen(made, "handle_error", _disconnect_if_temporary)
    return made


@contextmanager
def reading(wait: bool = True) -> Iterator[Session]:
    """Yield the rows as they are at one moment. With `wait`, it waits for a server that is away."""

    def begin(stack: ExitStack) -> Session:
        session = stack.enter_context(Session(engine(), expire_on_commit=False))
        if engine().dialect.name != "sqlite":
            session.connection()
        return session

    with _begun(begin, wait) as session:
        yield session


@contextmanager
def writing(urgent: bool = False, wait: bool = True) -> Iterator[Session]:
    """Open one transaction. It excludes other writers from its start, so do not nest two.

    Each waiting writer holds a connection, and SQLite's poll in no order. So a process's threads queue
    here instead, and an `urgent` one goes to the front.
    """

    def begin(stack: ExitStack) -> Session:
        for gate in (_turn,) if urgent else (_queue, _turn):
            stack.enter_context(gate)
        session = stack.enter_context(
            Session(engine().execution_options(writes=True), expire_on_commit=False)
        )
        stack.enter_context(session.begin())
        if engine().dialect.name != "sqlite":
            # A snapshot would date from before the wait for the other writers.
            connection = session.connection(execution_options={"isolation_level": "READ COMMITTED"})
            postgres.exclude_writers(connection)
            leases.fence(connection)
        return session

    with _begun(begin, wait) as session:
        yield session


def rows(query: SelectOfScalar[T]) -> list[T]:
    """Return the records, or the values of one column, that a query selects."""
    with reading() as session:
        return list(session.exec(query))


def retry_while_away(attempt: Callable[[], T]) -> T:
    """Repeat something that may safely be repeated, for as long as the server is away."""
    return leases.retry_while_away(attempt, engine().url)


def purge() -> None:
    """Empty SQLite's log, which keeps the earlier content of rows."""
    if engine().dialect.name == "sqlite":
        with closing(engine().raw_connection()) as connection:
            connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")


def is_unavailable(error: BaseException) -> bool:
    """Return whether an error is temporary: another writer, a full disk, a disk or server that is away."""
    return disk.sqlite_code(error) in _TEMPORARY or postgres.is_away(error)


@contextmanager
def _begun(begin: Callable[[ExitStack], Session], wait: bool) -> Iterator[Session]:
    def attempt() -> tuple[Session, ExitStack]:
        with ExitStack() as stack:
            return begin(stack), stack.pop_all()

    session, stack = retry_while_away(attempt) if wait else attempt()
    with stack:
        yield session


def _open_postgres() -> Engine:
    made = postgres.engine(url(), isolation_level="REPEATABLE READ")
    with ExitStack() as on_failure:
        on_failure.callback(made.dispose)
        moving.prepare(made, settings().home, settings().home / RUNS)
        on_failure.pop_all()
    return made


def _open_sqlite() -> Engine:
    if (settings().home / moving.MARK).exists():
        raise SetupError(
            f"The runs of {settings().home} are kept in PostgreSQL. Name it in NISSL_DATABASE_URL."
        )
    made = create_engine(url(), pool_size=20)
    event.listen(made, "connect", _configure_sqlite)
    event.listen(made, "begin", _begin_sqlite)
    event.listen(made, "handle_error", _make_room)
    # Two processes that turn a new file to WAL at once do not wait for each other.
    with lock("migration"), made.connect() as connection:
        if not migrations.is_current(connection):
            connection.rollback()
            with connection.execution_options(writes=True).begin():
                migrations.upgrade(connection)
    return made


def _make_room(context: ExceptionContext) -> None:
    if disk.on_full and disk.is_full(context.original_exception):
        disk.give_up_reserve()
        disk.on_full()
    if disk.sqlite_code(context.original_exception) in _TEMPORARY:
        disk.make_way()


def _disconnect_if_temporary(context: ExceptionContext) -> None:
    """Drop the connection. DBOS waits for a lost one, where any other error would strand its workflow."""
    if disk.sqlite_code(context.original_exception) in _TEMPORARY:
        context.is_disconnect, context.invalidate_pool_on_disconnect = True, False


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None
    for pragma in ("busy_timeout = 30000", "journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    if writes := connection.get_execution_options().get("writes"):
        disk.make_way()
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
