"""The long-running processes: the Slack bot and the worker."""

import logging
import os
import signal
import threading
import time
from contextlib import ExitStack

from nissl.agents import worker
from nissl.agents.operations import health, logs, retention, warming
from nissl.agents.store import disk

# Docker kills a container ten seconds after it asks it to stop.
SHUTDOWN_SECONDS = 8.0
_PULSE_SECONDS, _SWEEP_SECONDS = 1.0, 3600.0
log = logging.getLogger(__name__)


def serve(slack: bool) -> None:
    """Work until SIGINT or SIGTERM. Runs in progress go on at the next start."""
    logs.start()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    threading.Thread(target=_leave_in_time, args=(stop,), name="deadline", daemon=True).start()
    # Before any message can arrive, since Slack waits only three seconds for its acknowledgement.
    warming.fit_classifiers()
    with ExitStack() as running, ExitStack() as door:
        # The door closes first: once the worker's lock is free, its steps must not outlive it for long.
        if slack:
            from nissl.bot.slack import connected

            door.enter_context(connected())
        running.enter_context(worker.working(shared=True))
        publish = running.enter_context(health.reporting())
        threading.Thread(target=_sweep, args=(stop,), name="retention", daemon=True).start()
        # From here on a full disk is waited out.
        disk.on_full = None
        if folder := disk.full_folder():
            log.error("The disk is full at %s, so runs wait until there is room", folder)
        log.info("Ready")
        # Not `stop.wait`: the signal's handler runs in this thread, and needs the event's lock.
        while not stop.is_set():
            disk.keep_reserve()
            publish()
            time.sleep(_PULSE_SECONDS)
    log.info("Stopped")


def _sweep(stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            retention.sweep(time.time())
        except Exception:
            log.exception("Could not delete what has expired; trying again in an hour")
        stop.wait(_SWEEP_SECONDS)


def _leave_in_time(stop: threading.Event) -> None:
    """Exit if the shutdown hangs. That is safe, since all that matters is always in the database."""
    stop.wait()
    log.info("Stopping")
    time.sleep(SHUTDOWN_SECONDS)
    log.warning("Stopped without waiting any longer")
    os._exit(0)
