"""The Distillation agent: turns a run's code and the thread's feedback into a recipe for any data."""

from pydantic import Field

from nissl.agents.inputs import profiling, remote
from nissl.agents.learning import admission, keeping
from nissl.agents.learning.admission import Precedent
from nissl.agents.learning.candidates import KINDS, Candidate, Taught, Written
from nissl.agents.llm import language_model
from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Part
from nissl.agents.values.plans import Plan
from nissl.agents.verification.step_forms import Setting
from nissl.errors import InputError
from nissl.recipes import catalog
from nissl.recipes.reading.questions import choose


class Distilled(Written):
    settings: list[Setting] = Field(description="The parameters with which it repeats this run on this data")


def has_new_code(run: Run) -> bool:
    taught = runs.parent(run)
    return bool(taught and taught.answer and any(not part.recipe for part in taught.answer.parts))


def distil(run: Run) -> Plan:
    assert run.parent_id
    taught = runs.get(run.parent_id)
    assert taught.plan
    if not run.uses_model:
        raise InputError("Turning code into a recipe needs a language model (ANTHROPIC_API_KEY).")
    part = _part(run, taught)
    step = taught.plan.steps[part.number - 1]
    run.profile = profile = profiling.profile(run)
    if remote.reference(run.source):
        remote.fetch(run, [step])

    tried: list[Distilled] = []

    def write(rejected: list[tuple[str, str]]) -> tuple[Candidate, Precedent]:
        runs.report_progress(run.id, None, "Writing the recipe")
        distilled = language_model.call(
            run,
            "distiller",
            f"{run.version}/{len(rejected)}",
            Distilled,
            messages=[*(each.request for each in runs.lineage(taught)), run.request],
            broken=None,
            step=step,
            part=part,
            code=(part.location / "analysis.py").read_text(encoding="utf-8"),
            kinds=KINDS,
            learned=[each for each in catalog.learned().values() if each.fits(profile.kinds)],
            rejected=rejected,
        )
        tried.append(distilled)
        precedent = Precedent(
            distilled.settings,
            part.result.findings,
            step.target,
            step.unit_column,
            admission.private_names(run, profile),
        )
        return Candidate(**distilled.model_dump(), origin="a thread"), precedent

    plan = admission.first_admitted(run, write)
    record = Taught(run=taught.id, step=part.number, settings=tried[-1].settings)
    return keeping.with_file(plan, Taught.FILE, record.model_dump_json(indent=2))


def _part(run: Run, taught: Run) -> Part:
    assert taught.answer and taught.plan
    usable = {
        f"Step {part.number}: {part.title}": part
        for part in taught.answer.parts
        if part.result.findings and not (part.recipe or part.failure or part.objections)
        if not taught.plan.steps[part.number - 1].input_names
        if not part.placebo or part.placebo.verdict != "spurious"
    }
    if not usable:
        raise InputError(
            "Only new code that passed its checks, and reads no other step's tables, can become a recipe."
        )
    return (
        choose("Which step shall become a recipe?", usable, run.brief.pinned)
        if len(usable) > 1
        else usable.popitem()[1]
    )
