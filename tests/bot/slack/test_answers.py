"""What comes with an answer, in a workspace with Slack's newer blocks and in one without."""

from pathlib import Path

import pytest

from nissl.agents.learning import ratings
from nissl.agents.settings import settings
from nissl.agents.store.records import Status
from nissl.agents.values.answers import Answer, Drawn, Part
from nissl.bot.digest import news
from nissl.bot.slack import connected
from nissl.findings import Finding, Reported, Robustness, Statement, StatisticsRow
from tests.bot.slack.conftest import ASKER, BYSTANDER, GUEST, PROFILE, Talk, settle, workspace
from tests.standins.slack.blocks import texts

LEGEND = "Each dot is a mouse, and bars are means & 95% intervals. Welch's t, p < 0.001."
ROWS = [
    StatisticsRow(
        name="genotype × day", symbol="F", statistic=17.666, degrees_of_freedom=(2.61, 56), p=2e-9, n=15
    ),
    StatisticsRow(
        name="<!channel> − WT", value=-1.5, interval=(-2, -1), p=1 / 1001, p_is_bound=True, test="a <b>"
    ),
]
SAID = Statement(verdict="Yes.", text="There are many.")


@pytest.fixture(scope="module")
def connection(tmp_path_factory):
    with workspace(tmp_path_factory.mktemp("home")) as slack, connected():
        yield slack


@pytest.fixture
def slack(connection):
    connection.methods.new_features = True
    yield connection
    settle(connection)
    assert not connection.api.faults


either_workspace = pytest.mark.parametrize("is_new", [True, False], ids=["new blocks", "classic blocks"])


