"""Handing over what a finished run already has. Nothing is computed again."""

import csv
from pathlib import Path

from nissl.agents import report
from nissl.agents.answering.errands.restyling import numbered
from nissl.agents.messages import table_names
from nissl.agents.settings import settings
from nissl.agents.store import gallery, runs, workspace
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer, Part
from nissl.agents.values.plans import Errand
from nissl.errors import InputError
from nissl.phrases import listed

MOST_FILES = 10
_MOST_LISTED, _LONGEST_HEADER = 30, 20_000


def figures(run: Run, analysed: Run, errand: Errand) -> Answer:
    """Hand over the figures as they were last shown."""
    now = gallery.of([*runs.thread_before(run), run])
    shown = now.in_hand if now.is_restyled or (analysed.answer and analysed.answer.figures) else []
    chosen = [numbered(shown, errand.number)] if errand.number else shown
    wanted = [each.location.with_suffix(f".{ending}") for each in chosen for ending in errand.which]
    is_redrawn = any(each.sources != [each.path] for each in chosen)
    analysed = now.result_of(chosen[0].sources[0]) if chosen else analysed
    lack = f"no figure as {listed(errand.which, 'or').upper()}"
    return _handed(analysed, wanted, lack, "As last drawn" if is_redrawn else "")


def tables(run: Run, analysed: Run, errand: Errand) -> Answer:
    """Hand over the tables that the words name, from the latest result that has any, or else all of the last one's."""
    assert analysed.answer
    parts = analysed.answer.parts
    if errand.number:
        parts = [numbered([part for part in parts for _ in part.figures], errand.number)]
    own = _tables_in(parts)
    if not (said := table_names.naming(errand.words)):
        return _handed(analysed, list(own), "no table")
    for each in [analysed] if errand.number else reversed(runs.lineage(run)[:-1]):
        held = own if each.id == analysed.id else _tables_in(each.answer.parts if each.answer else [])
        if fitting := table_names.fitting(said, {file: (file.stem, " ".join(held[file])) for file in held}):
            answer = _handed(each, fitting, "no table")
            others = [file.name for file in held if file not in fitting]
            answer.remarks += [
                _contents(held, fitting),
                *([f"The run also has {listed(others)}."] if others else []),
            ]
            return answer
    if len(own) < 2:
        answer = _handed(analysed, list(own), "no table")
        answer.remarks += [f"That is its only table. {_contents(own, list(own))}"]
        return answer
    named = " ".join(errand.words[each.start : each.end] for each in said)
    raise InputError(
        f"I found no table of “{named}” in run {analysed.id}. Name one of these, as in "
        f"“{next(iter(own)).stem} as CSV”, or say “all tables as CSV”.\n{_contents(own, list(own))}"
    )


def paper(run: Run, analysed: Run, errand: Errand) -> Answer:
    """Hand over the bundle for a paper: the thread's results, with their figures as last drawn."""
    now = gallery.of([*runs.thread_before(run), run])
    results = [analysed] if "last" in errand.which else report.standing(now.results)
    ids = {each.id for each in results}
    shown = [each for each in now.shown if any(now.result_of(source).id in ids for source in each.sources)]
    # A joint figure brings along the results that its other panels show.
    ids |= {now.result_of(source).id for each in shown for source in each.sources}
    results = [each for each in now.results if each.id in ids]
    bundle = report.bundle(run, results, shown, run.folder)
    files = [file.relative_to(settings().home) for file in bundle.files]
    narrower = ["For the last result alone, say “only the last result for the paper”."] if results[1:] else []
    return Answer(parts=[], remarks=[*bundle.remarks, *narrower], files=files)


def document(run: Run, analysed: Run, errand: Errand) -> Answer:
    return _handed(
        analysed, [analysed.folder / report.DOCUMENTS[each] for each in errand.which], f"no {errand.which[0]}"
    )


def methods(run: Run, analysed: Run, errand: Errand) -> Answer:
    return Answer(parts=[], remarks=report.methods_text([analysed]))


def _tables_in(parts: list[Part]) -> dict[Path, list[str]]:
    """Return the steps' tables with their columns."""
    found = {}
    for file in (file for part in parts for file in sorted(part.location.glob("output/*.csv"))):
        with file.open(encoding="utf-8", errors="replace") as rows:
            found[file] = next(csv.reader([rows.readline(_LONGEST_HEADER)]), [])
    return found


def _contents(columns: dict[Path, list[str]], files: list[Path]) -> str:
    return "\n".join(f"{file.name} has {listed(columns[file], most=6)}." for file in files[:_MOST_LISTED])


def _handed(analysed: Run, wanted: list[Path], lack: str, lead: str = "") -> Answer:
    if not (files := [file for file in wanted if file.is_file()]):
        workspace.explain_expired(analysed.folder)
        gone = "" if analysed.folder.is_dir() else " any more: its folder has been deleted"
        raise InputError(f"Run {analysed.id} has {lack}{gone}.")
    more = f" Its folder has {len(files) - MOST_FILES} more." if len(files) > MOST_FILES else ""
    lead = lead or f"From run {analysed.id}, as it was"
    return Answer(
        parts=[],
        remarks=[f"{lead}: {listed(file.name for file in files[:MOST_FILES])}.{more}"],
        files=[file.relative_to(settings().home) for file in files[:MOST_FILES]],
    )
