"""Searching the archives for data sets."""

from nissl.agents.inputs import remote
from nissl.phrases import counted, size

CAUTION = "These match by their descriptions. Ask what is in one before relying on it."


def described(words: str) -> tuple[list[str], list[str]]:
    """Return a line for each data set that matches, and notes on archives that did not answer."""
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
    return lines, list(found.notes)
