"""Why a result is what it is, what it cost, and how far a run has come."""

from nissl.agents.answering.history import matching, moves, reruns
from nissl.agents.inputs import data_changes
from nissl.agents.store import runs
from nissl.agents.store.records import ACTIVE, Run
from nissl.agents.values.answers import Answer
from nissl.agents.values.plans import Errand
from nissl.errors import InputError
from nissl.phrases import evidence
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
    answer, earlier = analysed.answer, matching.before(analysed)
    assert answer
    if not earlier:
        raise InputError("This thread has only one result, so nothing has changed.")

    def data_since(other: Run) -> str:
        # Only the answer itself could name the files.
        named = answer.data_change if other is earlier[-1].run else ""
        return named or data_changes.between_stored(other, analysed)

    steps = matching.steps_of(analysed, answer)
    if not (taken_over := matching.predecessors(steps, earlier)):
        return _said(
            data_since(earlier[-1].run),
            f"The analysis is now “{answer.parts[0].title}”, and was “{earlier[-1].part.title}”. "
            "The two measure different things, so they cannot be compared.",
        )
    if analysed.is_rerun and (differing := [each for each in answer.warnings if reruns.DIFFER in each]):
        return _said(*differing)
    explained, unexplained = moves.report(analysed, answer, earlier, data_since, moves.MOST_IN_FULL)
    if not (explained or unexplained):
        return _said("No number has moved.")
    now, before = next(iter(taken_over.items()))
    old, new = before.findings[0], now.findings[0]
    is_small = old.name == new.name and old.interval and old.interval[0] <= new.value <= old.interval[1]
    small = (
        f"The new {new.name.replace('_', ' ')} lies inside the earlier interval, so its move is small beside the "
        "uncertainty."
    )
    return _said(*unexplained, *explained, small if is_small and old.value != new.value else "")


def reason(run: Run, analysed: Run, errand: Errand) -> Answer:
    """Return the headline with what the recipes' manuals and the caveats say of it."""
    answer = analysed.answer
    assert answer and analysed.plan
    guidance = [
        text
        for name in dict.fromkeys(part.recipe for part in answer.parts)
        if (recipe := catalog.available().get(name))
        for section in ("Pitfalls", "Reading the result")
        for text in recipe.passages(section)
    ]
    headline = answer.findings[0]
    lead = f"The {headline.name.replace('_', ' ')} is {evidence(headline, with_n=True)}."
    points = [*guidance, *answer.caveats]
    return _said(f"{lead} What bears on it:" if points else lead, "\n".join(f"• {text}" for text in points))


def _said(*remarks: str) -> Answer:
    return Answer(parts=[], remarks=[text for text in remarks if text])
