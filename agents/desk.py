"""Turns a front door's messages into runs. Each call changes rows and returns at once; workers do the rest."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nissl.agents.answering.errands import deleting, restyling
from nissl.agents.decisions import (
    DecisionRefused,
    brief_with_choice,
    cancel,
    go_on,
    replan,
    require_authority,
)
from nissl.agents.inputs import run_folder
from nissl.agents.messages import details, fact_statements, intents, threads
from nissl.agents.messages import restyling as looks
from nissl.agents.messages.intents import Decision
from nissl.agents.messages.threads import within_limit
from nissl.agents.settings import settings
from nissl.agents.store import gallery, runs
from nissl.agents.store.database import reading, writing
from nissl.agents.store.records import DELETED, ENDED, WAITING, Audience, Handled, Run, Status
from nissl.agents.values.lessons import OFFERS, Teaching
from nissl.agents.values.plans import Brief, Errand, Step
from nissl.errors import InputError
from nissl.styles import Outline


@dataclass(frozen=True)
class Requester:
    """Who asks, and where. `key` identifies the message: a second call with it changes nothing."""

    asker: str
    audience: Audience
    channel: str = ""
    thread: str = ""
    owner: str | None = None
    key: str | None = None


def ask(
    question: str,
    origin: Requester,
    source: str = "",
    steps: Sequence[Step] = (),
    use_model: bool = True,
    notes: Sequence[str] = (),
) -> Run:
    """Start a run. With no `source`, the question names the data. With `steps`, they are the plan."""
    brief = Brief(base=list(steps))
    if not steps:
        decision = intents.decide(within_limit(question), attached=source)
        if decision.teaching:
            return teach(decision.teaching, question, origin)
        brief = Brief(intent=decision.intent, words=question.strip(), notes=notes, errands=decision.errands)
    uses_model = use_model and settings().has_model
    return _open(origin, question=question, source=source, brief=brief, uses_model=uses_model)


def teach(teaching: Teaching, words: str, origin: Requester, about: str | None = None) -> Run:
    """Start a run whose plan is a change to the repertoire. `about` is the run that is learned from."""
    taught = runs.get(about) if about else None
    if taught and teaching.kind in OFFERS:
        require_authority(taught, origin.asker)
    source = taught.source if taught and teaching.kind in OFFERS else ""
    brief = Brief(intent="teach", words=within_limit(words), teaching=teaching)
    return _open(origin, question=words, source=source, brief=brief, parent_id=about, activity="Learning")


def reply(run_id: str, text: str, origin: Requester, source: str = "", addressed: bool = True) -> Run | None:
    """Act on a later message in a run's thread, and return the run that it went to.

    It answers the run's open question, revises its waiting plan, or starts a child run. A message not
    `addressed` to Nissl is left alone (None) unless it plainly does one of these.
    """
    if done := _already(origin):
        return done
    text = within_limit(text)
    latest = runs.get(run_id)
    subject = threads.subject(latest)
    figures = gallery.of(runs.with_errands(runs.lineage(subject), time.time()))
    figure = restyling.outline(figures.latest) if figures.latest else None
    is_restyled = figures.is_restyled and subject.status in ENDED
    decision = intents.decide(text, True, source, bool(subject.source), figure, is_restyled)
    run = threads.subject(latest, bool(decision.teaching))
    entitled = run.may_be_decided_by(origin.asker)
    if query := None if source else threads.patched_query(latest, decision, text):
        decision = Decision("describe", is_clear=True)
    if not (addressed or (entitled and threads.is_for_nissl(run, decision, text, source))):
        return None
    decision = _as_applicable(decision, run, text)
    if addressed and not source and _is_for_planner(decision, run, text, figure):
        decision = Decision("describe")
    if decision.teaching:
        return teach(decision.teaching, text, origin, run.id)
    match decision.intent:
        case "thanks":
            return None
        case "cancel":
            return _once(origin, cancel(run.id, origin.asker))
        case "go_on":
            return _once(origin, go_on(run.id, run.version, origin.asker, run.extensions))
        case "chat" if not addressed:
            return None
        case "state" if run.profile and not (source or run.clarification or run.uses_model):
            # Said at once, so that a plan that waits is not lost over it.
            if not fact_statements.read(text, run.profile).facts:
                raise fact_statements.unreadable(text, run.profile)
    if decision.errands:
        errands = [_deletion(run, origin)] if decision.intent == "delete" else decision.errands
        brief = Brief(intent=decision.intent, words=text, errands=errands)
        return _open(origin, question=text, brief=brief, parent_id=run.id)
    is_aside = decision.intent == "search" or (decision.intent == "describe" and run.profile and not source)
    if entitled and run.status in (*WAITING, Status.PLANNING) and not (run.approved_at or is_aside):
        return _amend(run, decision, text, origin, source)
    if run.brief.teaching or run.brief.errands or run.fault == DELETED:
        return ask(text, origin, source)
    is_unanswered = not (run.plan or run.answer or is_aside)
    if is_unanswered and (source or not run.profile or decision.intent in ("again", "state")):
        brief = _continued(run, decision, text).model_copy(update={"pinned": {}, "stating": []})
    else:
        base_source = run.source if run.plan else run.brief.base_source
        brief = _following(decision, text, threads.chosen_steps(run) or run.brief.base, base_source)
    brief = brief.model_copy(update={"query": query})
    question = run.question if decision.intent == "again" else text or run.question
    return _open(origin, question=question, source=source, brief=brief, parent_id=run.id)


def run_errand(errand: Errand, words: str, origin: Requester, about: str | None = None) -> Run:
    """Start an errand that a command has named, in the thread of the run that it is `about`."""
    parent = threads.subject(runs.get(about)).id if about else None
    brief = Brief(intent="hand_over", words=words, errands=[errand])
    return _open(origin, question=words, brief=brief, parent_id=parent)


def plan_sound_analysis(run_id: str, origin: Requester) -> Run:
    """Start a run whose plan is what a check has offered in place of a spurious script."""
    checked = runs.get(run_id)
    if not (step := checked.answer and checked.answer.sound_analysis):
        raise InputError(f"Run {run_id} offers no other analysis.")
    brief = Brief(base=[step], base_source=checked.source)
    return _open(origin, question=step.title, source=checked.source, brief=brief, parent_id=checked.id)


def rerun(run_id: str, origin: Requester) -> Run:
    """Repeat a run's stored code with its parameters and seed, and with no language model."""
    first = runs.get(run_id)
    if first.status == Status.FINISHED and (not first.plan or first.plan.lesson):
        raise InputError(f"Run {run_id} analysed nothing, so there is nothing to repeat.")
    if first.status != Status.FINISHED:
        raise InputError(f"Run {run_id} did not finish ({first.status}), so there is nothing to repeat.")
    repeated: dict[str, Any] = {
        "is_rerun": True,
        "uses_model": False,
        "seed": first.seed,
        "parent_id": first.id,
    }
    brief = Brief(base=run_folder.stored_steps(first), facts=first.brief.facts)
    repeated["decisions"] = {number: False for number, approved in first.decisions.items() if not approved}
    return _open(origin, question=first.question, source=first.source, brief=brief, **repeated)


