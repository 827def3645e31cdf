"""Steps that build on others: a script that is kept, and a recipe on another step's table."""

from pathlib import Path

from nissl.agents.analyses import earlier_steps, measures, step_code
from nissl.agents.inputs import run_folder
from nissl.agents.jobs.launching import DataView
from nissl.agents.roles import validator
from nissl.agents.roles.formulator import Fixed
from nissl.agents.store.records import Run
from nissl.agents.values.answers import CodeAttempt, Part, Placebo
from nissl.agents.values.plans import Step
from nissl.agents.verification import placebo, step_forms
from nissl.errors import InputError
from nissl.findings import Reported
from nissl.recipes import catalog

_UNCHECKED = "No placebo could show that the table's values were not fitted to what they are tested against."


def run_kept(run: Run, number: int, step: Step, where: Path, view: DataView) -> Part:
    """Run a kept step's stored script, and validate it again. Nothing here can rewrite it."""
    assert step.keeps
    before = earlier_steps.part_of(step.keeps)
    code = run_folder.stored_script(before, step.keeps.run)
    part = step_code.perform(run, number, step.model_copy(update={"script": code}), where, view)
    part.method = before.method
    if part.failure:
        part.failure = (
            f"The script of {step.keeps.in_words()} no longer runs. {part.failure} Ask me to mend it."
        )
    else:
        validator.validate(run, step, Fixed.stored(part.method), code, part, view, 1)
        part.result.notes.append(f"The script of {step.keeps.in_words()} was run again, unchanged.")
    outcome = part.failure or " ".join(part.objections) or "Passed validation."
    part.tries = [
        CodeAttempt(folder=part.folder, is_rehearsal=False, outcome=outcome, findings=part.result.findings)
    ]
    return part


def check_table(run: Run, step: Step, part: Part, view: DataView) -> None:
    """Put a recipe through the placebo, together with the steps that made its table."""
    if part.failure or part.result.findings[0].p is None or not measures.is_test(step.parameters):
        return
    if run.is_rerun and run.parent_id:
        part.placebo = earlier_steps.result(run.parent_id, part.number).placebo
    else:
        part.placebo = _placebo(run, step, part, view)
    if not part.placebo or not part.placebo.runs:
        part.result.caveats.insert(0, _UNCHECKED)
    elif part.placebo.verdict == "sound":
        part.result.notes.append(f"The table and its test passed the placebo together. {part.placebo.reason}")
    else:
        part.objections = [f"The table and its test did not pass the placebo. {part.placebo.reason}"]


def _placebo(run: Run, step: Step, part: Part, view: DataView) -> Placebo | None:
    known = step_forms.known_names(run)
    if not (target := measures.tested_column(step.parameters, known)):
        return None
    unit = step.parameters.get("unit", "")
    tested = step.model_copy(update={"target": target})
    script, real = measures.for_placebo(run, tested, catalog.find(step.recipe).source, part.result)
    try:
        return placebo.examine(
            run, script, real, view, target, unit if unit in known else "", 100 * part.number
        )
    except InputError as error:
        return Placebo(verdict="inconclusive", reason=str(error))


def settle(run: Run, step: Step, part: Part) -> None:
    """Withhold a result that the placebo has shown to be wrong, and pass on the doubts about what it read."""
    if part.placebo and part.placebo.verdict == "spurious":
        lead = "The result is withheld, since the code finds effects in noise."
        part.failure = part.failure or f"{lead} {part.placebo.reason}"
        part.result = Reported(exclusions=part.result.exclusions, methods=part.result.methods)
    if not part.failure:
        unverified = [
            f"It reads the tables of “{each.part.title}”, which is unverified."
            for each in earlier_steps.inputs(run, step)
            if each.part.objections
        ]
        part.result.caveats[:0] = [*unverified, *earlier_steps.doubts(run, step)]
