"""Whole conversations, through the real app, worker and sandbox."""

import json
import re

import pytest

from nissl.agents import worker
from nissl.agents.store.records import Audience, Status
from nissl.bot.slack import connected
from tests.bot.slack.conftest import APPROVER, ASKER, BYSTANDER, Talk, settle, workspace
from tests.conftest import SHARED_DATA
from tests.standins.slack.blocks import walk

pytestmark = pytest.mark.slow

QUESTION = "Can resting EEG tell patients from controls? Use rest-study"
SESSION = "spikes/dandi-000006/sub-anm372904/sub-anm372904_ses-20170619.nwb"


@pytest.fixture(scope="module")
def slack(tmp_path_factory, cohort):
    roots = [cohort.parent, *[SHARED_DATA] * SHARED_DATA.is_dir()]
    with workspace(tmp_path_factory.mktemp("home"), roots) as slack, connected(), worker.working(shared=True):
        yield slack


def headline(message):
    return float(re.search(r"balanced accuracy of \*([\d.]+)\*", message.visible_text)[1])


def test_resting_eeg_tells_alzheimers_patients_from_controls(slack, shared_data):
    talk = Talk(slack, "Can resting EEG tell Alzheimer's patients from controls? eeg/ds004504-excerpt")
    card = talk.card()
    assert "Unit of inference" in card.visible_text and "Compare: " in card.visible_text
    assert card.earlier[0].visible_text.startswith("On it.")
    slack.click(ASKER, card, "Approve all")

    answer = talk.sees("with a balanced accuracy of")
    (figure,) = slack.wait_for(lambda: talk.messages.files)
    (run,) = talk.runs
    finding = run.answer.findings[0]
    assert (finding.n, run.audience) == (65, Audience.WORKSPACE) and finding.p < 0.01
    assert headline(answer) == pytest.approx(0.79, abs=0.05)
    assert answer.visible_text.startswith("*Yes, ") and "Caveat: " in answer.visible_text
    assert "the metadata alone" in answer.visible_text
    assert re.search(rf" · \d+ s · \$0\.00 · run {run.id}\b", answer.visible_text)
    assert figure.content.startswith(b"\x89PNG") and "balanced accuracy" in figure.alt_text
    settle(slack)
    card, progress, *_ = talk.messages
    assert [label for message in talk.messages for label in message.buttons] == [
        "Report",
        "Notebook",
        "Right",
        "Wrong",
    ]
    assert f"Approved by <@{ASKER}>" in card.visible_text and "Done" in progress.visible_text


def test_an_attached_session_is_decoded_and_a_reply_starts_a_child_run(slack, shared_data):
    file = shared_data / SESSION
    talk = Talk(
        slack, "decode lick left vs right during the delay", "D", files={file.name: file.read_bytes()}
    )
    slack.click(ASKER, talk.card(), "Approve all")
    answer = talk.sees("with a balanced accuracy of")
    assert headline(answer) >= 0.85 and re.search(r"Left out: \d+ trials", answer.visible_text)

    talk.say("correct trials only")
    assert not talk.sees("*Changed:* Only").buttons
    talk.sees("went from")
    first, child = talk.runs
    assert (child.parent_id, child.source, child.audience) == (first.id, first.source, Audience.CONVERSATION)
    assert child.answer.findings[0].n < first.answer.findings[0].n


def test_nothing_runs_before_approval_and_many_clicks_start_one_run(slack):
    talk = Talk(slack, QUESTION, "G")
    card = talk.card()
    assert "(simulated)" in card.visible_text
    talk.say("looks fine to me, lunch?")
    slack.click(BYSTANDER, card, "Approve all")
    assert "Only the person who asked" in talk.note(BYSTANDER).visible_text
    (run,) = talk.runs
    assert (run.status, run.audience) == (Status.AWAITING_APPROVAL, Audience.CONVERSATION)
    assert not (run.folder / "step-1").exists()

    clickers = [ASKER, APPROVER, ASKER]
    for user in clickers:
        slack.click(user, card, "Approve all", wait=False)
    talk.sees("Simulated data.")

    def refused():
        notes = [each for each in slack.ephemerals if each.channel == talk.channel]
        return [each.only_for for each in notes if "already been decided" in each.visible_text]

    slack.wait_for(lambda: len(refused()) >= 2)
    settle(slack)
    # Whichever click wins, each of the others is told so.
    assert sorted([talk.runs[0].decided_by, *refused()]) == sorted(clickers)
    assert len(talk.runs) == talk.messages.visible_text.count("Simulated data.") == 1


