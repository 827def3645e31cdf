"""The Interpreter: says what findings mean. It refers to them by name and never types a number."""

from pydantic import BaseModel, Field

from nissl.agents.llm import language_model
from nissl.agents.memory import thread
from nissl.agents.memory.slots import SLOT, plain, prose_fault, qualified
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer, Part
from nissl.findings import Finding

ROUNDS = 2
_MOST_FINDINGS = 60


class Interpretation(BaseModel, title="Reading"):
    conclusions: list[str] = Field(
        [], description="One for each sub-question, in order; empty if there are none"
    )
    text: str = Field(description="The answer to the whole question")


def interpret(run: Run, answer: Answer) -> list[str]:
    """Return templates for `fill`: the answer, then one per branch. Just [""] if the model keeps typing numbers."""
    assert run.plan
    rejected: list[tuple[str, str]] = []
    for attempt in range(ROUNDS):
        reading = language_model.call(
            run,
            "interpreter",
            str(attempt),
            Interpretation,
            question=run.request,
            branches=run.plan.branches,
            steps=[(run.plan.steps[part.number - 1], part) for part in answer.parts],
            findings=_shown(answer),
            thread=thread.recalled(run),
            remarks=answer.remarks,
            rejected=rejected,
        )
        templates = [reading.text, *reading.conclusions]
        problem = objection("\n".join(templates), answer)
        if len(reading.conclusions) != len(run.plan.branches):
            problem = f"There must be {len(run.plan.branches)} conclusions."
        if not problem:
            return templates
        rejected.append((reading.model_dump_json(), problem))
    return [""]


def objection(template: str, answer: Answer) -> str:
    """Return why this prose may not be shown, or ""."""
    used, prose = SLOT.findall(template), SLOT.sub(" ", template)
    if unknown := [name for name in used if name not in _shown(answer)]:
        return f"There is no finding {unknown[0]!r}."
    if fault := prose_fault(prose):
        return fault
    for part in answer.parts:
        for headline in part.result.findings[:1]:
            if not part.is_worded and (key := _key(answer, part, headline)) not in used:
                return f"It leaves out the headline finding {{{key}}}."
    return ""


def fill(template: str, answer: Answer) -> str:
    """Return the template with each finding filled in, along with all that qualifies it."""
    return SLOT.sub(lambda slot: _shown(answer)[slot[1]], template)


def plain_reading(answer: Answer) -> str:
    """Return the first findings of model-written steps, as a list."""
    keys = [
        _key(answer, part, each)
        for part in answer.parts
        if not part.is_worded
        for each in part.result.findings[:5]
    ]
    return "\n".join(f"{key}: {_shown(answer)[key]}" for key in keys)


def _shown(answer: Answer) -> dict[str, str]:
    return {
        _key(answer, part, finding): qualified(finding, part, answer)
        for part in answer.parts
        for finding in part.result.findings[:_MOST_FINDINGS]
    }


def _key(answer: Answer, part: Part, finding: Finding) -> str:
    name = plain(finding.name)
    return name if len(answer.parts) == 1 else f"{part.number}/{name}"
