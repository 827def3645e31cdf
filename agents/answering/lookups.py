"""Questions that need no analysis, and so no plan: what a data set holds, and what the archives have."""

from functools import partial

from nissl.agents.analyses import queries
from nissl.agents.answering import direct_answers
from nissl.agents.inputs import archive_search
from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer
from nissl.profile import Profile


def search(words: str) -> Answer:
    lines, notes = archive_search.described(words)
    if not lines:
        return Answer(parts=[], remarks=["No data set matches all of those words. Try fewer.", *notes])
    return Answer(parts=[], remarks=["\n".join(lines), " ".join([archive_search.CAUTION, *notes])])


def describe(run: Run, words: str, profile: Profile) -> Answer | None:
    """Return the answer to a simple question about the data, or None if it has to be planned for.

    The Planner, where there is one, gets what was not read whole, and what may refer to the thread's results.
    """
    analysed = [each.answer for each in runs.lineage(run) if each.answer and each.answer.parts]
    last = analysed[-1] if analysed else None
    if run.uses_model and last and words.strip():
        return None
    reply = direct_answers.answer(words, profile, partial(queries.look_up, run), run.brief.query, last)
    if not reply or (run.uses_model and reply.is_partial):
        return None
    return Answer(
        parts=[],
        remarks=[reply.text],
        looked_up=reply.findings,
        query=reply.query,
        notes_on_data=profile.warnings,
    )
