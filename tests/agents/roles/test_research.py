"""The research team, from a broad question to a validated answer."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from nissl.agents import decisions, desk
from nissl.agents.inputs import sources
from nissl.agents.store.records import Audience
from tests.agents.conftest import ASKER, Team, approved, proposal, recipe_step, script, settled
from tests.standins.messages.replies import Reply

pytestmark = [pytest.mark.usefixtures("working"), pytest.mark.slow]

RECORDS = [
    {"title": f"Test record {name}", "abstract": "Rates vary.", "doi": f"10.0000/{name}"} for name in "abc"
]
PREAMBLE = """
import os, nissl, pandas, scipy.stats
cells = pandas.read_csv(os.environ["NISSL_DATA"])
figure, (axes,) = nissl.figures.panels()
axes.plot(cells.rate, ".")
nissl.save_figure(figure, "rates")
"""
TEST = """
test = scipy.stats.ttest_ind(*(rates for _, rates in rows.groupby("genotype").rate))
nissl.record("t", test.statistic, p=test.pvalue, n=len(rows))
"""
BY_CELL = PREAMBLE + "rows = cells" + TEST
BY_MOUSE = PREAMBLE + "rows = cells.groupby(['mouse', 'genotype'], as_index=False).rate.mean()" + TEST
COMPARE = {"title": "Compare", "task": "Compare rates.", "unit": "independent unit", "target": "genotype"}
DESCRIBE = {"title": "Describe", "task": "Average rates.", "unit": "cell", "names": ["rate"]}


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    """Twelve mice that differ from each other, and no effect of genotype."""
    random = np.random.default_rng(1)
    mouse = np.repeat(np.arange(12), 60)
    rate = random.normal(size=12)[mouse] + random.normal(0, 0.2, len(mouse))
    file = tmp_path_factory.mktemp("data") / "cells.csv"
    genotype = np.where(mouse % 2, "ko", "wt")
    pd.DataFrame({"mouse": [f"m{each}" for each in mouse], "genotype": genotype, "rate": rate}).to_csv(
        file, index=False
    )
    return str(file)


def review(**low):
    """A Reviewer who passes every item but the first, which gets these scores."""

    def scores(request):
        numbers = re.findall(r"^(?:Sub-question|Step) (\d+):", request, re.M)
        fine = {"validity": 5, "adequacy": 4, "feasibility": 5}
        return {"scores": [{"number": int(each), **fine, **(low if each == "1" else {})} for each in numbers]}

    return scores


def test_a_broad_question_becomes_a_reviewed_tree_and_rolls_up(cells, model, library):
    save = (
        PREAMBLE
        + "nissl.save_table({'mean': [cells.rate.mean()], 'line': ['+/+']}, 'mean')\n"
        + "nissl.record('mean', cells.rate.mean(), n=len(cells))"
    )
    reuse = (
        PREAMBLE
        + "earlier = pandas.read_csv(os.environ['NISSL_STEP_1'] + '/mean.csv')\n"
        + "assert earlier['line'][0] == '+/+'\n"
        + "nissl.record('doubled', 2 * earlier['mean'][0], n=len(cells))"
    )
    tasks = [DESCRIBE | {"branch": 1}, DESCRIBE | {"title": "Double", "branch": 2, "needs": [1]}]
    team = Team(
        model,
        Proposal=[{"searches": ["firing rate genotype"]}],
        Background=[{"text": "Rates vary [9]."}, {"text": "Rates vary [3], and by mouse [1, 3]."}],
        SubQuestions=[
            {"questions": ["Vague?", "B?", "Spare?"]},
            {"questions": ["How high?", "And doubled?"]},
        ],
        Tasks=[{"steps": [tasks[0] | {"names": ["rates"]}, tasks[1]]}, {"steps": tasks}],
        Review=[
            review(validity=2, objection="Too vague."),
            review(),
            review(adequacy=3, objection="Few mice."),
        ],
        Script=[lambda request: script(reuse if "step: Double" in request else save)],
        Reading=[{"text": "Both are known.", "conclusions": ["It is {1/mean}.", "It is {2/doubled}."]}],
    )
    run = settled(desk.ask("what sets firing rates? 2 branches", ASKER, cells))
    plan = run.plan
    assert plan.branches == ["How high?", "And doubled?"], run.failure
    assert (plan.background, len(plan.papers)) == ("Rates vary [1], and by mouse [2, 1].", 2)
    assert {paper.doi for paper in plan.papers} <= {record["doi"] for record in RECORDS}
    assert "Too vague." in team.asked["SubQuestions"][1] and "Did you mean 'rate'" in team.asked["Tasks"][1]
    assert (len(team.asked["Tasks"]), plan.objections) == (3, ["Step 1 (adequacy 3/5): Few mice."])
    assert plan.expected_usd > 0 and plan.expected_seconds > 0

    run = approved(run)
    mean, doubled = (finding.value for finding in run.answer.findings)
    assert doubled == pytest.approx(2 * mean) == pytest.approx(2 * pd.read_csv(cells).rate.mean())
    assert [text[:6] for text in run.answer.conclusions] == ["It is "] * 2 and model.rejected == []
    assert approved(desk.rerun(run.id, ASKER)).answer.conclusions == run.answer.conclusions


def test_without_the_literature_the_plan_goes_on_and_says_so(cohort, model, library):
    for service in ("europepmc", "openalex", "arxiv"):
        library.down(service)
    tasks = [recipe_step("band_power", 1, target="group"), recipe_step("band_power", 1, target="absent")]
    Team(
        model,
        Proposal=[{"searches": ["alpha"]}],
        SubQuestions=[{"questions": ["Is alpha lower?"]}],
        Tasks=[{"steps": tasks}],
        Review=[review()],
    )
    plan = settled(desk.ask("what marks the patients?", ASKER, str(cohort))).plan
    assert (plan.papers, len(plan.steps)) == ([], 1) and "No literature was retrieved" in plan.warnings[-1]
    assert "There is no column 'absent'" in plan.objections[0]


def test_a_simple_question_has_no_survey_and_no_debate(cohort, model, library, tmp_path):
    (tmp_path / "note.md").write_text("We always use occipital sites.")
    page = Figure()
    page.text(0.1, 0.5, "Alpha slows with age")
    page.savefig(tmp_path / "paper.pdf")
    notes = [str(tmp_path / "note.md"), str(tmp_path / "paper.pdf")]
    team = Team(model, Proposal=[proposal(recipe_step("band_power", target="group"))])
    run = settled(desk.ask("alpha lower?", ASKER, str(cohort), notes=notes))
    assert (len(run.plan.steps), len(model.requests), library.requests) == (1, 1, [])
    assert "always use occipital sites" in team.asked["Proposal"][0]
    assert "slows with age" in team.asked["Proposal"][0]


def test_the_placebo_sends_flawed_code_back_and_a_null_result_stands(cells, model):
    wishful = {
        "objections": [{"aspect": "numbers", "text": "The effect is not significant; try more cells."}]
    }
    code = PREAMBLE + "print(cells.groupby('mouse').genotype.first().tolist())"
    team = Team(
        model,
        Proposal=[proposal(COMPARE)],
        Script=[Reply(tools=[("run_snippet", {"code": code})]), script(BY_CELL), script(BY_MOUSE)],
        Assessment=[wishful],
        Reading=[{"text": "No evidence: t is {t}."}],
    )
    run = approved(desk.ask("KO vs WT rates", ASKER, cells))
    (part,) = run.answer.parts
    assert (part.placebo.verdict, part.objections, part.result.findings[0].n) == ("sound", [], 12)
    assert part.result.findings[0].p > 0.05
    assert [each.is_rehearsal for each in part.tries] == [True, False, False]
    assert "did not pass the placebo" in team.asked["Script"][2]
    true_order = str(pd.read_csv(cells).groupby("mouse").genotype.first().tolist())
    assert (
        "['" in team.asked["Script"][1].partition("<output>")[2] and true_order not in team.asked["Script"][1]
    )
    reviewed = next(each for each in model.requests if "You review a finished" in json.dumps(each["system"]))
    assert "image" in [block["type"] for block in reviewed["messages"][0]["content"]]
    assert "p = " not in team.asked["Assessment"][0]


def test_a_result_that_stays_spurious_is_withheld_and_what_needs_it_does_not_run(cells, model, configure):
    configure(NISSL_CODE_ATTEMPTS=1)
    team = Team(model, Proposal=[proposal(COMPARE, DESCRIBE | {"needs": [1]})], Script=[script(BY_CELL)])
    run = approved(desk.ask("KO vs WT rates", ASKER, cells))
    first, second = run.answer.parts
    assert (run.status, run.answer.findings, run.answer.figures) == ("failed", [], [])
    assert "finds effects in noise" in first.failure and first.tries[0].findings
    assert second.failure == "It needs step 1, which failed." and len(team.asked["Script"]) == 1


def test_an_objection_that_stays_open_marks_the_result_unverified(cells, model, configure):
    configure(NISSL_CODE_ATTEMPTS=2)
    team = Team(
        model,
        Proposal=[proposal(DESCRIBE)],
        Script=[script(PREAMBLE + "nissl.record('mean', cells.rate.mean(), n=len(cells))")],
        Assessment=[{"objections": [{"aspect": "figure", "text": "The axes have no labels."}]}],
        Reading=[{"text": "The mean is {mean}."}],
    )
    answer = approved(desk.ask("mean rate", ASKER, cells)).answer
    assert "The axes have no labels." in team.asked["Script"][1]
    assert answer.text().startswith("Unverified.") and "unverified)" in answer.reading
    assert answer.reported()[0]["unverified"]


def test_epochs_split_at_random_are_caught_before_any_placebo(cohort, model, configure):
    configure(NISSL_CODE_ATTEMPTS=1)
    code = """
