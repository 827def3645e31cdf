"""A lab's recipe that fails on new data says why, and is repaired as its next version."""

import json

import pandas as pd
import pytest

from nissl.agents import desk, learning
from nissl.agents.learning.candidates import Candidate
from nissl.agents.values.plans import Step
from nissl.bot.cli import printing
from nissl.bot.slack.views import thread
from nissl.recipes import lab
from nissl.recipes.declared import declare
from tests.agents.conftest import ASKER, Team, approved, settled
from tests.agents.learning.candidates import CODE, WRITTEN, latencies

pytestmark = [pytest.mark.usefixtures("nothing_learned"), pytest.mark.slow]

STEP = Step(recipe="trimmed_gap", parameters={"target": "strain", "measure": "latency"})
ROWS = "rows = data.table().frame\n"
UNPACKING = CODE.replace(
    "    return Preview(",
    "    one, other = data.table().frame[parameters.target].unique()\n    return Preview(",
)
LARGEST_TWO = CODE.replace(
    ROWS,
    ROWS
    + "    rows = rows[rows[parameters.target].isin(rows[parameters.target].value_counts().index[:2])]\n",
)


def install(code):
    """Put the recipe in use as version 1, with no admission."""
    exec(code, names := {})
    declared = json.dumps([each.model_dump(mode="json") for each in declare(names["Parameters"])])
    files = Candidate(**WRITTEN | {"code": code}, origin="a thread").files(1) | {lab.DECLARED: declared}
    lab.add("trimmed_gap", 1, files, lab.Record(run="", by="", at=0))
    lab.use("trimmed_gap", 1)


def asked(file):
    return desk.ask("", ASKER, str(file), [STEP])


def three_strains(file):
    rows = pd.read_csv(latencies(file))
    rows.loc[:3, "strain"] = "z"
    rows.to_csv(file, index=False)
    return file


def has_button(run):
    return "Repair the recipe" in str(thread.render(run, {}))


def test_without_a_key_a_failed_preview_says_why_and_what_can_be_done(tmp_path):
    install(UNPACKING)
    run = settled(asked(three_strains(tmp_path / "new.csv")))
    assert run.failure.startswith(
        "The lab's recipe trimmed_gap (version 1) does not work on this data. It is written for exactly 2 groups or "
        "series, and found more. In this data, the column strain has 3 groups (x, y and z); the column latency has "
    )
    assert "nissl recipes export trimmed_gap" in run.failure and not has_button(run)
    assert "without a language model" in settled(desk.reply(run.id, "repair the recipe", ASKER)).failure


def test_with_a_key_a_failed_preview_is_offered_for_repair(tmp_path, model, capsys):
    install(UNPACKING)
    run = settled(asked(three_strains(tmp_path / "new.csv")))
    printing.outcome(run, as_json=True)
    assert has_button(run) and f'Repair the recipe\\" --after {run.id}' in capsys.readouterr().out
    Team(model, Repair=[{"impossible": "It compares two groups."}])
    assert "It compares two groups." in settled(desk.reply(run.id, "Repair the recipe", ASKER)).failure


def test_a_repair_must_give_the_earlier_results_again_and_becomes_the_next_version(
    tmp_path, model, configure
):
    configure(NISSL_CODE_ATTEMPTS="4")
    install(CODE)
    repairs = [
        LARGEST_TWO.replace("first.mean() - second.mean()", "first.median() - second.median()"),
        # The simulation has no time-outs, so only the lab's earlier data shows this.
        LARGEST_TWO.replace("< parameters.cutoff", "<= parameters.cutoff"),
        LARGEST_TWO,
    ]
    change = "Of more than two groups, it compares the two largest."
    team = Team(
        model, Repair=[{"code": code, "change": change} for code in repairs], Reading=[{"text": "{gap}"}]
    )
    earlier = approved(asked(latencies(tmp_path / "old.csv")))
    assert earlier.findings and not learning.offers(earlier, None)
    run = approved(asked(three_strains(tmp_path / "new.csv")))
    assert "exactly 2 groups" in run.failure and "Error" not in run.answer.text()
    assert run.answer.offers == ["repair"] and has_button(run)

    lesson = settled(desk.reply(run.id, "repair the recipe", ASKER))
    assert "too many values to unpack" in team.asked["Repair"][0]
    assert "On its simulation it does not give the numbers" in team.asked["Repair"][1]
    assert "does not reproduce an earlier result" in team.asked["Repair"][2]
    assert lesson.plan.steps[0].title == "Update trimmed_gap from version 1 to 2"
    assert "It reproduces 1 earlier result on the lab's data" in lesson.plan.steps[0].details
    assert lab.current("trimmed_gap") == 1
    again = approved(desk.reply(approved(lesson).id, "again", ASKER))
    assert (again.plan.steps[0].version, again.findings[0].n) == (2, 36)
