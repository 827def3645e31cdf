from functools import partial

import pandas as pd
import pytest

import nissl
from nissl.agents import desk
from nissl.agents.answering import direct_answers
from nissl.agents.messages import intents
from nissl.agents.values.answers import Answer, Part
from nissl.findings import Exclusion, Reported
from nissl.recipes.harness.counting import reply_to
from nissl.recipes.harness.queries import Query
from tests.agents.conftest import ASKER, settled

# Mouse, sex, genotype, age, and the amplitude of each of its cells.
MICE = [
    ("m1", "F", "WT", 30, [10.5] * 6),
    ("m2", "F", "WT", 44, [20.5] * 2),
    ("m3", "M", "WT", 51, [30.5] * 2),
    ("m4", "M", "WT", 63, [40.5] * 2),
    ("m5", "F", "KO", 72, [50.5] * 2),
    ("m6", "M", "KO", 85, [60.5] * 2),
    ("m7", "M", "KO", 38, [70.5] * 2),
    ("m8", "M", "KO", 57, [80.5, None]),
]


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    file = tmp_path_factory.mktemp("direct") / "patching.csv"
    rows = [(*about, value) for *about, values in MICE for value in values]
    pd.DataFrame(rows, columns=["mouse", "sex", "genotype", "age", "amplitude"]).to_csv(file, index=False)
    data = nissl.open(file)
    return partial(direct_answers.answer, profile=nissl.describe(data), look_up=partial(reply_to, data))


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("how many mice?", 8),
        ("how many rows are there", 20),
        ("how many females?", 3),
        ("how many mice are not female", 5),
        ("how many KO mice are male?", 3),
        ("how many mice are older than 60", 3),
        ("how many mice, without the knockouts", 4),
        ("Do I have wild types in this data?", 4),
        ("any missing values?", 1),
        ("mean amplitude", 45.5),
        ("median age of the males", 57),
        ("how old is the oldest female?", 72),
        ("what is the lowest amplitude in KO", 50.5),
        ("sd of age in KO", pd.Series([72, 85, 38, 57]).std()),
        ("what proportion of the KO mice are female?", 0.25),
        ("what proportion of the females are KO?", 1 / 3),
        ("which genotype has the highest mean amplitude?", 65.5),
        ("how many rows per mouse", 2),
    ],
)
def test_the_number_is_the_first_finding(ask, question, value):
    first = ask(question).findings[0]
    assert (first.value, first.p) == (pytest.approx(value), None)


def test_a_mean_of_nested_rows_is_given_both_ways(ask):
    text = ask("mean amplitude in WT").text
    assert text.startswith("25.5 is the mean") and "4 mice" in text and "20.5 over their 12 rows" in text


def test_a_count_under_a_condition_has_the_total_beside_it(ask):
    reply = ask("how many mice are there, and how many are female?")
    assert [each.value for each in reply.findings] == [3, 8] and "In all: 8 mice" in reply.text


def test_groups_and_levels_are_listed(ask):
    assert ask("how many mice by sex").text.startswith("sex F: 3; sex M: 5.")
    assert "KO and WT" in ask("which genotypes are there?").text


@pytest.mark.parametrize(
    ("question", "unread"),
    [
        ("how many mice died?", "died"),
        ("mean age of the test mice", "test"),
        ("how many anxious females", "anxious"),
        ("mean amplitude on day 3", "3"),
        ("Do I have rabbits in this data?", "rabbits"),
        ("mean amplitude in young mice", "young"),
    ],
)
def test_an_unread_restriction_gives_no_number(ask, question, unread):
    reply = ask(question)
    assert not reply.findings and unread in reply.text.partition(direct_answers.SUMMARY)[0]
    assert "20 rows" in reply.text


def test_an_overview_is_the_summary_and_an_analysis_is_passed_on(ask):
    assert ask("what's in this spreadsheet?").text.startswith("Table patching.csv")
    assert ask("is the mean amplitude correlated with age?") is None


def test_a_follow_up_patches_the_query(ask):
    females = ask("and in females?", earlier=ask("mean age of the KO mice").query)
    males = ask("what about males", earlier=females.query)
    assert (females.findings[0].value, males.findings[0].value) == (72, 60)
    assert ask("and how many?", earlier=males.query).text.startswith("3 mice")


def test_who_was_left_out_comes_from_the_last_analysis(ask):
    result = Reported(exclusions=[Exclusion.of(["m3", "m8"], "mouse", "no value for age")])
    last = Answer(parts=[Part(number=1, title="Compare", recipe="compare_groups", folder=".", result=result)])
    assert (
        ask("who was left out and why?", last=last).text == "Left out: 2 mice (no value for age): m3 and m8."
    )
    assert "No analysis" in ask("which mice did you drop").text


def test_a_run_computes_its_answer_in_the_sandbox(tmp_path, working):
    file = tmp_path / "rats.csv"
    pd.DataFrame({"diet": ["lean", "fat"] * 6, "weight": [200.5, 310.5, 220.5, 330.5] * 3}).to_csv(
        file, index=False
    )
    run = settled(desk.ask("what is the mean weight of the lean rats?", ASKER, str(file)))
    assert run.answer.text().startswith("210.5 is the mean of weight") and not run.plan
    assert run.answer.reported() == [{"name": "mean", "value": 210.5, "n": 6}] and not run.findings

    patched = settled(desk.reply(run.id, "and in the fat ones?", ASKER))
    assert patched.answer.reported()[0]["value"] == 320.5
    assert settled(desk.reply(patched.id, "compare weight by diet", ASKER)).plan


def test_a_question_that_turns_out_to_be_an_analysis_gets_a_plan(tmp_path, working, monkeypatch):
    file = tmp_path / "rats.csv"
    pd.DataFrame({"diet": ["lean", "fat"] * 6, "weight": [200.5 + 3 * at for at in range(12)]}).to_csv(
        file, index=False
    )
    monkeypatch.setattr(intents, "decide", lambda *_, **__: intents.Decision("describe"))
    assert settled(desk.ask("does the mean weight differ by diet?", ASKER, str(file))).plan


def looked_up(file, held, **query):
    pd.DataFrame(held).to_csv(file, index=False)
    return reply_to(nissl.open(file), Query(noun="row", **query))


def test_names_of_things_are_listed_and_one_row_is_worded_as_its_value(tmp_path):
    regions = {"Beryl": [f"V{at}" for at in range(70)], "# neurons": range(100, 170)}
    ask = partial(looked_up, tmp_path / "atlas.csv", regions)
    assert (
        ask(statistic="levels", columns=["Beryl"], where=["# neurons = 103"]).text
        == "Beryl is V3 where # neurons is 103."
    )
    assert (
        ask(statistic="maximum", columns=["# neurons"], where=["Beryl = V3"]).text
        == "# neurons is 103 where Beryl is V3."
    )
    best = ask(statistic="mean", columns=["# neurons"], by=["Beryl"], first="maximum")
    assert best.text.startswith("From the highest: V69: 169") and "5 of 70" in best.text and not best.refusal


@pytest.mark.parametrize("beside", ["age", "subject"])
def test_labels_that_may_be_peoples_are_refused(tmp_path, beside):
    table = {"tag": [f"x{at}" for at in range(70)], "neurons": range(70), beside: range(20, 90)}
    for query in (
        {"statistic": "levels", "columns": ["tag"]},
        {"statistic": "mean", "columns": ["neurons"], "by": ["tag"], "first": "maximum"},
    ):
        reply = looked_up(tmp_path / "cohort.csv", table, **query)
        assert "tag are not listed" in reply.refusal and "x69" not in reply.text and "x1" not in reply.text
