"""What goes into a paper, from one run or from several: the methods as text, and the whole bundle."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nissl.agents.jobs import launching
from nissl.agents.jobs.launching import DataView
from nissl.agents.report import evidence, figures
from nissl.agents.report.evidence import Analysis, RunEvidence
from nissl.agents.report.figures import Numbered
from nissl.agents.report.sections import limitations, methods, references, results, statistics
from nissl.agents.settings import settings
from nissl.agents.store import workspace
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Drawn
from nissl.agents.values.same_work import is_same_work
from nissl.documents import contents
from nissl.documents.blocks import Alert, Block, Heading, Paragraph, ReportDocument, under_headings
from nissl.documents.contents import Contents, PaperFigure
from nissl.errors import InputError, NisslError
from nissl.phrases import counted, listed


class Bundle(NamedTuple):
    """The zip and its Word file, and sentences on what they hold and lack."""

    files: list[Path]
    remarks: list[str]


def standing(runs: Sequence[Run]) -> list[Run]:
    """Return the runs with a result, in their order, without those whose work a later one did again."""
    results = [run for run in runs if run.findings]
    return [
        run for at, run in enumerate(results) if not any(_repeats(later, run) for later in results[at + 1 :])
    ]


def _repeats(later: Run, run: Run) -> bool:
    ours, theirs = (list(each.unskipped.values()) for each in (later, run))
    return later.source == run.source and is_same_work(ours, theirs, (later.findings[0], run.findings[0]))


def methods_text(runs: Sequence[Run]) -> list[str]:
    """Return the methods and their references as plain paragraphs."""
    found = _gathered(runs)
    paragraphs = [
        block.text if isinstance(block, Heading) else f"{block.lead} {block.text}"
        for block in methods.section(found)
        if isinstance(block, Heading | Paragraph | Alert)
    ]
    cited = references.lines(found)
    return ["\n".join(paragraphs), *(["\n".join(["References:", *cited])] if cited else [])]


def bundle(run: Run, results: Sequence[Run], drawn: Sequence[Drawn] | None, into: Path) -> Bundle:
    """Write the bundle of these results `into` a folder, as a job of `run`. `drawn` are their figures by now."""
    found = _gathered(results)
    packed = compose(found, drawn)
    with workspace.scratch(run) as scratch, launching.landing(run) as output:
        workspace.write(order := scratch / "contents.json", packed)
        folders = {file.parent for each in packed.figures for file in (each.file, *each.tables)}
        mounts = (scratch, *sorted(folder for folder in folders if folder.is_dir()))
        view = DataView(scratch, mounts, {}, settings().secret_paths, is_extract=True)
        outcome = launching.launch(
            run, view, launching.calling(contents.pack, str(order)), output, trusted=True
        )
        if outcome.status != "ok":
            workspace.write(run.folder / "log.txt", outcome.output)
            raise NisslError(f"The bundle could not be made. {outcome.message}")
        into.mkdir(parents=True, exist_ok=True)
        files = [
            Path(shutil.move(output / name, into / name)) for name in (contents.ARCHIVE, contents.MANUSCRIPT)
        ]
        notes = (output / contents.NOTES).read_text(encoding="utf-8").splitlines()
    return Bundle(
        files, [text for text in (_summary(found, packed), _warning(found), " ".join(notes)) if text]
    )


def compose(found: Sequence[RunEvidence], drawn: Sequence[Drawn] | None = None) -> Contents:
    shown = figures.numbered(_analyses(found), drawn)
    sections: dict[str, list[Block]] = {
        "Methods": methods.section(found),
        "Results": results.for_a_paper(found, shown),
        "Limitations": limitations.section(found, is_for_paper=True),
        "Figures and legends": [each.picture() for each in shown],
        "References": [Paragraph(text=text) for text in references.lines(found)],
    }
    manuscript = ReportDocument(
        title="Methods, results and figure legends",
        byline=f"Written by Nissl from the record of {_runs_named(found)}.",
        footer="",
        blocks=under_headings(sections),
    )
    return Contents(
        manuscript=manuscript,
        figures=[PaperFigure(label=each.label, file=each.file, tables=_tables(each)) for each in shown],
        statistics=statistics.rows(found, shown),
        bibtex=references.bibtex(found),
    )


def _gathered(runs: Sequence[Run]) -> list[RunEvidence]:
    """Return what is known of each run, with their finished steps numbered as one series."""
    gathered: list[RunEvidence] = []
    for run in runs:
        assert run.answer
        if not run.folder.is_dir():
            workspace.explain_expired(run.folder)
            raise InputError(f"The folder of run {run.id} has been deleted, and its record with it.")
        found, first = evidence.gather(run, run.answer), len(_analyses(gathered)) + 1
        labels = {each.part.number: f"Analysis {at}" for at, each in enumerate(found.finished, first)}
        gathered.append(replace(found, labels=labels))
    return gathered


def _analyses(found: Sequence[RunEvidence]) -> list[Analysis]:
    return [each for result in found for each in result.finished]


def _tables(figure: Numbered) -> list[Path]:
    return [file for each in figure.shows for file in sorted(each.part.location.glob("output/*.csv"))]


def _runs_named(found: Sequence[RunEvidence]) -> str:
    return f"{'runs' if found[1:] else 'run'} {listed((each.run.id for each in found), most=len(found))}"


def _summary(found: Sequence[RunEvidence], packed: Contents) -> str:
    analyses = _analyses(found)
    shown = f"{counted(len(packed.figures), 'figure')} with source data in Excel, " if packed.figures else ""
    return (
        f"For the paper: {listed(f'“{each.title}”' for each in analyses)}. The zip has the Word file with methods, "
        f"results and legends, {shown}a statistics table in Excel, and BibTeX."
    )


def _warning(found: Sequence[RunEvidence]) -> str:
    sentences = [f"“{each.title}” is {each.doubt}." for each in _analyses(found) if each.doubt]
    sentences += [
        f"Run {each.run.id} was marked wrong in the thread." for each in found if each.answer.is_disputed
    ]
    if partly := [f"“{each.title}”" for each in _analyses(found) if methods.gap_in(each)]:
        sentences.append(
            f"The methods of {listed(partly)} are incomplete: the Word file says what they lack."
        )
    if failed := [f"“{part.title}”" for each in found for part in each.answer.parts if part.failure]:
        sentences.append(f"Not included, for having failed: {listed(failed)}.")
    return " ".join(sentences)
