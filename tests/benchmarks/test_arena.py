import base64
import json

import numpy as np
import pandas as pd
import pytest
import yaml

from nissl.agents.roles import formulator
from nissl.agents.store.records import Audience, Run
from nissl.agents.values.answers import Answer, Part
from nissl.agents.values.plans import Brief, Plan, Step
from nissl.agents.verification import step_forms
from nissl.benchmarks import arena
from nissl.benchmarks.arena import attempts, judge, matching, rubrics, tables
from nissl.benchmarks.arena.attempts import Attempt, Mode
from nissl.benchmarks.arena.rubrics import ArenaTask, ExpectedNumber, Mark, Marking
from nissl.errors import InputError, SetupError
from nissl.findings import Finding, Reported, Statement
from nissl.profile import Profile
from tests.agents.conftest import Team, proposal, recipe_step, script

NUMBER = {
    "what": "difference",
    "value": 2,
    "within": 0.05,
    "range": [0, 5],
    "either_sign": True,
    "points": 30,
}
TASK = {
    "name": "rates",
    "data": "study",
    "question": "Does rate differ between the genotypes?",
    "conclusion": "Knockouts fire faster.",
    "numbers": [NUMBER],
    "method": [{"asks": "One value per mouse.", "points": 30}],
    "figure": [{"asks": "One dot per mouse.", "points": 20}],
    "interpretation": [{"asks": "Gives the direction.", "points": 20}],
}
RULINGS = {
    f"item_{position}": {"reason": f"Ruled {met}.", "met": met}
    for position, met in enumerate(["partly", "yes", "no"], 1)
}


def number(**changes):
    return ExpectedNumber(
        **{"what": "score", "value": 0.7, "within": 0.02, "range": (0, 1), "points": 10} | changes
    )


def earned(numbers, values, n=None):
    findings = [Finding(name=f"any {place}", value=value, n=n) for place, value in enumerate(values)]
    return [mark.earned for mark in matching.marks(numbers, findings)]


def write_tasks(folder, *tasks):
    (folder / "arena.yaml").write_text(yaml.safe_dump(list(tasks)))
    return folder / "arena.yaml"


@pytest.fixture
def data(tmp_path):
    """Knockouts fire 2 Hz faster."""
    (tmp_path / "study").mkdir()
    rate = np.tile(np.linspace(4, 5, 10), 2) + np.repeat([0, 2], 10)
    mice = {
        "mouse": [f"m{each}" for each in range(20)],
        "genotype": np.repeat(["wt", "ko"], 10),
        "rate": rate,
    }
    pd.DataFrame(mice).to_csv(tmp_path / "study" / "mice.csv", index=False)
    (tmp_path / "study" / "SOURCE.md").write_text("The difference is 2.")
    write_tasks(tmp_path, TASK)
    return tmp_path


def test_the_shipped_tasks_name_data_that_exists(shared_data):
    tasks = rubrics.load(rubrics.SHIPPED)
    assert len(tasks) >= 12
    assert [task.name for task in tasks if not (shared_data / task.data).exists()] == []


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([TASK | {"numbers": [NUMBER | {"points": 29}]}], "task 1: .*add up to 99"),
        ([TASK | {"numbers": [NUMBER | {"within": 1}]}], "task 1 numbers 1: .*at most 10%"),
        ([TASK | {"numbers": [NUMBER | {"value": 6}]}], "must lie in its range"),
        ([TASK | {"numbers": [NUMBER | {"range": [-5, 5]}]}], "cannot be negative"),
        ([TASK | {"rubric": 1}], "task 1 rubric: Extra"),
        ([TASK, TASK], "more than one task named rates"),
        ([], "at least 1"),
    ],
)
def test_a_faulty_task_file_is_refused_with_the_cause(tmp_path, tasks, message):
    with pytest.raises(InputError, match=message):
        rubrics.load(write_tasks(tmp_path, *tasks))


