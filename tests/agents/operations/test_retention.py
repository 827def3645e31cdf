import os
import time

import pytest

from nissl.agents import desk
from nissl.agents.inputs import run_folder, sources
from nissl.agents.operations import retention
from nissl.agents.store import runs, workspace
from nissl.agents.store.records import Audience, Status
from nissl.archives.cache import Cache
from nissl.errors import InputError

pytestmark = pytest.mark.usefixtures("home")


def later(days):
    return time.time() + days * 86_400


def run_with_files(thread, status=Status.FINISHED, **fields):
    upload = sources.uploads_folder("C1", thread) / "1.0" / "cells.csv"
    asked = desk.ask("count", desk.Requester("ana", Audience.WORKSPACE, "C1", thread), str(upload))
    with runs.changing(asked.id) as run:
        run.sqlmodel_update({"status": status, "ended_at": time.time() if status == "finished" else None})
        run.sqlmodel_update(fields)
    for file in (upload, run.folder / "answer.txt", workspace.folder(run) / "listing.json"):
        workspace.write(file, "kept")
    return run


def test_results_and_uploads_stay_unless_the_lab_says_otherwise():
    run = run_with_files("1")
    retention.sweep(later(10_000))
    assert (run.folder / "answer.txt").is_file() and sources.resolve(run).files


def test_what_has_expired_says_so_and_what_is_recent_or_needed_stays(configure):
    configure(NISSL_KEEP_RUNS_DAYS=30, NISSL_KEEP_UPLOADS_DAYS=20)
    old, recent, parent = run_with_files("1"), run_with_files("2", ended_at=later(25)), run_with_files("3")
    run_with_files("3", Status.RUNNING, parent_id=parent.id)
    retention.sweep(later(19))
    assert old.folder.is_dir() and sources.resolve(old).files
    retention.sweep(later(31))
    with pytest.raises(InputError, match=f"files of run {old.id} expired on .* 30 days"):
        run_folder.read_manifest(old.folder)
    with pytest.raises(InputError, match=r"attached in this thread expired on .* 20 days"):
        sources.resolve(old)
    assert not old.folder.exists() and runs.get(old.id).status == "finished"
    for kept in (recent, parent):
        assert kept.folder.is_dir() and sources.resolve(kept).files
        workspace.explain_expired(kept.folder / "report.pdf")


def test_a_run_that_waited_too_long_ends_with_the_reason_and_frees_its_workspace(home):
    waiting, running = run_with_files("1", Status.AWAITING_APPROVAL), run_with_files("2", Status.RUNNING)
    (home / "work" / "left-by-a-kill").mkdir()
    retention.sweep(later(59))
    assert runs.get(waiting.id).status == "awaiting_approval" and len(list(home.glob("work/*"))) == 3
    retention.sweep(later(61))
    assert "expired after waiting for a reply for 60 days" in runs.get(waiting.id).failure
    assert list(home.glob("work/*")) == [workspace.folder(running)] and waiting.folder.is_dir()


def test_caches_expire_unless_they_are_in_use(home):
    run, cache = run_with_files("1", Status.RUNNING), Cache(home / "cache", 1000)
    with cache.claim({"claimed": 1}):
        for name in ("cache/files/claimed", "cache/files/linked", "cache/files/idle", "cache/files/fresh"):
            workspace.write(home / name, "x")
        for name in ("profiles/idle", "embeddings/source/idle"):
            workspace.write(home / name, "x")
        cache.place("linked", workspace.folder(run) / "data")
        os.utime(cache.path("fresh"), (later(50), 0))
        retention.sweep(later(89))
        assert len(list(home.rglob("idle"))) == 3
        retention.sweep(later(91))
    assert not list(home.rglob("idle")) and all(map(cache.has, ("claimed", "linked", "fresh")))
