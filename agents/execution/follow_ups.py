"""What a follow-up takes over from the run before it: its approval, and the steps that it does not change."""

import hashlib
import shutil
from pathlib import Path

from nissl.agents.analyses import earlier_steps
from nissl.agents.inputs import data_changes, run_folder
from nissl.agents.settings import settings
from nissl.agents.store import runs
from nissl.agents.store.records import Run, Status
from nissl.agents.values.answers import Part
from nissl.agents.values.plans import Plan, Step
from nissl.styles import outline_of

_SAME_WORK = {"recipe", "version", "parameters"}
_UNCHANGED = "Step {} is unchanged, so its result is that of run {}."


def is_within_approval(run: Run, plan: Plan) -> bool:
    """Return whether only approved recipes' parameters changed, with no new data, download, code or cost."""
    parent = _parent(run)
    if not (parent and parent.plan and parent.approved_at) or run.plan or plan.lesson or plan.warnings:
        return False
    if parent.status == Status.CANCELLED or not parent.may_be_decided_by(run.asker):
        return False
    if not data_changes.is_as_planned_for(parent, run):
        return False
    approved = parent.unskipped.values()
    fetched = {file for step in approved for file in step.files}

    def is_covered(step: Step) -> bool:
        if step.keeps and not step.recipe:
            return step.keeps.run == parent.id and step.keeps.step in parent.unskipped
        kind = {"recipe", "version", "needs", "reads"}
        alike = [each for each in approved if each.model_dump(include=kind) == step.model_dump(include=kind)]
        return (
            bool(step.recipe)
            and set(step.files) <= fetched
            and any(_is_no_larger(step, each) for each in alike)
        )

    is_no_dearer = len(plan.steps) <= len(approved) and plan.expected_usd <= parent.plan.expected_usd
    return is_no_dearer and all(map(is_covered, plan.steps))


def replaced(run: Run) -> Run | None:
    """Return the run that is still under way, if this one corrects it rather than adds to it."""
    parent = _parent(run)
    if parent and parent.may_be_decided_by(run.asker) and parent.status == Status.RUNNING:
        return parent if run.brief.takes_back else None
    return None


def reused(run: Run, number: int, step: Step) -> Part | None:
    """Return the result of the same step on the same bytes, copied into this run's folder.

    That is a step which this one keeps, or the same recipe with the same parameters in the run before.
    """
    earlier = runs.get(step.keeps.run) if step.keeps else _parent(run)
    if not (earlier and earlier.plan and earlier.answer) or run.is_rerun:
        return None
    for part in earlier.answer.parts:
        before = earlier.plan.steps[part.number - 1]
        is_meant = part.number == step.keeps.step if step.keeps else bool(step.recipe and not step.script)
        is_same = before.model_dump(include=_SAME_WORK) == step.model_dump(include=_SAME_WORK)
        there = earlier.folder / f"step-{part.number}"
        is_sound = not part.failure and (there / "result.json").is_file()
        # Earlier versions stored no figure's data, and running a recipe again is the way to get it.
        is_sound = is_sound and (not step.recipe or all(map(outline_of, part.figures)))
        is_copyable = is_meant and is_same and is_sound and _has_same_data(earlier, run)
        if is_copyable and _tables_read(earlier, before) == _tables_read(run, step):
            return _copied(earlier, part.number, run, number)
    return None


def _has_same_data(earlier: Run, run: Run) -> bool:
    assert earlier.answer
    if (earlier.seed, earlier.brief.facts) != (run.seed, run.brief.facts):
        return False
    before, now = (run_folder.read_manifest(each.folder) for each in (earlier, run))
    if (before.inputs, before.versions) != (now.inputs, now.versions):
        return False
    return not earlier.answer.is_of_changing_data and data_changes.is_as_planned_for(earlier, run)


def _tables_read(run: Run, step: Step) -> list[dict[str, bytes]]:
    return [
        {file.name: hashlib.sha256(file.read_bytes()).digest() for file in earlier_steps.tables(each.output)}
        for each in earlier_steps.inputs(run, step)
    ]


def _copied(earlier: Run, was: int, run: Run, number: int) -> Part:
    there, here = earlier.folder / f"step-{was}", run.folder / f"step-{number}"
    shutil.copytree(there, here, ignore=shutil.ignore_patterns("result.json"), dirs_exist_ok=True)
    part = Part.model_validate_json((there / "result.json").read_bytes())

    def moved(folder: Path) -> Path:
        return (here / (settings().home / folder).relative_to(there)).relative_to(settings().home)

    notes = [text for text in part.result.notes if text != _UNCHANGED.format(was, part.copied_from)]
    part.result.notes = [*notes, _UNCHANGED.format(number, earlier.id)]
    part.number, part.folder, part.copied_from = number, moved(part.folder), earlier.id
    part.tries = [each.model_copy(update={"folder": moved(each.folder)}) for each in part.tries]
    # A rerun stores what was established about its code only in its answer.
    told = earlier_steps.result(earlier.id, was)
    part.method, part.placebo, part.objections = told.method, told.placebo, told.objections
    return part


def _parent(run: Run) -> Run | None:
    parent = None if run.is_rerun else runs.parent(run)
    return parent if parent and parent.source == run.source else None


def _is_no_larger(step: Step, approved: Step) -> bool:
    """Return whether a step asks for no more time, parts or models than the approved one."""
    counts = (
        step.parameters.get(name, 0) <= approved.parameters.get(name, 0)
        for name in ("permutations", "minutes")
    )
    return all(counts) and set(step.parts) <= set(approved.parts) and "models" not in step.parameters
