"""Deleting what has been kept long enough. Results and uploads go only if the lab says so."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlmodel import col, func, select

from nissl.agents.inputs import sources
from nissl.agents.jobs import launching
from nissl.agents.settings import settings
from nissl.agents.store import database, runs, workspace
from nissl.agents.store.records import ENDED, WAITING, Run, Status
from nissl.archives.cache import Cache

_DAY = 86_400
log = logging.getLogger(__name__)


def sweep(now: float) -> None:
    chosen = settings()
    launching.cancel_abandoned()
    with database.lock("retention"):
        _end_waiting(now, chosen.keep_waiting_days)
        if chosen.keep_runs_days:
            _expire_runs(now, chosen.keep_runs_days)
        if chosen.keep_uploads_days:
            _expire_uploads(now, chosen.keep_uploads_days)
        _expire_caches(now - chosen.keep_caches_days * _DAY)


def _end_waiting(now: float, days: float) -> None:
    before = now - days * _DAY
    for seen in _open_runs():
        touched = max(seen.approved_at or seen.created_at, _changed(workspace.folder(seen)))
        if seen.status not in WAITING or touched >= before:
            continue
        with runs.changing(seen.id) as run:
            if (run.status, run.version) == (seen.status, seen.version):
                run.status, run.fault, run.ended_at = Status.FAILED, "input", now
                run.failure = f"This expired after waiting for a reply for {days:g} days. Ask again."
                run.decisions = run.decisions if run.approved_at else {}
                log.info("Run %s expired while it waited", run.id)
    workspace.clear_ended()
    # A look at a data set has a workspace but no run, and a kill leaves that behind.
    needed = {workspace.folder(run) for run in _open_runs()}
    for folder in set(settings().home.glob("work/*/")) - needed:
        if _changed(folder) < before:
            shutil.rmtree(folder, ignore_errors=True)


def _expire_runs(now: float, days: float) -> None:
    needed = {earlier.id for run in _open_runs() for earlier in runs.lineage(run)}
    query = select(Run.id).where(col(Run.status).in_(ENDED), col(Run.ended_at) < now - days * _DAY)
    old = set(database.rows(query)) - needed
    for folder in list(settings().home.glob("runs/*/")):
        if folder.name in old:
            with _going_on_after_failure(folder):
                workspace.expire(folder, f"The files of run {folder.name}", days)
                log.info("The folder of run %s expired", folder.name)


def _expire_uploads(now: float, days: float) -> None:
    """Delete old uploads, unless their thread is still in use or a run elsewhere uses them."""
    before = now - days * _DAY
    query = select(Run.channel, Run.thread, Run.source).where(func.coalesce(Run.ended_at, now) >= before)
    with database.reading() as session:
        recent = list(session.exec(query))
    needed = {sources.uploads_folder(channel, thread) for channel, thread, _ in recent}
    needed |= {folder for *_, source in recent for folder in (Path(source), *Path(source).parents)}
    for folder in set(settings().home.glob("uploads/*/")) - needed:
        if _changed(folder) < before:
            with _going_on_after_failure(folder):
                workspace.expire(folder, "The files attached in this thread", days)
                log.info("The uploads in %s expired", folder.name)


def _expire_caches(before: float) -> None:
    home = settings().home
    Cache(home / "cache", int(settings().cache_gb * 1e9)).expire(before)
    # The folders of embeddings stay, as jobs may have them mounted. Their time is that of their last use.
    unused = [file for file in home.glob("embeddings/*/*") if _changed(file.parent) < before]
    for file in (*unused, *(file for file in home.glob("profiles/*") if _changed(file) < before)):
        file.unlink(missing_ok=True)


def _open_runs() -> list[Run]:
    return database.rows(select(Run).where(col(Run.status).not_in(ENDED)))


def _changed(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0


@contextmanager
def _going_on_after_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError:
        log.exception("Could not delete %s", folder)