def test_a_number_needs_its_value_its_sign_and_its_n():
    assert earned([number()], [12, 0.3, 0.72]) == [10]
    assert earned([number()], [0.721, -0.7]) == [0]
    assert earned([number(either_sign=True)], [-0.7]) == [10]
    assert [earned([number(n=65)], [0.7], n) for n in (65, 910, None)] == [[10], [0], [0]]


def test_one_finding_stands_for_one_number():
    assert earned([number(), number(value=0.71)], [0.705]) == [10, 0]


def test_a_match_counts_after_similar_findings_but_not_after_a_spread_of_them():
    assert earned([number()], [*[0.1] * 50, *range(2, 50), 0.7]) == [10]
    (mark,) = matching.marks([number()], [Finding(name="r", value=each / 100) for each in range(100)])
    assert mark.earned == 0 and "could be luck" in mark.reason


@pytest.mark.parametrize("count", [3, 200])
def test_no_number_of_unrelated_findings_beats_the_bound_on_luck(count):
    values = np.random.default_rng(0).uniform(size=count)
    passed = [earned([number(value=value)], values) == [10] for value in np.linspace(0, 1, 201)]
    assert 0 < np.mean(passed) <= rubrics.LUCK + 0.02


def test_what_is_not_judged_has_no_score_and_what_is_not_answered_is_listed():
    task, right = ArenaTask(**TASK), [Mark(aspect="numbers", earned=30, worth=30, reason="")]
    unjudged = Attempt(task=task, answer="", numbers=right, judgement=Marking(problem="No key."))
    asked = Attempt(task=task, answer="Which\ncolumn?", failure="asked back")
    assert "| 30/30 " + "| not judged " * 4 in tables.row(unjudged)
    assert tables.losses(asked) == ["- rates, asked back. Which column?"]
    told = tables.summary([unjudged, asked])
    assert "Answered: 1 of 2" in told and "Numbers: 30 of 60" in told
    assert "no mean score. No key." in told and "Mean score" not in told
    half = Marking(marks=[Mark(aspect="method", earned=15, worth=30, reason="")])
    assert "Mean score: 22.5" in tables.summary([unjudged.model_copy(update={"judgement": half}), asked])


def test_recipe_mode_gets_no_key_and_no_mode_the_labs_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text(
        "ANTHROPIC_API_KEY=made-up\nNISSL_DATABASE_URL=sqlite:///lab\nNISSL_SEED=3\nNISSL_MODEL=own"
    )
    given = [attempts.environment(tmp_path, mode) for mode in Mode]
    assert [each.get("ANTHROPIC_API_KEY") for each in given] == [None, "made-up", "made-up"]
    assert [each.get("NISSL_MODEL") for each in given] == [None, "own", "own"]
    assert [each["NISSL_HIDE_RECIPES"] for each in given] == ["False", "False", "True"]
    for each in given:
        assert "NISSL_DATABASE_URL" not in each
        assert (each["NISSL_HOME"], each["NISSL_SEED"]) == (str(tmp_path / "home"), "3")


def test_the_answers_are_kept_from_the_run(data):
    staged = attempts._staged(data / "study", data / "place")
    assert [file.name for file in staged.iterdir()] == ["mice.csv"]
    assert (data / "study" / "SOURCE.md").exists()


def test_what_cannot_run_is_said(data, home, capsys):
    with pytest.raises(SetupError, match="need ANTHROPIC_API_KEY"):
        arena.main(data, [Mode.AGENTS])
    with pytest.raises(InputError, match=r"no task 'rats'\. There are rates"):
        arena.main(data, only=["rats"])
    write_tasks(data, TASK | {"data": "gone"})
    arena.main(data)
    assert "lacks their data: rates (gone)" in capsys.readouterr().out


