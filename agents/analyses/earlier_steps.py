"""Steps of a thread's earlier turns, which a plan names as "3.1": turn 3, step 1."""

import re
from typing import NamedTuple

from nissl.agents.inputs import run_folder
from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Part
from nissl.agents.values.plans import EarlierStep, Step
from nissl.errors import InputError
from nissl.phrases import listed

_NAME = re.compile(r"(\d{1,6})\.(\d{1,6})")


class Start(NamedTuple):
    """A script to edit, and the method that it was written to."""

    script: str
    method: str


def reachable(run: Run) -> dict[str, EarlierStep]:
    """Return the steps that have run in this thread on this data, by their names."""
    found = [
        EarlierStep(run=earlier.id, step=part.number, turn=turn)
        for turn, earlier in enumerate(runs.lineage(run)[:-1], 1)
        if earlier.source == run.source and earlier.plan and earlier.answer
        for part in earlier.answer.parts
    ]
    return {str(each): each for each in found}


def named(run: Run, name: str) -> EarlierStep:
    """Return the step of this name. Raises InputError, with the names that there are, if it cannot be reached."""
    known = reachable(run)
    if found := known.get(name.strip()):
        return found
    there = f"There are {listed(list(known), most=len(known))}." if known else "There is none."
    if not _NAME.fullmatch(name.strip()):
        raise InputError(f"A step of an earlier turn is written as turn.step, not as {name!r}. {there}")
    raise InputError(f"No step {name} has run on this data in this thread. {there}")


def step_of(earlier: EarlierStep) -> Step:
    plan = runs.get(earlier.run).plan
    assert plan
    return plan.steps[earlier.step - 1]


def part_of(earlier: EarlierStep) -> Part:
    answer = runs.get(earlier.run).answer
    for part in answer.parts if answer else []:
        if part.number == earlier.step:
            return part
    raise InputError(f"The results of run {earlier.run} have been deleted.")


def starting_text(step: Step) -> Start | None:
    """Return the script that a step edits, with today's imports, or None if it is written from nothing."""
    if not step.edits:
        return None
    part = part_of(step.edits)
    return Start(run_folder.stored_script(part, step.edits.run), part.method)
