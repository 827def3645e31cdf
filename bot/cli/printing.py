"""Runs as a terminal shows them. Only the outcome goes to standard output."""

import json
import re
from pathlib import Path

from rich.console import Console
from rich.text import Text

from nissl.agents import learning
from nissl.agents.analyses.previews import slot_lines
from nissl.agents.settings import settings
from nissl.agents.store.records import WAITING, Run, Status
from nissl.agents.values.answers import Answer
from nissl.agents.values.lessons import OFFERS, Offer
from nissl.agents.values.plans import Step
from nissl.agents.verification import sound_analyses
from nissl.phrases import listed, summed_up

_SCREEN_LINES = 20

results = Console(soft_wrap=True, highlight=False, markup=False, emoji=False)
errors = Console(stderr=True, soft_wrap=True, highlight=False, markup=False, emoji=False)


def harmless(text: str) -> str:
    """Return text from data or a model without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)


def aside(text: str, end: str = "\n") -> None:
    errors.print(harmless(text), end=end)


def plan(run: Run) -> None:
    aside(plan_text(run) + "\n")


def plan_text(run: Run) -> str:
    assert run.plan
    if lesson := run.plan.lesson:
        lines = [
            run.plan.steps[0].title,
            *(f"  {line}" for line in run.plan.steps[0].details),
            *run.plan.warnings,
        ]
        # A long difference scrolls the summary off a screen, so it is then said again beside the prompt.
        again = lines if lesson.difference.count("\n") >= _SCREEN_LINES else []
        return "\n".join([*lines, "", lesson.difference, "", *again]).strip()
    assert run.profile
    lines = [f"Data: {run.profile.name}{' (simulated)' if run.profile.simulated else ''}"]
    lines += [f"  {line}" for line in (*run.profile.summary(), *run.profile.warnings)]
    lines += [run.plan.reply] if run.plan.reply else []
    lines += [f"Taken as fact: {fact.in_words()}" for fact in run.plan.facts]
    lines += ["Plan:", *(f"  Changed: {change}" for change in run.plan.changes)]
    if run.plan.background:
        lines.append(f"  Background: {run.plan.background}")
    lines += [f"    [{number}] {paper.citation()}" for number, paper in enumerate(run.plan.papers, 1)]
    for branch, question in enumerate(["", *run.plan.branches]):
        if question:
            lines.append(f"  Sub-question {branch}: {question}")
        for number, step in enumerate(run.plan.steps, 1):
            if step.branch == branch:
                lines += _step(run, number, step)
    objections = [f"Open objection: {text}" for text in run.plan.objections]
    return "\n".join([*lines, *objections, *run.plan.warnings, run.plan.expectation()])


def _step(run: Run, number: int, step: Step) -> list[str]:
    skipped, (chosen, defaults) = run.decisions.get(number) is False, slot_lines(run, step)
    kind = step.recipe or ("your script" if step.check else "new code")
    kind = "" if step.recipe and not step.version else f" [{kind}]"
    needs = f"Uses the outputs of step {listed(step.needs)}" if step.needs else ""
    usual = f"Defaults: {' · '.join(defaults)}" if defaults else ""
    details = [
        " · ".join(chosen),
        f"Unit of inference: {step.unit}",
        needs,
        step.task,
        *summed_up(step.details),
        usual,
    ]
    return [
        f"  {number}. {step.title}{kind}{' (skipped)' if skipped else ''}",
        *(f"     {line}" for line in details if line),
    ]


def outcome(run: Run, as_json: bool) -> None:
    if as_json:
        print(json.dumps(_as_object(run), indent=2))
    if not _is_answered(run):
        message = _message(run, with_plan=False)
        is_unnamed = run.status == Status.FAILED and not as_json and run.id not in message
        aside(f"{message}\nRun {run.id}" if is_unnamed else message)
    elif not as_json:
        _answer(run)


def _is_answered(run: Run) -> bool:
    return run.status == Status.FINISHED or bool(run.findings)


def _answer(run: Run) -> None:
    assert run.answer
    for lead, text in run.answer.paragraphs():
        results.print(Text.assemble((harmless(lead), "bold"), " " if lead else "", harmless(text)))
    lines = [
        "",
        *(f"Caveat: {text}" for text in run.answer.caveats),
        *(f"Note: {text}" for text in run.answer.notes),
    ]
    lines += [f"Figure: {figure}" for figure in _figures(run.answer)]
    lines += [_offered(run, each) for each in run.answer.offers]
    if step := run.answer.sound_analysis:
        lines.append(f"The sound analysis: {sound_analyses.command(step, run.source)}")
    lines += [f"File: {settings().home / file}" for file in run.answer.files]
    lines += [f"Report: {report}" for report in run.folder.glob("report.pdf")]
    if run.answer.parts:
        lines.append(f"Run {run.id} · {run.answer.seconds:.0f} s · ${run.cost_usd:.2f} · {run.folder}")
    results.print(harmless("\n".join(lines)))


def _figures(answer: Answer) -> list[Path]:
    return [*answer.figures, *(each.location for each in answer.drawn)]


def _message(run: Run, with_plan: bool) -> str:
    if run.status == Status.CANCELLED:
        return "Cancelled."
    if run.status == Status.PAUSED:
        return f'Paused. {run.activity} Go on with: nissl ask "go on" --after {run.id}'
    if run.clarification:
        return f'{run.clarification.text()}\nAnswer with: nissl ask "YOUR ANSWER" --after {run.id}'
    if run.status == Status.AWAITING_APPROVAL:
        approve = f'Nothing has run. Approve the plan with: nissl ask "" --after {run.id} --yes'
        return f"{plan_text(run)}\n{approve}" if with_plan else approve
    never_began = run.status == Status.FAILED and run.approved_at and not run.folder.is_dir()
    if never_began and run.plan and run.plan.fingerprint and not run.is_rerun:
        return f'{run.failure}\nTo plan it anew: nissl ask "again" --after {run.id}'
    if run.answer and _is_answered(run):
        return run.answer.text()
    return "\n".join([run.failure, *(_offered(run, each) for each in learning.offers(run, None))])


def _offered(run: Run, offer: Offer) -> str:
    return f'To {"mend" if offer == "repair" else "keep"} it: nissl ask "{OFFERS[offer]}" --after {run.id}'


def _verdict(run: Run) -> dict[str, object]:
    checked = run.answer.parts[0].placebo if run.answer and run.plan and run.plan.steps[0].check else None
    if not checked:
        return {}
    return {
        "verdict": checked.verdict,
        "reason": checked.reason,
        "flaw": checked.flaw and checked.flaw.model_dump(include={"kind", "line", "text"}),
        "sound_analysis": checked.sound_analysis
        and sound_analyses.command(checked.sound_analysis, run.source),
    }


def _as_object(run: Run) -> dict[str, object]:
    answer = run.answer
    waiting = run.status in WAITING
    on_data = run.profile.warnings if run.profile else []
    asked = run.clarification.numbered() if run.clarification else []
    return {
        **_verdict(run),
        "run": run.id,
        "status": "needs_input" if waiting else "finished" if run.status == Status.FINISHED else "failed",
        "answer": _message(run, with_plan=True),
        "choices": [label for _, labels in asked for label in labels.values()],
        "recipes": list(dict.fromkeys(part.recipe for part in answer.parts if part.recipe)) if answer else [],
        "folder": str(run.folder) if run.folder.is_dir() else None,
        "figures": [str(figure) for figure in _figures(answer)] if answer else [],
        "files": [str(settings().home / file) for file in answer.files] if answer else [],
        "warnings": [*answer.caveats, *answer.notes] if answer else on_data,
        "cost_usd": run.cost_usd,
        "findings": answer.reported() if answer else [],
    }
