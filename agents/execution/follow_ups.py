"""What a follow-up takes over from the run before it: its approval, and the steps that it does not change."""

import shutil

from nissl.agents.inputs import data_changes, run_folder
from nissl.agents.store import runs
from nissl.agents.store.records import Run, Status
from nissl.agents.values.answers import Part
from nissl.agents.values.plans import Plan, Step
from nissl.styles import outline_of

_SAME_WORK = {"recipe", "version", "parameters"}


def is_within_approval(run: Run, plan: Plan) -> bool:
    """Return whether only parameters of approved recipes changed, with no new data, download, code or cost."""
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
        alike = [each for each in approved if (each.recipe, each.version) == (step.recipe, step.version)]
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
    """Return the result of the same step in the run before, on the same bytes, copied into this run's folder.

    Only a recipe's: new code follows the whole request, so a correction can change it under the same task.
    """
    parent = _parent(run)
    is_recipe = step.recipe and not step.script
    if not (is_recipe and parent and parent.plan and parent.answer and parent.seed == run.seed):
        return None
    if parent.brief.facts != run.brief.facts:
        return None
    wanted = step.model_dump(include=_SAME_WORK)
    for part in parent.answer.parts:
        earlier, there = parent.plan.steps[part.number - 1], parent.folder / f"step-{part.number}"
        is_sound = not part.failure and (there / "result.json").is_file()
        # Earlier versions stored no figure's data, and running the step again is the way to get it.
        is_sound = is_sound and all(map(outline_of, part.figures))
        if is_sound and part.number == number and earlier.model_dump(include=_SAME_WORK) == wanted:
            before, now = (run_folder.read_manifest(each.folder) for each in (parent, run))
            if (before.inputs, before.versions) != (now.inputs, now.versions):
                return None
            if parent.answer.is_of_changing_data or not data_changes.is_as_planned_for(parent, run):
                return None
            shutil.copytree(
                there,
                run.folder / there.name,
                ignore=shutil.ignore_patterns("result.json"),
                dirs_exist_ok=True,
            )
            copied = Part.model_validate_json(
                (there / "result.json").read_text(encoding="utf-8").replace(parent.id, run.id)
            )
            copied.copied_from = parent.id
            copied.result.notes.append(
                f"Step {number} is unchanged, so its result is that of run {parent.id}."
            )
            return copied
    return None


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
