"""How a message stands to its thread: which run it is about, what it keeps, and whether it is meant for Nissl."""

import re
from collections.abc import Sequence
from contextlib import suppress

from nissl.agents.messages import fact_statements, mentions, teaching_requests
from nissl.agents.messages.intents import Decision
from nissl.agents.settings import settings
from nissl.agents.store import runs
from nissl.agents.store.records import ENDED, WAITING, Run, Status
from nissl.agents.values.plans import Brief, Step
from nissl.errors import InputError
from nissl.profile import Profile
from nissl.recipes import reading
from nissl.recipes.harness.queries import Query
from nissl.recipes.reading.language.words import keys
from nissl.recipes.reading.questions import Unable, Unclear
from nissl.recipes.reading.simple_questions import read_query

MAX_QUESTION = 10_000
# People ask each other why, how long, and for the methods, too.
_ERRANDS_WITHOUT_MENTION = {"figure", "table", "restyle", "paper", "delete", "change"}
_ASKING = ("what", "which", "how", "where", "who", "why")


def subject(latest: Run, is_teaching: bool = False) -> Run:
    """Return the run that a thread is about. After an errand, a look-up or a lesson, that is the one before it."""
    run = latest
    while parent := runs.parent(run):
        is_look_up = run.brief.intent in ("describe", "search") and run.source in ("", parent.source)
        is_lesson = run.brief.teaching and (is_teaching or not _takes_feedback(run))
        if not (run.brief.errands or is_lesson or (is_look_up and run.status != Status.NEEDS_INPUT)):
            break
        run = parent
    return run


def completed(brief: Brief, profile: Profile) -> Brief:
    """Return the brief once the data shows whether its words are a whole question.

    A whole question replaces the unanswered words and starts afresh. Anything less is added to them, or is a change.
    """
    if brief.intent != "analyse" and not brief.unanswered:
        return brief
    words, earlier = brief.words, calls(brief.base)

    def is_whole(text: str) -> bool:
        return bool(text.strip()) and reading.is_whole(text, profile, earlier)

    if brief.unanswered and (_explains(words, brief.unanswered) or not is_whole(words)):
        words = joined(brief.unanswered, words)
    is_change = brief.intent == "analyse" and brief.base and not is_whole(words)
    intent = "change" if is_change else brief.intent
    return brief.model_copy(update={"words": words, "unanswered": "", "intent": intent})


def _explains(reply: str, question: str) -> bool:
    """Return whether a reply says what the data call some words of a question, as "LAng is the angular gyrus" does."""
    clause = re.split(r"[,;]|\.\s|\band\b", re.sub(r"(?i)^\W*(no|yes|ok|sorry)\b\W*", "", reply))[0]
    sides = re.split(r"(?i)=|\b(?:is|are|means|stands for)\b(?: called\b)?", clause)
    if len(sides) != 2 or "?" in reply:
        return False
    return any(
        len(name.split()) == 1 and name.strip().casefold() not in _ASKING and own and own <= keys(question)
        for name, own in ((sides[at], keys(sides[1 - at]) - keys("the")) for at in (0, 1))
    )


def patched_query(latest: Run, decision: Decision, text: str) -> Query | None:
    """Return the query of the direct answer just given, if a message such as "and in females?" only patches it."""
    query = latest.answer.query if latest.answer else None
    if not (query and latest.profile and decision.intent in ("analyse", "describe")):
        return None
    is_going_on = re.match(r"(?i)\W*(ok\W+)?(and|what about|how about)\b|.*\bof (them|those)\b", text)
    # With no such words, a fragment is about the thread's analysis if there is one.
    is_fragment = decision.intent == "analyse" and not chosen_steps(subject(latest))
    if not (is_going_on or is_fragment) or (
        decision.intent == "analyse" and reading.is_whole(text, latest.profile)
    ):
        return None
    with suppress(InputError):
        return query if read_query(text, latest.profile, query) else None
    return None


def joined(*texts: str) -> str:
    return "; ".join(text for text in texts if text.strip())


def is_for_nissl(run: Run, decision: Decision, text: str, source: str) -> bool:
    """Return whether a message that does not mention Nissl is meant for it. Butting in is the worse mistake."""
    if run.clarification and (source or run.clarification.picks(text)):
        return True
    if decision.intent == "cancel":
        return run.status not in ENDED
    if decision.errands:
        return decision.is_clear and any(each.kind in _ERRANDS_WITHOUT_MENTION for each in decision.errands)
    if decision.intent in ("teach", "go_on", "again"):
        return decision.is_clear
    if run.brief.teaching:
        return False
    if not run.profile:
        return bool(source or mentions.mentioned(text, settings().data_roots))
    if decision.intent == "state":
        return decision.is_clear and bool(fact_statements.read(text, run.profile).facts)
    if decision.intent != "analyse" or not decision.is_clear:
        return decision.intent == "describe" and decision.is_clear
    earlier = calls(chosen_steps(run))
    try:
        return reading.read(teaching_requests.without_rule(text), run.profile, earlier).requests != earlier
    except InputError as error:
        return isinstance(error, Unclear) and not isinstance(error, Unable)


def chosen_steps(run: Run) -> list[Step]:
    steps = run.plan.steps if run.plan else []
    if any(step.needs for step in steps):  # They refer to each other by number.
        return steps
    return list(run.unskipped.values()) or steps


def calls(steps: Sequence[Step]) -> list[reading.Request]:
    """Return the steps that run a recipe, as the reader takes them."""
    return [reading.Request(step.recipe, step.parameters) for step in steps if step.recipe]


def _takes_feedback(lesson: Run) -> bool:
    """Return whether the lesson is a waiting recipe, which can be written again. A default cannot."""
    is_written = not (lesson.plan and lesson.plan.lesson) or bool(lesson.plan.lesson.files)
    return lesson.status in WAITING and is_written


def within_limit(text: str) -> str:
    if len(text) > MAX_QUESTION:
        raise InputError(f"The message has {len(text):,} characters, and the limit is {MAX_QUESTION:,}.")
    return text.strip()
