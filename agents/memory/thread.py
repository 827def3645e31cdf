"""A thread's earlier turns as text for a model: the last few in full, and the older ones in a line or two."""

from collections.abc import Iterator
from typing import NamedTuple

from nissl.agents.memory import tables
from nissl.agents.memory.slots import Slot, of_part
from nissl.agents.store import gallery, runs
from nissl.agents.store.records import DELETED, Run
from nissl.agents.values.answers import Drawn, Part
from nissl.agents.values.plans import Step
from nissl.errors import InputError
from nissl.phrases import counted, listed
from nissl.recipes.settings import as_text
from nissl.styles import outline_of

IN_FULL, MOST_TURNS = 4, 40
_FEW_FINDINGS, _LINE, _PARAGRAPH, _MOST_ASIDES, _MOST_FIGURES = 12, 200, 1500, 8, 12


class Turn(NamedTuple):
    """A run that this one follows, numbered from 1, and the look-ups and errands that were asked after it."""

    number: int
    run: Run
    asides: list[Run]


def turns(run: Run) -> list[Turn]:
    """Return the earlier turns on this run's data. Those on other data, or deleted, leave gaps in the numbers."""
    line = runs.lineage(run)
    ids = {each.id for each in line}
    asides = [
        each
        for each in runs.children(line, run.created_at)
        if each.id not in ids and not each.plan and each.source in ("", run.source) and each.fault != DELETED
    ]
    return [
        Turn(number, each, [aside for aside in asides if aside.parent_id == each.id])
        for number, each in enumerate(line[:-1], 1)
        if each.source == run.source and each.fault != DELETED
    ]


def slots(run: Run) -> dict[str, Slot]:
    """Return every recorded result of the thread, by the name under which an answer can refer to it."""
    return {
        name: slot
        for turn in turns(run)
        if (answer := turn.run.answer)
        for part in answer.parts
        for name, slot in of_part(f"{turn.number}.{part.number}", part, answer).items()
    }


def figures(run: Run) -> list[Drawn]:
    """Return the figures of this data as they now look. A model counts them from 1."""
    now = gallery.of(runs.thread_before(run))
    return [
        each for each in now.shown if all(now.result_of(one).source == run.source for one in each.sources)
    ]


def figure(run: Run, number: int) -> Drawn:
    shown = figures(run)
    if not 0 < number <= len(shown):
        raise InputError(f"The thread has {counted(len(shown), 'figure')}, so there is no figure {number}.")
    return shown[number - 1]


def quotable(run: Run) -> Iterator[str]:
    """Yield what code recorded of the steps, and their approved settings. People's claims are left out."""
    for turn in turns(run):
        if not (turn.run.answer and turn.run.plan):
            continue
        yield from (*turn.run.answer.remarks, *turn.run.answer.warnings)
        for part in turn.run.answer.parts:
            step, result = turn.run.plan.steps[part.number - 1], part.result
            yield from (
                *planned(step)[1:],
                *step.details,
                *result.caveats,
                *result.notes,
                *result.legends.values(),
            )
            yield from (each.text for each in result.methods)
            yield from (each.reason for each in result.exclusions)
            yield from [result.statement.text] if result.statement else []
            yield from [result.robustness.sentence] if result.robustness else []


def recalled(run: Run) -> str:
    """Return the thread so far, or "" for a first message. Code shortens it, so no number can be garbled."""
    earlier = turns(run)[-MOST_TURNS:]
    lines = [line for turn in earlier for line in _turn(turn, turn in earlier[-IN_FULL:])]
    shown = list(enumerate(figures(run), 1))[-_MOST_FIGURES:]
    names = {turn.run.id: turn.number for turn in earlier}
    latest = gallery.of(runs.thread_before(run)).latest
    for number, drawn in shown:
        made_in = listed(
            dict.fromkeys(names[id] for each in drawn.sources for id in each.parts if id in names)
        )
        outline = outline_of(drawn.location)
        lines += [
            f"Figure {number}, of turn {made_in}{', shown last' if drawn == latest else ''}: {drawn.title}",
            f"  {outline.model_dump_json(exclude_defaults=True) if outline else 'It cannot be restyled.'}",
        ]
    return "\n".join(lines)


