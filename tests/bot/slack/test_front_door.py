"""The real app without a worker: tests move the runs along themselves, so every state can be held still."""

import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from sqlmodel import select

from nissl.agents import desk
from nissl.agents.inputs import sources
from nissl.agents.settings import settings
from nissl.agents.store.database import reading
from nissl.agents.store.records import Audience, Status
from nissl.agents.values.answers import Answer, Part
from nissl.agents.values.plans import Plan, Step
from nissl.bot.slack import api, connected
from nissl.bot.slack.receiving import attachments, inbox
from nissl.bot.slack.sending import sender
from nissl.bot.slack.tables import Incoming, Watch
from nissl.errors import SetupError
from nissl.findings import Reported, Statement
from tests.bot.slack.conftest import (
    APPROVER,
    ASKER,
    BYSTANDER,
    GUEST,
    OUTSIDER,
    PROFILE,
    Talk,
    settle,
    workspace,
)


@pytest.fixture(scope="module")
def slack(tmp_path_factory):
    with (
        workspace(tmp_path_factory.mktemp("home"), retry_delays=(0, 0, 0), ack_timeout=2) as slack,
        connected(),
    ):
        yield slack


@pytest.fixture(scope="module", autouse=True)
def clock():
    """The sender's clock runs ten times as fast, and a test can put it forward."""
    clock = SimpleNamespace(ahead=0, time=lambda: 10 * time.monotonic() + clock.ahead)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sender, "time", clock)
        yield clock


@pytest.fixture(autouse=True)
def quiet(slack):
    """A fault that a test injects must meet that test's own calls."""
    yield
    settle(slack)
    assert not slack.api.faults


def stored(channel):
    with reading() as session:
        return list(session.exec(select(Incoming).where(Incoming.channel == channel)))


def running(slack):
    talk = Talk(slack, "count people")
    slack.click(ASKER, talk.planned(), "Approve all")
    talk.sees("Queued")
    settle(slack)
    return talk


def finish(talk, *more, status=Status.FINISHED):
    folder = Path("runs", talk.runs[0].id)
    (settings().home / folder / "output").mkdir(parents=True)
    (settings().home / folder / "output" / "a.png").write_bytes(b"\x89PNG picture")
    result = Reported(statement=Statement(verdict="Yes.", text="There are many."), figures=["a.png"])
    parts = [Part(number=1, title="Count", recipe="count", folder=folder, result=result), *more]
    talk.becomes(status=status, answer=Answer(parts=parts))
    talk.sees("There are many.")
    settle(talk.slack)


def test_a_second_bot_on_this_home_is_refused():
    with pytest.raises(SetupError, match="Another `nissl serve`"), connected():
        pass


@pytest.mark.parametrize("text", ["", "Help?"])
def test_an_empty_mention_gets_examples(slack, text):
    talk = Talk(slack, text)
    talk.sees("decode left vs right during the delay")
    assert not talk.runs


def test_a_duplicated_event_starts_one_run_and_leaves_no_text_behind(slack):
    talk = Talk(slack, "count people")
    talk.sees("On it.")
    slack.redeliver(talk.channel, talk.ts)
    slack.edit(talk.channel, talk.ts, f"{slack.mention} count mice")
    settle(slack)
    assert len(talk.runs) == len(talk.messages) == 1
    assert [entry.event for entry in stored(talk.channel)] == [None]


def test_talk_that_does_not_concern_nissl_is_not_stored(slack):
    talk = Talk(slack, "count people")
    other = slack.say(ASKER, talk.channel, "coffee?")
    slack.say(BYSTANDER, talk.channel, "yes", thread=other)
    slack.say(slack.add_user("UOTHERBOT", bot=True), talk.channel, f"{slack.mention} hello")
    talk.say(f"<@{BYSTANDER}> correct trials only?")
    settle(slack)
    assert len(stored(talk.channel)) == 1


