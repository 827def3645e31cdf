"""Why a result is what it is, what it cost, and how far a run has come."""

from nissl.agents.inputs import data_changes
from nissl.agents.roles import interpreter
from nissl.agents.store import runs
from nissl.agents.store.records import ACTIVE, Run
from nissl.agents.values.answers import Answer
from nissl.agents.values.plans import Errand
from nissl.errors import InputError, NisslError
from nissl.phrases import evidence, left_out
from nissl.recipes import catalog


def cost(earlier: list[Run]) -> Answer:
    last = earlier[-1]
    whole = runs.in_thread(last.channel, last.thread) if last.thread else earlier
    if not any(each.cost_usd for each in whole):
        return _said("This cost nothing: no language model was called.")
    total = sum(each.cost_usd for each in whole)
    return _said(
        f"The last run cost ${last.cost_usd:.2f} in calls to the language model, and the whole thread ${total:.2f}."
    )


def status(run: Run) -> Answer:
    doing = f"at {run.progress:.0%}: {run.activity}" if run.status in ACTIVE else run.status.replace("_", " ")
    return _said(f"Run {run.id} is {doing}.")


def change(run: Run, analysed: Run, errand: Errand) -> Answer:
    before = next((each for each in runs.lineage(analysed)[-2::-1] if each.findings), None)
    if before is None:
        raise InputError("This thread has only one result, so nothing has changed.")
    assert before.answer and analysed.answer and analysed.plan
    old, new = before.answer.findings[0], analysed.answer.findings[0]
    data = analysed.answer.data_change or data_changes.between_stored(before, analysed)
    title = analysed.plan.steps[0].title
    is_other = not data or not before.plan or before.plan.steps[0].title != title
    causes = analysed.plan.changes or ([f"the analysis is now “{title}”"] if is_other else [])
    sentences = [data]
    if causes:
        sentences.append(f"What {'else ' if data else ''}changed: {'; '.join(causes)}.")
    if old.name != new.name:
        return _said(*sentences, "The two headlines measure different things, so they cannot be compared.")
    name = new.name.replace("_", " ")
    sentences.append(f"The {name} was {evidence(old, with_n=True)}, and is now {evidence(new, with_n=True)}.")
    known = {each for part in before.answer.parts for each in part.result.exclusions}
    added = [each for part in analysed.answer.parts for each in part.result.exclusions if each not in known]
    sentences.append(left_out(added).replace("Left out", "Newly left out"))
    if old.interval and old.interval[0] <= new.value <= old.interval[1]:
        sentences.append(
            "The new value lies inside the earlier interval, so the move is small beside the uncertainty."
        )
    return _said(*sentences)


def reason(run: Run, analysed: Run, errand: Errand) -> Answer:
    """Return a model's explanation from the findings and the recipe's manual, or else the manual's own."""
    answer = analysed.answer
    assert answer and analysed.plan
    guidance = [
        text
        for name in dict.fromkeys(part.recipe for part in answer.parts)
        if (recipe := catalog.available().get(name))
        for section in ("Pitfalls", "Reading the result")
        for text in recipe.passages(section)
    ]
    if run.uses_model:
        run.plan, run.profile = analysed.plan.model_copy(update={"branches": []}), analysed.profile
        try:
            if template := interpreter.interpret(run, answer, guidance)[0]:
                return _said(interpreter.fill(template, answer))
        except NisslError as error:
            guidance.append(f"The language model gave no answer. {error}")
    headline = answer.findings[0]
    lead = f"The {headline.name.replace('_', ' ')} is {evidence(headline, with_n=True)}."
    points = [*guidance, *answer.caveats]
    return _said(f"{lead} What bears on it:" if points else lead, "\n".join(f"• {text}" for text in points))


def _said(*remarks: str) -> Answer:
    return Answer(parts=[], remarks=[text for text in remarks if text])
