"""What a person can decide about a run: answer its question, approve or edit its plan, stop it or let it go on.

A decision names the `version` of the card that it was made on, and is checked and applied in one
transaction. So a double click, a stale card or two people at once start one run.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from nissl.agents.inputs import stated_facts
from nissl.agents.llm import budget
from nissl.agents.messages.threads import within_limit
from nissl.agents.settings import settings
from nissl.agents.store import runs
from nissl.agents.store.records import ENDED, Run, Status
from nissl.agents.values.plans import Brief, Step
from nissl.errors import InputError
from nissl.profile import Profile
from nissl.recipes import catalog
from nissl.recipes.slots import asking, editing
from nissl.study.facts import Fact


class DecisionRefused(InputError):
    """This person may not decide, or what they decided on is out of date."""


def choose(run_id: str, version: int, by: str, *picked: int) -> Run:
    """Answer some or all of the run's questions. Their choices are counted through, from 0."""
    with _deciding(run_id, version, by, Status.NEEDS_INPUT) as run:
        replan(run, brief_with_choice(run, *picked))
    return run


def approve(run_id: str, version: int, by: str) -> Run:
    """Approve every step that has not been skipped."""
    with _deciding(run_id, version, by, Status.AWAITING_APPROVAL) as run:
        _record(run, by, dict.fromkeys(_numbers(run), True) | run.decisions)
    return run


def decide_step(run_id: str, version: int, by: str, number: int, approved: bool) -> Run:
    """Approve or skip one step, counted from 1. The run starts when every step is decided."""
    with _deciding(run_id, version, by, Status.AWAITING_APPROVAL) as run:
        if number not in _numbers(run):
            raise DecisionRefused(f"The plan has no step {number}.")
        _record(run, by, run.decisions | {number: approved})
    return run


def edit(
    run_id: str,
    version: int,
    by: str,
    words: str,
    typed: Mapping[int, Mapping[str, str]],
    facts: Sequence[str] = (),
) -> Run:
    """Plan again from changed words, parameters (or a `task`) typed per step number, and `facts` as KEY=VALUE."""
    with _deciding(run_id, version, by, Status.AWAITING_APPROVAL) as run:
        if run.brief.teaching:
            raise DecisionRefused("Say in the thread what to change.")
        steps = run.plan.steps if run.plan else []
        base = []
        pinned: dict[str, object] = {}
        for number, step in enumerate(steps, 1):
            step = edited(step, typed.get(number, {}), run.profile)
            if step.recipe:
                values, pins = asking.stored(catalog.find(step.recipe), step.parameters)
                step, pinned = step.model_copy(update={"parameters": values}), pinned | pins
            base.append(step)
        words, stating = within_limit(words), stated_facts.parse(facts, by)
        replan(run, Brief(words=words, base=base, base_source=run.source, stating=stating, pinned=pinned))
    return run


def edited(step: Step, typed: Mapping[str, str], profile: Profile | None) -> Step:
    """Return a step with typed parameters applied. Raises InputError, naming what is wrong with them."""
    if not step.recipe:
        return step.model_copy(update={"task": typed.get("task", "").strip() or step.task})
    profile = profile or Profile(kind="", name="")
    recipe, values = editing.edited(catalog.find(step.recipe), step.parameters, typed, profile)
    if recipe.name != step.recipe:
        return Step(recipe=recipe.name, parameters=values, branch=step.branch)
    return step.model_copy(update={"parameters": values})


def cancel(run_id: str, by: str) -> Run:
    """Stop a run at any stage, and its sandbox with it."""
    with runs.changing(run_id) as run:
        require_authority(run, by)
        if run.status in ENDED:
            raise DecisionRefused(f"This run has already ended ({run.status}).")
        run.status, run.decided_by, run.ended_at = Status.CANCELLED, by, time.time()
    return run


def go_on(run_id: str, version: int, by: str, extensions: int) -> Run:
    """Let a run that paused at a budget spend one more run's worth. `extensions` tells one pause from the next."""
    if settings().approvers and by not in settings().approvers and not budget.room(run_id).is_own:
        raise DecisionRefused(
            "That is a daily budget, so only one of the lab's approvers can let the run go on."
        )
    with _deciding(run_id, version, by, Status.PAUSED) as run:
        if run.extensions != extensions:
            raise DecisionRefused("That button is out of date. Use the newest one in the thread.")
        run.status, run.activity = Status.RUNNING if run.approved_at else Status.PLANNING, "Going on"
        run.extensions, run.allowance_usd = extensions + 1, run.cost_usd + budget.extension()
    return run


@contextmanager
def _deciding(run_id: str, version: int, by: str, expected: Status) -> Iterator[Run]:
    with runs.changing(run_id) as run:
        require_authority(run, by)
        if run.version != version:
            raise DecisionRefused("That card is out of date. Use the newest one in the thread.")
        if run.status != expected:
            raise DecisionRefused(
                f"That has already been decided: the run is {run.status.replace('_', ' ')}."
            )
        yield run


def require_authority(run: Run, person: str) -> None:
    if not run.may_be_decided_by(person):
        raise DecisionRefused("Only the person who asked, or one of the lab's approvers, can decide this.")


def brief_with_choice(run: Run, *picked: int) -> Brief:
    """Return the brief with these choices made. Questions that they leave open are asked again."""
    if not picked:
        raise DecisionRefused("Nothing is chosen yet. Choose from a menu first.")
    if not (run.clarification and run.clarification.can_take(picked)):
        raise DecisionRefused("There is no such choice.")
    brief = run.brief
    for chosen in (run.clarification.all_choices[at] for at in picked):
        if "stating" in chosen.pins:
            stating = [Fact.model_validate(each) for each in chosen.pins["stating"]]
            confirmed = [fact.in_words() for fact in stating]
            return Brief(base=brief.base, base_source=brief.base_source, stating=stating, confirmed=confirmed)
        if {"words", "steps"} & chosen.pins.keys():
            # An analysis that was offered takes the place of the request, and of its other questions.
            pins = dict(chosen.pins)
            words, steps = pins.pop("words", ""), pins.pop("steps", [])
            return Brief(words=words, base=steps, pinned=pins, notes=brief.notes, is_from_menu=bool(steps))
        words = brief.words if chosen.pins else f"{brief.words}; {chosen.label}"
        brief = brief.model_copy(update={"words": words, "pinned": brief.pinned | chosen.pins})
    return brief


def replan(run: Run, brief: Brief) -> None:
    run.status, run.version, run.brief = Status.PLANNING, run.version + 1, brief
    run.clarification, run.decisions, run.progress, run.activity = None, {}, 0, "Planning again"


def _record(run: Run, by: str, decisions: dict[int, bool]) -> None:
    run.decisions = decisions
    if len(decisions) < len(_numbers(run)):
        return
    run.decided_by = by
    if any(decisions.values()):
        run.status, run.approved_at, run.progress, run.activity = Status.RUNNING, time.time(), 0, "Queued"
    else:
        run.status, run.ended_at = Status.CANCELLED, time.time()


def _numbers(run: Run) -> range:
    return range(1, len(run.plan.steps) + 1 if run.plan else 1)
