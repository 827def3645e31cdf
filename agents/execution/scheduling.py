"""Carrying out approved steps: side by side where they are independent, and each to its own end."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nissl.agents.analyses import step_code
from nissl.agents.execution import follow_ups, model_search
from nissl.agents.inputs import deidentification
from nissl.agents.jobs.launching import DataView
from nissl.agents.roles import coder
from nissl.agents.settings import settings
from nissl.agents.store import workspace
from nissl.agents.store.records import Run
from nissl.agents.store.waiting import Stopped
from nissl.agents.values.answers import Part, fault_of
from nissl.agents.values.plans import Step
from nissl.agents.verification import outside_scripts
from nissl.errors import NisslError
from nissl.privacy.outputs import copy_unguarded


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
    if step.recipe:
        return step_code.perform(run, number, step, where)
    view, inputs = _with_inputs(run, number, step)
    if step.check:
        return outside_scripts.check(run, number, step, view)
    if step.script:
        return step_code.perform(run, number, step, where, view)
    return coder.solve(run, number, step, view, inputs)


def _with_inputs(run: Run, number: int, step: Step) -> tuple[DataView, dict[int, list[str]]]:
    """Return the blanked data with the outputs of the steps that this one needs, and the names of those files."""
    for earlier in step.needs:
        if not run.decisions.get(earlier) or result(run, earlier).failure:
            raise NisslError(
                f"It needs step {earlier}, which {'failed' if run.decisions.get(earlier) else 'was skipped'}."
            )
    outputs = {earlier: result(run, earlier).location / "output" for earlier in step.needs}
    return with_outputs(deidentification.blanked_view(run), outputs, workspace.made(run) / f"inputs-{number}")


def with_outputs(
    view: DataView, outputs: dict[int, Path], into: Path
) -> tuple[DataView, dict[int, list[str]]]:
    """Return the view with copies of earlier steps' outputs, which are made in `into`, and their tables' names."""
    folders = {earlier: into / f"step-{earlier}" for earlier in outputs}
    for earlier, folder in folders.items():
        copy_unguarded(outputs[earlier], folder)
    variables = tuple((f"NISSL_STEP_{earlier}", str(folder)) for earlier, folder in folders.items())
    files = {
        earlier: [_described(file) for file in sorted(folder.glob("*.csv"))[:20]]
        for earlier, folder in folders.items()
    }
    return view._replace(mounts=(*view.mounts, *folders.values()), env=variables), files


def _described(table: Path) -> str:
    with table.open(encoding="utf-8", errors="replace") as rows:
        return f"{table.name} with the columns {rows.readline(500).strip()}"
