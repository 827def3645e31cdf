"""Deleting an upload, and all that was derived from it. The lab's own data is never deleted."""

import shutil
import time
from pathlib import Path

from sqlmodel import col, update

from nissl.agents.inputs import sources, stated_facts
from nissl.agents.jobs import embeddings
from nissl.agents.store import database, runs, workspace
from nissl.agents.store.records import ACTIVE, DELETED, ENDED, ModelCall, Run, Status
from nissl.agents.values.answers import Answer
from nissl.agents.values.plans import Brief, Errand
from nissl.errors import InputError
from nissl.phrases import counted
from nissl.recipes import lab

_STOPPING_SECONDS = 3


def latest_upload(run: Run) -> str:
    """Return the folder of the thread's newest attachments. It is fixed on asking, so a retry takes no other."""
    folders = sorted(sources.uploads_folder(run.channel, run.thread).glob("[0-9]*")) if run.thread else []
    if not folders:
        raise InputError("Nothing was uploaded in this thread, and I never delete the lab's own data.")
    return folders[-1].name


def derived(run: Run, upload: str) -> list[Run]:
    """Return the runs on that upload, those that read it as a document, and what followed from them."""
    folder, found = sources.uploads_folder(run.channel, run.thread) / upload, dict[str, Run]()
    has_documents = any(file.suffix.lower() in sources.DOCUMENTS for file in folder.glob("*"))
    for each in runs.in_thread(run.channel, run.thread):
        has_read = has_documents and (each.ended_at or time.time()) > folder.stat().st_mtime
        is_about_one = each.parent_id in found and not each.source and not each.brief.teaching
        # A joint figure or a bundle may hold something of any earlier run.
        gathers = any(errand.kind in ("restyle", "paper") for errand in each.brief.errands)
        is_about_one |= gathers and any(earlier.id in found for earlier in runs.lineage(each))
        if Path(each.source).is_relative_to(folder) or has_read or is_about_one:
            found[each.id] = each
    return [
        each for each in found.values() if not any(errand.kind == "delete" for errand in each.brief.errands)
    ]


def delete(run: Run, errand: Errand) -> Answer:
    """Delete the upload and its runs, and return the answer. A retry after a crash deletes nothing more."""
    (upload,) = errand.which
    doomed = derived(run, upload)
    for each in doomed:
        with runs.changing(each.id) as row:
            row.status = row.status if row.status in ENDED else Status.CANCELLED
            row.ended_at = row.ended_at or time.time()
    # A sandbox that is being stopped may still hand in files.
    if any(each.status in ACTIVE for each in doomed):
        time.sleep(_STOPPING_SECONDS)
    folder = sources.uploads_folder(run.channel, run.thread) / upload
    for each in doomed:
        _remove(each.folder)
        _remove(workspace.folder(each))
        _remove(workspace.stage(each.id))
        if Path(each.source).is_relative_to(folder):
            _remove(embeddings.shared(each))
            _remove(embeddings.measures(each))
            stated_facts.forget(each.source)
        _blank(each)
    for key, default in lab.defaults().items():
        if Path(default.source).is_relative_to(folder):
            lab.drop_default(key)
    _remove(folder)
    database.purge()
    done = f"Deleted: the upload, and the files and results of {counted(len(doomed), 'run')}."
    left = "Your own message still has the file, since only you can remove it from Slack."
    if any(each.cost_usd for each in doomed):
        left += " What the language model was sent cannot be taken back."
    return Answer(parts=[], remarks=[f"{done} {left}"], deleted=[each.id for each in doomed])


def _remove(place: Path) -> None:
    if place.exists():
        shutil.rmtree(place)


def _blank(run: Run) -> None:
    """Erase a run's content. Who asked, when, and what it cost stay on record."""
    with database.writing() as session:
        row = runs.locked(session, run.id)
        row.profile = row.plan = row.answer = row.clarification = None
        row.status, row.fault, row.failure, row.activity = Status.CANCELLED, DELETED, "", ""
        row.brief, row.decisions = Brief(), {}
        session.exec(update(ModelCall).where(col(ModelCall.run_id) == run.id).values(reply=""))
