"""A count or a plain summary of a table, which shipped code works out in the sandbox."""

from nissl.agents.inputs import deidentification
from nissl.agents.jobs import launching
from nissl.agents.jobs.refusals import raise_if_failed
from nissl.agents.store.records import Run
from nissl.recipes.harness import data_jobs
from nissl.recipes.harness.queries import Query, Reply


def look_up(run: Run, query: Query) -> Reply:
    """Return the scrubbed reply. Raises InputError if the query does not fit the data."""
    view, scrubber = deidentification.shipped_view(run), deidentification.scrubber(run)
    with launching.landing(run) as output:
        script = launching.calling(data_jobs.look_up, query.model_dump_json())
        raise_if_failed(run, launching.launch(run, view, script, output, trusted=True), output, scrubber)
        text = (output / data_jobs.REPLY).read_text(encoding="utf-8")
    return Reply.model_validate_json(scrubber.json(text, keys=False))
