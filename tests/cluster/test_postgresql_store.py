"""The store on PostgreSQL: opening it, what it holds, and moving a lab in and out."""

import math
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from datetime import date

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel, select

from nissl.agents import decisions, desk
from nissl.agents.operations import backup
from nissl.agents.store import database, migrations, postgres, runs, workspace
from nissl.agents.store.records import Audience, ModelCall, Status
from nissl.agents.values.plans import Plan, Step
from nissl.bot.digest.bookmarks import Bookmark, Cursor
from nissl.bot.slack.sending import outbox
from nissl.bot.slack.tables import Incoming
from nissl.bot.slack.views import notices
from nissl.errors import InputError, SetupError
from tests.agents.conftest import ASKER, stored_runs
from tests.agents.store.test_store import migrated
from tests.cluster.postgresql import (  # noqa: F401
    PASSWORD,
    SECRET,
    free_port,
    server_fixture,
    switch_fixture,
    url_fixture,
)


def refusal():
    with pytest.raises(SetupError) as raised:
        database.engine()
    assert SECRET not in str(raised.value)
    return str(raised.value)


def test_the_url_may_be_spelled_in_any_usual_way(url, switch):
    run = desk.ask("count", ASKER)
    for scheme in ("postgres", "postgresql+psycopg", "postgresql+psycopg2"):
        switch(database_url=url.replace("postgresql", scheme, 1) + "?sslmode=disable")
        assert runs.get(run.id).question == "count"


def test_what_is_wrong_with_the_url_is_named_without_the_password(server, url, switch):
    for wrong, named in {
        url.replace(SECRET, f"{SECRET}x"): "password authentication failed",
        f"{url}x": "does not exist. Create it with `createdb`",
        url.replace(f":{server.port}/", f":{free_port()}/"): "Check that the server is running",
        f"postgresql://lab:{PASSWORD}@127.0.0.1/lab": "write @ as %40",
        f"postgresql://lab:{SECRET}/lab": "is not of the form",
        f"host=127.0.0.1 password={SECRET}": "is not of the form",
        url.replace("postgresql", "mysql", 1): "is not of the form",
        server.new_url("ENCODING LATIN1 TEMPLATE template0"): "needs UTF8",
    }.items():
        switch(database_url=wrong)
        assert named in refusal()


def test_a_database_of_the_release_before_gets_the_schema_that_the_records_declare(url):
    earlier = postgres.engine(database.url())
    with earlier.begin() as connection:
        migrations.migrate(connection, "0004")
    earlier.dispose()
    with database.engine().connect() as connection:
        differences = compare_metadata(MigrationContext.configure(connection), SQLModel.metadata)
    # These three are used through plain SQL.
    assert sorted(table.name for _, table in differences) == [
        "cluster_home",
        "cluster_lock",
        "cluster_process",
    ]


def test_awkward_values_come_back(url):
    values = {"text": "a\0b \N{BRAIN} \\u0000 %s", "big": 2**70, "small": 5e-324, "like": {"$float": "x"}}
    run = desk.ask("what\0 is 5%", ASKER, steps=[Step(task="count", parameters=values)])
    with runs.changing(run.id) as row:
        row.seed, row.cost_usd = 2**32 - 1, 0.1 + 0.2
        row.plan = Plan(steps=[], expected_seconds=math.inf, expected_usd=math.nan)
    found = runs.get(run.id)
    assert (found.seed, found.cost_usd, found.created_at) == (2**32 - 1, 0.1 + 0.2, run.created_at)
    assert found.question == "what\N{SYMBOL FOR NULL} is 5%" and found.brief.base[0].parameters == values
    assert found.plan.expected_seconds == math.inf and math.isnan(found.plan.expected_usd)


@pytest.fixture
def at_once(url, monkeypatch):
    """Threads that nothing but the database keeps apart, as if each were on its own host."""
    database.engine()
    for gate in ("_queue", "_turn"):
        monkeypatch.setattr(database, gate, nullcontext())
    start = threading.Barrier(8)

    def attempt(act):
        start.wait()
        try:
            return act()
        except decisions.DecisionRefused:
            return None

    with ThreadPoolExecutor(8) as pool:
        yield lambda act: [each for each in pool.map(attempt, [act] * 8) if each]


def test_what_many_hosts_do_at_once_is_done_once(at_once):
    origin = desk.Requester("asker", Audience.WORKSPACE, "C1", "1.0", key="C1/1.0")
    (run_id,) = {run.id for run in at_once(lambda: desk.ask("count", origin))}
    with runs.changing(run_id) as run:
        run.status, run.plan = Status.AWAITING_APPROVAL, Plan(steps=[Step(task="count")])
    assert len(at_once(lambda: decisions.approve(run_id, 1, "asker"))) == 1

    def show_and_pay():
        with database.writing() as session:
            outbox.put(session, run_id, "C1", "1.0", {"card": notices.plain("Hello")})
            runs.locked(session, run_id).cost_usd += 1

    at_once(show_and_pay)
    assert len(outbox.pending()) == len(stored_runs()) == 1 and runs.get(run_id).cost_usd == 8


