"""Which row of the outbox goes next, and what becomes of one that fails."""

import logging
import time
from collections import defaultdict

from nissl.bot.slack.api import Bot, Rejected, SlackFailure, Throttled, calling
from nissl.bot.slack.background import log_fault
from nissl.bot.slack.content import Activity, Message, Upload
from nissl.bot.slack.sending import outbox, posting, uploading
from nissl.bot.slack.tables import Outgoing

# All progress bars together use 30 of the 50 updates a minute that Slack allows.
_ROUTINE_GAP = 2.0
_LONGEST_WAIT = 60
# After the first number of attempts a message holds up only its own thread. The second takes about a day.
_YIELD_AFTER, _GIVE_UP_AFTER = 4, 1440
# An administrator can mend these, and the answers should still be there when they have.
_MENDABLE = {"invalid_auth", "token_revoked", "token_expired", "account_inactive"}
log = logging.getLogger(__name__)


class Sender:
    """Sends either the messages or the files, so that an upload never delays a reply."""

    def __init__(self, bot: Bot, figures: bool) -> None:
        self.bot, self.figures = bot, figures
        self.closed_until: dict[str, float] = defaultdict(float)
        self.last_turn: dict[int | None, float] = {}

    def send_next(self) -> bool:
        """Send the next row that is due, and return whether there was one."""
        ready = self._ready()
        urgent = [row for row in ready if not _is_routine(row)]
        if urgent:
            self.last_turn.pop(urgent[0].id, None)
            self._send(urgent[0])
        elif ready and time.time() >= self.closed_until["routine"]:
            row = min(ready, key=lambda each: self.last_turn.get(each.id, 0))
            self.last_turn[row.id], self.closed_until["routine"] = time.time(), time.time() + _ROUTINE_GAP
            self._send(row)
        else:
            return False
        return True

    def _ready(self) -> list[Outgoing]:
        """Return the rows that may go now. New messages keep their order in a channel; the rest have none."""
        ready, now = [], time.time()
        held: set[tuple[str, ...]] = set()
        for row in outbox.pending():
            is_upload, is_post = isinstance(row.content, Upload), _limit(row).startswith("post")
            channel, thread = (row.channel,), (row.channel, row.thread)
            behind = (is_upload or is_post) and (channel in held or thread in held)
            if (
                is_upload == self.figures
                and not behind
                and now >= max(row.due, self.closed_until[_limit(row)])
            ):
                ready.append(row)
            if is_post:
                held.add(channel if row.attempts < _YIELD_AFTER else thread)
        return ready

    def _send(self, row: Outgoing) -> None:
        try:
            with calling():
                if isinstance(row.content, Upload):
                    uploading.upload(self.bot, row, row.content)
                elif isinstance(row.content, Activity):
                    posting.show_activity(self.bot, row, row.content)
                else:
                    posting.deliver(self.bot, row, row.content)
        except Throttled as throttled:
            self.closed_until[_limit(row)] = until = time.time() + throttled.seconds
            outbox.record(row, due=until)
        except Exception as error:
            _retry_or_give_up(row, error)
        else:
            outbox.settle(row)


def _retry_or_give_up(row: Outgoing, error: Exception) -> None:
    known = isinstance(error, SlackFailure)
    reason, what = str(error) if known else type(error).__name__, f"{row.slot} of {row.subject}"
    if not known:
        log_fault(f"Could not send {what}", error)
    hopeless = isinstance(error, Rejected) and reason not in _MENDABLE
    if not hopeless and row.attempts < (_GIVE_UP_AFTER if known else _YIELD_AFTER):
        log.warning("Could not send %s (%s); trying again", what, reason)
        wait = min(0.5 * 2 ** min(row.attempts, 10), _LONGEST_WAIT)
        outbox.record(row, attempts=row.attempts + 1, due=time.time() + wait)
        return
    log.error("Gave up sending %s to %s (%s)", what, row.channel, reason)
    if isinstance(row.content, Upload):
        uploading.explain_absence(row, row.content, reason)
    outbox.settle(row, failure=reason)


def _limit(row: Outgoing) -> str:
    """Return which rate limit applies. Slack limits posts per channel, and other methods per workspace."""
    if isinstance(row.content, Upload):
        return "upload"
    if isinstance(row.content, Activity):
        return "status"
    return "ephemeral" if row.content.only_for else "update" if row.slack_id else f"post {row.channel}"


def _is_routine(row: Outgoing) -> bool:
    return isinstance(row.content, Message) and row.content.routine and bool(row.slack_id)
