"""The Formulator: fixes a step's method before any code is written or any result is seen."""

import re
from typing import NamedTuple, Self

from pydantic import BaseModel, Field

from nissl.agents import memory
from nissl.agents.analyses.earlier_steps import Start
from nissl.agents.llm import language_model
from nissl.agents.store.records import Run
from nissl.agents.values.plans import Step
from nissl.agents.verification import step_forms
from nissl.recipes.catalog import Recipe

_OWN_NULL = "The headline is tested against this null:"
_RETRIEVED = 2


class Method(BaseModel):
    inputs: str = Field(description="The files, columns and rows used, and what is left out")
    steps: list[str] = Field(description="What is done, in order, with every parameter")
    outputs: str = Field(description="The findings to record, the headline first; the figure; any tables")
    own_null: str = Field(
        "", description="Only for a step with no target whose task names a test: that test's null"
    )


class Fixed(NamedTuple):
    """A method as text. A step with no target may test nothing but its `own_null`."""

    text: str
    own_null: str

    @classmethod
    def stored(cls, text: str) -> Self:
        """Return the method of a step that has run, from its text."""
        return cls(text, text.partition(f"\n{_OWN_NULL}")[2].partition("\n")[0].strip())


def formulate(run: Run, number: int, step: Step, inputs: dict[str, list[str]], start: Start | None) -> Fixed:
    """Return the method, or that of `start` as the step changes it.

    Its target and unit are the approved ones, whatever the model says.
    """
    method = language_model.call(
        run,
        "formulator",
        str(number),
        Method,
        question=run.request,
        step=step,
        inputs=inputs,
        start=start,
        recipes=[] if start else _nearest(run, step),
        **memory.variables(run),
    )
    own_null = "" if step.target else method.own_null.strip()
    lines = [
        f"Inputs: {method.inputs}",
        *(f"{position}. {text}" for position, text in enumerate(method.steps, 1)),
        f"Target: {step.target or 'none that a placebo could shuffle'}. Unit of inference: {step.unit}.",
        *([f"{_OWN_NULL} {own_null}"] if own_null else []),
        f"Outputs: {method.outputs}",
    ]
    return Fixed("\n".join(lines), own_null)


def _nearest(run: Run, step: Step) -> list[Recipe]:
    """Return the recipes for this kind of data that share the most words with the task."""

    def words(text: str) -> set[str]:
        return set(re.findall(r"[a-z]{4,}", text.lower()))

    fitting = step_forms.offered(run)
    fitting.sort(
        key=lambda each: -len(words(f"{step.title} {step.task}") & words(f"{each.aim} {each.manual}"))
    )
    return fitting[:_RETRIEVED]
