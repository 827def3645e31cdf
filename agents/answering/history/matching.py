"""Which of a thread's earlier steps a step repeats, and which it takes the place of."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from nissl.agents.answering.history import scripts
from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer, Part, agree
from nissl.agents.values.plans import EarlierStep, Step
from nissl.agents.values.same_work import is_reversed, is_same_work
from nissl.findings import Finding

# Relative. An edited script may add up in another order.
TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Done:
    """A step that has findings, with its run and that run's answer."""

    run: Run
    answer: Answer
    step: Step
    part: Part

    @property
    def findings(self) -> list[Finding]:
        return self.part.result.findings

    @property
    def tests(self) -> list[Finding]:
        return [each for each in self.findings if each.p is not None]

    @property
    def target(self) -> object:
        return self.step.target or self.step.parameters.get("target") or ""

    @property
    def outcomes(self) -> list[str]:
        """The measures that the step names. With none, it may test any."""
        named = self.step.parameters.get("measures")
        return list(map(str, named)) if isinstance(named, list) else []

    def is_named_by(self, reference: EarlierStep | None) -> bool:
        return reference is not None and (reference.run, reference.step) == (self.run.id, self.part.number)


def steps_of(run: Run, answer: Answer | None) -> list[Done]:
    if not (run.plan and answer):
        return []
    parts = [part for part in answer.parts if part.result.findings and not part.failure]
    return [Done(run, answer, run.plan.steps[part.number - 1], part) for part in parts]


def before(run: Run) -> list[Done]:
    """Return the steps of the thread's earlier runs, oldest first, whatever else was asked between them."""
    beside = runs.in_thread(run.channel, run.thread) if run.thread else []
    found = {each.id: each for each in beside if each.created_at < run.created_at}
    found |= {each.id: each for each in runs.lineage(run)[:-1]}
    earlier = sorted(found.values(), key=lambda each: each.created_at)
    return [done for each in earlier for done in steps_of(each, each.answer)]


def originals(steps: Sequence[Done]) -> dict[Done, Done]:
    """Return for each step the first of them that gave its result, which is itself if it is new."""
    found: dict[Done, Done] = {}
    for done in steps:
        found[done] = next((first for other, first in found.items() if _repeats(done, other)), done)
    return found


def _repeats(done: Done, other: Done) -> bool:
    if done.run.source != other.run.source:
        return False
    if done.part.copied_from:
        return done.part.copied_from == other.run.id and done.findings == other.findings
    if done.run.is_rerun and (done.run.parent_id, done.part.number) == (other.run.id, other.part.number):
        return True
    ours, theirs = done.tests or done.findings, other.tests or other.findings
    headlines = done.findings[0], other.findings[0]
    is_same_recipe = bool(done.step.recipe) and is_same_work([done.step], [other.step], headlines)
    if is_same_recipe and is_reversed(*headlines) and done.run.brief.facts == other.run.brief.facts:
        return True
    # A perfect score at the least p that the permutations allow can come out of any settings.
    if done.step.recipe and not is_same_recipe and ours[0].p_is_bound:
        return False
    # To put another of its tests first is to choose among them, and so is a try.
    return is_same_test(ours[0], theirs[0]) and all(
        any(is_same_test(one, each) for each in theirs) for one in ours
    )


def is_same_test(one: Finding, other: Finding) -> bool:
    """Return whether two findings have the same numbers, or the same p seen from the other group."""
    if one.p is None or other.p is None:
        return (one.name, one.p) == (other.name, other.p) and agree(one, other, TOLERANCE)
    is_same_value = one.n == other.n and math.isclose(one.value, other.value, rel_tol=TOLERANCE)
    return math.isclose(one.p, other.p, rel_tol=TOLERANCE) and (is_same_value or is_reversed(one, other))


def is_of_another_outcome(done: Done, other: Done) -> bool:
    """Return whether both steps name their outcomes, and share none.

    New code makes up its measures' names, so there one word in common is enough, as in "log grip" after "grip".
    """
    ours, theirs = set(done.outcomes), set(other.outcomes)
    if not done.step.recipe:
        ours, theirs = (set(re.findall(r"[^\W_]+", " ".join(each).casefold())) for each in (ours, theirs))
    return bool(ours and theirs) and not ours & theirs


def predecessors(steps: Sequence[Done], earlier: Sequence[Done]) -> dict[Done, Done]:
    """Return the earlier step whose place each of a run's steps takes. A new analysis has none.

    What the plan names comes first. The other steps share out the earlier ones, the closest pair first.
    """
    found: dict[Done, Done] = {}
    for done in steps:
        named = done.step.keeps or done.step.edits
        if other := next((each for each in earlier if each.is_named_by(named)), None):
            found[done] = other
    pairs = [
        (_closeness(done, other), at, done, other)
        for done in steps
        for at, other in enumerate(earlier)
        if done not in found and _is_version_of(done, other, other.run is earlier[-1].run)
    ]
    for _, _, done, other in sorted(pairs, key=lambda pair: pair[:2], reverse=True):
        if done not in found and other not in found.values():
            found[done] = other
    return found


def _is_version_of(done: Done, other: Done, is_last: bool) -> bool:
    if is_of_another_outcome(done, other):
        return False
    ours, theirs = done.step, other.step
    if ours.recipe and ours.recipe == theirs.recipe:
        # The Planner may have taken for a new question what the rules would take for a change.
        is_change = done.run.brief.intent == "change" and not done.run.uses_model
        return done.target == other.target or (is_last and is_change)
    is_code = not (ours.recipe or theirs.recipe)
    if is_code and ((ours.task and ours.task == theirs.task) or (ours.title and ours.title == theirs.title)):
        return True
    if done.target != other.target:
        return False
    is_named_alike = done.findings[0].name in {each.name for each in other.findings}
    return is_named_alike or (is_code and scripts.are_alike(other.part, done.part))


def _closeness(done: Done, other: Done) -> tuple[object, ...]:
    """A change is made to the last result. A whole question may go back to any."""
    ours, theirs = done.step, other.step
    names = ours.parameters.keys() | theirs.parameters.keys()
    return (
        done.target == other.target,
        other.run.created_at if done.run.brief.intent == "change" else 0,
        ours.recipe == theirs.recipe,
        -sum(ours.parameters.get(name) != theirs.parameters.get(name) for name in names),
        other.run.created_at,
        done.findings == other.findings,
        ours.task == theirs.task,
        ours.title == theirs.title,
        done.findings[0].name == other.findings[0].name,
    )
