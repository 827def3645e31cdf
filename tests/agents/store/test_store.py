import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine
from sqlmodel import SQLModel

import nissl.bot.slack  # noqa: F401  (its tables belong to the same schema)
from nissl.agents import desk
from nissl.agents.settings import settings
from nissl.agents.store import database, migrations, runs
from nissl.errors import SetupError
from tests.agents.conftest import ASKER


def migrated(file, revision, statement=""):
    made = create_engine(f"sqlite:///{file}")
    with made.begin() as connection:
        migrations.migrate(connection, revision)
        connection.exec_driver_sql(statement)
    made.dispose()
    return file


def dump(file):
    with closing(sqlite3.connect(file)) as connection:
        statements = list(connection.iterdump())[1:-1]
    # Alembic makes a table's indexes in no fixed order.
    lines = "\n".join(sorted(statements, key=lambda each: each if "INDEX" in each else "")).splitlines()
    return "".join(f"{line.rstrip()}\n" for line in lines)


def test_migrations_build_the_schema_that_the_records_declare(home):
    with database.engine().connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_a_new_store_is_what_the_migrations_make(home, tmp_path):
    database.engine()
    (fresh := tmp_path / "sqlite.sql").write_text(dump(migrated(tmp_path / "migrated", "head")))
    assert migrations.SNAPSHOT.read_text() == fresh.read_text(), f"Copy {fresh} to {migrations.SNAPSHOT}"
    assert dump(home / database.RUNS) == fresh.read_text()


def test_an_older_store_is_brought_up_to_date(home):
    home.mkdir()
    migrated(home / database.RUNS, "0001")
    with database.engine().connect() as connection:
        assert migrations.is_current(connection)


def test_neither_a_new_store_nor_a_current_one_loads_alembic_or_a_driver(home):
    script = (
        "import sys; from nissl.agents.store import database; database.engine(); database.engine.cache_clear();"
        "database.engine(); assert not {'alembic', 'psycopg'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_decision_wakes_the_dispatcher_once_it_is_committed_and_progress_does_not(home):
    runs.changed.clear()
    run = desk.ask("count", ASKER)
    assert runs.changed.is_set()
    runs.changed.clear()
    runs.report_progress(run.id, 0.5, "Counting")
    with runs.changing(run.id):
        assert not runs.changed.is_set()
    assert runs.changed.is_set()


def test_the_home_is_private(home):
    database.engine()
    assert home.stat().st_mode & 0o077 == 0


def test_a_database_from_a_newer_release_is_refused(home):
    with database.engine().begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    database.engine().dispose()
    database.engine.cache_clear()
    with pytest.raises(SetupError, match="newer Nissl"):
        database.engine()


def test_a_bad_setting_is_named(configure):
    configure(NISSL_LIMITS__SECONDS="soon")
    with pytest.raises(SetupError, match="NISSL_LIMITS__SECONDS"):
        settings()


def test_an_empty_key_means_recipe_mode(configure):
    configure(ANTHROPIC_API_KEY="")
    assert settings().anthropic_api_key is None
