"""Validation of model-written code: checks in code, then the placebo, then the Validator's review."""

import re
from typing import Literal

from pydantic import BaseModel, Field

from nissl.agents.analyses import measures, step_code
from nissl.agents.jobs.launching import DataView
from nissl.agents.llm import language_model
from nissl.agents.roles.formulator import Fixed
from nissl.agents.store import workspace
from nissl.agents.store.records import Run
from nissl.agents.store.waiting import Stopped
from nissl.agents.values.answers import Part, Placebo
from nissl.agents.values.plans import Step
from nissl.agents.verification import placebo, static_checks
from nissl.errors import NisslError
from nissl.phrases import evidence

# A null result is a result. An objection to the outcome must not send the Coder looking for a better one.
_ABOUT_THE_OUTCOME = re.compile(
    r"\b(is|was|are|were|remains?)\s+(not |non-?|in|only marginally |barely )(statistically )?significant"
    r"|(reach|achiev|attain|obtain|miss)\w* (statistical )?significance|\bnull result|\bunderpowered"
    r"|\b(found|finds|shows|showed) no (effect|difference)|p.value is (too )?(high|large)|\bstronger effect",
    re.I,
)


class Objection(BaseModel):
    aspect: Literal["alignment", "method", "numbers", "figure"]
    text: str = Field(description="The fault and how to mend it, without quoting a result")


class Assessment(BaseModel):
    objections: list[Objection] = Field(description="Empty if the analysis can stand")


def validate(run: Run, step: Step, method: Fixed, code: str, part: Part, view: DataView, count: int) -> None:
    """Set the part's `placebo` and `objections`. Each stage runs only if the cheaper ones before it pass."""
    assert run.profile
    part.objections = static_checks.objections(run.profile, step, code, part, method.own_null)
    if part.objections:
        return
    part.placebo = _placebo(run, step, code, part, view, count)
    if part.placebo.runs and part.placebo.verdict != "sound":
        part.objections = [f"It did not pass the placebo. {part.placebo.reason}"]
        return
    step_code.show_progress(run, part.number, 0.9, "Reviewing the analysis")
    try:
        part.objections = _review(run, step, method.text, code, part, count)
    except Stopped:
        raise
    except NisslError as error:
        part.objections = [f"It could not be reviewed. {error}"]


def _placebo(run: Run, step: Step, code: str, part: Part, view: DataView, count: int) -> Placebo:
    if not step.target:
        return Placebo(verdict="inconclusive", reason="There is no single target to shuffle.")
    stored = part.location / "placebo.json"
    if not stored.is_file():
        # The round makes the seeds: no two scripts of a run meet the same placebos.
        script, real = measures.for_placebo(run, step, code, part.result)
        verdict = placebo.examine(
            run, script, real, view, step.target, step.unit_column, 100 * part.number + count
        )
        workspace.write(stored, verdict)
    return Placebo.model_validate_json(stored.read_bytes())


def _review(run: Run, step: Step, method: str, code: str, part: Part, count: int) -> list[str]:
    assessment = language_model.call(
        run,
        "validator",
        f"{part.number}/{count}",
        Assessment,
        static_checks.for_a_model(part.figures),
        question=run.request,
        step=step,
        method=method,
        code=code,
        part=part,
        findings=[
            f"{each.name}: {evidence(each.model_copy(update={'p': None}), with_n=True)}"
            + (", with a p" if each.p is not None else "")
            for each in part.result.findings[:60]
        ],
    )
    return [
        f"{each.aspect.capitalize()}: {each.text}"
        for each in assessment.objections
        if not _ABOUT_THE_OUTCOME.search(each.text)
    ]
