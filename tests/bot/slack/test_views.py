"""Whatever the texts are, a view stays within Slack's limits, notifies nobody and loses nothing."""

import html
import re
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from nissl.agents.store.records import Audience, Run, Status
from nissl.agents.values.answers import Answer, Part
from nissl.agents.values.plans import Brief, Paper, Plan, Step
from nissl.bot.slack.views import blocks, cards, form, results, statistics, thread
from nissl.findings import Finding, Reported, Robustness, Statement, StatisticsRow
from nissl.profile import Profile
from nissl.recipes.reading import Clarification, OfferedChoice
from tests.agents.report.conftest import squeezed
from tests.bot.slack.conftest import PROFILE
from tests.standins.slack.blocks import check_message, check_view, texts, walk

WORDS = [
    "<!channel>",
    "<@UBOSS>",
    "<https://a.invalid|b>",
    "&",
    "&amp;",
    "@here",
    "🧠",
    "é",
    "word",
    " ",
    "\n",
]
SHORT = st.lists(st.sampled_from(WORDS), max_size=6).map("".join)
TEXT = st.builds(lambda text, times: text * times, SHORT, st.sampled_from([1, 1, 20, 300]))
TEXTS = st.lists(TEXT, max_size=3)
STEP = st.builds(
    Step,
    title=TEXT,
    recipe=st.sampled_from(["", "decode_trials"]),
    task=TEXT,
    unit=SHORT,
    details=TEXTS,
    target=SHORT,
    branch=st.integers(0, 4),
    check=st.booleans(),
)
PROFILES = st.builds(Profile, kind=st.just("eeg"), name=TEXT, warnings=TEXTS)
few = settings(max_examples=20)


def run_with(**fields):
    usual = {"question": "", "asker": "UANA", "decided_by": "UANA", "audience": Audience.WORKSPACE}
    return Run(**usual | {"brief": Brief(), "profile": PROFILE} | fields)


def read(messages):
    """Check the messages, and give what they say without white space."""
    shown = []
    for message in messages:
        check_message(message.blocks)
        assert 0 < len(message.text.encode()) <= 4000
        assert all(node["verbatim"] for node in walk(message.blocks) if node.get("type") == "mrkdwn")
        for text in [message.text, blocks.as_plain_text(message.blocks, 4000), *texts(message.blocks)]:
            assert not re.search("[<>&]", re.sub("&(amp|lt|gt);|<@UANA>", "", text))
        shown += texts(message.blocks)
    return squeezed(html.unescape("".join(shown)))


@few
@given(st.lists(STEP, min_size=1, max_size=12), TEXTS, PROFILES)
def test_any_plan_can_be_read_whole_and_edited(steps, warnings, profile):
    plan = Plan(
        steps=steps,
        warnings=warnings,
        changes=warnings,
        branches=warnings,
        objections=warnings,
        background=profile.name,
    )
    run = run_with(plan=plan, profile=profile, status=Status.AWAITING_APPROVAL)
    waiting = cards.plan(run)
    shown = read(waiting)
    assert all(squeezed(text) in shown for text in [*warnings, *(step.task for step in steps)])
    assert "Approve all" in texts(waiting[-1].blocks)
    read([cards.closed(card, cards.cancellation(run)) for card in waiting])
    check_view(form.modal(run))

    run.status, run.approved_at, run.decisions = (
        Status.RUNNING,
        1,
        dict.fromkeys(range(1, len(steps) + 1), True),
    )
    decided = cards.plan(run)
    read(decided)
    assert [len(card.blocks) for card in decided] == [len(card.blocks) for card in waiting]


@few
@given(st.lists(st.tuples(TEXT, TEXT, TEXTS), min_size=1, max_size=8), TEXT, PROFILES)
def test_any_answer_keeps_every_caveat(outcomes, reading, profile):
    parts = [
        Part(
            number=number,
            title=text,
            recipe="any",
            folder=Path(),
            result=Reported(statement=Statement(verdict=lead, text=text), caveats=caveats, figures=["a.png"]),
        )
        for number, (lead, text, caveats) in enumerate(outcomes, 1)
    ]
    answer = Answer(parts=parts, reading=reading, notes_on_data=profile.warnings)
    run = run_with(answer=answer, profile=profile, status=Status.RUNNING, activity=reading, failure=reading)
    shown = read(results.answer(run))
    assert all(squeezed(text) in shown for text in [reading, *answer.caveats, *answer.notes])
    assert all(len(figure.alt_text) <= 1000 for figure in results.figures(answer))
    read([results.progress(run), *cards.failure(run), *cards.planning(run)])


NUMBER = st.none() | st.floats(allow_nan=False, allow_infinity=False)
ROW = st.builds(
    StatisticsRow,
    **dict.fromkeys(("name", "test", "symbol", "correction", "effect_size_name"), TEXT),
    **dict.fromkeys(("value", "statistic", "effect_size"), NUMBER),
    interval=st.tuples(NUMBER, NUMBER),
    p=st.floats(0, 1),
    p_is_bound=st.booleans(),
)


