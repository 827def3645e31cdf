import hashlib
import json
import shutil

import pytest
from dbos import DBOS

from nissl.agents import decisions, desk
from nissl.agents.store import runs
from tests.agents.conftest import ASKER, METHOD, approved, proposal, recipe_step, script, settled, wait_until

pytestmark = pytest.mark.usefixtures("working")

QUESTION = "classify patients vs controls"
CODE_STEP = {"title": "Mean age", "task": "Average the ages.", "unit": "person"}
MEAN_AGE = """
import numpy as np, nissl
ages = nissl.open().participants.frame["{column}"]
mean, low, high = nissl.stats.mean_interval(ages)
nissl.record("mean_age_years", mean, interval=(low, high), n=len(ages))
nissl.record("draw", np.random.rand())
figure, (axes,) = nissl.figures.panels()
axes.hist(ages)
nissl.save_figure(figure, "ages")
"""


@pytest.fixture(scope="module")
def finished(working, cohort):
    return approved(desk.ask(QUESTION, ASKER, str(cohort)))


def test_the_folder_holds_all_that_is_needed_to_repeat_the_run(finished, cohort):
    manifest = json.loads((finished.folder / "run.json").read_text())
    table = hashlib.sha256((cohort / "participants.tsv").read_bytes()).hexdigest()
    assert (manifest["question"], manifest["seed"], manifest["inputs"]["participants.tsv"]) == (
        QUESTION,
        0,
        table,
    )
    assert len(manifest["inputs"]) == 26
    assert {"python", "nissl", "mne", "numpy"} <= manifest["versions"].keys()
    step = finished.folder / "step-1"
    assert json.loads((step / "parameters.json").read_text())["groups"] == ["patient", "control"]
    assert "def run(" in (step / "analysis.py").read_text()
    assert json.loads((finished.folder / "findings.json").read_text())[0]["name"] == "balanced_accuracy"
    assert (finished.folder / "report.pdf").is_file() and (finished.folder / "notebook.ipynb").is_file()
    assert finished.answer.figures[0].read_bytes().startswith(b"\x89PNG")


def test_a_rerun_gives_the_same_numbers_whatever_the_seed_is_now(finished, configure):
    configure(NISSL_SEED=7)
    again = approved(desk.rerun(finished.id, ASKER))
    assert again.answer.findings == finished.answer.findings
    assert "Every number is the same" in again.answer.text()
    assert approved(desk.ask(QUESTION, ASKER, finished.source)).answer.findings != finished.answer.findings


def test_a_reply_starts_a_child_run_that_says_what_changed(finished):
    child = approved(desk.reply(finished.id, "alpha only", ASKER))
    assert (child.parent_id, child.source) == (finished.id, finished.source)
    assert child.plan.steps[0].parameters == finished.plan.steps[0].parameters | {"bands": ["alpha"]}
    assert "→ alpha. The balanced accuracy " in child.answer.text()
    assert child.answer.exploratory and any("Exploratory" in text for text in child.answer.caveats)


def test_a_reply_that_changes_nothing_is_told_so(finished):
    assert "nothing has changed" in settled(desk.reply(finished.id, "hmm, I wonder", ASKER)).failure


def test_nothing_runs_before_approval_and_a_skipped_step_never_does(cohort):
    run = settled(desk.ask(f"{QUESTION}, then compare alpha power", ASKER, str(cohort)))
    assert [step.recipe for step in run.plan.steps] == ["classify_subjects", "band_power"]
    assert not run.folder.exists()
    decisions.decide_step(run.id, run.version, "asker", 1, False)
    run = approved(run)
    assert [path.name for path in run.folder.glob("step-*")] == ["step-2"]
    assert "Skipped: step 1" in run.answer.text()


def test_an_open_point_becomes_a_question_and_its_answer_a_plan(cohort):
    run = settled(desk.ask("classify them", ASKER, str(cohort)))
    assert run.status == "needs_input"
    number = [choice.label.split(":")[0] for choice in run.clarification.choices].index("sex") + 1
    assert settled(desk.reply(run.id, str(number), ASKER)).plan.steps[0].parameters["target"] == "sex"


