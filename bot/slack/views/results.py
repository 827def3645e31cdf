"""An approved run: its progress, its answer and its files."""

import re
from pathlib import Path

from nissl.agents.report import DOCUMENTS
from nissl.agents.settings import settings
from nissl.agents.store.records import Audience, Run, Status
from nissl.agents.values.answers import Answer, Rating
from nissl.agents.values.lessons import OFFERS
from nissl.bot.slack.content import Block, Document, Figure, Message
from nissl.bot.slack.views.blocks import (
    bold,
    button,
    buttons,
    clipped,
    escaped,
    pages,
    person,
    right_or_wrong,
    sections,
    small_print,
)
from nissl.bot.slack.views.cards import data_name, pause
from nissl.phrases import counted, listed, number

MOST_FIGURES = 10
_BAR, _ALT_TEXT = 10, 1000


def progress(run: Run) -> Message:
    if run.status == Status.CANCELLED:
        return pages(sections(f"Cancelled by {person(run.decided_by)} while running. There is no result."))[0]
    if run.status == Status.PAUSED:
        return pause(run)
    if run.status != Status.RUNNING:
        ending = f"{'▰' * _BAR} Done" if run.status == Status.FINISHED else "Stopped by a failure"
        return pages(small_print(ending))[0]
    done = min(max(run.progress, 0), 1)
    bar = ("▰" * int(done * _BAR)).ljust(_BAR, "▱")
    blocks = sections(f"{bar} {done:.0%} · {clipped(escaped(run.activity), 300)}")
    message = pages([*blocks, buttons("run", button("Cancel", "cancel", run))], "Running the analysis")[0]
    return message.model_copy(update={"routine": True})


def answer(run: Run) -> list[Message]:
    found = run.answer
    assert found
    paragraphs = [_paragraph(found, lead, text) for lead, text in found.paragraphs()]
    notes = list(found.notes)
    if (unshown := len(_every_figure(found)) - MOST_FIGURES) > 0:
        notes.append(f"The run's folder has {counted(unshown, 'more figure')}.")
    blocks = [block for paragraph in paragraphs for block in sections(paragraph)]
    blocks += sections(*(f"Caveat: {escaped(text)}" for text in found.caveats))
    blocks += small_print(*map(escaped, notes))
    if found.parts:
        blocks += small_print(
            f"{data_name(run)} · {found.seconds:.0f} s · ${run.cost_usd:.2f} · run {run.id}"
        )
        actions = {name: name.capitalize() for name in DOCUMENTS} | {
            each: OFFERS[each] for each in found.offers
        }
        actions |= {"sound_analysis": "Plan the sound analysis"} if found.sound_analysis else {}
        blocks.append(buttons("documents", *(button(text, name, run) for name, text in actions.items())))
    if found.looked_up or any(not part.failure for part in found.parts):
        blocks += [*_marks(found), right_or_wrong(run)]
    return pages(blocks, " ".join(paragraphs).strip())


def what_was_wrong(run: Run, rating: Rating) -> Message:
    """Return the question that follows a "wrong", or the note that takes its place if the mark is withdrawn."""
    assert run.answer
    if run.answer.standing_ratings[rating.by].is_right:
        return pages(small_print(f"{person(rating.by)} has since marked run {run.id} right."))[0]
    kept = "" if run.audience == Audience.CONVERSATION else ", and offer to keep the change as a default"
    blocks = sections(
        f"{person(rating.by)}, what was wrong with run {run.id}? Reply here; no mention is needed.",
        "• If I misread the data, tell me the fact, as in “999 means missing” or “the unit is the litter”. "
        "I will remember it for this data.",
        "• If the method was wrong, correct it, as in “we always control for age”. "
        f"I will run it again{kept}.",
    )
    return pages(blocks, f"What was wrong with run {run.id}?")[0]


def figures(found: Answer) -> list[Figure]:
    return _every_figure(found)[:MOST_FIGURES]


def handed_over(run: Run) -> list[Document]:
    return [
        Document(path=file, name=file.name, title=escaped(file.name))
        for file in (run.answer.files if run.answer else [])
    ]


def document(run: Run, name: str) -> Document:
    return Document(
        path=run.folder.relative_to(settings().home) / DOCUMENTS[name],
        name=f"{run.id}-{DOCUMENTS[name]}",
        title=f"{name.capitalize()} of run {run.id}",
    )


def _every_figure(found: Answer) -> list[Figure]:
    """Return the figures in their order, and then the specification curves of results that do not hold up."""
    shown, curves = [_figure(each.path, each.title, each.legend) for each in found.drawn], []
    for part in found.parts:
        result, folder = part.result, part.folder / "output"
        # A lab's own code, and a run that an earlier version made, may have no legends.
        statement = result.statement.text if result.statement else ""
        for name in result.figures:
            title = f"{part.title} ({name})" if len(result.figures) > 1 else part.title or name
            shown.append(_figure(folder / name, title, result.legends.get(name) or f"{title}. {statement}"))
        if (checked := result.robustness) and checked.is_fragile and checked.figure:
            legend = f"{result.legends.get(checked.figure, '')} {checked.sentence}"
            curves.append(_figure(folder / checked.figure, f"{part.title}: under other choices", legend))
    return shown + curves


def _figure(path: Path, title: str, legend: str) -> Figure:
    # Alt text is not markup, so a screen reader would spell out an escaped "p < 0.001".
    alt_text = " ".join((legend or title).encode(errors="replace").decode().split())
    return Figure(path=path, title=clipped(escaped(title), 200), alt_text=clipped(alt_text, _ALT_TEXT))


def _marks(found: Answer) -> list[Block]:
    lines = []
    for is_right, lead in ((False, ":warning: Marked wrong by"), (True, "Marked right by")):
        if people := [person(by) for by, each in found.standing_ratings.items() if each.is_right == is_right]:
            lines.append(f"{lead} {listed(people)}.")
    return small_print(*lines)


def _paragraph(found: Answer, lead: str, text: str) -> str:
    shown = escaped(text)
    values = [number(part.result.findings[0].value) for part in found.parts if part.result.findings]
    if values and text not in found.remarks:
        # Only a value with its evidence behind it is the headline: the same digits may occur elsewhere.
        headline = rf"(?<!\S)({'|'.join(map(re.escape, values))})(?= \((95%|chance|[\w -]*p [=&]|n =))"
        shown = re.sub(headline, r"*\1*", shown, count=1)
    checks = [part.result.robustness for part in found.parts]
    is_fragile = any(each and each.is_fragile and each.sentence in text for each in checks)
    return " ".join(filter(None, [":warning:" if is_fragile else "", bold(escaped(lead)), shown]))
