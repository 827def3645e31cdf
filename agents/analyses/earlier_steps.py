"""The steps that a step builds on: those before it in its plan, and those of a thread's earlier turns.

A plan names the latter as "3.1": turn 3, step 1.
"""

import re
from pathlib import Path
from typing import NamedTuple

from nissl.agents.inputs import run_folder
from nissl.agents.jobs.launching import DataView
from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Part
from nissl.agents.values.plans import SETTLED, EarlierStep, Step
from nissl.errors import InputError, NisslError
from nissl.phrases import listed
from nissl.privacy.outputs import copy_unguarded
from nissl.recipes import harness

_NAME = re.compile(r"\d+\.\d+")
_MOST_TABLES = 20


class Input(NamedTuple):
    """A step whose tables another reads, which knows it by `name`."""

    name: str
    run: Run
    step: Step
    part: Part

    @property
    def variable(self) -> str:
        return _variable(self.name)

    @property
    def output(self) -> Path:
        return self.part.location / "output"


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
    return result(earlier.run, earlier.step)


def result(run_id: str, number: int) -> Part:
    """Return how a step of a run that has ended came out."""
    answer = runs.get(run_id).answer
    for part in answer.parts if answer else []:
        if part.number == number:
            return part
    raise InputError(f"Run {run_id} has no result of step {number}.")


def starting_text(step: Step) -> Start | None:
    """Return the script that a step edits, with today's imports, or None if it is written from nothing."""
    if not step.edits:
        return None
    part = part_of(step.edits)
    return Start(run_folder.stored_script(part, step.edits.run), part.method)


def with_keeps(run: Run, step: Step) -> Step:
    """Return the step as one that is kept if, and only if, it asks for nothing new."""
    if (named := step.keeps or step.edits) and runs.get(named.run).source != run.source:
        step = step.model_copy(update={"keeps": None, "edits": None, "known_as": []})
    if step.keeps and not _is_same(step, step_of(step.keeps)):
        # It was edited on the card.
        edits = None if step.recipe or step.check else step.keeps
        return step.model_copy(update={"keeps": None, "edits": edits, "known_as": []})
    if step.keeps or step.recipe or step.script or (step.edits and run.brief.words.strip(" ;")):
        return step
    for earlier in reversed(reachable(run).values()):
        twin, part = step_of(earlier), part_of(earlier)
        has_inputs = (len(twin.needs), twin.reads) == (len(step.needs), step.reads)
        is_sound = not (part.failure or part.objections) and (part.location / "analysis.py").is_file()
        if _is_same(step, twin) and has_inputs and is_sound and step.edits in (None, twin.edits):
            return step.model_copy(update={"keeps": earlier, "task": twin.task, "known_as": twin.input_names})
    return step


def kept(earlier: EarlierStep, needs: list[int]) -> Step:
    """Return an earlier step for this plan. Without `needs`, it reads the very tables that it read then."""
    step = step_of(earlier)
    if part_of(earlier).failure:
        raise InputError(f"Step {earlier} failed, so there is nothing to keep. Give it anew, with `edits`.")
    if needs and len(needs) != len(step.needs):
        raise InputError(
            f"Step {earlier} needed {len(step.needs)} of its plan's steps. Give as many, or none."
        )
    before = [] if needs else [earlier.model_copy(update={"step": each}) for each in step.needs]
    update = {"keeps": earlier, "needs": needs, "reads": [*before, *step.reads], "known_as": step.input_names}
    return step.model_copy(update=update | {"script": step.script if step.check else ""})


def _is_same(one: Step, other: Step) -> bool:
    work = {"recipe", "parameters", "target", "unit_column", "check"}
    tasks = {" ".join(each.task.partition(SETTLED)[0].split()) for each in (one, other)}
    return len(tasks) == 1 and one.model_dump(include=work) == other.model_dump(include=work)


def inputs(run: Run, step: Step) -> list[Input]:
    """Return the steps whose tables this one reads. Raises NisslError if one has none to give."""
    found = []
    for number in step.needs:
        if not run.decisions.get(number):
            raise NisslError(f"It needs step {number}, which was skipped.")
        part = Part.model_validate_json(run_folder.stored(run.folder / f"step-{number}" / "result.json"))
        if part.failure:
            raise NisslError(f"It needs step {number}, which failed.")
        found.append((run, run.unskipped[number], part))
    for each in step.reads:
        earlier, part = runs.get(each.run), part_of(each)
        if earlier.source != run.source:
            raise InputError(f"It reads the tables of {each.in_words()}, which was on other data.")
        if part.failure:
            raise InputError(f"It reads the tables of {each.in_words()}, which failed.")
        run_folder.stored(part.location / "analysis.py")
        found.append((earlier, step_of(each), part))
    return [Input(name, *each) for name, each in zip(step.input_names, found, strict=True)]


def doubts(run: Run, step: Step) -> list[str]:
    """Return the reasons to doubt the tables that a step reads from earlier turns."""
    found = []
    for each in step.reads:
        earlier, lead = runs.get(each.run), f"It reads the tables of {each.in_words()}"
        if earlier.plan and run.plan and earlier.plan.fingerprint not in ("", run.plan.fingerprint):
            found.append(f"{lead}, which were made before the data changed.")
        elif earlier.brief.facts != run.brief.facts:
            found.append(f"{lead}, which were made under other facts about the data.")
    return found


def tables(output: Path) -> list[Path]:
    return sorted(output.glob("*.csv"))


def with_inputs(run: Run, step: Step, view: DataView, into: Path) -> tuple[DataView, dict[str, list[str]]]:
    """Return `with_outputs` for the steps that this one reads."""
    outputs = {each.name: each.output for each in inputs(run, step)}
    return with_outputs(view, outputs, into, str(step.parameters["table"]) if step.takes_table else "")


def with_outputs(
    view: DataView, outputs: dict[str, Path], into: Path, table: str = ""
) -> tuple[DataView, dict[str, list[str]]]:
    """Return the view with copies of steps' outputs, which are made in `into`, and their tables' names.

    `table` names the file among them that a recipe is to take as its data.
    """
    folders = {name: into / f"step-{name}" for name in outputs}
    for name, folder in folders.items():
        copy_unguarded(outputs[name], folder)
    variables = [(_variable(name), str(folder)) for name, folder in folders.items()]
    if table:
        there = {file.name: file for folder in folders.values() for file in tables(folder)}
        if table not in there:
            raise InputError(f"The step before saved no table {table}. It saved {listed(there) or 'none'}.")
        variables.append((harness.TABLE, str(there[table])))
    files = {name: list(map(_described, tables(folder)[:_MOST_TABLES])) for name, folder in folders.items()}
    return view._replace(mounts=(*view.mounts, *folders.values()), env=tuple(variables)), files


def _variable(name: str) -> str:
    return f"NISSL_STEP_{name}"


def _described(table: Path) -> str:
    with table.open(encoding="utf-8", errors="replace") as rows:
        return f"{table.name} with the columns {rows.readline(500).strip()}"
