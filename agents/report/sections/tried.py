"""The report's list of everything that was tried, so that a reader can judge how much was searched."""

from nissl.agents.report.evidence import Analysis, RunEvidence, step_labels
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Part
from nissl.documents.blocks import Block, Heading, ReportTable, shortened
from nissl.findings import Finding
from nissl.phrases import evidence

_LONGEST = 500


def section(found: RunEvidence) -> list[Block]:
    ran = {each.part.number: each for each in found.analyses}
    rows = []
    for number, step in enumerate(found.plan.steps, 1):
        rows.append([str(number), step.title, _outcome(ran[number]) if number in ran else "Skipped."])
        for at, attempt in enumerate(ran[number].part.tries if number in ran else [], 1):
            outcome = f"{shortened(attempt.outcome, _LONGEST)}\n{_headline(attempt.findings)}".strip()
            rows.append(["", f"Try {at}: {'rehearsal' if attempt.is_rehearsal else 'analysis'}", outcome])
    blocks: list[Block] = [ReportTable(header=["Step", "What", "Outcome"], rows=rows, widths=[1, 5, 8])]
    if found.earlier:
        rows = [[run.id, shortened(run.question, _LONGEST), _ending(run)] for run in found.earlier]
        blocks.append(Heading(text="Earlier runs of this thread", level=3))
        blocks.append(ReportTable(header=["Run", "Question", "Outcome"], rows=rows, widths=[3, 4, 7]))
    return blocks


def _outcome(analysis: Analysis) -> str:
    part = analysis.part
    text = shortened(part.failure, _LONGEST) or _headline(part.result.findings)
    return f"{analysis.doubt.capitalize()}: {text}" if analysis.doubt else text


def _ending(run: Run) -> str:
    parts: list[Part] = run.answer.parts if run.answer else []
    if run.plan and parts:
        analyses = [Analysis(run.plan.steps[part.number - 1], part, step_labels(run.plan)) for part in parts]
        return "\n".join(f"{each.heading}. {_outcome(each)}" for each in analyses)
    return f"{run.status.replace('_', ' ').capitalize()}, with no result. {shortened(run.failure, _LONGEST)}"


def _headline(findings: list[Finding]) -> str:
    return f"{findings[0].name.replace('_', ' ')} {evidence(findings[0])}" if findings else ""
