"""Slack's own status in a thread, and its stop button. Tests move the runs along themselves."""

import pytest

from nissl.agents.store.records import Status
from nissl.agents.values.answers import Answer
from nissl.bot.slack import connected, installation
from nissl.recipes.reading import Clarification
from tests.bot.slack.conftest import ASKER, BYSTANDER, Talk, settle, workspace

METHOD = "agents.sessions.setStatus"


@pytest.fixture
def slack(tmp_path):
    with workspace(tmp_path, scopes=installation.scopes(as_agent=True)) as slack:
        yield slack


def at_work(slack):
    talk = Talk(slack, "count people")
    slack.wait_for(lambda: talk.messages and talk.is_working)
    return talk


def test_every_ending_and_every_wait_clears_it(slack):
    endings = {
        Status.FINISHED: {"answer": Answer(parts=[], remarks=["Nine."])},
        Status.NEEDS_INPUT: {"clarification": Clarification(question="Which?")},
        Status.FAILED: {"failure": "No such data."},
        Status.CANCELLED: {"decided_by": ASKER},
        Status.PAUSED: {},
    }
    with connected():
        for ending, fields in endings.items():
            talk = at_work(slack)
            talk.becomes(status=ending, **fields)
            slack.wait_for(lambda talk=talk: not talk.is_working)


def test_it_comes_back_with_approval_and_stop_cancels_for_those_who_may(slack):
    with connected():
        talk = at_work(slack)
        card = talk.planned()
        slack.wait_for(lambda: not talk.is_working)
        slack.click(ASKER, card, "Approve all")
        slack.wait_for(lambda: talk.is_working)
        talk.say(f"{slack.mention} what did this cost")
        slack.wait_for(lambda: len(talk.runs) == 2)
        talk.becomes(status=Status.FINISHED, answer=Answer(parts=[], remarks=["Nothing."]))
        talk.sees("Nothing.")

        slack.stop(BYSTANDER, talk.channel, talk.ts)
        assert "Only the person who asked" in talk.note(BYSTANDER).visible_text and talk.is_working
        slack.stop(ASKER, talk.channel, talk.ts)
        talk.sees("There is no result.")
        slack.wait_for(lambda: not talk.is_working)


def test_its_clearing_outlasts_a_restart_and_slacks_faults(slack):
    with connected():
        talk = at_work(slack)
    talk.becomes(status=Status.FAILED, failure="No such data.")
    slack.fail_next(METHOD, status=503)
    slack.fail_next(METHOD, status=429)
    with connected():
        talk.sees("No such data.")
        slack.wait_for(lambda: not talk.is_working)
    assert not slack.api.faults


@pytest.mark.parametrize("is_agent", [True, False])
def test_without_it_the_cards_are_the_same(slack, is_agent):
    slack.api.scopes[:], slack.methods.new_features = installation.scopes(is_agent), False
    with connected():
        talk = Talk(slack, "count people")
        talk.sees("On it.")
        talk.planned()
        settle(slack)
    assert len(talk.messages) == 1 and not slack.ephemerals
    assert any(call.method == METHOD for call in slack.calls) == is_agent