@pytest.mark.parametrize(("user", "reason"), [(GUEST, "guests"), (OUTSIDER, "own workspace")])
def test_guests_and_outsiders_get_a_private_note(slack, user, reason):
    asked = Talk(slack, "count people", user=user)
    assert reason in asked.note(user).visible_text and asked.note(user).thread_ts is None
    assert not asked.runs and not asked.messages

    talk = Talk(slack, "count people")
    card = talk.planned()
    talk.say("patients only", user=user)
    for button in ("Approve all", "Edit", "Cancel"):
        slack.click(user, card, button)
    slack.wait_for(lambda: sum(note.channel == talk.channel for note in slack.ephemerals) >= 3)
    settle(slack)
    notes = [note.visible_text for note in slack.ephemerals if note.channel == talk.channel]
    assert len(notes) == 3 and all(reason in note for note in notes)
    assert [run.status for run in talk.runs] == [Status.AWAITING_APPROVAL]


@pytest.mark.parametrize(
    ("user", "named", "is_member"),
    [("WNONE", "", True), ("WOTHER", "TOTHER", True), ("WNEVER", "", False), ("WLEFT", "ours", False)],
)
def test_on_enterprise_grid_the_list_of_workspaces_decides(slack, user, named, is_member):
    teams = ["TOTHER", slack.team] if is_member else ["TOTHER"]
    slack.add_user(user, team=slack.team if named == "ours" else named, grid_teams=teams)
    talk = Talk(slack, "count people", user=user)
    if is_member:
        assert slack.wait_for(lambda: talk.runs)[0].asker == user
    else:
        assert "own workspace" in talk.note(user).visible_text and not talk.runs


def test_an_allowed_outsider_can_attach_a_file(slack, configure):
    configure(NISSL_ALLOW_OUTSIDERS=1)
    talk = Talk(slack, "count people", user=OUTSIDER, files={"people.csv": b"age\n61\n"})
    assert Path(slack.wait_for(lambda: talk.runs)[0].source).read_bytes() == b"age\n61\n"


def test_doubt_about_a_person_or_a_channel_fails_closed(slack, monkeypatch):
    monkeypatch.setattr(api, "PAUSES", (0, 0))
    slack.fail_next("users.info", status=503, times=2)
    talk = Talk(slack, "count people")
    slack.wait_for(lambda: talk.runs)

    slack.fail_next("users.info", status=503, times=3)
    talk = Talk(slack, "count people")
    assert "did nothing" in talk.note(ASKER).visible_text and not talk.runs

    slack.fail_next("conversations.info", error="channel_not_found")
    talk = Talk(slack, "count people")
    assert slack.wait_for(lambda: talk.runs)[0].audience == Audience.CONVERSATION


def test_a_bystander_gets_no_form_and_the_asker_can_edit_a_task(slack):
    talk = Talk(slack, "count people")
    card = talk.planned(Step(title="Count", task="Count the people"))
    assert "new code\nCount the people" in card.visible_text
    slack.click(BYSTANDER, card, "Edit")
    assert "Only the person who asked" in talk.note(BYSTANDER).visible_text and not slack.views

    slack.click(ASKER, card, "Edit")
    (form,) = slack.wait_for(lambda: slack.views)
    slack.submit(ASKER, form, {"1/task": "Count the mice"})
    talk.sees("Planning again")
    assert talk.runs[0].brief.base[0].task == "Count the mice"


def test_an_event_that_cannot_be_stored_is_not_acknowledged(slack, monkeypatch, caplog):
    store, failures = inbox.store, [OSError("disk full, writing 'a secret question'")]

    def failing(event):
        if failures:
            raise failures.pop()
        store(event)

    monkeypatch.setattr(inbox, "store", failing)
    talk = Talk(slack, "a secret question", "D")
    talk.sees("On it.")
    sent = [each for each in slack.envelopes if each.payload.get("event", {}).get("ts") == talk.ts]
    assert not sent[0].acked and len(sent) > 1
    assert "OSError" in caplog.text and "secret question" not in caplog.text