def finished(home):
    """A run whose one step drew no figure."""
    (home / "step").mkdir(parents=True)
    (home / "step" / "analysis.py").write_text("the_code()")
    result = Reported(statement=Statement(verdict="Yes.", text="They differ."), caveats=["Few mice."])
    part = Part(number=1, title="Compare", recipe="", folder="step", result=result, method="By mouse.")
    return Run(
        question=TASK["question"],
        asker="asker",
        audience=Audience.TERMINAL,
        brief=Brief(),
        plan=Plan(steps=[Step(title="Compare")]),
        answer=Answer(parts=[part]),
    )


def test_the_judge_sees_the_work_and_cannot_credit_a_figure_that_is_not_there(home, model):
    team = Team(model, Rulings=[RULINGS])
    made = judge.judge(ArenaTask(**TASK), finished(home))
    assert [mark.earned for mark in made.marks] == [15, 0, 0] and made.cost_usd > 0
    assert all(
        text in team.asked["Rulings"][0] for text in ("They differ", "Few mice", "By mouse", "the_code")
    )


def test_a_judge_that_skips_an_item_leaves_the_task_unjudged(home, model):
    Team(model, Rulings=[json.dumps({"item_1": RULINGS["item_1"]})])
    made = judge.judge(ArenaTask(**TASK), finished(home))
    assert not made.marks and "not in the form" in made.problem


def test_hidden_recipes_are_neither_shown_nor_accepted(home, configure, monkeypatch):
    monkeypatch.setattr(Profile, "kinds", {"tables"})
    run = finished(home)
    run.profile = Profile.model_construct(name="study", citation="")
    step = Step(title="Compare groups")
    assert step_forms.repertoire(run)["recipes"] and formulator._nearest(run, step)
    configure(NISSL_HIDE_RECIPES=True)
    assert not step_forms.repertoire(run)["recipes"] and not formulator._nearest(run, step)
    with pytest.raises(InputError, match="No recipe may be used"):
        step_forms.accepted(run, step_forms.PlannedStep(recipe="compare_groups"), 1, 0)


@pytest.mark.slow
def test_without_a_key_only_numbers_are_scored(data, home, capsys):
    arena.main(data)
    assert "| rates | compare_groups | 30/30 " + "| not judged " * 4 in capsys.readouterr().out
    assert not home.exists()


@pytest.mark.slow
def test_a_question_asked_back_is_not_answered(data, home, model, capsys):
    team = Team(model, Proposal=[{"question": "Which rate?"}])
    arena.main(data, [Mode.AGENTS])
    told = capsys.readouterr().out
    assert "not answered: asked back" in told and "- rates, asked back. Which rate?" in told
    assert "compare_groups" in json.dumps(model.requests) and list(team.asked) == ["Proposal"]


CODE = """
import os, nissl, pandas
mice = pandas.read_csv(os.environ["NISSL_DATA"] + "/mice.csv")
means = mice.groupby("genotype").rate.mean()
nissl.record("gap", means["wt"] - means["ko"], n=len(mice))
figure, (axes,) = nissl.figures.panels()
axes.plot(mice.rate, ".")
nissl.save_figure(figure, "rates")
"""


@pytest.mark.slow
def test_the_agents_alone_write_code_which_the_judge_marks(data, home, model, capsys):
    described = {"title": "Describe", "task": "Average the rates.", "unit": "mouse"}
    Team(
        model,
        Proposal=[proposal(recipe_step("compare_groups")), proposal(described)],
        Script=[script(CODE)],
        Reading=[{"text": "The gap is {1/gap}."}],
        Rulings=[RULINGS],
    )
    arena.main(data, [Mode.AGENTS_ALONE], keep=data / "kept")
    assert "| rates |  | 30/30 | 15/30 | 20/20 | 0/20 | 65/100 |" in capsys.readouterr().out
    *working, judging = model.requests
    assert "## compare_groups" not in json.dumps(working) and TASK["conclusion"] not in json.dumps(working)
    rubric, image, _ = judging["messages"][0]["content"]
    assert TASK["question"] in rubric["text"]
    assert base64.b64decode(image["source"]["data"]).startswith(b"\x89PNG")
    assert list((data / "kept" / "agents-alone" / "rates").glob("*/findings.json"))
