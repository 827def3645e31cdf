"""Questions that need no analysis, and so no plan: what a data set holds, and what the archives have."""

from nissl.agents.inputs import remote
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer
from nissl.phrases import counted, size
from nissl.profile import Profile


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


def describe(run: Run, words: str, profile: Profile) -> Answer:
    """Answer a simple question about what the data holds, with the data's summary."""
    return Answer(parts=[], remarks=["\n".join(profile.summary())], notes_on_data=profile.warnings)
