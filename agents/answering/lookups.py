"""Questions that need no analysis, and so no plan: what a data set holds, and what the archives have."""

from functools import partial

from nissl.agents.answering import direct_answers
from nissl.agents.inputs import deidentification, remote
from nissl.agents.jobs import launching
from nissl.agents.jobs.refusals import raise_if_failed
from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer
from nissl.phrases import counted, size
from nissl.profile import Profile
from nissl.recipes.harness import data_jobs
from nissl.recipes.harness.queries import Query, Reply


def search(words: str) -> Answer:
    found = remote.archives().search(words)
    lines = []
    for hit in found.hits:
        facts = [
            hit.modality,
            hit.species,
            hit.subjects and counted(hit.subjects, "subject"),
            hit.bytes and size(hit.bytes),
        ]
        about = ", ".join(fact for fact in facts if fact and isinstance(fact, str))
        lines.append(f"{hit.reference}: {hit.title} ({about})" if about else f"{hit.reference}: {hit.title}")
    if not lines:
        return Answer(parts=[], remarks=["No data set matches all of those words. Try fewer.", *found.notes])
    closing = "These match by their descriptions. Ask what is in one before relying on it."
    return Answer(parts=[], remarks=["\n".join(lines), " ".join([closing, *found.notes])])


def describe(run: Run, words: str, profile: Profile) -> Answer | None:
    """Return the answer to a simple question about the data, or None if the words ask for an analysis."""
    analysed = [each.answer for each in runs.lineage(run) if each.answer and each.answer.parts]
    last = analysed[-1] if analysed else None
    reply = direct_answers.answer(words, profile, partial(_look_up, run), run.brief.query, last)
    if not reply:
        return None
    return Answer(
        parts=[],
        remarks=[reply.text],
        looked_up=reply.findings,
        query=reply.query,
        notes_on_data=profile.warnings,
    )


def _look_up(run: Run, query: Query) -> Reply:
    """Return the reply that shipped code computes in the sandbox."""
    view, scrubber = deidentification.shipped_view(run), deidentification.scrubber(run)
    with launching.landing(run) as output:
        script = launching.calling(data_jobs.look_up, query.model_dump_json())
        raise_if_failed(run, launching.launch(run, view, script, output, trusted=True), output, scrubber)
        text = (output / data_jobs.REPLY).read_text(encoding="utf-8")
    return Reply.model_validate_json(scrubber.json(text, keys=False))
