"""The emulator has no Socket Mode, so events are handed to the bot's code, which makes every call of its own."""

import json
import time
from dataclasses import replace
from pathlib import Path

import pytest
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from nissl.agents.store import runs
from nissl.agents.store.database import reading, writing
from nissl.agents.store.records import Audience, Status
from nissl.agents.values.answers import Answer, Part
from nissl.agents.values.plans import Plan, Step
from nissl.bot.slack import events, home, installation
from nissl.bot.slack.content import Figure
from nissl.bot.slack.receiving import handling, inbox, listeners
from nissl.bot.slack.receiving.history import HistoryReader
from nissl.bot.slack.sending import outbox, reconciler
from nissl.bot.slack.sending.sender import Sender
from nissl.bot.slack.views import notices
from nissl.findings import Reported
from tests.agents.conftest import wait_until
from tests.bot.slack.conftest import PROFILE
from tests.bot.slack.test_answers import ROWS, SAID
from tests.emulators.conftest import free_port, running

PERSON, CHANNEL, TOKEN = "U000000001", "C000000001", "xoxb-emulated"
PNG = b"\x89PNG" + bytes(range(256))


class Watched(WebClient):
    """The bot survives a refused call, so a test has to be told of one."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.answers, self.refused = {}, []

    def api_call(self, api_method, **options):
        try:
            self.answers[api_method] = super().api_call(api_method, **options)
        except SlackApiError as error:
            self.refused.append((api_method, str(error)))
            raise
        return self.answers[api_method]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("slack"), free_port()
    seed = {
        "strict_scopes": True,
        "users": [{"name": "nissl"}],
        "tokens": [
            {"token": TOKEN, "type": "bot", "user": "nissl", "scopes": installation.scopes()},
            {"token": "xoxp-person", "user": PERSON},
        ],
    }
    (folder / "seed.json").write_text(json.dumps({"slack": seed}))
    options = ["--service", "slack", "--seed", "seed.json", "--base-url", f"http://127.0.0.1:{port}"]
    with running(folder, port, "emulate", "start", *options) as address:
        yield f"{address}/api/"


@pytest.fixture(scope="module")
def person(url):
    client = WebClient("xoxp-person", base_url=url)

    def has_started():
        try:
            return client.users_list()["members"]
        except SlackApiError:
            return None

    (bot,) = (each["id"] for each in wait_until(has_started, 60) if each["name"] == "nissl")
    client.conversations_invite(channel=CHANNEL, users=bot)
    return client


@pytest.fixture(name="bot")
def connected_bot(url, person, request, configure, monkeypatch):
    request.getfixturevalue("home")
    configure(NISSL_SLACK_API_URL=url, SLACK_BOT_TOKEN=TOKEN, SLACK_APP_TOKEN="xapp-emulated")
    monkeypatch.setattr(Watched, "apps_connections_open", lambda *_, **__: None)
    monkeypatch.setattr(installation, "WebClient", Watched)
    bot = installation.verified()
    yield bot
    assert bot.client.refused == []


def flush(bot):
    reconciler.reconcile()
    while Sender(bot, figures=False).send_next() or Sender(bot, figures=True).send_next():
        pass
    # The emulator answers a status with HTTP 404, which counts as an outage.
    assert [row for row in outbox.pending() if not (bot.is_agent and row.slot == "status")] == []


def mention(bot, person, text="count the people", thread=None, **fields):
    message = person.chat_postMessage(channel=CHANNEL, text=f"<@{bot.user}> {text}", thread_ts=thread)[
        "message"
    ]
    return events.said(message | {"channel": CHANNEL} | fields, bot.user)


def replies(person, said):
    return person.conversations_replies(channel=CHANNEL, ts=said.thread)["messages"][1:]


def planned(bot, said):
    handling.handle(bot, said)
    flush(bot)
    with runs.changing(runs.in_thread(CHANNEL, said.thread)[0].id) as run:
        run.status, run.profile = Status.AWAITING_APPROVAL, PROFILE
        run.plan = Plan(steps=[Step(title="Count", task="Count the people"), Step(recipe="band_power")])
    flush(bot)
    return run


def click(run, action, key):
    where = {"user": PERSON, "channel": CHANNEL, "thread": run.thread}
    return events.Clicked(key=key, action=action, run_id=run.id, version=run.version, number=0, **where)


def put(bot, thread, content):
    with writing() as session:
        outbox.put(session, "subject", CHANNEL, thread, {"slot": content})
    flush(bot)
    with reading() as session:
        return outbox.about(session, "subject")["slot"]


def test_a_question_becomes_a_card_and_a_second_click_a_private_note(bot, person):
    said = mention(bot, person)
    run = planned(bot, said)
    (card,) = replies(person, said)
    assert run.audience == Audience.WORKSPACE
    assert card["user"] == bot.user and "Approve all" in json.dumps(card["blocks"])
    for key in ("first", "second"):
        handling.handle(bot, click(run, "approve", key))
    flush(bot)
    assert "Queued" in json.dumps(replies(person, said))
    assert {"chat.update", "chat.postEphemeral"} <= bot.client.answers.keys()


def test_an_answer_has_its_table_and_a_wrong_is_asked_about(bot, person):
    said = mention(bot, person)
    run = planned(bot, said)
    handling.handle(bot, click(run, "approve", "approve"))
    result = Reported(statement=SAID, statistics=ROWS)
    with runs.changing(run.id) as row:
        row.status = Status.FINISHED
        row.answer = Answer(
            parts=[Part(number=1, title="Count", recipe="count", folder=Path(), result=result)]
        )
    flush(bot)
    handling.handle(bot, click(run, "rate", "wrong"))
    flush(bot)
    _, _, answer, table, question = replies(person, said)
    assert answer["blocks"][-1]["type"] == "context_actions" and "Marked wrong" in json.dumps(
        answer["blocks"]
    )
    assert table["blocks"][1]["type"] == "table" and question["text"].startswith("What was wrong")


def test_a_slack_without_statuses_refuses_one_and_loses_no_card(bot, person):
    said = mention(bot, person)
    planned(replace(bot, is_agent=True), said)
    assert {method for method, _ in bot.client.refused} == {"agents.sessions.setStatus"}
    assert len(replies(person, said)) == 1
    bot.client.refused.clear()


def test_the_edit_form_and_the_app_home_open(bot, person):
    run = planned(bot, mention(bot, person))
    trigger = bot.client.api_call("views.generateTriggerId", params={"user_id": PERSON})["trigger_id"]
    listeners._open_form(bot, click(run, "edit", "edit"), trigger)
    assert bot.client.answers["views.open"]["view"]["private_metadata"] == f"{run.id}/1"
    home.visit(PERSON)
    home.publish_next(bot)
    assert "count the people" in json.dumps(bot.client.answers["views.publish"]["view"])


@pytest.mark.parametrize("in_thread", [True, False])
def test_a_post_in_doubt_is_found_and_not_made_again(bot, person, in_thread):
    row = put(bot, mention(bot, person).thread if in_thread else "", notices.plain("Once."))
    posted = row.slack_id
    outbox.record(row, slack_id="", in_doubt=True, pending=True)
    assert put(bot, row.thread, row.content).slack_id == posted


def test_a_figure_is_shared_once_and_can_be_deleted(bot, person, tmp_path):
    (tmp_path / "home").mkdir(exist_ok=True)
    (tmp_path / "home/figure.png").write_bytes(PNG)
    said, figure = mention(bot, person), Figure(path=Path("figure.png"), title="Ages", alt_text="A histogram")
    row = put(bot, said.thread, figure)
    outbox.record(row, pending=True)
    flush(bot)
    shared = [(file["id"], file["size"]) for message in replies(person, said) for file in message["files"]]
    assert shared == [(row.slack_id, len(PNG))]
    put(bot, said.thread, figure.model_copy(update={"removed": True}))
    with pytest.raises(SlackApiError, match=r"file_not_found|file_deleted"):
        person.files_info(file=row.slack_id)


def test_an_attachment_arrives_byte_for_byte(bot, person):
    table = b"id,age\n1,30\n"
    file = person.files_upload_v2(channel=CHANNEL, filename="ages.csv", content=table)["file"]
    said = mention(bot, person, files=[{"id": file["id"], "file_access": "check_file_info"}])
    assert Path(planned(bot, said).source).read_bytes() == table


def test_a_question_that_a_reply_overtook_is_read_from_the_thread(bot, person):
    history = HistoryReader(bot, lambda: "socket")
    # The emulator's timestamps have a counter where the fraction of a second belongs.
    history.began = time.time() - 5
    question = mention(bot, person)
    assert not inbox.pending()
    history.fill_in(mention(bot, person, "alpha only", question.thread))
    assert question.key in [entry.key for entry in inbox.pending()]
