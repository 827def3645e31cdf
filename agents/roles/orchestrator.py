"""The Orchestrator: turns a broad question into sub-questions and those into steps, under review."""

from pydantic import BaseModel, Field

from nissl.agents import memory
from nissl.agents.llm import language_model
from nissl.agents.llm.reply_forms import Reply
from nissl.agents.roles import reviewer, surveyor
from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.plans import Plan, Step
from nissl.agents.verification import step_forms
from nissl.agents.verification.step_forms import MAX_STEPS, PlannedStep
from nissl.errors import InputError, NisslError

ROUNDS = 3
MAX_BRANCHES = 8


class SubQuestions(BaseModel):
    questions: list[str] = Field(description="Each one sentence that this data can answer")


class Tasks(BaseModel):
    steps: list[PlannedStep]


def plan(run: Run, searches: list[str], wanted: int) -> Plan:
    runs.report_progress(run.id, 0.55, "Reading the literature")
    survey = surveyor.survey(run, searches)
    branches, on_branches = _sub_questions(run, survey.background, wanted)
    steps, on_steps = _steps(run, survey.background, branches)
    return Plan(
        steps=steps,
        branches=branches,
        objections=[*on_branches, *on_steps],
        background=survey.background,
        papers=survey.papers,
        warnings=survey.notes,
    )


def _sub_questions(run: Run, background: str, wanted: int) -> tuple[list[str], list[str]]:
    """Return the sub-questions, and the objections to them that are still open."""
    questions: list[str] = []
    objections: list[str] = []
    for attempt in range(ROUNDS):
        runs.report_progress(run.id, 0.65, f"Dividing the question (round {attempt + 1})")
        key, previous = f"{run.version}/questions/{attempt}", "\n".join(questions)
        reply = _ask(run, key, SubQuestions, background, wanted, [], previous, objections)
        questions = [text.strip() for text in reply.questions if text.strip()][: wanted or MAX_BRANCHES]
        objections = reviewer.review(run, key, "Sub-question", questions, background) if questions else []
        if len(questions) < max(wanted, 1):
            objections.append(
                f"{max(wanted, 1)} sub-questions were asked for, and there are {len(questions)}."
            )
        if not objections:
            break
    if not questions:
        raise NisslError("The question could not be divided into any that this data can answer.")
    return questions, objections


def _steps(run: Run, background: str, branches: list[str]) -> tuple[list[Step], list[str]]:
    steps: list[Step] = []
    previous, objections = "", list[str]()
    for attempt in range(ROUNDS):
        runs.report_progress(run.id, 0.8, f"Planning the steps (round {attempt + 1})")
        key = f"{run.version}/steps/{attempt}"
        reply = _ask(run, key, Tasks, background, 0, branches, previous, objections)
        previous = reply.model_dump_json(exclude_defaults=True)
        steps, objections = _checked(run, reply.steps[:MAX_STEPS], branches)
        # Until the last round, what code can fault is mended before a model is paid to review it.
        if steps and (not objections or attempt == ROUNDS - 1):
            described = [_described(step, branches) for step in steps]
            objections += reviewer.review(run, key, "Step", described, background)
        if not objections:
            break
    if not steps:
        raise NisslError(f"No workable step came of {ROUNDS} rounds. {' '.join(objections)}")
    return steps, objections


def _checked(run: Run, planned: list[PlannedStep], branches: list[str]) -> tuple[list[Step], list[str]]:
    """Return the steps that fit the data, numbered anew, and what is wrong with the others."""
    kept: dict[int, Step] = {}
    faults = []
    for number, each in enumerate(planned, 1):
        try:
            step = step_forms.accepted(run, each, number, len(branches))
            if lost := [earlier for earlier in step.needs if earlier not in kept]:
                raise InputError(f"It needs step {lost[0]}.")
            kept[number] = step.model_copy(
                update={"needs": [list(kept).index(each) + 1 for each in step.needs]}
            )
        except InputError as error:
            faults.append(f"“{each.title or each.recipe}” cannot run. {error}")
    served = {step.branch for step in kept.values()}
    faults += [f"Sub-question {at} has no step." for at in range(1, len(branches) + 1) if at not in served]
    return list(kept.values()), faults


def _described(step: Step, branches: list[str]) -> str:
    lines = [
        f"{step.title} ({f'the tested recipe {step.recipe}' if step.recipe else 'new code'})",
        f"Serves: {branches[step.branch - 1]}",
        f"Unit of inference: {step.unit}",
        step.needs and f"Reads the outputs of the steps {step.needs}",
        step.task,
        *step.details,
    ]
    return "\n".join(line for line in lines if line and isinstance(line, str))


def _ask(
    run: Run,
    key: str,
    form: type[Reply],
    background: str,
    wanted: int,
    branches: list[str],
    previous: str,
    objections: list[str],
) -> Reply:
    return language_model.call(
        run,
        "orchestrator",
        key,
        form,
        **step_forms.repertoire(run),
        **memory.variables(run),
        words=run.brief.words,
        background=background,
        wanted=wanted,
        branches=branches,
        previous=previous,
        objections=objections,
    )