def _open(origin: Requester, **fields: Any) -> Run:
    where = {name: getattr(origin, name) for name in ("asker", "audience", "channel", "thread", "owner")}
    usual: dict[str, Any] = {"seed": settings().seed, "uses_model": settings().has_model}
    with writing() as session:
        if origin.key and (handled := session.get(Handled, origin.key)):
            return session.get_one(Run, handled.run_id)
        runs.add(session, run := Run(**(usual | where | fields)))
        if origin.key:
            session.add(Handled(key=origin.key, run_id=run.id))
    return run


def _as_applicable(decision: Decision, run: Run, text: str) -> Decision:
    """Return the decision, or the one that takes its place where the run's state leaves it no sense."""
    if decision.intent == "go_on" and run.status == Status.PAUSED:
        return decision
    if run.status in WAITING and run.brief.teaching and decision.intent not in ("cancel", "teach", "thanks"):
        # It is feedback on the recipe that is being written, unless it is plainly an errand.
        return decision if decision.errands and decision.is_clear else Decision("analyse")
    if run.clarification and decision.intent != "cancel":
        is_other = decision.is_clear and decision.intent not in ("chat", "go_on")
        if not is_other or run.clarification.picks(text):
            return Decision("analyse")
    has_result = any(each.findings for each in runs.lineage(run))
    if [each.kind for each in decision.errands] == ["reason"] and (not has_result or run.status in WAITING):
        return Decision("analyse")
    return Decision("chat", errands=[Errand(kind="chat")]) if decision.intent == "go_on" else decision


