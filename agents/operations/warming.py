"""Slow starts that can be made early, so that a run does not wait for them one after another."""

from contextlib import suppress
from importlib import import_module
from pathlib import Path

from nissl.agents.inputs import sources
from nissl.agents.jobs import launching
from nissl.agents.messages import intents
from nissl.agents.store import database
from nissl.agents.store.records import Run
from nissl.errors import NisslError
from nissl.recipes.reading import router
from nissl.recipes.reading.linking import tagger

_FOR_THE_REPORT = ("nbformat", "typst", "PIL.PngImagePlugin", "pybtex.database.input.bibtex")


def start_sandbox(data: str) -> None:
    """Start the sandbox early for data that a terminal names. The run will meet and report any fault."""
    path = Path(data).expanduser().absolute()
    with suppress(NisslError, OSError):
        # An archive's files and a zip's are mounted from the run's workspace, which does not exist yet.
        if data.strip() and path.exists() and path.suffix.lower() != ".zip":
            database.engine()
            run = Run.for_a_look(str(path))
            launching.prepare(run, sources.originals(run))


def fit_classifiers() -> None:
    """Load the classifiers that read a message, or fit them if this machine has not yet."""
    intents.classifier()
    router.designs("")
    tagger.roles_of([tagger.Token("M")], is_follow_up=False)


def load_libraries() -> None:
    """Import what planning and the report would otherwise load on first use."""
    with suppress(NisslError, ImportError):
        fit_classifiers()
        router.common_words()
        for name in _FOR_THE_REPORT:
            import_module(name)
