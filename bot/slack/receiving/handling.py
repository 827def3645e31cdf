"""From what a person did to a call on the desk. Every path may be taken twice."""

from nissl.agents import decisions, desk
from nissl.agents.learning import ratings
from nissl.agents.store import runs
from nissl.agents.store.database import reading
from nissl.agents.store.records import ACTIVE, ENDED, Run, Status
from nissl.agents.values.lessons import OFFERS, Offer, Teaching
from nissl.bot.slack import people
from nissl.bot.slack.api import Bot
from nissl.bot.slack.events import Clicked, Edited, Event, Said, Stopped
from nissl.bot.slack.receiving import attachments
from nissl.bot.slack.sending import documents, outbox, reconciler
from nissl.bot.slack.views import notices
from nissl.errors import InputError


def handle(bot: Bot, event: Event) -> None:
    overheard = isinstance(event, Said) and not event.addressed
    try:
        people.admit(bot, event.user)
    except decisions.DecisionRefused as refusal:
        if not overheard:
            outbox.whisper(event, str(refusal))
        return
    try:
        match event:
            case Said():
                _hear(bot, event)
            case Clicked():
                _decide(bot, event)
            case Stopped():
                _stop(event)
            case Edited():
                decisions.edit(event.run_id, event.version, event.user, event.words, event.typed, event.facts)
    except InputError as error:
        _decline(event, str(error))
    reconciler.stirred.set()


def apologize(event: Event) -> None:
    _decline(event, "Nissl hit a fault of its own and could not act on that. Its log has the details.")


def _hear(bot: Bot, said: Said) -> None:
    if said.addressed and not said.files and said.text.casefold().strip(" ?!.") in ("", "help"):
        outbox.respond(said, notices.introduction())
        return
    thread = runs.in_thread(said.channel, said.thread)
    # What was wrong needs no mention, and is about the marked answer unless a later run is still open.
    disputed = ratings.awaiting_reason(thread, said.user, float(said.ts))
    is_idle = all(each.status in ENDED for each in thread)
    latest = disputed if disputed and is_idle else next(reversed(thread), None)
    if not (said.addressed or disputed or (latest and latest.may_be_decided_by(said.user))):
        return
    # A script or a paper cannot be told from talk by its words, and is put into this thread for a reason.
    for_reading = attachments.are_all_documents(said)
    said = said.model_copy(update={"addressed": said.addressed or for_reading or bool(disputed)})
    # A reply without files reaches the desk at once, so its new card is receipt enough.
    if latest is None or (attachments.are_awaited(said) and (said.addressed or latest.clarification)):
        outbox.respond(said, notices.receipt(len(said.files)))
    if run := _take_to_desk(bot, said, latest):
        reconciler.watch(run, said)
        if disputed:
            ratings.close(disputed.id, said.user)
    elif for_reading:
        outbox.respond(said, notices.plain("Got it."))
    else:
        attachments.discard(said)


def _take_to_desk(bot: Bot, said: Said, latest: Run | None) -> Run | None:
    source = str(attachments.fetch(bot, said) or "") if said.files else ""
    audience = people.audience(bot, said.channel)
    origin = desk.Requester(said.user, audience, said.channel, said.thread, key=said.key)
    if latest is None:
        return desk.ask(said.text, origin, source)
    return desk.reply(latest.id, said.text, origin, source, said.addressed)


def _decide(bot: Bot, click: Clicked) -> None:
    card = click.run_id, click.version, click.user
    match click.action:
        case "approve":
            decisions.approve(*card)
        case "approve_step" | "skip_step":
            decisions.decide_step(*card, click.number, approved=click.action == "approve_step")
        case "choose":
            decisions.choose(*card, click.number)
        case "answer":
            decisions.choose(*card, *click.picked)
        case "go_on":
            decisions.go_on(*card, click.number)
        case "cancel":
            decisions.cancel(click.run_id, click.user)
        case "report" | "notebook":
            documents.share(click)
        case "data_default" | "lab_default" | "recipe" | "repair" as offer:
            _take_offer(bot, click, offer)
        case "sound_analysis":
            origin = _taking(bot, click, click.action)
            reconciler.watch(desk.plan_sound_analysis(click.run_id, origin), click)
        case "rate":
            reconciler.watch(ratings.rate(_own_run(click).id, click.user, bool(click.number)), click)


def _stop(press: Stopped) -> None:
    """Cancel the thread's runs that are at work, as far as they are this person's to decide."""
    working = [run for run in runs.in_thread(press.channel, press.thread) if run.status in ACTIVE]
    for run in sorted(working, key=lambda each: not each.may_be_decided_by(press.user)):
        decisions.cancel(run.id, press.user)


def _own_run(click: Clicked) -> Run:
    run = runs.get(click.run_id)
    if (run.channel, run.thread) != (click.channel, click.thread):
        raise decisions.DecisionRefused("That can be done only in the run's own thread.")
    return run


def _take_offer(bot: Bot, click: Clicked, offer: Offer) -> None:
    origin = _taking(bot, click, offer)
    reconciler.watch(desk.teach(Teaching(kind=offer), OFFERS[offer], origin, click.run_id), click)


def _taking(bot: Bot, click: Clicked, offer: str) -> desk.Requester:
    run = _own_run(click)
    # However often the button is pressed, there is one card, until that one is cancelled or fails.
    ended = sum(
        each.status in ENDED and each.status != Status.FINISHED
        for each in runs.in_thread(run.channel, run.thread)
    )
    key = f"offer/{run.id}/{offer}/{ended}"
    return desk.Requester(click.user, people.audience(bot, run.channel), run.channel, run.thread, key=key)


def _decline(event: Event, reason: str) -> None:
    """Say why not: privately, unless the thread has been told that Nissl is on it."""
    with reading() as session:
        promised = outbox.RECEIPT in outbox.about(session, event.key)
    if promised:
        outbox.respond(event, notices.plain(reason))
    else:
        outbox.whisper(event, reason)
