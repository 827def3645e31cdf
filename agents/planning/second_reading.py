"""A check in code that a plan by a model of unknown skill is what was asked.

A weak model can fill in a plan that fits the data and answers another question. So the question is read again
with no model, and unless that gives the same steps, only a person who has seen the plan can approve it.
"""

from nissl.agents.analyses import previews
from nissl.agents.messages import teaching_requests, threads
from nissl.agents.settings import settings
from nissl.agents.store.records import Run
from nissl.agents.values.plans import Plan, Step
from nissl.errors import InputError
from nissl.phrases import listed
from nissl.recipes import reading

_UNCONFIRMED = "The lab's own language model made this plan. Check that it is what you asked."


def checked(run: Run, plan: Plan) -> Plan:
    """Return the plan, with a warning if it needs a look."""
    chosen = settings()
    authors = [chosen.models.planner, *([chosen.models.orchestrator] if plan.branches else [])]
    if chosen.trust_model or not any(map(chosen.is_local, authors)):
        return plan
    # The data would be read again under the model's own account of what it means.
    read = [] if plan.facts else _read(run)
    if read and _is_same(plan.steps, read):
        return plan
    warning = _UNCONFIRMED
    if read:
        analyses = ["; ".join([step.title, *previews.slot_lines(run, step)[0]]) for step in read]
        warning += f" Without it, I read the question as: {listed(analyses)}."
    return plan.model_copy(update={"warnings": [warning, *plan.warnings], "needs_a_look": True})


def _read(run: Run) -> list[Step]:
    """Return the steps that recipe mode would plan, or none unless it understands the whole question."""
    assert run.profile
    base = threads.calls(run.brief.base) if run.brief.intent == "change" else []
    try:
        words = teaching_requests.without_rule(run.brief.words)
        requests, ignored, _ = reading.read(words, run.profile, base, run.brief.pinned)
        steps = [] if ignored else [Step(recipe=each.recipe, parameters=each.parameters) for each in requests]
        return [previews.previewed(run, step) for step in steps]
    except InputError:
        return []


def _is_same(planned: list[Step], read: list[Step]) -> bool:
    """Return whether each step that was read is planned, and no other but those kept from earlier turns."""

    def is_among(step: Step, others: list[Step]) -> bool:
        return any((step.recipe, step.parameters) == (each.recipe, each.parameters) for each in others)

    return all(is_among(step, planned) for step in read) and all(
        step.keeps or is_among(step, read) for step in planned
    )
