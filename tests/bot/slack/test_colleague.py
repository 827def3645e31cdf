"""The ways in which people ask, with no language model, through the real app, worker and sandbox."""

import mne
import numpy as np
import pandas as pd
import pytest

from nissl.agents import worker
from nissl.agents.settings import settings
from nissl.bot.slack import connected
from tests.agents.conftest import Team, proposal, recipe_step
from tests.bot.slack.conftest import ASKER, BYSTANDER, Talk, settle, workspace

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def slack(tmp_path_factory, cohort):
    with (
        workspace(tmp_path_factory.mktemp("home"), [cohort.parent]) as slack,
        connected(),
        worker.working(shared=True),
    ):
        yield slack


def to_nissl(talk, text, reply):
    talk.say(f"{talk.slack.mention} {text}")
    return talk.sees(reply, 120).visible_text


def handed(talk, name):
    return talk.slack.wait_for(lambda: [each for each in talk.messages.files if each.name == name], 30)[
        0
    ].content


def test_a_thread_of_follow_ups_and_errands(slack):
    talk = Talk(slack, "can u classify patients vs ctrl in rest-study")
    slack.click(ASKER, talk.card(), "Approve all")
    talk.sees("with a balanced accuracy of", 120)
    assert "Epochs of one person on both sides" in to_nissl(
        talk, "paper got 98%, why are you worse", "What bears on it"
    )

    talk.say("why is it always me who has to make the coffee")
    talk.say("control for age")
    assert "try 2 at this hypothesis" in talk.sees("Changed: Adjust for: nothing → age", 120).visible_text
    assert talk.sees("needs no new approval") and len(talk.runs) == 3

    told = to_nissl(talk, "why'd the number change, and what did this cost", "This cost nothing")
    assert "Changed: Adjust for" in told and "went from" in told
    talk.say("fig 1 as svg, dont rerun")
    assert b"<svg" in handed(talk, "classification.svg")
    talk.say("the data as csv")
    assert handed(talk, "scores.csv").count(b"\n") == 25
    assert "age regressed out" in to_nissl(talk, "methods para + cites", "References:")
    to_nissl(talk, "fig 2 as svg", "there is no figure 2")
    to_nissl(talk, "does sub 3 have dementia?", "I don't diagnose a person")
    assert sum(bool(run.plan) for run in talk.runs) == 2
    talk.say(f"{slack.mention} delete that")
    assert "never delete the lab's own data" in talk.note(ASKER).visible_text


def test_cells_count_as_mice_and_deleting_the_upload_leaves_nothing(slack):
    random, mouse = np.random.default_rng(0), np.arange(412) % 6
    rates = random.normal(9, 2, 6)[mouse] + random.normal(size=412)
    cells = pd.DataFrame(
        {"mouse": mouse, "genotype": np.where(mouse < 3, "KO", "WT"), "plantedword_rate": rates}
    )
    talk = Talk(slack, "KO vs WT rates, 412 cells", files={"cells.csv": cells.to_csv(index=False).encode()})
    slack.click(ASKER, talk.card(), "Approve all")
    slack.wait_for(lambda: talk.messages.files, 120)
    assert talk.runs[0].answer.findings[0].n == 6

    talk.say(f"{slack.mention} delete that", user=BYSTANDER)
    assert "Only the person who asked" in talk.note(BYSTANDER).visible_text
    talk.say("wrong file, delete that")
    talk.sees("Deleted: the upload")
    settle(slack)
    assert not talk.messages.files and not any("plantedword" in each.visible_text for each in talk.messages)
    left = [
        file for file in settings().home.rglob("*") if file.is_file() and b"plantedword" in file.read_bytes()
    ]
    assert left == []


def test_events_are_corrected_and_tries_are_counted(slack, tmp_path):
    random = np.random.default_rng(0)
    raw = mne.io.RawArray(
        random.normal(0, 1e-5, (3, 12_800)), mne.create_info(["Fz", "Cz", "Pz"], 128, "eeg"), verbose=False
    )
    raw.set_annotations(
        mne.Annotations(np.arange(2, 98), 0, random.choice(["10", "11", "12"], 96, p=[0.6, 0.2, 0.2]))
    )
    raw.save(tmp_path / "oddball_raw.fif", verbose=False)
    talk = Talk(
        slack,
        "P300, 11=target i think",
        "D",
        files={"oddball_raw.fif": (tmp_path / "oddball_raw.fif").read_bytes()},
    )
    slack.click(ASKER, talk.card(button="11 vs 10"), "11 vs 10")
    slack.click(ASKER, talk.card(2), "Approve all")
    talk.sees("· run ", 120)
    talk.say("oops 12")
    talk.sees("try 2 at this hypothesis", 120)
    talk.say("p=.07, try 320-380ms?")
    assert "Exploratory" in talk.sees("try 3 at this hypothesis", 120).visible_text
    parameters = talk.runs[-1].plan.steps[0].parameters
    assert [parameters[name] for name in ("events", "start", "stop")] == [["12", "10"], 0.32, 0.38]


def test_a_header_without_its_signal_names_what_is_missing(slack, tmp_path):
    raw = mne.io.RawArray(np.zeros((1, 256)), mne.create_info(["Cz"], 128, "eeg"), verbose=False)
    mne.export.export_raw(tmp_path / "sub-14.vhdr", raw, verbose="error")
    talk = Talk(
        slack, "sub 14 looks cursed, usable?", files={"sub-14.vhdr": (tmp_path / "sub-14.vhdr").read_bytes()}
    )
    assert talk.sees("sub-14.eeg", 120)


def test_a_spent_budget_shows_a_button_to_go_on(slack, model, configure):
    configure(NISSL_RUN_BUDGET_USD=0)
    Team(model, Proposal=[proposal(recipe_step("classify_subjects", target="group"))])
    talk = Talk(slack, "classify the groups in rest-study")
    slack.click(ASKER, talk.sees("Paused."), "Go on, up to $1.00 more")
    assert talk.card() and len(talk.messages) == 1
