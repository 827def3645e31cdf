import numpy as np
import pandas as pd
import pytest

from nissl.agents import decisions, desk
from nissl.agents.inputs import stated_facts
from nissl.agents.store import runs
from nissl.agents.store.records import Audience, Run
from nissl.agents.values.plans import Step
from tests.agents.conftest import ASKER, approved, settled
from tests.bot.cli.test_commands import nissl

pytestmark = [pytest.mark.usefixtures("working"), pytest.mark.slow]
COMPARE = [Step(recipe="compare_groups", parameters={"target": "arm", "measures": ["grip"]})]


@pytest.fixture
def trial(tmp_path):
    grip = np.random.default_rng(0).normal(size=16) + np.repeat([0, 4], 8)
    frame = pd.DataFrame({"mouse": range(16), "arm": np.repeat([1, 2], 8), "grip": grip})
    frame.to_csv(tmp_path / "trial.csv", index=False)
    return tmp_path / "trial.csv"


def stating(trial, *facts):
    run = settled(desk.ask("compare", ASKER, str(trial), COMPARE))
    return settled(decisions.edit(run.id, run.version, ASKER.asker, "", {}, facts))


def test_a_stated_fact_labels_this_answer_and_later_ones_until_it_is_withdrawn(trial):
    first = approved(stating(trial, "arm.1=saline", "arm.2=ketamine"))
    assert "saline" in first.answer.text()
    later = approved(desk.ask("compare", ASKER, str(trial), COMPARE))
    assert "ketamine" in later.answer.text() and later.brief.facts[0].by == ASKER.asker

    assert "saline" not in approved(stating(trial, "arm.1=", "arm.2=")).answer.text()
    assert "saline" in settled(desk.rerun(first.id, ASKER)).profile.model_dump_json()


def test_a_fact_that_does_not_fit_is_not_remembered_and_one_that_no_longer_fits_is_named(trial):
    assert "cohort" in stating(trial, "cohort.kind=category").failure
    assert stating(trial, "mouse.label=animal", "grip.unit=N").status == "awaiting_approval"
    pd.read_csv(trial).rename(columns={"mouse": "tag"}).to_csv(trial, index=False)
    run = settled(desk.ask("compare", ASKER, str(trial), COMPARE))
    assert [fact.key for fact in run.brief.facts] == ["grip.unit"] and "mouse.label" in run.profile.warnings[
        0
    ]


def test_a_private_thread_s_fact_holds_only_in_its_channel(trial):
    run = stating(trial, "arm.1=saline")

    def heard_in(channel):
        other = Run(question="", source=str(trial), asker="", audience=Audience.WORKSPACE, channel=channel)
        return [fact.value for fact in stated_facts.recalled(other)]

    assert heard_in("C1") == ["saline"]
    with runs.changing(run.id) as row:
        row.audience, row.channel = Audience.CONVERSATION, "G1"
    assert (heard_in("G1"), heard_in("C1"), heard_in("")) == (["saline"], [], [])


def test_the_command_states_a_fact_and_reads_the_file_beside_a_table(trial):
    trial.with_name("nissl-study.yaml").write_text("grip:\n  unit: N\narm.1: vehicle\n")
    assert nissl("study", trial, "--set", "arm.1=saline")[0] == 0
    status, study, _ = nissl("study", trial, "--json")
    variables = {each["name"]: each for each in study["tables"][0]["variables"]}
    assert (status, variables["arm"]["levels"]["1"], variables["grip"]["unit"]) == (0, "saline", "N")
    assert nissl("study", trial, "--set", "nonsense")[0] == 2


def test_the_answer_to_a_question_about_censoring_is_a_fact_for_this_run_and_later_ones(tmp_path):
    days = np.random.default_rng(0).exponential(30, 30).round(1)
    frame = pd.DataFrame({"days": days, "arm": np.repeat(["a", "b"], 15), "censor": np.tile([0, 0, 1], 10)})
    frame.to_csv(tmp_path / "lives.csv", index=False)
    steps = [Step(recipe="compare_groups", parameters={"target": "arm", "measures": ["days"]})]
    run = settled(desk.ask("compare", ASKER, str(tmp_path / "lives.csv"), steps))
    assert run.clarification.choices[0].label == "it ended where censor is 0"
    answer = approved(settled(decisions.choose(run.id, run.version, ASKER.asker, 0))).answer.text()
    assert "hazard ratio" in answer
    assert (
        settled(desk.ask("compare", ASKER, str(tmp_path / "lives.csv"), steps)).status == "awaiting_approval"
    )


def test_a_question_about_the_design_is_asked_once(tmp_path):
    grip = np.random.default_rng(1).normal(size=20)
    frame = pd.DataFrame({"no": np.tile(np.arange(1, 11), 2), "arm": np.repeat(["a", "b"], 10), "grip": grip})
    frame.to_csv(file := tmp_path / "trial.csv", index=False)
    asked = settled(desk.ask("compare", ASKER, str(file), COMPARE))
    labels = [choice.label for choice in asked.clarification.choices]
    settled(decisions.choose(asked.id, asked.version, ASKER.asker, labels.index("unpaired")))
    assert approved(desk.ask("compare", ASKER, str(file), COMPARE)).answer.findings[0].n == 20
