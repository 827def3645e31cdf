"""What is said once in a thread holds for its follow-ups, as long as the data is the same."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from nissl.agents import desk
from nissl.agents.planning import carried_settings
from nissl.agents.store import runs
from nissl.agents.store.records import Status
from nissl.agents.values.plans import Brief, Step
from nissl.recipes import catalog
from nissl.recipes.settings import checked
from tests.agents.conftest import ASKER, Team, proposal, recipe_step, settled

pytestmark = [pytest.mark.usefixtures("working"), pytest.mark.slow]


def ended(run):
    """Only plans matter here, so nothing is run."""
    run = settled(run)
    assert run.plan, run.failure or run.clarification
    with runs.changing(run.id) as row:
        row.status = Status.FINISHED
    return run


def then(run, words, source=""):
    return ended(desk.reply(run.id, words, ASKER, source))


def used(run, name):
    (step,) = run.plan.steps
    return step.recipe, step.parameters.get(name)


def imaged(folder):
    """Traces with no clock, and a table of mice."""
    folder.mkdir()
    dice = np.random.default_rng(0)
    np.save(folder / "traces.npy", 100 + dice.normal(size=(8, 1200)).cumsum(axis=1) / 5)
    mice = {"mouse": range(12), "diet": ["lean", "fat"] * 6, "weight": dice.normal(25, 2, 12)}
    pd.DataFrame(mice).to_csv(folder / "mice.csv", index=False)
    return str(folder)


@pytest.fixture
def at_7_hz(tmp_path):
    return ended(desk.ask("detect calcium events, imaged at 7 Hz", ASKER, imaged(tmp_path / "first")))


def test_a_frame_rate_is_kept_across_other_recipes_until_it_is_corrected(at_7_hz):
    back = then(then(at_7_hz, "t-test of weight by diet"), "detect calcium events")
    assert (back.plan.steps[0].recipe, back.profile.study.rate) == ("calcium_events", 7)
    corrected = then(back, "the frame rate is 14 Hz")
    assert "14.0 Hz" in " ".join(corrected.plan.steps[0].details)
    assert then(corrected, "find functional connectivity").profile.study.rate == 14


@pytest.mark.parametrize("words", ["", "detect calcium events", "find functional connectivity"])
def test_a_frame_rate_does_not_pass_to_other_data(at_7_hz, tmp_path, words):
    other = then(at_7_hz, words, imaged(tmp_path / "second"))
    assert used(other, "rate")[1] == 0 and other.profile.study.rate is None


def test_a_models_plan_gets_a_rate_that_was_set_in_a_step(tmp_path, model):
    step = Step(recipe="calcium_events", parameters=checked(catalog.find("calcium_events"), {"rate": 7}))
    at_7_hz = ended(desk.ask("events", ASKER, imaged(tmp_path / "first"), [step]))
    new_code = {"title": "Spectrum", "task": "Plot the spectrum.", "unit": "cell"}
    Team(model, Proposal=[proposal(recipe_step("functional_states"), new_code)])
    recipe, code = then(at_7_hz, "connectivity and spectra").plan.steps
    assert recipe.parameters["rate"] == 7 and "Frames a second, where the files state none: 7." in code.task


def test_the_unit_that_was_named_holds_in_another_recipe(tmp_path):
    dice, tag = np.random.default_rng(0), np.arange(96) // 8
    rows = {
        "tag": [f"q{each}" for each in tag],
        "diet": np.where(tag % 2, "lean", "fat"),
        "length": dice.normal(size=96),
        "width": dice.normal(size=96),
    }
    pd.DataFrame(rows).to_csv(tmp_path / "spines.csv", index=False)
    first = ended(desk.ask("compare length by diet, nested in tag", ASKER, str(tmp_path / "spines.csv")))
    assert used(then(first, "correlate length with width"), "unit") == ("association", "tag")


def test_a_new_whole_question_keeps_no_option_or_filter(cohort):
    first = ended(desk.ask("alpha power, patients vs controls, original reference", ASKER, str(cohort)))
    assert used(first, "reference") == ("band_power", "recorded")
    second = then(first, "compare theta power between patients and controls")
    assert second.brief.intent == "analyse" and used(second, "reference")[1] != "recorded"


def test_a_frame_rate_outlasts_a_question_that_got_no_plan(monkeypatch):
    refused = SimpleNamespace(source="maze", plan=None, unskipped={}, brief=Brief(words="25 fps. open arms?"))
    monkeypatch.setattr(runs, "lineage", lambda run: [refused, run])
    same, other = (SimpleNamespace(source=each, brief=Brief()) for each in ("maze", "field"))
    assert carried_settings.recalled(same).pinned["locomotion"] == {"rate": 25}
    assert not carried_settings.recalled(other).pinned
