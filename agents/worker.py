"""A process that works on runs: it starts the workflow that each one needs, and takes over from the dead.

Rows say what is to be done and workflow ids follow from them, so no crash can fall between the two.
The queue is the active runs that no living worker holds, so it needs no state of its own.
"""

import logging
import secrets
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetWorkflowID, WorkflowStatus

from nissl import sandbox
from nissl.agents import workflows
from nissl.agents.jobs import launching
from nissl.agents.operations import health, queueing
from nissl.agents.store import database, runs, workspace
from nissl.agents.store.records import ACTIVE, Run, Status

# Fixed by hand: DBOS would hash the source, and then an upgrade would strand unfinished workflows.
APPLICATION_VERSION = "1"
_TICK, _RECHECK, _TIDY = 0.1, 2.0, 60.0
_NO_RESULT = "The run's workflow ended without a result. Ask again; the log has the details."
log = logging.getLogger(__name__)


@contextmanager
def working(shared: bool) -> Iterator[str]:
    """Work in the background until the block ends, and give this worker's name.

    A `shared` worker serves every run in its queues that no living terminal owns. Any other serves only
    the runs whose `owner` is its name.
    """
    database.engine()
    name = secrets.token_hex(6)
    stop = threading.Event()
    with database.lock(f"worker-{name}", once=True), ExitStack() as held:
        _launch(name, shared, held)
        for queue in queueing.own_queues() if shared else ():
            # Others look for these only under the same lock, so none is seen before it is held.
            with database.lock("takeover"):
                held.enter_context(database.lock(f"serves-{queue}-{name}", once=True))
        dispatcher = threading.Thread(
            target=_dispatch, args=(name, shared, stop), name="dispatcher", daemon=True
        )
        dispatcher.start()
        try:
            yield name
        finally:
            stop.set()
            runs.changed.set()
            dispatcher.join()
            # A stage that ends from now on cannot be recorded, and DBOS would print a traceback for that.
            # Nothing is lost: its run has ended, or another worker takes it over.
            logging.getLogger("dbos").disabled = True
            DBOS.destroy()
            sandbox.shutdown()
            # The process may end before a step has noticed that its run was cancelled.
            launching.cancel_abandoned()
            workspace.clear_ended()


def is_alive(name: str | None) -> bool:
    return name is not None and bool(database.held_locks(f"worker-{name}"))


def adopt(question: str, source: str, name: str) -> Run | None:
    """Take over the same question on the same data from a terminal that died while working on it."""
    with database.lock("takeover"):
        for run in runs.active():
            if (run.question, run.source) == (question, source) and run.owner and not is_alive(run.owner):
                with runs.changing(run.id) as adopted:
                    adopted.owner = name
                return adopted
    return None


def _launch(name: str, shared: bool, held: ExitStack) -> None:
    engine = database.workflow_engine()
    held.callback(engine.dispose)
    config: DBOSConfig = {
        "name": "nissl",
        "application_version": APPLICATION_VERSION,
        "executor_id": name,
        "serializer": DBOSPortableJSONSerializer(),
        "system_database_engine": engine,
        "use_listen_notify": False,
        "log_level": "ERROR",
        # Nissl sends no notifications, but DBOS sleeps this out before it stops.
        "notification_listener_polling_interval_sec": 0.2 if shared else 0.05,
    }
    logging.getLogger("dbos").disabled = False
    DBOS(config=config)
    DBOS.listen_queues([name])
    with database.lock("migration"):
        DBOS.launch()


def _dispatch(name: str, shared: bool, stop: threading.Event) -> None:
    known: set[str] = set()
    checked = tidied = time.monotonic()
    while True:
        runs.changed.wait(_TICK if shared else 5 * _TICK)
        runs.changed.clear()
        if stop.is_set():
            return
        try:
            keys = runs.active_keys(None if shared else name)
            has_ended = bool(known - keys)
            if keys and (keys != known or time.monotonic() - checked >= _RECHECK):
                with database.lock("takeover"):
                    _advance(keys, name, shared)
                checked = time.monotonic()
            known = keys
            if has_ended or time.monotonic() - tidied > _TIDY:
                tidied = time.monotonic()
                workspace.clear_ended()
            health.dispatched()
        except Exception:
            log.exception("Could not dispatch runs; trying again")
            stop.wait(_RECHECK)


def _advance(keys: set[str], name: str, shared: bool) -> None:
    """Start the waiting runs that this worker has places for."""
    # Workflows first: one that has ended made its last change to the run before that.
    listed = DBOS.list_workflows(workflow_ids=list(keys), load_input=False, load_output=False)
    stored = {each.workflow_id: each for each in listed}
    current = [run for run in runs.active() if runs.key(run) in keys and _is_ours(run, name, shared)]
    for phase in ACTIVE:
        waiting, under_way, here = [], [], []
        for run in (each for each in current if each.status == phase):
            workflow = stored.get(runs.key(run))
            if workflow and workflow.status not in ("PENDING", "ENQUEUED"):
                runs.fail(run.id, _NO_RESULT, "other")
            elif workflow and is_alive(_holder(workflow)):
                under_way.append(run)
                if _holder(workflow) == name:
                    here.append(run)
            else:
                waiting.append(run)
        for run in _admit(waiting, under_way, here) if shared and waiting else waiting:
            _start(run, name, is_resumed=runs.key(run) in stored)


def _admit(waiting: list[Run], under_way: list[Run], here: list[Run]) -> list[Run]:
    """Return the waiting runs that this worker takes. The others in its queues are told where they stand."""
    served = {lock.split("-")[1] for lock in database.held_locks("serves-")}
    own, queue_of = queueing.own_queues(), {run.id: queueing.queue_of(run, served) for run in waiting}
    last_served = runs.last_served({run.asker for run in waiting}) if len(waiting) > 1 else {}
    taken: list[Run] = []
    ahead: Counter[str] = Counter()
    for run in queueing.in_turn(waiting, under_way, last_served):
        queue = queue_of[run.id]
        if queue in own and queueing.fit([*here, *taken, run]):
            taken.append(run)
        elif queue in own or queue not in served:
            activity = queueing.position(ahead[queue]) if queue in own else queueing.UNSERVED
            if run.activity != activity:
                runs.report_progress(run.id, None, activity)
            ahead[queue] += 1
    return taken


def _is_ours(run: Run, name: str, shared: bool) -> bool:
    """Return whether this worker may take the run. A dead terminal's run becomes any shared worker's."""
    if run.owner and run.owner != name:
        if not shared or is_alive(run.owner):
            return False
        with runs.changing(run.id) as orphan:
            orphan.owner = None
    return True


def _holder(workflow: WorkflowStatus) -> str | None:
    return workflow.executor_id if workflow.status == "PENDING" else workflow.queue_name


def _start(run: Run, name: str, is_resumed: bool) -> None:
    if run.activity.startswith(queueing.QUEUED):
        runs.report_progress(run.id, None, "Starting")
    if is_resumed:
        log.info("Taking over run %s", run.id)
        workspace.unlock(run)
        # DBOS resumes only through a queue, so each worker has one of its own name.
        DBOS.register_queue(name, polling_interval_sec=0.25)
        DBOS.resume_workflow(runs.key(run), queue_name=name)
    else:
        with SetWorkflowID(runs.key(run)):
            workflow = workflows.plan if run.status == Status.PLANNING else workflows.execute
            DBOS.start_workflow(workflow, run.id, run.version)