def test_a_rerun_on_changed_data_is_refused(cohort, tmp_path):
    copy = shutil.copytree(cohort, tmp_path / "copy")
    first = approved(desk.ask("alpha power, patients vs controls", ASKER, str(copy)))
    table = copy / "participants.tsv"
    table.write_text(table.read_text().replace("patient", "control", 1))
    again = approved(desk.rerun(first.id, ASKER))
    assert (again.status, again.fault) == ("failed", "input")
    assert "participants.tsv" in again.failure


def test_an_uncovered_question_goes_through_failing_code_a_repair_and_an_answer(cohort, model):
    model.script(
        proposal(CODE_STEP),
        METHOD,
        script(MEAN_AGE.format(column="Age_years")),
        script(MEAN_AGE.format(column="age")),
        {"objections": []},
        {"text": "They are 99 years old: {mean_age_years}."},
        {"text": "The mean age in years is {mean_age_years}."},
    )
    run = approved(desk.ask("estimate their age, with a confidence interval", ASKER, str(cohort)))
    ages = [int(line.split("\t")[2]) for line in (cohort / "participants.tsv").read_text().splitlines()[1:]]
    assert run.answer.findings[0].value == pytest.approx(sum(ages) / 24)
    assert f"The mean age in years is {sum(ages) / 24:.1f} (95% interval" in run.answer.text()
    assert "KeyError: 'Age_years'" in json.dumps(model.requests[3])
    assert "no placebo was run" in run.answer.caveats[0]
    assert run.answer.figures[0].is_file() and run.cost_usd > 0 and model.rejected == []
    assert "sub-01" not in json.dumps(model.requests)

    again = approved(desk.rerun(run.id, ASKER))
    assert (again.answer.findings, again.answer.reading) == (run.answer.findings, run.answer.reading)
    assert (again.cost_usd, len(model.requests)) == (0, 7)


def test_repairs_are_bounded_and_the_other_step_stands(cohort, model, configure):
    configure(NISSL_CODE_ATTEMPTS=2)
    model.script(
        proposal(CODE_STEP, recipe_step("band_power", target="group", bands="alpha")),
        METHOD,
        script("1 / 0"),
        script("print('r = 0.9')"),
        {"text": "Patients have less alpha."},
    )
    run = approved(desk.ask("age and alpha", ASKER, str(cohort)))
    assert (run.status, run.fault) == ("failed", "other")
    assert "still failed after 2 attempts" in run.failure and "nissl.record" in run.failure
    assert run.answer.findings[0].name == "alpha_difference"


def test_a_coder_that_cannot_be_reached_leaves_the_other_step_standing(cohort, model):
    model.script(proposal(CODE_STEP, recipe_step("band_power", target="group", bands="alpha")))
    run = approved(desk.ask("age and alpha", ASKER, str(cohort)))
    assert [bool(part.failure) for part in run.answer.parts] == [True, False]


def test_a_plan_that_does_not_fit_the_data_goes_back_to_the_planner(cohort, model):
    model.script(
        proposal(recipe_step("band_power", target="dx")), proposal(recipe_step("band_power", target="group"))
    )
    run = settled(desk.ask("any difference?", ASKER, str(cohort)))
    assert "There is no column 'dx'" in json.dumps(model.requests[1])
    assert "control (12 people) vs patient (12)" in run.plan.steps[0].details


def test_the_planner_may_ask_back(cohort, model):
    model.script(
        proposal(question="Which band?", choices=["alpha", "theta"]), proposal(impossible="No such thing.")
    )
    run = settled(desk.ask("is it lower?", ASKER, str(cohort)))
    run = settled(decisions.choose(run.id, run.version, "asker", 1))
    assert "is it lower?; theta" in json.dumps(model.requests[1])
    assert (run.failure, run.fault) == ("No such thing.", "input")


def test_cancelling_stops_the_sandbox(cohort, model):
    model.script(proposal(CODE_STEP), METHOD, script("import time; time.sleep(600)"))
    run = settled(desk.ask("wait", ASKER, str(cohort)))
    decisions.approve(run.id, run.version, "asker")
    wait_until((run.folder / "step-1/attempt-1/analysis.py").exists)
    decisions.cancel(run.id, "asker")
    wait_until(lambda: DBOS.get_workflow_status(f"{run.id}/execute/1/0").status == "SUCCESS")
    assert (runs.get(run.id).status, len(model.requests)) == ("cancelled", 3)
