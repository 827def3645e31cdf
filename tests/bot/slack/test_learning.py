import numpy as np
import pandas as pd
import pytest

from nissl.agents import worker
from nissl.agents.inputs import stated_facts
from nissl.bot.slack import connected
from nissl.recipes import lab
from tests.agents.conftest import Team, proposal, recipe_step, script
from tests.agents.learning.candidates import DISTILLED, SCRIPT, STEP, latencies
from tests.bot.slack.conftest import ASKER, Talk, workspace
from tests.bot.slack.test_restarts import serving


def press(talk, label, count=1):
    """The button, on the `count`th message that has it."""

    def shown():
        return [each for each in talk.messages if label in each.buttons][count - 1 :]

    talk.slack.click(ASKER, talk.slack.wait_for(shown, 240)[0], label)


@pytest.mark.slow
def test_what_was_wrong_becomes_a_fact_about_the_data_or_a_default(tmp_path):
    random, is_mutant = np.random.default_rng(0), np.arange(40) % 2
    grip = np.append(random.normal(20, 2, 39) + 6 * is_mutant[:39], 999)
    mice = {"genotype": np.where(is_mutant, "KO", "WT"), "age": random.uniform(8, 30, 40), "grip": grip}
    pd.DataFrame(mice).to_csv(tmp_path / "mice.csv", index=False)
    with workspace(tmp_path / "home", [tmp_path]) as slack, connected(), worker.working(shared=True):
        talk = Talk(slack, "does grip differ by genotype in mice.csv?")
        press(talk, "Approve all")
        press(talk, "Wrong")
        talk.sees("what was wrong")
        talk.say("999 means missing")
        press(talk, "Wrong", count=2)
        first, second = talk.runs
        assert [(fact.key, fact.by) for fact in stated_facts.recalled(first)] == [("grip.missing", ASKER)]
        assert second.findings[0].n == 39 and abs(second.findings[0].value) == pytest.approx(6, abs=1.5)

        talk.sees(f"what was wrong with run {second.id}")
        talk.say("control for age")
        press(talk, "Save as default for this data")
        assert "marked wrong" not in talk.sees("Keep a default").visible_text
        press(talk, "Approve")
        talk.sees("This is now a default")
        assert [each.values for each in lab.defaults().values()] == [{"covariates": ["age"]}]

        press(talk, "Wrong", count=3)
        talk.sees(f"what was wrong with run {talk.runs[2].id}")
        press(talk, "Save as default for the lab")
        talk.sees("The answer that this is learned from has been marked wrong.")


@pytest.mark.slow
def test_a_corrected_analysis_becomes_a_recipe_that_a_new_thread_uses_after_a_restart(
    tmp_path, model, configure
):
    data, log = tmp_path / "data", tmp_path / "serve.log"
    latencies(data / "maze-1.csv")
    latencies(data / "pool-2.csv", "diet", "distance", gap=3)
    team = Team(
        model,
        Proposal=[
            proposal(STEP),
            proposal(STEP | {"task": "Compare them, without time-outs at 60 s.", "edits": "1.1"}),
            proposal(recipe_step("trimmed_gap", target="diet", measure="distance")),
        ],
        Script=[script(SCRIPT.format(cutoff=1000)), script(SCRIPT.format(cutoff=60))],
        Reading=[
            {"text": "First {latency_gap}."},
            {"text": "Then {latency_gap}."},
            {"text": "The diets differ."},
        ],
        Distilled=[DISTILLED],
    )
    with workspace(tmp_path / "home", [data]) as slack:
        with serving(log):
            slack.wait_for(lambda: slack.connected, 60)
            talk = Talk(slack, "do the strains differ in latency in maze-1.csv?")
            press(talk, "Approve all")
            talk.sees("First ", 240)
            talk.say(f"{slack.mention} we always drop time-outs, at 60 s")
            press(talk, "Approve all")
            press(talk, "Save as recipe", count=2)
            card = talk.sees("Add the recipe trimmed_gap", 240).visible_text
            assert all(each in card for each in ("reproduces the run", "renamed", "passes the placebo"))
            assert "we always drop time-outs" in team.asked["Distilled"][0] and not lab.names()
            press(talk, "Approve")
            talk.sees("Learned trimmed_gap, version 1")
        record = lab.history("trimmed_gap")[1]
        assert (record.by, record.thread) == (ASKER, f"{talk.channel}/{talk.ts}")

        for keyless in (False, True):
            if keyless:
                configure(ANTHROPIC_API_KEY="")
            slack.wait_for(lambda: not slack.connected, 60)
            with serving(log):
                slack.wait_for(lambda: slack.connected, 60)
                later = Talk(slack, "trimmed gap in distance by diet in pool-2.csv")
                assert "The lab's own recipe, learned from a thread" in later.card().visible_text
                press(later, "Approve all")
                later.sees("They differ.", 120)
            (finding,) = later.runs[0].answer.findings
            assert finding.n == 38 and finding.value == pytest.approx(-3, abs=1.2)
    assert len(team.asked["Script"]) == 2
    assert any("This is the lab's own" in part["text"] for each in model.requests for part in each["system"])
