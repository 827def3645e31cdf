"""What has happened since the last digest, in plain words."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, tzinfo

from sqlmodel import Session, col, or_, select

from nissl.agents.store.records import WAITING, Audience, ModelCall, Run, Status
from nissl.agents.values.answers import Answer
from nissl.bot.digest.bookmarks import OVERLAP, Cursor
from nissl.phrases import counted, p_value

_WAITS_FOR = {
    Status.AWAITING_APPROVAL: "Waits for approval",
    Status.NEEDS_INPUT: "Waits for an answer",
    Status.PAUSED: "Paused at a budget",
}


@dataclass(frozen=True)
class NewsItem:
    """`flags` qualify the `text`, and are shown whole however much of that is cut."""

    run: Run
    title: str
    text: str
    flags: str = ""


@dataclass(frozen=True)
class News:
    """`cursor` is where the next digest starts."""

    since: float
    topics: dict[str, list[NewsItem]]
    spent_usd: float
    is_quiet: bool
    cursor: Cursor

    def period(self, zone: tzinfo | None = None) -> str:
        return f"since {datetime.fromtimestamp(self.since).astimezone(zone):%a %d %b, %H:%M %Z}"

    def spend(self) -> str:
        amount = "under $0.01" if 0 < self.spent_usd < 0.005 else f"${self.spent_usd:.2f}"
        return f"Spent on the language model: {amount}"


def gather(
    session: Session, cursor: Cursor, now: float, terminal: bool, withheld: Collection[str] = ()
) -> News:
    """Return the news of public channels other than the `withheld`, and perhaps that of terminals."""
    is_open = col(Run.audience) != Audience.CONVERSATION, col(Run.channel).not_in(withheld)
    is_recent = or_(col(Run.ended_at) > cursor.floor, col(Run.status).in_(WAITING))
    found = session.exec(select(Run).where(*is_open, is_recent).order_by(col(Run.created_at).desc())).all()
    calls = session.exec(
        select(ModelCall.id, ModelCall.made_at, ModelCall.cost_usd, Run.audience)
        .join(Run)
        .where(*is_open, ModelCall.made_at > cursor.floor)
    ).all()

    # A recipe serves the whole lab, wherever it was taught.
    shown = [run for run in found if terminal or run.audience == Audience.WORKSPACE or _changes_recipe(run)]
    fresh = [run for run in shown if _key(run) not in cursor.seen]
    topics = {
        "Finished": [item(run) for run in fresh if run.status == Status.FINISHED and _is_analysis(run)],
        "Failed": [item(run) for run in fresh if run.status == Status.FAILED and not run.brief.errands],
        "Still waiting": [item(run) for run in shown if run.status in WAITING],
        "Learned": [item(run) for run in fresh if run.status == Status.FINISHED and run.brief.teaching],
    }
    spent = sum(
        cost
        for number, at, cost, audience in calls
        if f"{number}/{at}" not in cursor.seen and (terminal or audience == Audience.WORKSPACE)
    )
    # A plan that somebody has abandoned is listed, but does not bring a digest every day.
    is_quiet = not spent and all(_key(each.run) in cursor.seen for items in topics.values() for each in items)

    floor = max(cursor.floor, now - OVERLAP)
    seen = {_key(run) for run in found if run.status in WAITING or (run.ended_at or 0) > floor}
    seen |= {f"{number}/{at}" for number, at, _, _ in calls if at > floor}
    after = Cursor(since=now, floor=floor, seen=frozenset(seen))
    return News(
        cursor.since, {name: items for name, items in topics.items() if items}, spent, is_quiet, after
    )


def item(run: Run) -> NewsItem:
    """Return a run in one line, whatever its state."""
    title, text, flags = run.question, "", ""
    if run.status == Status.FINISHED and run.plan and run.plan.lesson:
        title, text = run.plan.steps[0].title, run.plan.lesson.done
    elif run.status == Status.FINISHED and run.answer:
        # The first paragraph says so if the result is unverified. That about simulated data becomes a flag.
        text = " ".join(next(iter(run.answer.paragraphs()[1 if run.answer.simulated else 0 :]), ()))
        flags = _flags(run.answer)
    elif run.status == Status.FAILED:
        parts = run.answer.parts if run.answer else []
        text = f"Failed. {run.failure or next((part.failure for part in parts if part.failure), '')}"
    else:
        text = _WAITS_FOR.get(run.status, run.status.capitalize()) + "."
    title = ("↳ " if run.parent_id and not run.brief.teaching else "") + (title or "(no words)")
    return NewsItem(run, " ".join(title.split()), " ".join(text.split()), flags)


def _flags(answer: Answer) -> str:
    flags = ["simulated data"] if answer.simulated else []
    if answer.is_disputed:
        flags.append("marked wrong")
    if any(part.result.robustness and part.result.robustness.is_fragile for part in answer.parts):
        flags.append("not robust")
    if answer.exploratory:
        flags.append("exploratory")
    if len(answer.parts) > 1:
        flags.append(counted(len(answer.parts), "step"))
    if answer.family:
        first = answer.family[0]
        tests = first.among or max(len(answer.family), 2)
        flags.append(f"step {first.step} has {p_value(first.corrected)} once corrected for {tests} tests")
    if answer.caveats:
        flags.append(counted(len(answer.caveats), "caveat"))
    return "; ".join(flags)


def _key(run: Run) -> str:
    return f"{run.id}/{run.version}/{run.status}"


def _is_analysis(run: Run) -> bool:
    return bool(run.answer and run.answer.parts)


def _changes_recipe(run: Run) -> bool:
    return run.status == Status.FINISHED and bool(run.plan and run.plan.lesson and run.plan.lesson.name)
