"""Posting or updating one message, once, and setting a thread's status."""

import logging
import time
from functools import partial
from typing import Any

from nissl.bot.slack.api import Bot, Rejected, Throttled, calling
from nissl.bot.slack.content import Activity, Message
from nissl.bot.slack.sending import outbox
from nissl.bot.slack.tables import Outgoing
from nissl.bot.slack.views.blocks import as_plain_text, classic

_EVENT_TYPE = "nissl_message"
_BAD_BLOCKS = {"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long"}
# A layout that Slack cannot handle may also look like a fault of its own.
_CLASSIC_AFTER = 2
# How far back a channel is searched for a message that belongs to no thread, such as a digest.
_LOOK_BACK = 30 * 86_400
log = logging.getLogger(__name__)


def deliver(bot: Bot, row: Outgoing, message: Message) -> None:
    """Make Slack show `message`, and leave its ts in `row.slack_id`."""
    if row.in_doubt and not row.slack_id and (ts := _find(bot, row)):
        outbox.record(row, slack_id=ts, in_doubt=False)
    blocks = classic(message.blocks)
    if blocks != message.blocks and row.attempts < _CLASSIC_AFTER:
        try:
            return _send(bot, row, message, {"text": message.text, "blocks": message.blocks})
        except Rejected as error:
            # Which error a workspace without these blocks gives is not documented. Any other will come again.
            log.info("Slack refused %s of %s (%s); trying classic blocks", row.slot, row.subject, error)
    try:
        _send(bot, row, message, {"text": message.text, "blocks": blocks})
    except Rejected as error:
        if str(error) not in _BAD_BLOCKS:
            raise
        log.error(
            "Slack refused the layout of %s of %s (%s); sending plain text", row.slot, row.subject, error
        )
        text = as_plain_text(blocks, limit=4000 if row.slack_id else 40_000)
        _send(bot, row, message, {"text": text})


def show_activity(bot: Bot, row: Outgoing, activity: Activity) -> None:
    """Set the thread's status, if the app can have one. The cards say as much either way."""
    if bot.is_agent:
        status = "processing" if activity.is_working else "active"
        bot.client.agents_sessions_setStatus(channel_id=row.channel, thread_ts=row.thread, status=status)


def _send(bot: Bot, row: Outgoing, message: Message, shown: dict[str, Any]) -> None:
    fields: dict[str, Any] = {"channel": row.channel, "parse": "none", **shown}
    metadata = {"event_type": _EVENT_TYPE, "event_payload": {"mark": row.mark}}
    try:
        with calling():
            if message.only_for:
                bot.client.chat_postEphemeral(user=message.only_for, thread_ts=row.thread or None, **fields)
            elif row.slack_id:
                bot.client.chat_update(ts=row.slack_id, metadata=metadata, **fields)
            else:
                outbox.record(row, in_doubt=True)
                row.slack_id = bot.client.chat_postMessage(
                    thread_ts=row.thread or None,
                    metadata=metadata,
                    unfurl_links=False,
                    unfurl_media=False,
                    **fields,
                )["ts"]
    except (Rejected, Throttled):
        outbox.record(row, in_doubt=False)
        raise


def _find(bot: Bot, row: Outgoing) -> str:
    """Return the ts of a message whose posting was never confirmed, if it did arrive."""
    if row.thread:
        read = partial(bot.client.conversations_replies, ts=row.thread)
    else:
        read = partial(bot.client.conversations_history, oldest=f"{time.time() - _LOOK_BACK:.6f}")
    try:
        with calling():
            for page in read(channel=row.channel, include_all_metadata=True, limit=200):
                for message in page["messages"]:
                    mark = message.get("metadata", {}).get("event_payload", {}).get("mark")
                    if mark == row.mark and message.get("user") == bot.user:
                        return str(message["ts"])
    except Rejected as error:
        # An answer shown twice is better than none.
        log.warning("Cannot check whether %s of %s arrived (%s); posting it", row.slot, row.subject, error)
    return ""
