"""The report's results: steps under their sub-questions, and the tests that were corrected together."""

from collections.abc import Sequence

from nissl.agents.report.evidence import Analysis, RunEvidence
from nissl.agents.report.figures import MOST_OF_A_STEP, Numbered, labels_of, numbered
from nissl.agents.values.answers import CorrectedTest
from nissl.documents.blocks import Alert, Block, Heading, Items, Paragraph, ReportTable, with_aside
from nissl.findings import ALPHA, Bound, Finding
from nissl.phrases import counted, in_paper, number, p_value, span

_MOST_FINDINGS, _FINDINGS_IN_WORDS = 200, 5


def section(found: RunEvidence) -> list[Block]:
    branches, blocks = found.plan.branches, list[Block]()
    # Figures are numbered in the order in which they appear.
    shown = numbered(sorted(found.finished, key=lambda each: each.step.branch or len(branches) + 1))
    conclusions = dict(enumerate(found.answer.conclusions, 1))
    for at, question in enumerate(branches, 1):
        own = [each for each in found.analyses if each.step.branch == at]
        blocks.append(Heading(text=f"Sub-question {at}: {question}", level=2))
        if not own:
            blocks.append(Paragraph(text="No step was run for this sub-question."))
        elif conclusions.get(at):
            doubts = "".join(f" Step {each.part.number}: {each.doubt}." for each in own if each.doubt)
            blocks.append(Paragraph(lead="Conclusion.", text=conclusions[at] + doubts))
        blocks += [block for each in own for block in _step(found, each, shown)]
    loose = [each for each in found.analyses if not 1 <= each.step.branch <= len(branches)]
    if branches and loose:
        blocks.append(Heading(text="Other steps", level=2))
    return blocks + [block for each in loose for block in _step(found, each, shown)]


def for_a_paper(results: Sequence[RunEvidence], shown: Sequence[Numbered]) -> list[Block]:
    blocks: list[Block] = []
    is_several = sum(len(found.finished) for found in results) > 1
    for found in results:
        for each in found.finished:
            blocks += [_heading(each)] if is_several else []
            if found.answer.simulated:
                blocks.append(
                    Alert(lead="Simulated data.", text="The effect was planted; nobody was recorded.")
                )
            blocks += _prose(found, each, shown)
    return blocks


def family(found: RunEvidence) -> list[Block]:
    if not (tests := found.answer.family):
        return []
    doubts = {each.part.number: f" ({each.doubt})" for each in found.analyses if each.doubt}
    rows = [
        [
            str(test.step),
            test.name.replace("_", " ") + doubts.get(test.step, ""),
            _p(_like(found, test, test.p)),
            _p(_like(found, test, test.corrected)),
            "yes" if test.corrected < ALPHA else "no",
        ]
        for test in tests
    ]
    return [
        Paragraph(text="Each step's main test is corrected for all that were approved with it (Holm)."),
        ReportTable(
            header=["Step", "Test", "p", "Corrected p", f"Below {ALPHA}"], rows=rows, widths=[1, 5, 2, 2, 2]
        ),
    ]


def _step(found: RunEvidence, analysis: Analysis, shown: Sequence[Numbered]) -> list[Block]:
    result, heading = analysis.part.result, _heading(analysis)
    if analysis.part.failure:
        return [heading, Alert(lead="Failed.", text=analysis.part.failure)]
    remarks = list(result.notes)
    for unshown, noun in (
        (result.findings[_MOST_FINDINGS:], "more finding"),
        (result.figures[MOST_OF_A_STEP:], "more figure"),
    ):
        if unshown:
            remarks.append(f"The run's folder has {counted(len(unshown), noun)}.")
    return [
        heading,
        *_prose(found, analysis, shown),
        *(each.picture() for each in shown if analysis in each.shows),
        _findings(result.findings[:_MOST_FINDINGS]),
        Items(items=remarks),
    ]


def _heading(analysis: Analysis) -> Heading:
    return Heading(text=analysis.heading + (f" ({analysis.doubt})" if analysis.doubt else ""), level=3)


def _prose(found: RunEvidence, analysis: Analysis, shown: Sequence[Numbered]) -> list[Block]:
    """Return a step's result in words, with all that qualifies it and with its figures' numbers."""
    part, result, blocks = analysis.part, analysis.part.result, list[Block]()
    if part.placebo and analysis.is_spurious:
        blocks.append(Alert(lead="Spurious.", text=part.placebo.reason))
    if part.objections:
        blocks.append(Alert(lead="Unverified.", text="\n".join(part.objections)))
    first, *others = result.results or [_stated(analysis)]
    paragraphs = [with_aside(first, labels_of(analysis, shown)), *others]
    for test in found.answer.family:
        if test.step == part.number:
            lost = ", and so was not significant" if test.p < ALPHA <= test.corrected else ""
            paragraphs.append(
                f"Corrected for the {test.among or len(found.answer.family)} main tests of its plan (Holm), "
                f"the main test had {p_value(_like(found, test, test.corrected), is_exact=True)}{lost}."
            )
    if result.robustness:
        paragraphs.append(with_aside(result.robustness.in_paper, labels_of(analysis, shown, is_curve=True)))
    return blocks + [Paragraph(text=text) for text in paragraphs]


def _stated(analysis: Analysis) -> str:
    """Return a recipe's answer, or else the first findings."""
    result = analysis.part.result
    if result.statement:
        return result.statement.text
    first = result.findings[:_FINDINGS_IN_WORDS]
    return " ".join(f"The {each.name.replace('_', ' ')} was {in_paper(each)}." for each in first)


def _findings(findings: list[Finding]) -> ReportTable:
    columns = {
        "Finding": [each.name.replace("_", " ") for each in findings],
        "Value": [number(each.value) for each in findings],
        "95% interval": [span(*each.interval) if each.interval else "" for each in findings],
        "Chance": ["" if each.chance is None else number(each.chance) for each in findings],
        "p": ["" if each.p is None else _p(each.p) for each in findings],
        "n": [f"{each.n:,}" if each.n else "" for each in findings],
    }
    filled = {name: cells for name, cells in columns.items() if any(cells)}
    return ReportTable(
        header=list(filled),
        rows=[list(row) for row in zip(*filled.values(), strict=True)],
        widths=[{"Finding": 3, "95% interval": 1.8}.get(name, 1) for name in filled],
    )


def _like(found: RunEvidence, test: CorrectedTest, p: float) -> float:
    """Return a p of this test, as a bound if its finding's is one."""
    findings = next(part.result.findings for part in found.answer.parts if part.number == test.step)
    return Bound(p) if any(each.name == test.name and each.p_is_bound for each in findings) else p


def _p(value: float) -> str:
    return p_value(value).removeprefix("p ").removeprefix("= ")
