"""Data that changes between a plan, its run and a follow-up."""

import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nissl.agents import desk
from nissl.agents.analyses import step_code
from nissl.agents.inputs.data_changes import Inputs, differences
from tests.agents.conftest import ASKER, approved, settled

pytestmark = pytest.mark.slow

QUESTION = "is grip different in mutant vs control"


def write_grips(file, gap):
    dice = np.random.default_rng(1)
    is_mutant = np.arange(20) % 2
    rows = {
        "mouse": [f"m{number}" for number in range(20)],
        "strain": np.where(is_mutant, "mutant", "control"),
        "weight": dice.normal(25, 2, 20).round(1),
        "grip": (dice.normal(50, 1, 20) + gap * is_mutant).round(2),
    }
    pd.DataFrame(rows).to_csv(file, index=False)


@pytest.fixture
def table(working, tmp_path):
    write_grips(tmp_path / "grips.csv", 8)
    (tmp_path / "old.txt").write_text("Cage cleaning.")
    return tmp_path / "grips.csv"


def test_a_plan_does_not_run_on_data_that_changed_while_it_waited(table):
    run = settled(desk.ask(QUESTION, ASKER, str(table.parent)))
    write_grips(table, -8)
    (table.parent / "old.txt").unlink()
    (table.parent / "new.txt").write_text("Weighing.")
    run = approved(run)
    assert (run.status, run.fault) == ("failed", "input") and not (run.folder / "step-1").exists()
    assert "grips.csv was changed; new.txt was added; old.txt was removed" in run.failure

    again = settled(desk.reply(run.id, "again", ASKER))
    assert again.status == "awaiting_approval"
    assert approved(again).findings[0].value == pytest.approx(-8, abs=1)


def test_again_never_drops_words_that_were_not_heeded(table):
    first = approved(desk.ask(QUESTION, ASKER, str(table)))
    refused = settled(desk.reply(first.id, "fit a drift diffusion model", ASKER))
    again = settled(desk.reply(refused.id, "try again", ASKER))
    assert "None of my recipes" in refused.clarification.question and not again.plan


def test_a_touch_is_no_change(table):
    run = settled(desk.ask(QUESTION, ASKER, str(table)))
    write_grips(table, 8)
    assert approved(run).status == "finished"
    os.utime(table, (1, 1))
    child = settled(desk.reply(run.id, "control for weight", ASKER))
    assert child.plan.is_covered and not child.answer.data_change
    assert any("on the same data" in text for text in child.answer.caveats)


def test_a_follow_up_on_changed_data_names_the_file_and_is_not_blamed(table):
    first = approved(desk.ask(QUESTION, ASKER, str(table)))
    write_grips(table, -8)
    child = settled(desk.reply(first.id, "control for weight", ASKER))
    assert child.status == "awaiting_approval" and "grips.csv was changed" in child.plan.warnings[0]
    child = approved(child)
    assert child.findings[0].value == pytest.approx(-8, abs=1) and child.answer.exploratory
    assert "grips.csv was changed" in child.answer.text() and "may come from the data" in child.answer.text()
    assert "grips.csv" in settled(desk.reply(child.id, "why did the number change", ASKER)).answer.text()
    later = settled(desk.reply(child.id, "only weight > 22", ASKER))
    assert not later.answer.data_change
    assert "same data" not in " ".join([*child.answer.caveats, *later.answer.caveats])


def test_a_change_while_the_steps_run_is_the_first_caveat(table, monkeypatch):
    perform = step_code.perform

    def overtaken(*arguments):
        write_grips(table, -8)
        return perform(*arguments)

    monkeypatch.setattr(step_code, "perform", overtaken)
    run = approved(desk.ask(QUESTION, ASKER, str(table)))
    assert "while the analysis ran: grips.csv was changed" in run.answer.caveats[0]
    monkeypatch.undo()
    write_grips(table, 8)
    assert approved(desk.reply(run.id, "again", ASKER)).findings[0].value == pytest.approx(8, abs=1)


def test_a_removed_file_that_was_named_after_a_person_is_not_named(table):
    (table.parent / "people.csv").write_text("patient_name,age\nQuux Plantedname,61\nZork Otherplanted,70\n")
    (table.parent / "Plantedname.txt").write_text("Came on time.")
    run = settled(desk.ask(QUESTION, ASKER, str(table.parent)))
    for name in ("people.csv", "Plantedname.txt"):
        (table.parent / name).unlink()
    failure = approved(run).failure
    assert "were removed" in failure and "Plantedname" not in failure


FILES = st.dictionaries(st.sampled_from(["a.csv", "b.edf", "c.nwb"]), st.sampled_from("123"), min_size=1)


@given(FILES, FILES)
def test_just_the_files_that_differ_are_named(before, now):
    told = differences(Inputs(files=before), Inputs(files=now), str)
    assert all((name in told) == (before.get(name) != now.get(name)) for name in before | now)


def test_a_name_that_is_hidden_in_another_way_is_no_change():
    digest = "0123456789abcdef"
    before, now = Inputs(files={"Plantedname.csv": digest}), Inputs(files={"hidden.csv (89abcdef)": digest})
    assert differences(before, now, str) == ""