def _is_for_planner(decision: Decision, run: Run, text: str, figure: Outline | None) -> bool:
    """Return whether a message about a result is better read by the Planner, if there is one, than by rules."""
    if not (settings().has_model and run.profile):
        return False
    kinds = {each.kind for each in decision.errands}
    is_unread = "restyle" in kinds and bool(looks.read(text, figure or Outline()).unread)
    is_open = is_unread or bool(kinds & {"reason", "change", "chat"})
    return is_open and any(each.findings for each in runs.lineage(run))


def _following(decision: Decision, text: str, base: list[Step], base_source: str) -> Brief:
    """Return the brief for a message that follows a plan."""
    if decision.intent == "again":
        return Brief(base=base, base_source=base_source)
    takes_back = details.takes_back(text)
    return Brief(
        intent=decision.intent, words=text, base=base, base_source=base_source, takes_back=takes_back
    )


def _continued(run: Run, decision: Decision, text: str) -> Brief:
    """Return the brief for a message that follows one which has got no plan."""
    brief = run.brief
    if decision.intent == "again":
        return brief
    if brief.teaching or (not run.profile and not decision.is_clear):
        # It is feedback on a lesson, or it says which data was meant.
        return brief.model_copy(update={"words": threads.joined(brief.words, text)})
    is_kept = brief.intent in ("analyse", "change") and decision.intent in ("analyse", "state")
    # Before the data is found, the earlier words may be all that names it.
    unanswered = threads.joined(brief.unanswered, brief.words) if is_kept or not run.profile else ""
    return brief.model_copy(update={"intent": decision.intent, "words": text, "unanswered": unanswered})


def _deletion(run: Run, origin: Requester) -> Errand:
    upload = deleting.latest_upload(run)
    for each in [run, *deleting.derived(run, upload)[:1]]:
        require_authority(each, origin.asker)
    return Errand(kind="delete", which=[upload])


def _once(origin: Requester, run: Run) -> Run:
    if origin.key:
        with writing() as session:
            session.merge(Handled(key=origin.key, run_id=run.id))
    return run


def _already(origin: Requester) -> Run | None:
    with reading() as session:
        handled = session.get(Handled, origin.key) if origin.key else None
        return session.get(Run, handled.run_id) if handled else None


def _amend(seen: Run, decision: Decision, text: str, origin: Requester, source: str) -> Run:
    with writing() as session:
        run = runs.locked(session, seen.id)
        if run.status not in (*WAITING, Status.PLANNING):
            raise DecisionRefused(
                "The plan was decided on just before this message. Send it again to follow up."
            )
        if picked := run.clarification.picks(text) if run.clarification else []:
            brief = brief_with_choice(run, *picked)
        elif run.plan and run.status == Status.AWAITING_APPROVAL and not run.plan.lesson:
            brief = _following(decision, text, run.plan.steps, run.source)
        else:
            brief = _continued(run, decision, text)
        if source and run.source and source != run.source:
            # The answers were about the data that this replaces.
            brief = brief.model_copy(update={"pinned": {}})
        run.source, run.owner = source or run.source, origin.owner
        replan(run, brief)
        if origin.key:
            session.add(Handled(key=origin.key, run_id=run.id))
    return run
