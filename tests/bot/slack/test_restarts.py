import subprocess
from contextlib import contextmanager

import pytest

from nissl.agents.store.records import Status
from nissl.bot.slack import connected
from nissl.bot.slack.receiving import handling, inbox
from nissl.bot.slack.sending import outbox
from tests.agents.conftest import started
from tests.bot.slack.conftest import ASKER, Talk, settle, workspace

pytestmark = pytest.mark.slow


@contextmanager
def serving(log):
    with log.open("a") as file, started("serve", stdout=file, stderr=subprocess.STDOUT) as process:
        yield process


def test_what_was_acknowledged_or_half_sent_is_finished_after_a_restart(tmp_path, monkeypatch):
    with workspace(tmp_path, page_size=2) as slack:
        with monkeypatch.context() as patch:
            patch.setattr(handling, "handle", lambda *_: 1 / 0)
            patch.setattr(inbox, "ATTEMPTS", 100)
            with connected():
                talk = Talk(slack, "count people", "D")
                slack.wait_for(lambda: slack.acks)
                assert inbox.pending()[0].event["text"] == "count people"
        assert not talk.runs

        with monkeypatch.context() as patch:
            patch.setattr(inbox, "ATTEMPTS", 100)
            for filler in ("one", "two"):
                slack.say(slack.add_user("UOTHERBOT", bot=True), talk.channel, filler, thread=talk.ts)
            slack.fail_next("chat.postMessage", drop=True)
            slack.fail_next("conversations.replies", status=503, times=100)
            with connected():
                talk.sees("On it.")
                slack.wait_for(lambda: talk.runs)
        assert outbox.pending()[0].in_doubt

        slack.api.faults.clear()
        with connected():
            talk.planned()
            settle(slack)
        assert len(talk.runs) == len(talk.messages) == 1


def test_killing_the_bot_in_mid_run_gives_one_answer(tmp_path, cohort):
    log = tmp_path / "serve.log"
    with workspace(tmp_path / "home", [cohort.parent], rate_limits=None) as slack:
        with serving(log):
            talk = Talk(slack, "Can resting EEG tell patients from controls in rest-study?")
            slack.click(ASKER, talk.card(), "Approve all")
            slack.wait_for(lambda: talk.runs[0].approved_at and talk.runs[0].activity != "Queued", 60)
        assert talk.runs[0].status == Status.RUNNING

        with serving(log) as process:
            slack.wait_for(lambda: talk.messages.files, 90)
            settle(slack)
            process.terminate()
            assert process.wait(30) == 0
        card, progress, answer, figure = talk.messages
        assert "Approved by" in card.visible_text and "Done" in progress.visible_text
        assert "balanced accuracy" in answer.visible_text and len(figure.files) == len(talk.runs) == 1
    written = log.read_text()
    assert not any(
        secret in written for secret in (slack.bot_token, slack.app_token, "resting EEG", "Traceback")
    )
    assert "will be unused" not in written
