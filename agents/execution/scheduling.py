"""Carrying out approved steps: side by side where they are independent, and each to its own end."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nissl.agents.analyses import earlier_steps, step_code
from nissl.agents.execution import building, follow_ups, model_search
from nissl.agents.inputs import deidentification
from nissl.agents.roles import coder
from nissl.agents.settings import settings
from nissl.agents.store import workspace
from nissl.agents.store.records import Run
from nissl.agents.store.waiting import Stopped
from nissl.agents.values.answers import Part, fault_of
from nissl.agents.values.plans import Step
from nissl.agents.verification import outside_scripts
from nissl.errors import NisslError


def waves(steps: dict[int, Step]) -> list[list[int]]:
    """Return the step numbers in groups, each of which needs only the groups before it."""
    depth: dict[int, int] = {}
    for number, step in steps.items():
        depth[number] = 1 + max((depth.get(earlier, 0) for earlier in step.needs), default=0)
    return [[number for number in steps if depth[number] == level] for level in sorted(set(depth.values()))]


def carry_out(run: Run, numbers: list[int]) -> None:
    # The identifiers are looked for once, before threads could each start to.
    deidentification.scrubber(run)
    with ThreadPoolExecutor(settings().parallel_steps) as pool:
        list(pool.map(lambda number: _settle(run, number), numbers))


def result(run: Run, number: int) -> Part:
    return Part.model_validate_json(_ending(run, number).read_bytes())


def _ending(run: Run, number: int) -> Path:
    return run.folder / f"step-{number}" / "result.json"


def _settle(run: Run, number: int) -> None:
    assert run.plan
    step, ending = run.plan.steps[number - 1], _ending(run, number)
    if ending.is_file():
        return
    try:
        part = follow_ups.reused(run, number, step) or _part(run, number, step)
    except Stopped:
        raise
    except NisslError as error:
        part = step_code.unrun(run, number, step)
        part.failure, part.fault = str(error), fault_of(error)
    workspace.write(ending, part)


def _part(run: Run, number: int, step: Step) -> Part:
    where = _ending(run, number).parent
    if model_search.is_steered(step):
        return model_search.conduct(run, number, step, where)
    if step.recipe and not step.takes_table:
        return step_code.perform(run, number, step, where)
    folder = workspace.made(run) / f"inputs-{number}"
    view, inputs = earlier_steps.with_inputs(run, step, deidentification.blanked_view(run), folder)
    if step.check:
        return outside_scripts.check(run, number, step, view)
    if step.recipe:
        # Below the step's folder, since its result.json would end the step before it is checked.
        part = step_code.perform(run, number, step, where / "attempt-1", view)
        building.check_table(run, step, part, view)
    elif step.script:
        part = step_code.perform(run, number, step, where, view)
    elif step.keeps:
        part = building.run_kept(run, number, step, where / "attempt-1", view)
    else:
        part = coder.solve(run, number, step, view, inputs)
    building.settle(run, step, part)
    return part
