"""Running one step's code in the sandbox, and keeping what it leaves."""

import ast
import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nissl import sandbox
from nissl.agents.analyses.measures import ENGINE
from nissl.agents.inputs import deidentification
from nissl.agents.jobs import launching, misfits
from nissl.agents.jobs.launching import DataView
from nissl.agents.jobs.refusals import raise_if_failed, refusal_in
from nissl.agents.settings import settings
from nissl.agents.store import runs, workspace
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Part
from nissl.agents.values.plans import Step
from nissl.output import JOURNAL, read_result
from nissl.privacy.outputs import deliver
from nissl.recipes import catalog, harness
from nissl.recipes.harness import measures, preludes
from nissl.recipes.imports import documented

NO_FINDING = "The script ended without reporting a finding through nissl.record."
_NO_TABLE = "Nor did it hand on a table. This step is to do only that, with nissl.hand_on."
_LONGEST_MESSAGE = 2000


def perform(run: Run, number: int, step: Step, where: Path, view: DataView | None = None) -> Part:
    """Run a step's code once, and keep everything in `where`. If that has been done, return its result.

    `view` replaces what the code sees. Build it on `deidentification.blanked_view`.
    """
    ending = where / "result.json"
    if ending.is_file():
        return Part.model_validate_json(ending.read_bytes())
    code = catalog.code_for(step.recipe, step.version, step.script, is_stored=run.is_rerun)
    workspace.write(where / "analysis.py", code)
    workspace.write(where / "parameters.json", json.dumps(step.parameters, indent=2, ensure_ascii=False))
    show = partial(show_progress, run, number)
    show(0 if step.recipe else 0.2, step.title)
    trusted = is_shipped(step, code)
    # Progress text is shown to people, so only shipped code may write it.
    outcome = run_code(run, step, code, view, where / "output", trusted, show if trusted else None)
    workspace.write(where / "log.txt", outcome.output)
    part = Part(
        number=number, title=step.title, recipe=step.recipe, folder=where.relative_to(settings().home)
    )
    _gather(part, outcome, step)
    part.failure = misfits.noted(run, step, outcome, refusal_in(where / "output")) or part.failure
    if not (trusted or step.is_measure):
        # Only shipped code words a result. Any other has its numbers shown by its findings alone.
        part.result = part.result.model_copy(update={"results": [], "statistics": [], "robustness": None})
    part.has_methods = bool(part.result.methods) and (trusted or _records_steps(code))
    if not trusted and (withheld := deidentification.withheld(run)):
        part.result.caveats += withheld
        part.failure = part.failure and " ".join([part.failure, *withheld])
    workspace.write(ending, part)
    return part


def call_recipe(
    run: Run, number: int, step: Step, call: Callable[[dict[str, Any]], None], view: DataView, output: Path
) -> None:
    """Run a shipped recipe, and hand its namespace to `call`, which leaves files in `output`."""
    scrubber = deidentification.scrubber(run)
    outcome = launching.launch(
        run,
        view,
        launching.handing(catalog.find(step.recipe).source, call),
        output,
        trusted=True,
        analyses=True,
        step=step,
        parameters=step.parameters,
        on_progress=lambda done, text: show_progress(run, number, done, scrubber.text(text)),
    )
    raise_if_failed(run, outcome, output, scrubber, "The analysis failed.")


def unrun(run: Run, number: int, step: Step) -> Part:
    """Return the part of a step that ends before any code has run."""
    where = (run.folder / f"step-{number}").relative_to(settings().home)
    return Part(number=number, title=step.title, recipe=step.recipe, folder=where)


def show_progress(run: Run, number: int, done: float, text: str) -> None:
    approved = sum(run.decisions.values())
    settled = len(list(run.folder.glob("step-*/result.json")))
    runs.report_progress(
        run.id, (settled + done) / approved, f"Step {number}: {text}" if approved > 1 else text
    )


def _gather(part: Part, outcome: sandbox.Outcome, step: Step) -> None:
    output = part.location / "output"
    if (part.recipe or step.is_measure) and (refusal := refusal_in(output)):
        part.failure, part.fault = refusal.text, "input" if refusal.is_input else "other"
    elif outcome.status != "ok":
        part.failure = outcome.message
    else:
        try:
            part.result = read_result(output)
        except ValidationError:
            part.failure = "The script's findings are not in the form that nissl.record writes."
    if not (part.recipe or step.is_measure):
        part.result.statement = None
    if not part.failure and not part.result.findings:
        part.failure = f"{NO_FINDING} {_NO_TABLE}" if step.is_measure else NO_FINDING


def _records_steps(code: str) -> bool:
    """Return whether code has records of its own, beside those of the library's functions that it calls."""
    return any(use.path == "nissl.method" for use in documented.uses(ast.parse(code)))


def is_shipped(step: Step, code: str) -> bool:
    shipped = catalog.shipped().get(step.recipe)
    return shipped is not None and code == shipped.source


def run_code(
    run: Run,
    step: Step,
    code: str,
    view: DataView | None,
    destination: Path,
    trusted: bool,
    on_progress: Callable[[float, str], None] | None = None,
) -> sandbox.Outcome:
    """Run a step's code, and put what it writes in `destination`. Returns the outcome. Both are scrubbed."""
    script = launching.handing(code, harness.run) if step.recipe else code
    script = launching.calling(preludes.watch_script, code, step.target) if step.check else script
    scrubber = deidentification.scrubber(run)
    view = view or (deidentification.shipped_view(run) if trusted else deidentification.blanked_view(run))
    with launching.landing(run) as output:
        outcome = launching.launch(
            run,
            view,
            script,
            output,
            trusted=trusted,
            analyses=True,
            step=step,
            parameters=step.parameters,
            prelude="" if step.recipe or step.check else launching.calling(preludes.watch_splits),
            on_progress=(lambda done, text: on_progress(done, scrubber.text(text))) if on_progress else None,
        )
        if step.is_measure:
            outcome = _test(run, step, view, output, outcome)
        deliver(output, destination, scrubber, ours=frozenset({JOURNAL, harness.REFUSAL}))
    message = scrubber.text(outcome.message)[:_LONGEST_MESSAGE]
    return outcome.model_copy(update={"message": message, "output": scrubber.text(outcome.output)})


def _test(run: Run, step: Step, view: DataView, output: Path, measuring: sandbox.Outcome) -> sandbox.Outcome:
    """Run the engine, in a job of its own, on the table in `output`, and put its files there over the script's.

    What the script itself reported does not stay, since the answer is read from these files as from a recipe's.
    """
    table = output / measures.MEASURED
    if measuring.status != "ok" or not table.is_file():
        for name in (JOURNAL, harness.REFUSAL):
            _remove(output / name)
        return measuring
    seen = view._replace(mounts=(*view.mounts, output), env=((harness.TABLE, str(table)),))
    with launching.landing(run) as tested:
        outcome = launching.launch(
            run, seen, ENGINE, tested, trusted=True, analyses=True, step=step, parameters=step.parameters
        )
        for name in (JOURNAL, harness.REFUSAL, *(file.name for file in tested.glob("*"))):
            _remove(output / name)
        for file in tested.glob("*"):
            shutil.move(file, output / file.name)
    log = measuring.output if outcome.status == "ok" else measuring.output + outcome.output
    return outcome.model_copy(update={"output": log, "seconds": measuring.seconds + outcome.seconds})


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
