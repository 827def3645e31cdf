"""Keeps the outbox in step with the runs. It compares rows, so it misses nothing while it is down."""

import threading

from sqlmodel import Session, col, select

from nissl.agents.store import runs
from nissl.agents.store.database import purge, rows, writing
from nissl.agents.store.records import ACTIVE, ENDED, Run
from nissl.bot.slack.background import log_fault
from nissl.bot.slack.content import Activity, Message
from nissl.bot.slack.events import Act
from nissl.bot.slack.sending import outbox
from nissl.bot.slack.tables import Watch
from nissl.bot.slack.views import notices, thread

stirred = threading.Event()
runs.alarms.add(stirred)


def watch(run: Run, cause: Act) -> None:
    """Show this run from now on. The receipt for the message that caused it becomes its card."""
    with writing() as session:
        if session.get(Watch, run.id) is None:
            session.add(Watch(run_id=run.id))
        if receipt := outbox.about(session, cause.key).get(outbox.RECEIPT):
            slot = thread.card_slot(run.version)
            if slot in outbox.about(session, run.id):
                receipt.content, receipt.pending = notices.plain("Got it."), True
            else:
                receipt.subject, receipt.slot = run.id, slot
    stirred.set()


def reconcile() -> None:
    # Looking each watched run up by its key keeps the cost independent of how many runs there have been.
    revision = select(Run.revision).where(Run.id == Watch.run_id).scalar_subquery()
    behind = rows(select(Watch.run_id).where(col(Watch.shown) < revision))
    for run_id in behind:
        try:
            with writing() as session:
                # Locked, so that no mark on an ended run falls between showing it and ending the watch.
                _show(session, run := session.get_one(Run, run_id, with_for_update=True))
            if run.answer and run.answer.deleted:
                purge()
        except Exception as error:
            log_fault(f"Could not bring run {run_id} up to date", error)
        outbox.changed.set()


def _show(session: Session, run: Run) -> None:
    stored = outbox.about(session, run.id)
    before = {slot: row.content for slot, row in stored.items() if isinstance(row.content, Message)}
    try:
        slots = thread.render(run, before)
    except Exception as error:
        log_fault(f"Could not lay out run {run.id}", error)
        slots = {"fault": notices.plain(f"Nissl could not show run {run.id} here. Its log has the details.")}
    outbox.put(session, run.id, run.channel, run.thread, slots)
    _show_activity(session, run.channel, run.thread)
    for deleted in run.answer.deleted if run.answer else []:
        for row in outbox.about(session, deleted).values():
            row.content, row.pending = thread.erased(row.content), True
    watched = session.get_one(Watch, run.id)
    if run.status in ENDED:
        session.delete(watched)
    else:
        watched.shown = run.revision


def _show_activity(session: Session, channel: str, ts: str) -> None:
    """A thread has one status for all its runs. As a row of the outbox, its clearing outlasts a crash too."""
    in_thread = select(Run.id).join(Watch).where(Run.channel == channel, Run.thread == ts)
    is_working = session.exec(in_thread.where(col(Run.status).in_(ACTIVE))).first() is not None
    outbox.put(session, f"thread/{channel}/{ts}", channel, ts, {"status": Activity(is_working=is_working)})
