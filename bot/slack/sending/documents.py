"""A run's report or notebook, put into its thread when somebody asks for it."""

from nissl.agents.decisions import DecisionRefused
from nissl.agents.settings import settings
from nissl.agents.store import runs, workspace
from nissl.agents.store.database import writing
from nissl.bot.slack.events import Clicked
from nissl.bot.slack.sending import outbox
from nissl.bot.slack.views import results


def share(click: Clicked) -> None:
    """Queue a run's document for anyone who can read the answer. It has one slot, so it arrives once."""
    run, name = runs.get(click.run_id), click.action
    if (run.channel, run.thread) != (click.channel, click.thread):
        raise DecisionRefused(f"The {name} can be had only in its run's own thread.")
    document = results.document(run, name)
    with writing() as session:
        row = outbox.about(session, run.id).get(name)
        if row and row.pending:
            return
        if row and not row.failure:
            raise DecisionRefused(f"The {name} is already in this thread.")
        if not (settings().home / document.path).is_file():
            workspace.explain_expired(run.folder)
            raise DecisionRefused(
                f"The {name} of run {run.id} is gone from Nissl's machine, or was never written."
            )
        if row:
            row.pending, row.slack_id, row.failure = True, "", ""
        outbox.put(session, run.id, run.channel, run.thread, {name: document})
    outbox.changed.set()
