"""The reasons to doubt this study's results."""

import re
import sys
from collections.abc import Sequence

from nissl.agents.report.evidence import Analysis, RunEvidence
from nissl.documents.blocks import Block, Items
from nissl.findings import ALPHA
from nissl.phrases import counted, left_out, span, summed_up

# A closing sentence on what to reply is for the thread.
_ADVICE = re.compile(r"(?<=\.) [^.]*\b[Ss]ay\b[^.]*“[^”]*”[^.]*\.$")
# So is how the question was read: the methods say what was done.
_READING = ("I ", "These words of the question")


def section(results: Sequence[RunEvidence], is_for_paper: bool = False) -> list[Block]:
    """Return each limitation once. Where it does not hold for all analyses, it names its own."""
    every = [each.label for found in results for each in found.analyses]
    concerns: dict[str, list[str]] = {}
    for found in results:
        for text in _of_run(found):
            if is_for_paper and text.startswith(_READING):
                continue
            concerns.setdefault(text, []).extend(each.label for each in found.analyses)
        for each in found.finished:
            for text in _of_analysis(each, is_for_paper):
                concerns.setdefault(text, []).append(each.label)
    items = [
        text if set(labels) == set(every) else f"{', '.join(dict.fromkeys(labels))}: {text}"
        for text, labels in concerns.items()
    ]
    return [Items(items=items)] if items else []


def _of_run(found: RunEvidence) -> list[str]:
    answer, items = found.answer, []
    if answer.simulated:
        items.append("The data is simulated, so the results say nothing about any real brain.")
    if answer.exploratory and not any(text.startswith("Exploratory") for text in answer.warnings):
        items.append(
            "Exploratory: this was asked after earlier results had been seen, and its p is not corrected for that."
        )
    return [
        *items,
        *answer.warnings,
        *(f"Open objection to the plan: {text}" for text in found.plan.objections),
    ]


def _of_analysis(analysis: Analysis, is_for_paper: bool) -> list[str]:
    part, result = analysis.part, analysis.part.result
    items = [f"Unverified: {text}" for text in part.objections]
    if result.robustness and result.robustness.is_fragile:
        items.append(result.robustness.in_paper)
    items += [
        *(_ADVICE.sub("", each) for each in summed_up(result.caveats)),
        _size(analysis),
        left_out(result.exclusions, 0 if is_for_paper else sys.maxsize),
    ]
    if part.placebo and part.placebo.runs:
        items.append(
            f"Placebo: {part.placebo.verdict} after {counted(part.placebo.runs, 'run')}. {part.placebo.reason}"
        )
    elif not part.recipe:
        items.append(f"No placebo was run. {part.placebo.reason if part.placebo else ''}".strip())
    return [text for text in items if text]


def _size(analysis: Analysis) -> str:
    """Say how many units the headline rests on and, if it found nothing, what it does not rule out."""
    headline = next(iter(analysis.part.result.findings), None)
    if not (headline and headline.n):
        return ""
    unit = "" if analysis.step.check else analysis.step.unit
    text = f"The main result rests on n = {headline.n:,}" + (
        f". The unit of inference was the {unit}." if unit else "."
    )
    if headline.interval and headline.p is not None and headline.p >= ALPHA:
        text += f" It does not show that there is no effect: its 95% interval is {span(*headline.interval)}."
    return text
