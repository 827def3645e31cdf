"""Plans for steps that were picked from the menu or edited, which come with no words."""

from nissl.agents.learning import lab_defaults
from nissl.agents.planning import drafting, suggestions
from nissl.agents.store.records import Run
from nissl.agents.values.plans import Plan
from nissl.errors import InputError
from nissl.recipes.reading import Clarification, OfferedChoice, Unclear


def is_chosen(run: Run) -> bool:
    """Return whether the steps to plan are a choice from the menu, or an edit of the run's plan."""
    if run.brief.words.strip(" ;") or not run.brief.base:
        return False
    return run.brief.is_from_menu or bool(run.plan and run.plan.steps != run.brief.base)


def draft(run: Run) -> Plan:
    """Return the plan, with the lab's defaults in each newly chosen analysis. Raises Unclear if the data refuses it."""
    assert run.profile
    base = run.brief.base
    try:
        plan = drafting.draft(run)
    except Unclear:
        raise
    except InputError as refusal:
        choices = suggestions.choices(run.profile)
        if run.plan and run.plan.steps != base:
            steps = [step.model_dump(mode="json") for step in run.plan.steps]
            choices.insert(0, OfferedChoice(label="Back to the plan as it was", pins={"steps": steps}))
        if not choices:
            raise
        raise Unclear(
            Clarification(question=f"{refusal} What shall I do instead?", choices=choices)
        ) from None
    # A step that has a title was planned before, and what a person took out of it stays out.
    new = {step.recipe for step in base if not step.title}
    planned = [lab_defaults.applied(run, step) if step.recipe in new else step for step in plan.steps]
    return plan.model_copy(update={"steps": planned})
