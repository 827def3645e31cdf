"""The report from top to bottom, with the sections that open and close it."""

import time

from nissl.agents.report.evidence import RunEvidence
from nissl.agents.report.sections import limitations, methods, references, results, tried
from nissl.agents.values.plans import steps_named
from nissl.documents.blocks import (
    Alert,
    Block,
    Items,
    Paragraph,
    ReportDocument,
    ReportTable,
    shortened,
    under_headings,
)
from nissl.phrases import counted

_LONGEST_TITLE = 200


def compose(found: RunEvidence) -> ReportDocument:
    sections: dict[str, list[Block]] = {
        "Abstract": _abstract(found),
        "Background": [Paragraph(text=found.plan.background)] if found.plan.background else [],
        "Data": _data(found),
        "Methods": methods.section([found]),
        "Results": results.section(found),
        "Family of tests": results.family(found),
        "Limitations": limitations.section([found]),
        "Everything that was tried": tried.section(found),
        "References": _references(found),
        "Reproducibility": _reproducibility(found),
    }
    day = time.strftime("%Y-%m-%d", time.localtime(found.run.created_at))
    return ReportDocument(
        title=shortened(found.run.question, _LONGEST_TITLE) or "Analysis",
        byline=f"Nissl · {shortened(found.data_name, 80)} · {day}",
        footer=f"Run {found.run.id}",
        blocks=under_headings(sections),
    )


def _abstract(found: RunEvidence) -> list[Block]:
    answer, blocks = found.answer, list[Block]()
    if len(" ".join(found.run.question.split())) > _LONGEST_TITLE:
        blocks.append(Paragraph(lead="Question.", text=found.run.question))
    if found.earlier and not found.run.is_rerun:
        blocks.append(Paragraph(lead="Follow-up to:", text=shortened(found.earlier[0].question, 400)))
    if answer.simulated:
        blocks.append(Alert(lead="Simulated data.", text="The effect was planted; nobody was recorded."))
    # Without a model's template, the reading covers only the steps that state no verdict of their own.
    for each in [] if answer.template and answer.reading else found.finished:
        if statement := each.part.result.statement:
            step = f"Step {each.part.number}: " if len(answer.parts) > 1 else ""
            blocks.append(Paragraph(lead=step + statement.verdict, text=statement.text))
        if robustness := each.part.result.robustness:
            blocks.append(Paragraph(text=robustness.sentence))
    if answer.reading:
        blocks.append(Paragraph(text=answer.reading))
    for doubt, meaning in (
        ("spurious", "The effect is also found in data where it was destroyed."),
        ("unverified", "Objections to the result remain open."),
        ("failed", "There is no result."),
    ):
        if numbers := [each.part.number for each in found.analyses if each.doubt == doubt]:
            blocks.append(Alert(lead=f"{doubt.capitalize()}: {steps_named(numbers)}.", text=meaning))
    if answer.exploratory:
        blocks.append(Paragraph(lead="Exploratory.", text="It was asked after earlier results were seen."))
    blocks += [Paragraph(lead="Caveat:", text=text) for text in answer.caveats[:1]]
    return blocks + [Paragraph(text=remark) for remark in answer.remarks]


def _data(found: RunEvidence) -> list[Block]:
    profile = found.profile
    summary = profile.summary()
    notes = [
        text
        for text in dict.fromkeys([*profile.warnings, *found.answer.notes_on_data])
        if text not in summary
    ]
    return [
        Paragraph(
            lead=found.data_name + (" (simulated)." if profile.simulated else "."), text=profile.description
        ),
        Items(items=summary + notes),
    ]


def _references(found: RunEvidence) -> list[Block]:
    """Return the references, papers first, so that they keep the numbers that the background cites."""
    items = [*(paper.citation() for paper in found.plan.papers), *references.lines([found])]
    return [Items(items=items, numbered=True)] if items else []


def _reproducibility(found: RunEvidence) -> list[Block]:
    run, manifest = found.run, found.manifest
    rows = [
        ["Run", f"{run.id}, a rerun of {run.parent_id}" if run.is_rerun else run.id],
        ["Seed", str(manifest.seed)],
        ["Inputs", f"{counted(len(manifest.inputs), 'file')}, listed with checksums in run.json"],
        ["Versions", ", ".join(f"{name} {version}" for name, version in manifest.versions.items())],
        ["Language model", "used" if run.uses_model else "not used"],
        ["Time and cost", f"{found.answer.seconds:.0f} s, ${found.cost_usd:.2f}"],
    ]
    if found.finished:
        rerun = f", or nissl rerun {run.id}" if found.finished == found.analyses else ""
        rows.append(["To repeat", f"Run notebook.ipynb{rerun}"])
    return [ReportTable(rows=rows, widths=[1, 4])]
