"""Reading and changing runs."""

import math
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import event
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session, col, func, select, update

from nissl.agents.store import postgres
from nissl.agents.store.database import reading, retry_while_away, rows, writing
from nissl.agents.store.records import ACTIVE, ENDED, Run, Status
from nissl.agents.values.answers import Fault
from nissl.errors import InputError

# Set when this process has added or changed a run, other than its progress. The dispatcher clears it.
changed = threading.Event()
# Each is set along with it, for a waiter of its own.
alarms: set[threading.Event] = set()


def get(run_id: str) -> Run:
    def read() -> Run | None:
        with reading(wait=False) as session:
            return session.get(Run, run_id)

    # Between stages nothing else would catch a connection that breaks in mid-query.
    return _found(retry_while_away(read), run_id)


def active() -> list[Run]:
    return rows(select(Run).where(col(Run.status).in_(ACTIVE)).order_by(col(Run.created_at)))


def active_keys(owner: str | None) -> set[str]:
    """Return the keys of the active runs, or of one owner's. Cheap, since every worker asks ten times a second."""
    query = select(Run.id, Run.status, Run.version, Run.extensions).where(col(Run.status).in_(ACTIVE))
    with reading() as session:
        return {_key(*row) for row in session.exec(query.where(Run.owner == owner) if owner else query)}


def key(run: Run) -> str:
    """Return the id of the workflow that an active run needs now."""
    return _key(run.id, run.status, run.version, run.extensions)


def last_served(askers: Collection[str]) -> dict[str, float]:
    """Return when each of these people last had an approved run come to an end."""
    query = select(Run.asker, func.max(Run.ended_at)).where(
        col(Run.asker).in_(askers), col(Run.approved_at).is_not(None)
    )
    with reading() as session:
        return {asker: ended or 0 for asker, ended in session.exec(query.group_by(Run.asker))}


def in_thread(channel: str, thread: str) -> list[Run]:
    """Return a thread's runs, oldest first."""
    query = select(Run).where(Run.channel == channel, Run.thread == thread)
    return rows(query.order_by(col(Run.created_at)))


def parent(run: Run) -> Run | None:
    return get(run.parent_id) if run.parent_id else None


def lineage(run: Run) -> list[Run]:
    """Return the runs that this one follows, oldest first, and then itself."""
    found = [run]
    while found[0].parent_id:
        found.insert(0, get(found[0].parent_id))
    return found


def children(line: list[Run], before: float) -> list[Run]:
    """Return the runs that followed any of these `before` a time, oldest first."""
    query = select(Run).where(col(Run.parent_id).in_([each.id for each in line]), Run.created_at < before)
    return rows(query.order_by(col(Run.created_at)))


def with_errands(line: list[Run], before: float) -> list[Run]:
    """Return a lineage with the errands that were asked of it `before` a time, in the order in which they ended."""
    found = {
        each.id: each for each in (*line, *(each for each in children(line, before) if each.brief.errands))
    }
    return sorted(found.values(), key=lambda each: each.ended_at or math.inf)


def thread_before(run: Run) -> list[Run]:
    """Return what a run follows, errands included. Unlike `in_thread`, it serves the terminal too."""
    return with_errands(lineage(run)[:-1], run.created_at) if run.parent_id else []


def add(session: Session, run: Run) -> None:
    session.add(run)
    session.flush()
    _announce(session)


def locked(session: Session, run_id: str) -> Run:
    """Return a run to change within `session`, which nobody else can change until that ends."""
    run = _found(session.get(Run, run_id, with_for_update=True), run_id)
    run.revision += 1
    _announce(session)
    return run


@contextmanager
def changing(run_id: str) -> Iterator[Run]:
    with writing() as session:
        yield locked(session, run_id)


def is_outdated(seen: Run) -> bool:
    """Return whether the run has ended, or gone back to planning, since it was `seen`."""
    now = None
    with _unless_away(), reading(wait=False) as session:
        now = session.exec(select(Run.status, Run.version).where(Run.id == seen.id)).first()
    return now is not None and (now[0] in ENDED or now[1] != seen.version)


def report_progress(run_id: str, done: float | None, activity: str) -> None:
    """Store a run's progress and activity. With `done` None, the bar stays where it is."""
    with _unless_away(), writing(wait=False) as session:
        progress = Run.progress if done is None else done
        changes = {"activity": activity, "revision": Run.revision + 1, "progress": progress}
        session.exec(update(Run).where(col(Run.id) == run_id, col(Run.status).in_(ACTIVE)).values(changes))


def fail(run_id: str, message: str, fault: Fault) -> None:
    with changing(run_id) as run:
        if run.status not in ENDED:
            run.status, run.failure, run.fault, run.ended_at = Status.FAILED, message, fault, time.time()


def _key(run_id: str, status: str, version: int, extensions: int) -> str:
    return f"{run_id}/{'plan' if status == Status.PLANNING else 'execute'}/{version}/{extensions}"


@contextmanager
def _unless_away() -> Iterator[None]:
    """Ignore an outage of the database, so that an analysis and the watch on its limits go on through it."""
    try:
        yield
    except DBAPIError as error:
        if not postgres.is_away(error):
            raise


def _announce(session: Session) -> None:
    event.listen(session, "after_commit", _ring)


def _ring(_: Session) -> None:
    for alarm in (changed, *alarms):
        alarm.set()


def _found(run: Run | None, run_id: str) -> Run:
    if run is None:
        raise InputError(f"There is no run {run_id!r}. `nissl runs` lists them.")
    return run