def test_a_skipped_step_does_not_run(slack):
    talk = Talk(slack, "classify patients vs controls and compare alpha power between them in rest-study")
    slack.click(ASKER, talk.card(), "Skip step 1")
    card = talk.sees("Step 1: skipped")
    assert "Skip step 1" not in card.buttons and talk.runs[0].status == Status.AWAITING_APPROVAL
    slack.click(APPROVER, card, "Approve step 2")
    talk.sees("Skipped: step 1.")
    assert [part.number for part in talk.runs[0].answer.parts] == [2]


def test_an_edit_gives_a_new_card_and_the_old_one_is_stale(slack):
    talk = Talk(slack, QUESTION)
    old = talk.card()
    slack.click(ASKER, old, "Edit")
    (form,) = slack.wait_for(lambda: [view for view in slack.views if view.open])
    assert list(slack.submit(ASKER, form)["errors"]) == ["words"]
    errors = slack.submit(ASKER, form, {"1/permutations": "7", "1/folds": "4"})["errors"]
    assert list(errors) == ["1/permutations"] and "100" in errors["1/permutations"]
    assert slack.submit(ASKER, form, {"1/permutations": "200", "words": "alpha only"}) is None

    new = talk.card(version=2)
    assert "Permutations: 1000 → 200" in new.visible_text and talk.messages[-1].ts == new.ts
    assert talk.runs[0].plan.steps[0].parameters["bands"] == ["alpha"]
    assert not talk.sees("Replaced by a newer version").buttons
    slack.click(ASKER, old, "Approve all")
    assert "out of date" in talk.note(ASKER).visible_text

    slack.click(ASKER, new, "Cancel")
    assert not talk.sees(f"Cancelled by <@{ASKER}>. Nothing was run.").buttons
    assert talk.runs[0].approved_at is None


def test_a_button_answers_a_question_back(slack):
    talk = Talk(slack, "Can resting EEG tell patients from controls?")
    slack.click(ASKER, talk.card(button="rest-study"), "rest-study")
    assert "Plan for rest-study" in talk.card(version=2).visible_text
    assert not talk.sees("Answered.").buttons


def test_a_file_answers_a_question_back_and_an_unreadable_one_is_named(slack):
    talk = Talk(slack, "decode left vs right")
    talk.sees("Which data?")
    talk.say("", files={"empty.nwb": b"not HDF5"})
    assert "empty.nwb" in talk.sees("I could not plan this.").visible_text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("classify patients in rest-study/absent", "There is no file or folder at"),
        ("classify patients in {outside}", "outside the folders that Nissl may read"),
    ],
)
def test_what_cannot_be_done_is_said_plainly(slack, tmp_path, text, cause):
    talk = Talk(slack, text.format(outside=tmp_path))
    message = talk.sees("I could not plan this.")
    assert cause in message.visible_text and "Traceback" not in message.visible_text
    assert len(talk.messages) == 1 and not message.buttons


def test_what_no_recipe_does_is_said_with_the_nearest_analyses(slack):
    talk = Talk(slack, "fit a hidden Markov model to rest-study")
    assert "The nearest that I can do now" in talk.sees("None of my recipes does that.").visible_text


def test_an_attached_script_is_checked_on_the_attached_data(slack):
    rows = [f"m{mouse},{('ko', 'wt')[mouse % 2]},{mouse}" for mouse in range(12)]
    files = {
        "mice.csv": "\n".join(["mouse,genotype,rate", *rows]).encode(),
        "mine.py": b"import nissl\nnissl.record('effect', 3.0, p=0.001)\n",
    }
    talk = Talk(slack, "check this script, the target is genotype", files=files)
    card = talk.card()
    assert "your script" in card.visible_text and "genotype" in card.visible_text
    slack.click(ASKER, card, "Approve all")
    assert talk.sees("Spurious.", timeout=180).visible_text.startswith("*Spurious.*")


