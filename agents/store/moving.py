"""Tying a PostgreSQL database to its home, and carrying rows between it and SQLite."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import (
    JSON,
    URL,
    Connection,
    Engine,
    MetaData,
    NullPool,
    create_engine,
    event,
    func,
    inspect,
    select,
    text,
)
from sqlalchemy.exc import DBAPIError

from nissl.agents.store import file_locks, migrations, postgres
from nissl.errors import InputError, SetupError

# In the home of a lab on PostgreSQL. It holds a token that the database holds too.
MARK = "postgresql"
log = logging.getLogger(__name__)


def prepare(engine: Engine, home: Path, earlier: Path) -> None:
    """Bring the tables up to date. An empty database takes over the rows of the `earlier` SQLite file."""
    with engine.connect() as connection:
        postgres.require_unicode(connection)
        if migrations.is_current(connection) and _is_tied(connection, home):
            return
    with engine.execution_options(isolation_level="READ COMMITTED").begin() as connection:
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '10min'")
        postgres.exclude_writers(connection)
        migrations.upgrade(connection)
        if _is_tied(connection, home):
            return
        is_empty = not connection.scalar(text("SELECT count(*) FROM run"))
        if is_moving := is_empty and earlier.is_file():
            _move_in(connection, home, earlier)
        elif is_empty and ((home / MARK).exists() or any(home.glob("runs/*"))):
            raise SetupError(
                f"The database is empty, but {home} has been used with another. Correct NISSL_DATABASE_URL, "
                "or restore a backup or start anew in an empty NISSL_HOME."
            )
        (home / MARK).write_text(token := secrets.token_hex(16), encoding="utf-8")
        connection.execute(
            text("INSERT INTO cluster_home VALUES (:token, :path)"), {"token": token, "path": str(home)}
        )
    if is_moving:
        kept = earlier.rename(f"{earlier}.moved")
        log.warning("The runs have moved to PostgreSQL. Delete %s once you have seen them there.", kept)


def require_unused(url: URL) -> None:
    engine = postgres.engine(url)
    try:
        if inspect(engine).has_table("run"):
            raise InputError("The database has been used, and a restore replaces nothing. Name a new one.")
    except DBAPIError as error:
        raise postgres.explained(error, url) from None
    finally:
        engine.dispose()


def export(source: Connection, file: Path) -> None:
    """Write all rows, as they are at one moment, to a new SQLite file."""
    source.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '10min'")
    with _sqlite(file) as target:
        _copy(source, target, _tables(target))


def _is_tied(connection: Connection, home: Path) -> bool:
    if not (tie := connection.execute(text("SELECT token, path FROM cluster_home")).first()):
        return False
    mark = home / MARK
    if tie.path != str(home) or not mark.is_file() or mark.read_text(encoding="utf-8") != tie.token:
        raise SetupError(
            f"{home} on this host is not the home that belongs to this database. "
            f"Every host must mount that same folder at {tie.path}, and name it in NISSL_HOME."
        )
    return True


def _move_in(target: Connection, home: Path, file: Path) -> None:
    if not all(map(file_locks.is_abandoned, list(home.glob("locks/worker-*.lock")))):
        raise SetupError(
            f"Nissl is still running on the SQLite database in {home}. Stop it, so that the runs can move."
        )
    with _sqlite(file) as source:
        _copy(source, target, tables := _tables(source))
    for table in tables.sorted_tables:
        if (counted := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, counted.name)
            target.execute(select(func.setval(sequence, func.max(counted))))


@contextmanager
def _sqlite(file: Path) -> Iterator[Connection]:
    with create_engine(URL.create("sqlite", database=str(file)), poolclass=NullPool).begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        migrations.upgrade(connection)
        yield connection


def _tables(sqlite: Connection) -> MetaData:
    """Return the tables as the file has them, since this layer does not know the Slack front door's."""
    tables = MetaData()

    @event.listens_for(tables, "column_reflect")
    def portable(_: object, __: object, column: dict[str, Any]) -> None:
        kind = column["type"]
        column["type"] = JSON(none_as_null=True) if isinstance(kind, JSON) else kind.as_generic()

    tables.reflect(sqlite, only=lambda name, _: name != "alembic_version")
    return tables


def _copy(source: Connection, target: Connection, tables: MetaData) -> None:
    run = tables.tables["run"]
    for table in tables.sorted_tables:
        # A run's parent may come after it, so they are linked afterwards.
        query = select(*(column for column in table.columns if column is not run.c.parent_id))
        for rows in source.execute(query.execution_options(yield_per=200)).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])
    for child, parent in source.execute(
        select(run.c.id, run.c.parent_id).where(run.c.parent_id.is_not(None))
    ):
        target.execute(run.update().where(run.c.id == child).values(parent_id=parent))
