"""Repair: the next version of a lab's recipe, which also works on the data that it failed on."""

from pathlib import Path

from pydantic import BaseModel, Field

from nissl.agents.inputs import profiling, remote
from nissl.agents.jobs import misfits
from nissl.agents.learning import admission, earlier_results, keeping
from nissl.agents.learning.admission import Precedent
from nissl.agents.learning.candidates import KINDS, Candidate, Taught
from nissl.agents.learning.trial import Trial
from nissl.agents.llm import language_model
from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.plans import Plan
from nissl.agents.verification.step_forms import Setting
from nissl.errors import InputError
from nissl.recipes import lab
from nissl.recipes.imports.upgrading import upgraded
from nissl.recipes.reading.questions import choose
from nissl.recipes.settings import as_text


class Repair(BaseModel):
    impossible: str = Field(
        "", description="Why this data cannot support the method, in plain words; or empty"
    )
    change: str = Field(
        "", description="One plain sentence for the researchers: what it now does differently"
    )
    code: str = Field("", description="The whole of analysis.py")
    manual: str = Field("", description="The whole manual if the change outdates it, or empty")
    settings: list[Setting] = Field([], description="Only new parameters that this data needs")
    target: str = Field(
        "", description="This data's column or trace for the placebo to shuffle, if it tests one"
    )
    unit_column: str = Field("", description="This data's column of the units, if rows are nested in them")


def repair(run: Run) -> Plan:
    misfit = _misfit(run)
    name, version = misfit.step.recipe, misfit.step.version
    if lab.current(name) != version:
        raise InputError(
            f"Version {version} of {name} is no longer the one in use. Reply “again” to ask anew."
        )
    folder = lab.folder(name, version)
    old = Candidate.read({each: (folder / each).read_text(encoding="utf-8") for each in lab.SHARED_FILES})
    old = old.model_copy(update={"code": upgraded(old.code, "analysis.py")})
    run.profile = profile = profiling.profile(run)
    if remote.reference(run.source):
        remote.fetch(run, [misfit.step])
    asked = {key: as_text(value) for key, value in misfit.step.parameters.items()}

    def write(rejected: list[tuple[str, str]]) -> tuple[Candidate, Precedent]:
        runs.report_progress(run.id, None, "Repairing the recipe")
        written = language_model.call(
            run,
            "distiller",
            f"{run.version}/{len(rejected)}",
            Repair,
            messages=[run.request],
            broken=old,
            misfit=misfit,
            asked=asked,
            kinds=KINDS,
            learned=[],
            rejected=rejected,
        )
        if written.impossible:
            raise InputError(f"{name} cannot be repaired for this data. {written.impossible}")
        # The question that failed must work as it was asked.
        values = {each.name: each.value for each in written.settings} | asked

        def further(trial: Trial, planted: Path) -> list[str]:
            if old.check.target and not written.target:
                raise InputError("It tests a target, so name this data's for the placebo.")
            checks = earlier_results.require_same(run, old, version, trial, planted)
            return [
                f"Repaired: {written.change.rstrip('.')}",
                *checks,
                "It now works on the data that it failed on",
            ]

        precedent = Precedent(
            [Setting(name=key, value=value) for key, value in values.items()],
            [],
            written.target,
            written.unit_column,
            admission.private_names(run, profile),
            further,
        )
        # Its simulation and its check stay, so that a repair cannot lower its own bar.
        return old.model_copy(
            update={"code": written.code, "manual": written.manual or old.manual}
        ), precedent

    plan = admission.first_admitted(run, write)
    if (taught := folder / Taught.FILE).is_file():
        plan = keeping.with_file(plan, Taught.FILE, taught.read_text(encoding="utf-8"))
    assert plan.lesson
    done = f"Repaired {name}, which is now at version {plan.lesson.version}. Reply “again” to run it on this data."
    return plan.model_copy(update={"lesson": plan.lesson.model_copy(update={"done": done})})


def _misfit(run: Run) -> misfits.Misfit:
    failed = runs.parent(run)
    if not (failed and (found := {each.step.recipe: each for each in misfits.of(failed)})):
        raise InputError("None of the lab's recipes has failed here, so there is nothing to repair.")
    if obstacle := misfits.obstacle_to_repair(failed):
        raise InputError(obstacle)
    run.brief = run.brief.model_copy(update={"facts": failed.brief.facts})
    return (
        choose("Which recipe shall be repaired?", found, run.brief.pinned)
        if len(found) > 1
        else found.popitem()[1]
    )