def test_a_slow_download_holds_up_only_its_own_thread(slack, monkeypatch):
    fetch, release = attachments.fetch, threading.Event()
    monkeypatch.setattr(attachments, "fetch", lambda *given: release.wait(30) and fetch(*given))
    slow = Talk(slack, "count people", files={"a.csv": b"1", "b.csv": b"2"})
    slow.say(f"{slack.mention} women only")
    slow.sees("On it. Fetching 2 files")
    Talk(slack, "count mice").planned()
    assert not slow.runs
    release.set()
    settle(slack)
    (run,) = slow.runs
    brief = run.brief
    assert (brief.unanswered, brief.words) == ("count people", "women only")
    assert sorted(file.name for file in Path(run.source).iterdir()) == ["a.csv", "b.csv"]


def test_a_failed_download_replaces_the_receipt(slack):
    slack.fail_next("download", status=404)
    talk = Talk(slack, "count people", files={"a.csv": b"1"})
    talk.sees("Slack would not hand over a.csv (HTTP 404)")
    assert len(talk.messages) == 1 and not talk.runs


def test_a_poison_entry_is_given_up_and_blocks_nothing(slack, monkeypatch):
    ask = desk.ask
    monkeypatch.setattr(inbox, "ATTEMPTS", 1)
    monkeypatch.setattr(desk, "ask", lambda text, *rest: 1 / 0 if text == "poison" else ask(text, *rest))
    talk = Talk(slack, "poison")
    talk.say(f"{slack.mention} count people")
    talk.sees("a fault of its own")
    assert slack.wait_for(lambda: talk.runs)[0].question == "count people"


def test_progress_is_one_message_and_cancel_stops_the_run(slack):
    talk = running(slack)
    for percent in range(1, 41):
        talk.becomes(progress=percent / 100, activity="Counting")
    bar = talk.sees("▰▰▰▰▱▱▱▱▱▱ 40% · Counting")
    assert len(talk.messages) == 2 and bar.edits < 40
    slack.click(ASKER, bar, "Cancel")
    assert not talk.sees("There is no result.").buttons
    assert f"Approved by <@{ASKER}>" in talk.messages[0].visible_text
    with reading() as session:
        assert session.get(Watch, talk.runs[0].id) is None


def test_a_failed_run_still_shows_its_finished_steps(slack):
    talk = running(slack)
    failed = Part(number=2, title="Plot", recipe="plot", folder=Path(), failure="It ran out of memory.")
    finish(talk, failed, status=Status.FAILED)
    talk.sees("*Step 2: Failed.* It ran out of memory.")


def test_a_rate_limit_is_waited_out_while_other_channels_go_on(slack, clock):
    slack.fail_next("chat.postMessage", status=429, retry_after=9000)
    limited = Talk(slack, "help")
    slack.wait_for(lambda: not slack.api.faults)
    limited.say(f"{slack.mention} count people")
    Talk(slack, "help").sees("Ask me")
    assert slack.wait_for(lambda: limited.runs) and not limited.messages
    clock.ahead += 9000
    limited.sees("On it.")
    _, first, _ = [
        call for call in slack.calls if call.args.get("thread_ts") == limited.ts and "text" in call.args
    ]
    assert first.args["text"].startswith("Ask me")
    assert first.args["unfurl_links"] is False and len(limited.messages) == 2


@pytest.mark.parametrize(
    ("method", "fault"),
    [
        ("chat.postMessage", {"drop": True}),
        ("chat.postMessage", {"status": 503}),
        ("upload", {"status": 500}),
        ("files.completeUploadExternal", {"drop": True}),
        ("files.completeUploadExternal", {"status": 503}),
    ],
)
def test_a_failure_in_mid_send_neither_loses_nor_doubles(slack, method, fault):
    talk = running(slack)
    slack.fail_next(method, **fault)
    finish(talk)
    assert len(slack.wait_for(lambda: talk.messages.files)) == 1
    assert len(talk.messages) == 4 and talk.messages[-1].files


def test_refused_blocks_fall_back_to_plain_text(slack, caplog):
    talk = running(slack)
    slack.fail_next("chat.postMessage", error="invalid_blocks", times=2)
    finish(talk)
    answer = talk.sees("There are many.")
    assert not answer.blocks and PROFILE.name in answer.text and "refused the layout" in caplog.text


