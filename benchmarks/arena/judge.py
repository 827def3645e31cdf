"""The judge: a language model that marks method, figure and interpretation.

It is a program of its own because a process has one NISSL_HOME, and each task has another.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from pydantic import BaseModel, Field, create_model

from nissl.agents.llm import language_model
from nissl.agents.store import runs
from nissl.agents.store.database import writing
from nissl.agents.store.records import Audience, Run
from nissl.agents.values.answers import Answer
from nissl.benchmarks.arena.rubrics import ArenaTask, Mark, Marking
from nissl.documents import pictures
from nissl.errors import NisslError

_FIGURES = 6
_SHARES = {"no": 0, "partly": 0.5, "yes": 1}


class Ruling(BaseModel):
    reason: str = Field(description="What in the submission meets or misses the item, in one sentence")
    met: Literal["no", "partly", "yes"]


def judge(task: ArenaTask, run: Run) -> Marking:
    # A run that has ended takes no more model calls, and the judge's cost is not the answer's.
    sitting = Run(question=run.question, asker="judge", audience=Audience.TERMINAL, brief=run.brief)
    with writing() as session:
        session.add(sitting)
    try:
        made = Marking(marks=_marks(task, run, sitting))
    except NisslError as error:
        made = Marking(problem=str(error))
    return made.model_copy(update={"cost_usd": runs.get(sitting.id).cost_usd})


def _marks(task: ArenaTask, run: Run, sitting: Run) -> list[Mark]:
    assert run.answer and run.plan
    items = {f"item_{position}": each for position, each in enumerate(task.judged, 1)}
    fields: dict[str, Any] = dict.fromkeys(items, (Ruling, ...))
    images = _images(run.answer)
    steps = [
        (
            run.plan.steps[part.number - 1],
            "\n".join(each.text for each in part.result.methods) or part.method,
            (part.location / "analysis.py").read_text(encoding="utf-8"),
        )
        for part in run.answer.parts
        if not part.failure
    ]
    rulings = language_model.call(
        sitting,
        "judge",
        task.name,
        create_model("Rulings", **fields),
        images,
        task=task,
        rubric=items,
        answer=run.answer,
        steps=steps,
        shown=len(images),
    )
    marks = []
    for name, (aspect, item) in items.items():
        ruling: Ruling = getattr(rulings, name)
        if aspect == "figure" and not images:
            ruling = Ruling(reason="There is no figure.", met="no")
        earned = item.points * _SHARES[ruling.met]
        marks.append(Mark(aspect=aspect, earned=earned, worth=item.points, reason=ruling.reason))
    return marks


def _images(answer: Answer) -> list[bytes]:
    with TemporaryDirectory() as folder:
        safe = Path(folder) / "figure.png"
        return [safe.read_bytes() for figure in answer.figures[:_FIGURES] if pictures.redraw(figure, safe)]


if __name__ == "__main__":
    print(judge(ArenaTask.model_validate_json(sys.stdin.read()), runs.get(sys.argv[1])).model_dump_json())