def test_a_spurious_notebook_leads_to_a_plan_for_the_sound_analysis(slack):
    rows = [f"m{at % 12},{('ko', 'wt')[at % 2]},{at % 12 * 5 % 12 + at * 7 % 31 / 31}" for at in range(360)]
    code = (
        "import pandas as pd, scipy.stats\ncells = pd.read_csv('/home/ann/cells.csv')\n"
        "scipy.stats.ttest_ind(*(rates for _, rates in cells.groupby('genotype').rate))"
    )
    files = {
        "cells.csv": "\n".join(["mouse,genotype,rate", *rows]).encode(),
        "mine.ipynb": json.dumps({"cells": [{"cell_type": "code", "source": code}]}).encode(),
    }
    talk = Talk(slack, "check this notebook, the target is genotype", files=files)
    slack.click(ASKER, talk.card(), "Approve all")
    verdict = talk.sees("Spurious.", timeout=180)
    assert "cell 1, line 3" in verdict.visible_text
    slack.click(ASKER, verdict, "Plan the sound analysis")
    card = talk.sees("Design: genotype", timeout=60)
    assert "mouse" in card.visible_text and "Approve all" in card.buttons


def test_a_fact_is_stated_and_withdrawn_in_the_form(slack):
    def submit(card, text):
        slack.click(ASKER, card, "Edit")
        (form,) = slack.wait_for(lambda: [view for view in slack.views if view.open])
        assert list(slack.submit(ASKER, form, {"facts": "patients are ill"})["errors"]) == ["facts"]
        assert slack.submit(ASKER, form, {"facts": text}) is None

    talk = Talk(slack, QUESTION, kind="G")
    submit(talk.card(), "group.label=Cohort")
    card = talk.card(version=2)
    assert "Compare: Cohort" in card.visible_text
    submit(card, "")
    assert "Cohort" not in talk.card(version=3).visible_text


def test_clicks_alone_lead_from_the_menu_of_analyses_to_an_edited_plan(slack):
    rows = (
        f"v{at},{'abc'[at % 3]},{'xy'[at // 12]},{20 + at * 7 % 11 / 3},{at * 5 % 13 / 7}" for at in range(24)
    )
    table = "\n".join(["vole,chow,coat,mass,speed", *rows]).encode()
    talk = Talk(slack, "what can you do with this data?", files={"voles.csv": table})

    def answer(version, *wanted):
        card = talk.card(version, "Go on")
        labels = [each["text"]["text"] for each in walk(card.blocks) if each.keys() == {"text", "value"}]
        picks = [word and next(each for each in labels if each.endswith(word)) for word in wanted]
        slack.click(ASKER, card, "Go on", picks=picks)

    answer(1)
    assert "Nothing is chosen" in talk.note(ASKER).visible_text
    answer(1, "compare groups")
    answer(2, None, "chow")
    slack.click(ASKER, talk.card(3, "speed"), "speed")
    card = talk.card(4)
    assert (
        "Measure: speed · Compare: chow" in card.visible_text and "Adjust for: nothing" in card.visible_text
    )

    slack.click(ASKER, card, "Edit")
    form = slack.wait_for(lambda: [view for view in slack.views if view.open])[-1]
    assert form.inputs["1/target"]["element"]["initial_option"]["value"] == "chow"
    form = slack.pick(ASKER, form, {"1/groups": ["a", "b"], "1/where": ["chow is not c"], "1/target": "coat"})
    groups = form.inputs["1/groups"]["element"]
    assert [each["value"] for each in groups["options"]] == ["x", "y"] and "initial_options" not in groups
    assert slack.submit(ASKER, form, {"1/groups": ["y", "x"], "1/where/more": "mass > 20.1"}) is None
    card = talk.card(5)
    assert "Compare: chow → coat" in card.visible_text
    values = talk.runs[0].plan.steps[0].parameters
    assert (values["groups"], values["where"]) == (["y", "x"], ["chow != c", "mass > 20.1"])

    slack.click(ASKER, card, "Edit")
    form = slack.wait_for(lambda: [view for view in slack.views if view.open])[-1]
    form = slack.pick(ASKER, form, {"1/@recipe": "classify_rows"})
    assert slack.submit(ASKER, form, {"1/features": ["mass"], "1/folds": "3"}) is None
    assert "Predict: coat" in talk.card(6).visible_text
    (step,) = talk.runs[0].plan.steps
    assert (step.recipe, step.parameters["features"], step.parameters["folds"]) == (
        "classify_rows",
        ["mass"],
        3,
    )
