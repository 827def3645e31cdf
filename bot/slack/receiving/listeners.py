"""The Bolt app. Slack waits three seconds for each acknowledgement, so nothing slow happens here."""

import logging
import re
from collections.abc import Callable

from slack_bolt import Ack, App, BoltContext

from nissl.agents import decisions
from nissl.agents.store import runs
from nissl.bot.slack import events, home, people
from nissl.bot.slack.api import Bot, SlackFailure, calling
from nissl.bot.slack.background import log_fault
from nissl.bot.slack.events import Clicked, Payload
from nissl.bot.slack.receiving import inbox
from nissl.bot.slack.sending import outbox
from nissl.bot.slack.views import form
from nissl.errors import InputError

_ANY = re.compile("")
log = logging.getLogger(__name__)


def application(bot: Bot) -> App:
    logging.getLogger("slack_bolt.App").addFilter(_is_news)
    app = App(name="nissl", client=bot.client)

    @app.use
    def store_first(body: Payload, context: BoltContext, next_: Callable[[], None]) -> None:
        """Store an event before acknowledging it. If this raises, Slack sends the event again."""
        if body["type"] == "event_callback":
            if act := events.said(body["event"], bot.user) or events.stopped(body["event"]):
                inbox.store(act)
        elif body["type"] == "block_actions" and events.is_button(body):
            # A form cannot be opened later, so that click is not worth keeping.
            if (click := events.clicked(body)).action != "edit":
                inbox.store(click)
        elif body["type"] == "view_submission":
            edited, context["errors"] = form.read(body)
            if not context["errors"]:
                inbox.store(edited)
        next_()

    @app.event("app_home_opened")
    def visited(event: Payload) -> None:
        if event.get("tab") == "home":
            home.visit(event["user"])

    @app.event(_ANY)
    def heard() -> None:
        inbox.arrived.set()

    @app.action(_ANY)
    def pressed(ack: Ack, body: Payload) -> None:
        ack()
        inbox.arrived.set()
        if "view" in body and body["view"].get("callback_id") == form.CALLBACK:
            _refresh_form(bot, body["view"])
        elif events.is_button(body) and (click := events.clicked(body)).action == "edit":
            _open_form(bot, click, body["trigger_id"])

    @app.view(form.CALLBACK)
    def submitted(ack: Ack, context: BoltContext) -> None:
        if context["errors"]:
            ack(response_action="errors", errors=context["errors"])
        else:
            ack()
            inbox.arrived.set()

    @app.error
    def failed(error: Exception) -> None:
        log_fault("Could not take in an event", error)

    return app


def _is_news(record: logging.LogRecord) -> bool:
    """Drop Bolt's warning that it will not use SLACK_BOT_TOKEN: the client was made from it."""
    return "`token` will be unused" not in record.getMessage()


def _refresh_form(bot: Bot, view: Payload) -> None:
    """Show the menus that depend on what was just picked. The hash keeps a late update from undoing a newer one."""
    try:
        if refreshed := form.refreshed(view):
            with calling():
                bot.client.views_update(view_id=view["id"], hash=view["hash"], view=refreshed)
    except (InputError, SlackFailure) as error:
        log.warning("Could not refresh an edit form (%s)", error)


def _open_form(bot: Bot, click: Clicked, trigger: str) -> None:
    try:
        people.admit(bot, click.user)
        run = runs.get(click.run_id)
        if not run.may_be_decided_by(click.user):
            raise decisions.DecisionRefused(
                "Only the person who asked, or one of the lab's approvers, can edit this plan."
            )
        if not form.is_open_to_edits(run, click.version):
            raise decisions.DecisionRefused(form.STALE)
        with calling():
            bot.client.views_open(trigger_id=trigger, view=form.modal(run))
    except InputError as error:
        outbox.whisper(click, str(error))
    except SlackFailure as error:
        log.warning("Could not open the edit form of run %s (%s)", click.run_id, error)
        outbox.whisper(click, "The form did not open. Press Edit again, or reply with the change in words.")