import nissl, numpy, sklearn.model_selection
train, test = sklearn.model_selection.train_test_split(numpy.arange(24 * 8))
nissl.record("share", len(test) / len(train), n=24, chance=0.5)
"""
    Team(
        model,
        Proposal=[proposal(COMPARE | {"target": "group"})],
        Script=[script(code)],
        Reading=[{"text": "{share}"}],
    )
    (part,) = approved(desk.ask("classify by epoch", ASKER, str(cohort))).answer.parts
    assert "splits 192 rows of 24 people" in part.objections[0] and part.placebo is None


def test_a_request_for_ideas_gets_hypotheses_to_choose_from(cohort, model):
    team = Team(
        model, Proposal=[{"hypotheses": ["Alpha is lower.", "Age matters."]}, {"impossible": "Not here."}]
    )
    run = settled(desk.ask("What could we learn from this data?", ASKER, str(cohort)))
    settled(decisions.choose(run.id, run.version, "asker", 1))
    assert (
        "Test this hypothesis: Age matters." in team.asked["Proposal"][1]
        and "learn" not in team.asked["Proposal"][1]
    )


def test_recipe_mode_has_hypotheses_too(cohort):
    run = settled(desk.ask("What could we learn from this data?", ASKER, str(cohort)))
    assert run.clarification.question.startswith("Here is what I can do")
    for reply in ("tell groups of subjects apart", "group"):
        run = settled(desk.reply(run.id, reply, ASKER))
    (step,) = run.plan.steps
    assert (step.recipe, step.parameters["target"]) == ("classify_subjects", "group")


def test_a_script_attached_to_a_thread_is_checked(cells, configure):
    configure(NISSL_DATA_ROOTS=cells.rpartition("/")[0])
    file = sources.uploads_folder("C", "1.0") / "1.0" / "mine.py"
    file.parent.mkdir(parents=True)
    file.write_text(BY_CELL)
    run = settled(
        desk.ask("is this sound on cells.csv?", desk.Requester("asker", Audience.WORKSPACE, "C", "1.0"))
    )
    column = [choice.label for choice in run.clarification.choices].index("genotype")
    run = approved(decisions.choose(run.id, run.version, "asker", column))
    assert run.answer.text().startswith("Spurious.")
