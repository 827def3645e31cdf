"""Requests that analyse nothing, and so need no plan: a file, a figure's look, the cost, a reason, a deletion."""

import time
from collections.abc import Callable
from functools import partial

from nissl.agents.answering.errands import deleting, explaining, handing, restyling
from nissl.agents.store import runs
from nissl.agents.store.records import ACTIVE, Run
from nissl.agents.store.waiting import wait
from nissl.agents.values.answers import Answer
from nissl.agents.values.plans import Errand
from nissl.errors import InputError

_ABOUT_A_RESULT: dict[str, Callable[[Run, Run, Errand], Answer]] = {
    "figure": handing.figures,
    "paper": handing.paper,
    "table": handing.tables,
    "document": handing.document,
    "methods": handing.methods,
    "change": explaining.change,
    "reason": explaining.reason,
}
_OF_FIGURES = ("restyle", "figure", "paper")
_PATIENCE_SECONDS = 90
_NO_DIAGNOSIS = (
    "I don't diagnose a person, or say whether someone is healthy: that is for a clinician. "
    "I can compare groups, or check the technical quality of a recording."
)
_NO_REQUEST = (
    "I found no request in that, so nothing has changed. Ask about the data, or say what to change. "
    "“Cancel” stops a run, and “delete that” removes an upload."
)


def see_to(run: Run) -> Answer:
    """Do the run's errands in turn. Each sees what those before it have drawn."""
    if any(errand.kind in _OF_FIGURES for errand in run.brief.errands):
        _wait_for_earlier(run)
    run.answer = found = Answer(parts=[])
    for errand in run.brief.errands:
        own = _one(run, errand)
        found.remarks += own.remarks
        found.files += own.files
        found.deleted += own.deleted
        found.drawn += own.drawn
        found.undone = own.undone or found.undone
    return found


def _wait_for_earlier(run: Run) -> None:
    """Let replies that came in quick succession build on each other. One whose terminal died is given up on."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for earlier in runs.thread_before(run):
        if earlier.status in ACTIVE and any(errand.kind == "restyle" for errand in earlier.brief.errands):
            wait(run, "for the change before", partial(_is_over, earlier, deadline))


def _is_over(run: Run, deadline: float) -> bool:
    return runs.is_outdated(run) or time.monotonic() > deadline


def _one(run: Run, errand: Errand) -> Answer:
    earlier = runs.lineage(run)[:-1]
    match errand.kind:
        case "diagnosis":
            raise InputError(_NO_DIAGNOSIS)
        case "chat":
            raise InputError(_NO_REQUEST)
        case "delete":
            return deleting.delete(run, errand)
        case "cost":
            return explaining.cost(earlier)
        case "status":
            return explaining.status(earlier[-1])
        case "restyle" if errand.style:
            return restyling.in_style(run, errand.figure, errand.style)
        case "restyle":
            return restyling.restyle(run, errand.words or run.brief.words)
    analysed = next((each for each in reversed(earlier) if each.findings), None)
    if analysed is None:
        raise InputError("There is no result in this thread yet.")
    return _ABOUT_A_RESULT[errand.kind](run, analysed, errand)
