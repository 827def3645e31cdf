"""All that a run shows in its thread, by slot, in order."""

from collections.abc import Mapping
from pathlib import Path

from nissl.agents.store.records import DELETED, Run, Status
from nissl.bot.slack.content import Content, Document, Message
from nissl.bot.slack.views import cards, results, statistics
from nissl.bot.slack.views.blocks import is_live, pages, small_print


def card_slot(version: int, page: int = 0) -> str:
    return f"card/{version}/{page}"


def render(run: Run, before: Mapping[str, Message]) -> dict[str, Content]:
    """Return the slots to write, given those written `before`. A card without live blocks is final."""
    if run.fault == DELETED:
        return {slot: erased(message) for slot, message in before.items()}
    current = f"card/{run.version}/"
    waiting = {
        slot: card
        for slot, card in before.items()
        if slot.startswith("card/") and any(map(is_live, card.blocks))
    }
    own = {slot: card for slot, card in waiting.items() if slot.startswith(current)}
    slots: dict[str, Content] = {
        slot: cards.superseded(card) for slot, card in waiting.items() if slot not in own
    }
    # Without decisions, `run.plan` may be that of an earlier version.
    if own and run.status == Status.CANCELLED and not run.decisions:
        slots |= {slot: cards.closed(card, cards.cancellation(run)) for slot, card in own.items()}
    elif own or card_slot(run.version) not in before or _is_rated_card(run):
        slots |= {card_slot(run.version, page): card for page, card in enumerate(_card(run))}
    return slots | (_outcome(run) if run.approved_at else {}) | _after_answer(run)


def erased(content: Content) -> Content:
    if isinstance(content, Message):
        return pages(small_print("Deleted."))[0]
    return Document(path=Path(), name="", title="", removed=True)


def _card(run: Run) -> list[Message]:
    if run.status == Status.AWAITING_APPROVAL or run.decisions:
        return cards.plan(run)
    match run.status:
        case Status.NEEDS_INPUT:
            return cards.question(run)
        case Status.PAUSED:
            return [cards.pause(run)]
        case Status.FINISHED:
            return results.answer(run)
        case Status.FAILED:
            return cards.failure(run)
        case Status.CANCELLED:
            return pages(small_print(cards.cancellation(run)))
    return cards.planning(run)


def _outcome(run: Run) -> dict[str, Content]:
    slots: dict[str, Content] = {} if run.brief.teaching else {"progress": results.progress(run)}
    if run.answer:
        slots |= {f"answer/{page}": message for page, message in enumerate(results.answer(run))}
    elif run.status == Status.FAILED:
        slots |= {f"answer/{page}": message for page, message in enumerate(cards.failure(run))}
    return slots


def _after_answer(run: Run) -> dict[str, Content]:
    if not run.answer:
        return {}
    slots: dict[str, Content] = {f"table/{at}": each for at, each in enumerate(statistics.tables(run.answer))}
    slots |= {f"figure/{at}": figure for at, figure in enumerate(results.figures(run.answer))}
    slots |= {f"file/{at}": file for at, file in enumerate(results.handed_over(run))}
    if run.plan and run.plan.branches and run.answer.parts:
        slots["report"] = results.document(run, "report")
    for at, rating in enumerate(run.answer.ratings):
        if not rating.is_right:
            slots[f"wrong/{at}"] = results.what_was_wrong(run, rating)
    return slots


def _is_rated_card(run: Run) -> bool:
    """Return whether the card is itself an answer, as one that needed no plan is, and has marks to show."""
    return bool(run.answer and run.answer.ratings and not run.approved_at)