def test_a_lock_has_one_holder_at_a_time(at_once):
    inside, most = [], []

    def hold():
        with database.lock("repertoire"):
            inside.append(None)
            stored_runs()
            most.append(len(inside))
            inside.pop()

    at_once(hold)
    assert most == [1] * 8 and not database.held_locks("")


def test_a_process_whose_lease_was_ended_cannot_write_even_before_it_would_notice(url):
    run = desk.ask("count", ASKER)
    script = f"""
from nissl.agents.store import database, leases, runs
leases.LEASE_SECONDS = 3600
with database.lock("worker-a"):
    with database.engine().begin() as connection:
        connection.exec_driver_sql("DELETE FROM cluster_process")
    runs.fail({run.id!r}, "Too late", "other")
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.returncode == 1 and "others have taken over" in ended.stderr
    assert runs.get(run.id).status == Status.PLANNING


def add_rows(home):
    """Something in each kind of column. The parent is changed last, so that PostgreSQL lists it last."""
    workspace.write(upload := home / "uploads/a/1.0/x.csv", "x")
    parent = desk.ask(
        "count", desk.Requester("asker", Audience.WORKSPACE, key=f"C/{len(stored_runs())}"), str(upload)
    )
    decisions.cancel(parent.id, "asker")
    desk.reply(parent.id, "count again", ASKER)
    with database.writing() as session:
        runs.locked(session, parent.id).plan = Plan(steps=[Step(task="a\0b")], expected_seconds=math.inf)
        tokens = dict.fromkeys(
            ("input_tokens", "cache_write_tokens", "cache_read_tokens", "output_tokens"), 1
        )
        session.add(
            ModelCall(run_id=parent.id, key="k", model="m", stop_reason="", reply="", cost_usd=0.1, **tokens)
        )
        session.add(Incoming(key=parent.id, channel="C", thread="1.0", event=None))
        session.add(Bookmark(channel=parent.id, day=date(2026, 1, 2), cursor=Cursor.first(1e9)))
        outbox.put(session, parent.id, "C", "1.0", {"card": notices.plain("Hello")})


def all_rows(home):
    with database.reading() as session:
        rows = (row for table in SQLModel.metadata.sorted_tables for row in session.execute(select(table)))
        return sorted(repr(row).replace(str(home), "HOME") for row in rows)


def test_a_lab_on_sqlite_moves_in_whole_once_it_has_stopped(server, home, switch):
    home.mkdir()
    add_rows(home)
    before = all_rows(home)
    with database.lock("worker-old", once=True):
        switch(database_url=server.new_url())
        assert "still running on the SQLite database" in refusal()
    assert all_rows(home) == before and len(before) == 7
    add_rows(home)
    assert len(all_rows(home)) == 14 and (home / "nissl.sqlite3.moved").is_file()
    switch(database_url="")
    assert "kept in PostgreSQL" in refusal()
    switch(database_url=server.new_url())
    assert "The database is empty" in refusal()


def test_a_store_of_the_release_before_moves_in(url, home):
    home.mkdir()
    migrated(home / database.RUNS, "0004", "INSERT INTO slack_listening VALUES ('T1', 1.5, 2.5)")
    assert all_rows(home) == ["('T1', 1.5, 2.5)"]


def test_a_host_that_does_not_share_the_home_is_refused(url, home, switch):
    database.engine()
    switch(home=shutil.copytree(home, home.with_name("copy")))
    assert f"must mount that same folder at {home}" in refusal()
    shutil.rmtree(home)
    switch(home=home)
    assert "not the home that belongs to this database" in refusal()


def test_a_backup_is_restored_to_postgresql_or_to_sqlite(server, url, home, switch, tmp_path):
    add_rows(home)
    before = all_rows(home)
    backup.write(saved := tmp_path / "saved.tar")
    assert SECRET.encode() not in saved.read_bytes()
    switch(home=tmp_path / "refused")
    with pytest.raises(InputError, match="has been used"):
        backup.restore(saved)
    for name, target in {"first": server.new_url(), "second": ""}.items():
        switch(home=tmp_path / name, database_url=target)
        backup.restore(saved)
        assert all_rows(tmp_path / name) == before and database.is_shared() == bool(target)
        assert (tmp_path / name / "uploads/a/1.0/x.csv").read_text() == "x"