@few
@given(st.lists(ROW, min_size=2, max_size=3), st.sampled_from([1, 40]), TEXT)
def test_any_table_fits_one_message_in_each_of_its_forms_and_owns_up_to_missing_rows(rows, times, title):
    part = Part(number=1, title=title, recipe="any", folder=Path(), result=Reported(statistics=rows * times))
    (message,) = statistics.tables(Answer(parts=[part]))
    check_message(message.blocks)
    check_message(blocks.classic(message.blocks), has_new_blocks=False)
    (shown,) = (block["rows"][1:] for block in message.blocks if block["type"] == "table")
    assert (
        len(shown) == len(rows) * times
        or f"first {len(shown)} of {len(rows) * times}" in texts(message.blocks)[-1]
    )
    markup = [node["text"] for node in walk(message.blocks) if node.get("type") == "mrkdwn"]
    assert not re.search("[<>]", "".join([message.text, blocks.as_plain_text(message.blocks, 4000), *markup]))
    assert not statistics.tables(Answer(parts=[part.model_copy(update={"objections": ["It leaks."]})]))


def test_a_result_that_does_not_hold_up_is_flagged_right_under_its_headline():
    def shown(is_fragile):
        checked = Robustness(sentence="It hangs on <m3>.", is_fragile=is_fragile)
        result = Reported(statement=Statement(verdict="Yes.", text="It does."), robustness=checked)
        answer = Answer(parts=[Part(number=1, title="", recipe="any", folder=Path(), result=result)])
        return texts(results.answer(run_with(answer=answer))[0].blocks)[1]

    assert shown(True).startswith(":warning: ") and shown(True).endswith("It hangs on &lt;m3&gt;.")
    assert shown(False) == "It hangs on &lt;m3&gt;."


@few
@given(TEXT, st.lists(TEXT, max_size=30))
def test_any_choices_can_be_told_apart(question, labels):
    asked = Clarification(question=question, choices=[OfferedChoice(label=label) for label in labels])
    card = cards.question(run_with(clarification=asked))
    menus = [each for message in card for each in walk(message.blocks) if "options" in each]
    shown = read(card) + squeezed("".join(texts([each["options"] for each in menus])))
    assert all(squeezed(label) in shown for label in labels)


def test_several_questions_of_a_hundred_choices_fit_one_card():
    choices = [OfferedChoice(label=f"{at} {'long ' * 30}") for at in range(100)]
    one = Clarification(question="Which?", choices=choices)
    (card,) = cards.question(run_with(clarification=one.model_copy(update={"further": [one, one]})))
    check_message(card.blocks)
    menus = [each["options"] for each in walk(card.blocks) if "options" in each]
    assert [option["value"] for menu in menus for option in menu] == list(map(str, range(300)))
    assert list(card_buttons(card)) == ["Go on", "Cancel"]


def card_buttons(card):
    return (each["text"]["text"] for each in walk(card.blocks) if each.get("type") == "button")


def test_only_the_lead_and_the_headline_are_bold():
    statement = Statement(verdict="No.", text="From 0.50 s on, accuracy is 0.50 (chance 0.50; p = 0.4).")
    result = Reported(statement=statement, findings=[Finding(name="score", value=0.5)])
    answer = Answer(parts=[Part(number=1, title="", recipe="any", folder=Path(), result=result)])
    (message,) = results.answer(run_with(answer=answer))
    assert texts(message.blocks)[0] == "*No.* From 0.50 s on, accuracy is *0.50* (chance 0.50; p = 0.4)."


def test_a_run_cancelled_while_planning_again_does_not_show_its_old_plan_twice():
    run = run_with(plan=Plan(steps=[Step(title="Old")]), status=Status.AWAITING_APPROVAL)
    before = thread.render(run, {})
    run.version, run.status = 2, Status.CANCELLED
    old, new = thread.render(run, before).values()
    assert "Old" in read([old]) and "Old" not in read([new])
    assert not thread.render(run, {thread.card_slot(1): old, thread.card_slot(2): new})


def test_the_largest_tree_shows_every_step_under_its_sub_question():
    steps = [Step(title=f"T{at}.", task="word " * 200, branch=at % 3 + 1) for at in range(22)]
    steps += [Step(title="Mine", check=True, target="Group"), Step(title="Last", branch=1, needs=[1, 4])]
    plan = Plan(
        steps=steps,
        branches=["Where?", "When?", "How?"],
        objections=["Too few mice."],
        background="Alpha slows [1, 2]. " * 200,
        papers=[Paper(title="A", service="arXiv")] * 2,
        expected_seconds=600,
        expected_usd=1.5,
    )
    messages = cards.plan(run_with(plan=plan, status=Status.AWAITING_APPROVAL))
    shown = read(messages)
    in_order = [
        "Background (2 papers): Alpha slows. ",
        *("Sub-question 1: Where?", "1. T0.", "4. T3.", "24. Last", "new code · needs steps 1 and 4"),
        *("Sub-question 2: When?", "2. T1.", "Sub-question 3: How?", "3. T2."),
        *("Other steps", "your script · placebo target: Group", "Too few mice."),
        *("Expected: about 10 min, about $1.50", "Approve all"),
    ]
    assert re.search(".*".join(re.escape(squeezed(text)) for text in in_order), shown)
    assert shown.count("Skipstep") == 24 and shown.count("Alphaslows") < 30
