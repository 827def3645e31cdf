"""Takes the facts that a message tells into the Study, and leaves its question in the brief."""

from collections.abc import Collection

from nissl.agents.inputs import deidentification, profiling
from nissl.agents.messages import fact_statements, intents
from nissl.agents.store.records import Run
from nissl.agents.values.plans import Intent, Step
from nissl.profile import Profile
from nissl.recipes import catalog


def profile_with_told_facts(run: Run) -> Profile:
    """Return the profile under all facts, those in the brief's words included, and bring the brief up to date.

    A message that only states facts has the thread's steps, or its open question, planned again.
    Raises InputError, and remembers nothing, if part of such a message cannot be read.
    """
    before = profiling.profile_with_facts(run)
    brief, scrub = run.brief, deidentification.scrubber(run).text
    told = fact_statements.read(scrub(brief.words), before, run.asker)
    if brief.intent != "state" and not told.facts:
        return before
    rest = {each: intents.decide(each, in_thread=True).intent for each in told.others}
    wanted = set(rest.values()) - {"thanks", "chat"}
    # With a language model, what cannot be read here is the Planner's to read.
    has_question = bool(
        brief.base or brief.unanswered or (run.uses_model and ("state" in wanted or not told.facts))
    )
    if not has_question and brief.intent == "state" and ("state" in wanted or not told.facts):
        unread = [each for each, intent in rest.items() if intent == "state"]
        raise fact_statements.unreadable(unread[0] if unread else brief.words, before)
    intent: Intent = "analyse" if brief.intent == "state" else brief.intent
    if told.facts and not (wanted or has_question):
        intent = "state"
    elif wanted == {"describe"} and brief.intent == "state":
        intent = "describe"
    run.brief = brief.model_copy(update={"intent": intent, "stating": [*brief.stating, *told.facts]})
    if not told.facts:
        return before
    after = profiling.profile_with_facts(run)
    names = {fact.key for fact in told.facts}
    changes = {
        "words": told.question if wanted else "",
        "base": [
            _without(step, names | {"sample_rate"} if "rate" in names else names) for step in brief.base
        ],
        "confirmed": fact_statements.confirmation(told.facts, before, after),
    }
    run.brief = run.brief.model_copy(update=changes)
    return after


def _without(step: Step, names: Collection[str]) -> Step:
    """Return a step with these parameters back at their defaults, so that the Study's facts decide them."""
    recipe = catalog.available().get(step.recipe)
    fields = recipe.parameters.model_fields if recipe else {}
    reset = {
        name: fields[name].default for name in names if name in fields and not fields[name].is_required()
    }
    return step.model_copy(update={"parameters": step.parameters | reset})
