"""Handing over what a finished run already has. Nothing is computed again."""

from pathlib import Path

from nissl.agents import report
from nissl.agents.settings import settings
from nissl.agents.store import expiry
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer, Part
from nissl.agents.values.plans import Errand
from nissl.errors import InputError
from nissl.phrases import counted, listed

MOST_FILES = 10


def figures(run: Run, analysed: Run, errand: Errand) -> Answer:
    wanted = [
        figure.with_suffix(f".{ending}") for _, figure in _chosen(analysed, errand) for ending in errand.which
    ]
    return _handed(analysed, wanted, f"no figure as {listed(errand.which, 'or').upper()}")


def unstyled(run: Run, analysed: Run, errand: Errand) -> Answer:
    """Say that a figure cannot be restyled, and hand it over in a form that can be edited."""
    handed = figures(run, analysed, errand.model_copy(update={"which": ["svg"]}))
    cannot = "I cannot restyle a figure yet. Here it is as SVG, which Inkscape or Illustrator can edit."
    return handed.model_copy(update={"remarks": [cannot]})


def tables(run: Run, analysed: Run, errand: Errand) -> Answer:
    assert analysed.answer
    parts = [part for part, _ in _chosen(analysed, errand)] if errand.number else analysed.answer.parts
    return _handed(
        analysed, [file for part in parts for file in sorted(part.location.glob("output/*.csv"))], "no table"
    )


def document(run: Run, analysed: Run, errand: Errand) -> Answer:
    return _handed(
        analysed, [analysed.folder / report.DOCUMENTS[each] for each in errand.which], f"no {errand.which[0]}"
    )


def methods(run: Run, analysed: Run, errand: Errand) -> Answer:
    return Answer(parts=[], remarks=report.methods_text([analysed]))


def _chosen(analysed: Run, errand: Errand) -> list[tuple[Part, Path]]:
    assert analysed.answer
    shown = [(part, figure) for part in analysed.answer.parts for figure in part.figures]
    if errand.number > len(shown):
        raise InputError(
            f"The last answer has {counted(len(shown), 'figure')}, so there is no figure {errand.number}."
        )
    return shown[errand.number - 1 : errand.number] if errand.number else shown


def _handed(analysed: Run, wanted: list[Path], lack: str) -> Answer:
    if not (files := [file for file in wanted if file.is_file()]):
        expiry.explain(analysed.folder)
        gone = "" if analysed.folder.is_dir() else " any more: its folder has been deleted"
        raise InputError(f"Run {analysed.id} has {lack}{gone}.")
    more = f" Its folder has {len(files) - MOST_FILES} more." if len(files) > MOST_FILES else ""
    return Answer(
        parts=[],
        remarks=[
            f"From run {analysed.id}, as it was: {listed(file.name for file in files[:MOST_FILES])}.{more}"
        ],
        files=[file.relative_to(settings().home) for file in files[:MOST_FILES]],
    )
