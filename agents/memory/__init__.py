"""What the agents are told of a thread and of the data's own notes, and how an answer is drawn from that record."""

from nissl.agents.memory import notes, thread
from nissl.agents.store.records import Run


def variables(run: Run) -> dict[str, object]:
    """Return what `thread.md.jinja` shows."""
    return {"thread": thread.recalled(run), "notes": notes.of_data(run)}
