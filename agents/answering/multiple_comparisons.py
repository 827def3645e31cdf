"""The tests that were approved together, corrected for each other."""

from collections.abc import Mapping, Sequence

from nissl.agents.answering.history.matching import Done
from nissl.agents.values.answers import Answer, CorrectedTest, Part
from nissl.agents.values.plans import Step
from nissl.findings import ALPHA, Finding, holm
from nissl.phrases import p_value


def correct(answer: Answer, steps: Sequence[Step], repeats: Mapping[int, Done]) -> None:
    """Give the answer its family of tests, and take back each verdict that does not survive the correction.

    A step in `repeats` keeps the correction that it had when it was new: a redrawn figure neither loses nor gains one.
    """
    new = [test for test in corrected(answer.parts, steps) if test.step not in repeats]
    kept = [
        CorrectedTest(
            step=part.number,
            name=main.name,
            p=main.p or 0,
            corrected=test.corrected,
            among=test.among or len(first.answer.family),
            run=first.run.id,
        )
        for part in answer.parts
        if (first := repeats.get(part.number)) and (main := _main_test(part))
        for test in first.answer.family
        if test.step == first.part.number
    ]
    answer.family = sorted([*new, *kept], key=lambda test: test.step)
    for run in dict.fromkeys(test.run for test in answer.family):
        lead = f"As corrected in run {run}" if run else "Corrected for all the tests of the plan"
        phrases = (
            f"step {test.step}, {p_value(test.corrected)}" for test in answer.family if test.run == run
        )
        answer.remarks.append(f"{lead} (Holm): {'; '.join(phrases)}.")
    lost = {test.step for test in answer.family if test.p < ALPHA <= test.corrected}
    for result in (part.result for part in answer.parts if part.number in lost):
        if statement := result.statement:
            text = f"Taken alone: {statement.text}"
            result.statement = statement.model_copy(update={"verdict": "Not after correction.", "text": text})
        if checked := result.robustness:
            result.robustness = checked.model_copy(update={"sentence": f"Taken alone: {checked.sentence}"})


def corrected(parts: Sequence[Part], steps: Sequence[Step]) -> list[CorrectedTest]:
    """Return Holm's correction of each step's first test; empty where there is nothing to correct for.

    The family was fixed at approval, so a step that was to test something and failed still counts.
    """
    tests = {
        part.number: tested
        for part in parts
        if (tested := _main_test(part)) and not steps[part.number - 1].check
    }
    size = len(tests) + sum(
        bool(part.failure and (part.recipe or steps[part.number - 1].target)) for part in parts
    )
    if size < 2:
        return []
    p = [finding.p or 0 for finding in tests.values()]
    adjusted = holm(p + [1.0] * (size - len(p)))
    return [
        CorrectedTest(step=number, name=tests[number].name, p=own, corrected=corrected, among=size)
        for number, own, corrected in sorted(zip(tests, p, adjusted, strict=False))
    ]


def _main_test(part: Part) -> Finding | None:
    return next((each for each in part.result.findings if each.p is not None), None)
