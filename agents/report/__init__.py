"""What a run leaves to read, to repeat and to publish: a PDF report, a notebook, and a bundle for a paper."""

from nissl.agents.report import contents, evidence, notebook, typesetting
from nissl.agents.report.paper import bundle, methods_text, standing
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer
from nissl.errors import NisslError
from nissl.files.atomic import write_atomically

__all__ = ["DOCUMENTS", "NOTEBOOK", "REPORT", "bundle", "methods_text", "standing", "write"]

REPORT, NOTEBOOK = "report.pdf", "notebook.ipynb"
# By the names that people ask for them. In Slack each is also a button's action and a slot in the thread.
DOCUMENTS = {"report": REPORT, "notebook": NOTEBOOK}


def write(run: Run, answer: Answer) -> None:
    """Put both files into the run's folder, each whole or not at all. Raises NisslError if either fails."""
    try:
        found = evidence.gather(run, answer)
        # A fault in one does not cost the other.
        try:
            write_atomically(run.folder / NOTEBOOK, notebook.compose(found).encode(errors="replace"))
        finally:
            write_atomically(run.folder / REPORT, typesetting.pdf(contents.compose(found)))
    except ImportError as error:
        raise NisslError(f"The report needs the package {error.name}, which is not installed.") from error
    except OSError as error:
        raise NisslError(f"The report could not be written: {error.strerror or error}.") from error
    except ValueError as error:
        raise NisslError("The report could not be written: a file in the run's folder is damaged.") from error
