"""The README and the notes that come with a data set."""

import re
from pathlib import Path

from pydantic import BaseModel

from nissl.agents.inputs import deidentification, sources
from nissl.agents.jobs import launching
from nissl.agents.store import workspace
from nissl.agents.store.records import Run
from nissl.recipes.harness import data_jobs

MOST, CHARACTERS, DEEPEST = 5, 60_000, 3
_NAME = re.compile(
    r"(?i)(.*[^a-z])?(read.?me|notes|code.?book|dictionary)([^a-z.][^.]*)?(\.(txt|md|rst|pdf))?"
)


class Note(BaseModel, frozen=True):
    name: str
    text: str


class _Notes(BaseModel):
    notes: list[Note] = []


def of_data(run: Run) -> list[Note]:
    """Return the beginning of each, scrubbed, and those at the top of the folder first."""
    return workspace.once(run, "notes", _Notes, lambda: _read(run)).notes


def _read(run: Run) -> _Notes:
    view = deidentification.shipped_view(run)
    withheld = set(view.hidden)
    files = [
        file.relative_to(view.path)
        for file in deidentification.listing(sources.originals(run)).files
        if _NAME.fullmatch(file.name) and view.path in file.parents and view.holds(file.resolve())
        if withheld.isdisjoint([file.resolve(), *file.resolve().parents])
    ]
    names = sorted((each for each in files if len(each.parts) <= DEEPEST), key=lambda each: len(each.parts))
    if not names:
        return _Notes()
    scrub, chosen = deidentification.scrubber(run).text, list(map(Path.as_posix, names[:MOST]))
    assert view.survey
    is_personal = view.survey.is_personal
    with launching.landing(run) as output:
        launching.launch(
            run,
            view,
            launching.calling(data_jobs.notes, chosen, CHARACTERS, is_personal),
            output,
            trusted=True,
        )
        written = {name: output / f"{at}.txt" for at, name in enumerate(chosen)}
        texts = {
            name: file.read_text(encoding="utf-8").strip() for name, file in written.items() if file.is_file()
        }
    return _Notes(notes=[Note(name=scrub(name), text=scrub(text)) for name, text in texts.items() if text])