def test_a_permanent_error_is_logged_and_given_up(slack, caplog):
    slack.fail_next("chat.postMessage", error="is_archived")
    talk = Talk(slack, "help")
    settle(slack)
    assert not talk.messages and "Gave up" in caplog.text and "is_archived" in caplog.text


def test_disabled_uploads_are_explained(slack, monkeypatch):
    monkeypatch.setattr(slack.methods, "uploads", False)
    talk = running(slack)
    finish(talk)
    talk.sees("file uploads are turned off")


def uploads(talk, count):
    talk.slack.wait_for(lambda: len(talk.messages.files) >= count)
    settle(talk.slack)
    return {file.name: file.content for file in talk.messages.files}


def test_any_member_gets_the_report_once_and_a_note_if_a_file_is_gone(slack):
    talk = running(slack)
    finish(talk)
    run, answer = talk.runs[0], talk.sees("There are many.")
    (run.folder / "report.pdf").write_bytes(b"%PDF report")
    slack.click(GUEST, answer, "Report")
    assert "guests" in talk.note(GUEST).visible_text
    for user in (BYSTANDER, BYSTANDER, APPROVER):
        slack.click(user, answer, "Report")
    assert uploads(talk, 2)[f"{run.id}-report.pdf"] == b"%PDF report"

    slack.click(ASKER, answer, "Notebook")
    assert "is gone" in talk.note(ASKER).visible_text
    slack.click(ASKER, answer, "Report")
    settle(slack)
    assert "already in this thread" in talk.note(ASKER).visible_text and len(talk.messages.files) == 2


def test_an_upload_that_failed_can_be_asked_for_again(slack):
    talk = running(slack)
    finish(talk)
    run, answer = talk.runs[0], talk.sees("There are many.")
    (run.folder / "notebook.ipynb").write_text("{}")
    slack.fail_next("files.getUploadURLExternal", error="file_uploads_disabled")
    slack.click(ASKER, answer, "Notebook")
    talk.sees("could not upload the notebook")
    settle(slack)
    slack.click(ASKER, answer, "Notebook")
    assert uploads(talk, 2)[f"{run.id}-notebook.ipynb"] == b"{}"


def test_a_plan_with_branches_posts_its_report_unasked(slack):
    talk = running(slack)
    run = talk.becomes(plan=Plan(steps=[Step(title="Count", branch=1)], branches=["How many?"]))
    run.folder.mkdir(parents=True)
    (run.folder / "report.pdf").write_bytes(b"%PDF report")
    finish(talk)
    assert list(uploads(talk, 2)) == ["a.png", f"{run.id}-report.pdf"]


@pytest.mark.parametrize(
    ("names", "data"),
    [
        (["check.py", "paper.PDF", "notes.txt"], []),
        (["people.txt"], ["people.txt"]),
        (["people.csv", "check.py"], ["people.csv"]),
        (["a.csv", "b.csv", "notes.txt", "notes.md"], ["a.csv", "b.csv"]),
    ],
)
def test_scripts_and_documents_are_kept_but_are_not_the_source(slack, names, data):
    talk = Talk(slack, "count people", files=dict.fromkeys(names, b"x"))
    source = slack.wait_for(lambda: talk.runs)[0].source
    inside = [] if not source else Path(source).iterdir() if len(data) > 1 else [Path(source)]
    assert sorted(file.name for file in inside) == data
    kept = sources.uploads_folder(talk.channel, talk.ts).glob("*/*")
    assert set(names) - set(data) <= {file.name for file in kept}


def test_a_script_sent_into_a_thread_needs_no_mention(slack):
    talk = Talk(slack, "count people", files={"people.csv": b"age\n61\n"})
    talk.planned()
    talk.say("what about this", files={"check.py": b"print(1)"})
    slack.wait_for(lambda: talk.runs[0].version == 2)
    assert Path(talk.runs[0].source).name == "people.csv"