def step_in_full(turn: Turn, part: Part) -> str:
    """Return all that was recorded of a step, but for its script."""
    result = part.result
    more = [
        *(f"Note: {text}" for text in result.notes),
        *(f"Method: {each.text}" for each in result.methods),
        *(f"Legend: {text}" for text in result.legends.values()),
    ]
    return "\n".join([*_step(turn, part, len(result.findings)), *more])


def planned(step: Step) -> list[str]:
    """Return a step's lines in the terms in which the Planner writes one."""
    fields = {"recipe", "title", "task", "unit", "target", "unit_column", "branch", "needs"}
    links = {"reads": ", ".join(map(str, step.reads)), "edits": step.edits, "keeps": step.keeps}
    values = links | {name: as_text(value) for name, value in step.parameters.items()}
    head = step.model_dump_json(include=fields, exclude_defaults=True)
    return [head, *(f"- {name}: {value}" for name, value in values.items() if value)]


def _turn(turn: Turn, in_full: bool) -> Iterator[str]:
    run, length = turn.run, _PARAGRAPH if in_full else _LINE
    yield f"Turn {turn.number}. The researcher: {_cut(run.question, length)}"
    if run.request.strip() != run.question.strip():
        yield f"  And then: {_cut(run.request, length)}"
    if in_full and run.plan:
        yield from [f"  Nissl, on the card: {run.plan.reply}"] if run.plan.reply else []
        yield from (f"  Sub-question {at}: {text}" for at, text in enumerate(run.plan.branches, 1))
    for part in run.answer.parts if run.answer else []:
        if in_full:
            yield from (f"  {line}" for line in _step(turn, part, _FEW_FINDINGS))
        else:
            yield f"  Step {turn.number}.{part.number}: {part.title}. {_results(turn, part, 1)[0]}"
    if in_full or not run.plan:
        yield f"  Nissl: {_cut(_said(run), length)}"
    for aside in turn.asides[-_MOST_ASIDES:] if in_full else []:
        yield f"  Afterwards, the researcher: {_cut(aside.question, length)}"
        yield f"  Nissl: {_cut(_said(aside), length)}"


def _step(turn: Turn, part: Part, most: int) -> Iterator[str]:
    assert turn.run.plan
    step, result = turn.run.plan.steps[part.number - 1], part.result
    head, *settings = planned(step)
    yield f"Step {turn.number}.{part.number}: {head}"
    lines = [*settings, *(f"On the card: {text}" for text in step.details)]
    if result.statement:
        lines.append(f"Stated: {result.statement.verdict} {result.statement.text}")
    lines += [f"Checked: {result.robustness.sentence}"] if result.robustness else []
    lines += _results(turn, part, most)
    lines += [f"Caveat: {text}" for text in result.caveats]
    lines += [f"Table {name}: {listed(columns, most=30)}" for name, columns in tables.of_part(part).items()]
    yield from (f"  {_cut(line, _PARAGRAPH)}" for line in lines)


def _results(turn: Turn, part: Part, most: int) -> list[str]:
    assert turn.run.answer
    if part.failure:
        return [f"It failed: {part.failure}"]
    own = of_part(f"{turn.number}.{part.number}", part, turn.run.answer)
    findings = [name for name, slot in own.items() if slot.finding]
    lines = [f"{{{name}}} = {slot.text}" for name, slot in own.items() if name not in findings[most:]]
    return [*lines, f"And {len(findings) - most} more findings."] if findings[most:] else lines


def _said(run: Run) -> str:
    if run.answer:
        answer = run.answer
        texts = [answer.reading, *answer.conclusions, *answer.remarks, *answer.warnings]
        return " ".join(filter(None, texts)) or "(the result above)"
    return (
        run.failure or (run.clarification and run.clarification.question) or f"({run.status}, with no result)"
    )


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"
