import logging
import queue
import threading
from logging.handlers import QueueHandler

from nissl.agents import desk, worker, workflows
from tests.agents.conftest import ASKER, settled


def test_stopping_just_as_a_run_ends_logs_no_error(home, monkeypatch):
    """A terminal leaves on seeing the run's row, which changes before DBOS has recorded the stage."""
    update, stopped, threads, logged = workflows._update, threading.Event(), queue.Queue(), queue.Queue()

    def overtaken(*arguments, **fields):
        update(*arguments, **fields)
        threads.put(threading.current_thread())
        stopped.wait(120)

    monkeypatch.setattr(workflows, "_update", overtaken)
    monkeypatch.setattr(logging.getLogger("dbos"), "handlers", [QueueHandler(logged)])
    with worker.working(shared=True):
        assert settled(desk.ask("diagnose this patient", ASKER)).status == "failed"
    stopped.set()
    threads.get(timeout=120).join(120)
    assert [record.getMessage() for record in logged.queue if record.levelno >= logging.ERROR] == []
