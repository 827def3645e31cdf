import itertools
from contextlib import contextmanager

import pytest

from nissl.agents.store import runs
from nissl.agents.store.records import Status
from nissl.agents.values.plans import Plan, Step
from nissl.bot.slack.receiving import inbox
from nissl.bot.slack.sending import outbox
from nissl.profile import Profile
from tests.conftest import forget_settings
from tests.standins.slack import Slack
from tests.standins.slack.blocks import UNSUPPORTED

ASKER, APPROVER, BYSTANDER, GUEST, OUTSIDER = "UANA", "UPI", "UBEN", "UGUEST", "UOUT"
PROFILE = Profile(kind="eeg", name="pilot")
_channels = itertools.count(1)


@contextmanager
def workspace(home, roots=(), **options):
    """A Slack on loopback, and settings that point at it. On leaving, it must have seen no limit broken."""
    with Slack(**{"rate_limits": False} | options) as slack, pytest.MonkeyPatch.context() as patch:
        slack.add_user(GUEST, guest=True)
        slack.add_user(OUTSIDER, team="TOTHER")
        variables = {
            "NISSL_HOME": home,
            "NISSL_DATA_ROOTS": ",".join(map(str, roots)),
            "NISSL_APPROVERS": APPROVER,
            "NISSL_SLACK_API_URL": slack.api_url,
            "SLACK_BOT_TOKEN": slack.bot_token,
            "SLACK_APP_TOKEN": slack.app_token,
        }
        for name, value in variables.items():
            patch.setenv(name, str(value))
        forget_settings()
        try:
            yield slack
        finally:
            forget_settings()
        broken = {"invalid_blocks", "invalid_arguments", "msg_blocks_too_long", "msg_too_long", "no_text"}
        broken |= {"alt_txt_too_large", "invalid_thread_ts", "thread_ts_required"}
        assert [
            each for each in slack.rejected if each.error in broken and UNSUPPORTED not in each.detail
        ] == []


class Talk:
    """One thread, in a channel of its own. `kind` is C for public, G for private and D for a DM."""

    def __init__(self, slack, text, kind="C", user=ASKER, files=None):
        self.slack, self.channel = slack, f"{kind}{next(_channels)}"
        self.ts = slack.say(
            user, self.channel, text if kind == "D" else f"{slack.mention} {text}", files=files
        )

    @property
    def messages(self):
        return self.slack.thread(self.channel, self.ts).from_bot

    @property
    def runs(self):
        return runs.in_thread(self.channel, self.ts)

    @property
    def is_working(self):
        return self.slack.is_working(self.channel, self.ts)

    def say(self, text, user=ASKER, files=None):
        return self.slack.say(user, self.channel, text, thread=self.ts, files=files)

    def sees(self, text, timeout=60):
        """The newest of the bot's messages with this text, once there is one."""
        return self._newest(lambda message: text in message.visible_text, timeout)

    def card(self, version=1, button="Approve all"):
        def offers(message):
            return message.buttons.get(button, {}).get("value", "//").split("/")[1] == str(version)

        return self._newest(offers, 60)

    def note(self, user):
        def notes():
            return [
                each
                for each in self.slack.ephemerals
                if (each.channel, each.only_for) == (self.channel, user)
            ]

        return self.slack.wait_for(notes)[-1]

    def becomes(self, **fields):
        """Change the thread's run as a worker would."""
        with runs.changing(self.slack.wait_for(lambda: self.runs)[-1].id) as run:
            run.sqlmodel_update(fields)
        return run

    def planned(self, *steps):
        steps = list(steps) or [Step(title="Count", task="Count the people")]
        run = self.becomes(status=Status.AWAITING_APPROVAL, profile=PROFILE, plan=Plan(steps=steps))
        return self.card(run.version)

    def _newest(self, fits, timeout):
        return self.slack.wait_for(lambda: [each for each in self.messages if fits(each)], timeout)[-1]


def settle(slack):
    """Wait until all that was said has been taken in, handled and answered."""
    slack.wait_for(lambda: not slack.socket.pending and not inbox.pending() and not outbox.pending(), 30)