def pictures(folder, *names):
    (settings().home / folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        (settings().home / folder / name).write_bytes(b"\x89PNG " + name.encode())


def answered(slack, fault=None, **reported):
    talk = Talk(slack, "count people")
    slack.click(ASKER, talk.planned(), "Approve all")
    talk.sees("Queued")
    settle(slack)
    folder = Path("runs", talk.runs[0].id)
    pictures(folder / "output", "a.png", "curve.png")
    part = Part(
        number=1, title="Count", recipe="count", folder=folder, result=Reported(statement=SAID, **reported)
    )
    if fault:
        slack.fail_next("chat.postMessage", **fault)
    talk.becomes(status=Status.FINISHED, answer=Answer(parts=[part]))
    talk.sees(SAID.text)
    settle(slack)
    return talk


def press(talk, label, user=ASKER):
    talk.slack.click(user, talk.sees(SAID.text), label)
    settle(talk.slack)


def kinds(message):
    return [block["type"] for block in message.blocks]


@either_workspace
def test_right_is_shown_on_the_answer_and_brings_no_message(slack, is_new):
    slack.methods.new_features = is_new
    talk = answered(slack)
    assert kinds(talk.sees(SAID.text))[-1] == ("context_actions" if is_new else "actions")
    for user in (ASKER, BYSTANDER, ASKER, GUEST):
        press(talk, "Right", user)
    answer = talk.sees(f"Marked right by <@{ASKER}> and <@{BYSTANDER}>.")
    assert list(answer.buttons) == ["Report", "Notebook", "Right", "Wrong"] and len(talk.messages) == 3
    assert len(talk.runs[0].answer.ratings) == 2 and "guests" in talk.note(GUEST).visible_text


@either_workspace
def test_wrong_asks_once_and_only_that_persons_next_message_answers(slack, is_new):
    slack.methods.new_features = is_new
    talk = answered(slack)
    press(talk, "Wrong", BYSTANDER)
    press(talk, "Wrong", BYSTANDER)
    talk.sees(f"<@{BYSTANDER}>, what was wrong")
    assert talk.sees(f"Marked wrong by <@{BYSTANDER}>") and len(talk.messages) == 4
    assert "marked wrong" in news.item(talk.runs[0]).flags

    talk.say("hm, looks fine to me")
    talk.say("only the patients should count", user=BYSTANDER)
    settle(slack)
    talk.say("and lunch is at noon", user=BYSTANDER)
    settle(slack)
    first, second = talk.runs
    assert (second.parent_id, second.asker) == (first.id, BYSTANDER)
    assert (second.version, second.question) == (1, "only the patients should count")


def test_the_reason_goes_to_the_answer_that_was_marked(slack):
    talk = answered(slack)
    talk.say(f"{slack.mention} only the women")
    slack.wait_for(lambda: len(talk.runs) == 2)
    talk.becomes(status=Status.FAILED, failure="There are none.")
    press(talk, "Wrong")
    talk.say("only the patients should count")
    settle(slack)
    first, _, third = talk.runs
    assert third.parent_id == first.id


def test_a_withdrawn_or_old_mark_waits_for_nothing(slack, monkeypatch):
    talk = answered(slack)
    press(talk, "Wrong", BYSTANDER)
    press(talk, "Right", BYSTANDER)
    talk.sees("has since marked")
    talk.say("only the patients should count", user=BYSTANDER)
    settle(slack)
    assert "wrong" not in talk.messages.visible_text and not talk.runs[0].answer.is_disputed

    monkeypatch.setattr(ratings, "REASON_SECONDS", 0)
    press(talk, "Wrong", BYSTANDER)
    talk.say("only the patients should count", user=BYSTANDER)
    settle(slack)
    assert len(talk.runs) == 1


def test_an_answer_that_needed_no_plan_can_be_marked_too(slack):
    talk = Talk(slack, "how many people?")
    counted = Answer(parts=[], remarks=[SAID.text], looked_up=[Finding(name="people", value=9)])
    talk.becomes(status=Status.FINISHED, profile=PROFILE, answer=counted)
    press(talk, "Wrong")
    assert talk.sees("what was wrong") and talk.sees("Marked wrong by") and len(talk.messages) == 2


@pytest.mark.parametrize(
    ("is_new", "fault", "last"),
    [
        (True, {"drop": True}, "context_actions"),
        (True, {"error": "feature_not_enabled"}, "actions"),
        (True, {"error": "internal_error", "times": 2}, "actions"),
        (False, {"drop": True, "times": 2}, "actions"),
    ],
)
def test_no_fault_on_the_way_to_classic_blocks_loses_or_doubles_the_answer(slack, is_new, fault, last):
    slack.methods.new_features = is_new
    talk = answered(slack, fault)
    assert len(talk.messages) == 3 and kinds(talk.sees(SAID.text))[-1] == last


@either_workspace
def test_several_tests_come_as_one_table_between_the_answer_and_its_figure(slack, is_new):
    slack.methods.new_features = is_new
    talk = answered(slack, statistics=ROWS, figures=["a.png"])
    slack.wait_for(lambda: talk.messages.files)
    _, _, _, shown, figure = talk.messages
    assert figure.files and kinds(shown) == ["section", "table" if is_new else "rich_text", "context"]
    if is_new:
        assert [texts(row) for row in shown.blocks[1]["rows"]] == [
            ["Result", "Estimate", "95% interval", "Statistic", "p", "n"],
            ["genotype × day", "–", "–", "F(2.6, 56) = 17.7", "< 0.0001", "15"],
            ["<!channel> − WT", "−1.50", "−2.00 to −1.00", "–", "< 0.001", "–"],
        ]
    else:
        assert texts(shown.blocks[1])[0].splitlines() == [
            "Result           Estimate  95% interval    Statistic          p         n",
            "genotype × day   –         –               F(2.6, 56) = 17.7  < 0.0001  15",
            "<!channel> − WT  −1.50     −2.00 to −1.00  –                  < 0.001   –",
        ]
    assert texts(shown.blocks[2]) == ["By a &lt;b&gt;."]


@pytest.mark.parametrize("is_fragile", [True, False])
def test_figures_have_their_legends_as_alt_text_and_a_fragile_result_its_curve(slack, is_fragile):
    checked = Robustness(sentence="It was checked.", is_fragile=is_fragile, figure="curve.png")
    legends = {"a.png": LEGEND, "curve.png": "Each dot is a variant."}
    talk = answered(slack, figures=["a.png"], legends=legends, robustness=checked)
    slack.wait_for(lambda: len(talk.messages.files) > is_fragile)
    shown = {file.name: file.alt_text for file in talk.messages.files}
    assert shown == {"a.png": LEGEND} | (
        {"curve.png": "Each dot is a variant. It was checked."} if is_fragile else {}
    )


def test_an_errand_posts_what_it_drew_and_hands_over(slack):
    talk, folder = Talk(slack, "count people"), Path("runs/errand")
    pictures(folder, "blue.png", "paper.zip")
    drawn = Drawn(path=folder / "blue.png", title="<!channel>", legend=LEGEND * 40, sources=[])
    found = Answer(parts=[], remarks=["Redrawn."], drawn=[drawn], files=[folder / "paper.zip"])
    talk.becomes(status=Status.FINISHED, answer=found)
    figure, bundle = slack.wait_for(lambda: talk.messages.files[1:] and talk.messages.files)
    assert (figure.title, bundle.name) == ("&lt;!channel&gt;", "paper.zip")
    assert figure.alt_text.startswith(LEGEND) and not talk.sees("Redrawn.").buttons
