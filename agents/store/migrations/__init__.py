"""Bringing a database's tables up to date. Alembic is slow to import, so it is loaded only to migrate."""

from pathlib import Path

from sqlalchemy import Connection, inspect

from nissl.errors import SetupError

_FOLDER = Path(__file__).parent
# What the migrations make of an empty SQLite file. A test compares the two.
SNAPSHOT = _FOLDER / "sqlite.sql"


def head() -> str:
    return max(file.name.partition("_")[0] for file in _FOLDER.glob("versions/[0-9]*.py"))


def is_current(connection: Connection) -> bool:
    return (
        inspect(connection).has_table("alembic_version")
        and connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() == head()
    )


def upgrade(connection: Connection) -> None:
    """Call it in a transaction that excludes other writers."""
    if connection.dialect.name == "sqlite" and not inspect(connection).get_table_names():
        for statement in SNAPSHOT.read_text(encoding="utf-8").split(";"):
            connection.exec_driver_sql(statement)
    if not is_current(connection):
        migrate(connection, "head")


def migrate(connection: Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    try:
        command.upgrade(config, revision)
    except CommandError as error:
        raise SetupError(f"The database was written by a newer Nissl ({error}). Upgrade this one.") from None
