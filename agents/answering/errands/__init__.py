"""Requests that analyse nothing, and so need no plan: a file, the methods, the cost, a reason, a deletion."""

from collections.abc import Callable

from nissl.agents.answering.errands import deleting, explaining, handing
from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer
from nissl.agents.values.plans import Errand
from nissl.errors import InputError

_ABOUT_A_RESULT: dict[str, Callable[[Run, Run, Errand], Answer]] = {
    "figure": handing.figures,
    "restyle": handing.unstyled,
    "table": handing.tables,
    "document": handing.document,
    "methods": handing.methods,
    "change": explaining.change,
    "reason": explaining.reason,
}
_NO_DIAGNOSIS = (
    "I don't diagnose a person, or say whether someone is healthy: that is for a clinician. "
    "I can compare groups, or check the technical quality of a recording."
)
_NO_REQUEST = (
    "I found no request in that, so nothing has changed. Ask about the data, or say what to change. "
    "“Cancel” stops a run, and “delete that” removes an upload."
)


def see_to(run: Run) -> Answer:
    answers = [_one(run, errand) for errand in run.brief.errands]
    return Answer(
        parts=[],
        remarks=[text for each in answers for text in each.remarks],
        files=[file for each in answers for file in each.files],
        deleted=[name for each in answers for name in each.deleted],
    )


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
    analysed = next((each for each in reversed(earlier) if each.findings), None)
    if analysed is None:
        raise InputError("There is no result in this thread yet.")
    return _ABOUT_A_RESULT[errand.kind](run, analysed, errand)
