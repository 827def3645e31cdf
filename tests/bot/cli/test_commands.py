"""The real command line, as a process."""

import json
import random
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from nissl.agents.store import runs
from tests.agents.conftest import METHOD, proposal, recipe_step, script, stored_runs, wait_until
from tests.conftest import nissl_process

pytestmark = pytest.mark.usefixtures("home")

ALZHEIMER = "Can resting EEG tell Alzheimer's patients from controls?"
COUNT = """
import time, nissl
time.sleep(1)
people = len(nissl.open().participants.frame)
nissl.record("people", people, n=people)
figure, (axes,) = nissl.figures.panels()
axes.bar(0, people)
nissl.save_figure(figure, "people")
"""
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def nissl(*arguments, typed=""):
    with nissl_process(*arguments, **PIPES) as process:
        out, errors = process.communicate(typed, timeout=300)
    assert "Traceback" not in errors
    return process.returncode, json.loads(out) if "--json" in arguments else out, errors


def test_resting_eeg_tells_patients_from_controls(shared_data):
    status, out, _ = nissl(
        "ask", ALZHEIMER, "--data", shared_data / "eeg/ds004504-excerpt", "--yes", "--json"
    )
    headline = out["findings"][0]
    assert (status, out["status"], out["recipes"], out["cost_usd"]) == (
        0,
        "finished",
        ["classify_subjects"],
        0,
    )
    assert (headline["name"], headline["n"], headline["chance"]) == ("balanced_accuracy", 65, 0.5)
    assert headline["value"] == pytest.approx(0.79, abs=0.05) and headline["p"] < 0.01
    assert Path(out["figures"][0]).is_relative_to(out["folder"])


@pytest.mark.slow
def test_shuffled_diagnoses_give_chance_and_the_answer_says_so(shared_data, tmp_path):
    original, shuffled = shared_data / "eeg/ds004504-excerpt", tmp_path / "shuffled"
    shuffled.mkdir()
    for entry in original.iterdir():
        if entry.name != "participants.tsv":
            (shuffled / entry.name).symlink_to(entry)
    header, *rows = [line.split("\t") for line in (original / "participants.tsv").read_text().splitlines()]
    ids = random.Random(0).sample([row[0] for row in rows], len(rows))
    lines = [header, *([subject, *row[1:]] for subject, row in zip(ids, rows, strict=True))]
    (shuffled / "participants.tsv").write_text("\n".join(map("\t".join, lines)))
    status, out, _ = nissl("ask", ALZHEIMER, "--data", shuffled, "--yes", "--json")
    assert (status, out["findings"][0]["n"]) == (0, 65) and out["findings"][0]["p"] > 0.05
    assert out["answer"].startswith("No") and "chance" in out["answer"]


@pytest.mark.slow
def test_a_plan_can_be_changed_at_the_prompt_and_the_run_repeated(shared_data):
    session = shared_data / "spikes/dandi-000006/sub-anm372904/sub-anm372904_ses-20170619.nwb"
    question = "decode lick left vs right during the delay"
    status, out, shown = nissl("ask", question, "--data", session, "--json", typed="correct trials only\ny\n")
    assert status == 0 and out["findings"][0]["value"] >= 0.85
    assert "Only: response is correct" in shown and "marked bad" in out["answer"]
    assert nissl("rerun", out["run"], "--json")[1]["findings"] == out["findings"]


@pytest.mark.slow
def test_without_approval_nothing_runs_until_it_is_given(cohort):
    status, out, _ = nissl("ask", "alpha power in patients vs controls", "--data", cohort, "--json")
    assert (status, out["status"], out["findings"], out["folder"]) == (2, "needs_input", [], None)
    status, text, _ = nissl("ask", "", "--after", out["run"], "--yes")
    assert status == 0 and "Simulated data" in text and out["run"] in text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent.nwb", None, "There is no file or folder at"),
        ("broken.nwb", "not HDF5", "broken.nwb cannot be read"),
    ],
)
def test_bad_input_gets_a_plain_message_and_status_2(tmp_path, name, content, cause):
    if content:
        (tmp_path / name).write_text(content)
    status, out, errors = nissl(
        "ask", "fit a drift diffusion model", "--data", tmp_path / name, "--yes", "--json"
    )
    assert (status, out["status"]) == (2, "failed")
    assert cause in out["answer"] and cause in errors


def test_what_no_recipe_does_is_said_and_nothing_runs(tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,2\n3,4\n")
    status, out, _ = nissl(
        "ask", "fit a drift diffusion model", "--data", tmp_path / "table.csv", "--yes", "--json"
    )
    assert (status, out["status"]) == (2, "needs_input")
    assert "None of my recipes does that" in out["answer"]


@pytest.mark.slow
def test_a_recipe_runs_by_name_and_refuses_an_unknown_parameter(cohort):
    command = ("recipes", "run", "band_power", "--data", cohort, "--json", "--set", "target=group", "--set")
    assert nissl(*command, "bands=alpha")[1]["findings"][0]["name"] == "alpha_difference"
    status, out, _ = nissl(*command, "band=alpha")
    assert status == 2 and "has no parameter 'band'" in out["answer"]


@pytest.mark.parametrize("restart", ["ask", "worker"])
@pytest.mark.slow
def test_a_killed_run_goes_on_and_repeats_no_finished_step(cohort, model, restart):
    slow = {"title": "Wait", "task": "Wait, then count.", "unit": "person", "needs": [1]}
    model.script(
        proposal(recipe_step("band_power", target="group", bands="alpha"), slow),
        METHOD,
        script(COUNT),
        {"objections": []},
        {"text": "The count is {2/people}."},
    )
    command = ("ask", "alpha, then count", "--data", cohort, "--yes", "--json")
    with nissl_process(*command, **PIPES) as process:
        run = wait_until(lambda: stored_runs())[0]
        wait_until((run.folder / "step-2/attempt-1/analysis.py").exists)
        process.kill()
    first_step = (run.folder / "step-1/log.txt").stat().st_mtime_ns
    assert runs.get(run.id).status == "running"

    if restart == "ask":
        assert nissl(*command)[1]["run"] == run.id
    else:
        with nissl_process("worker", **PIPES) as process:
            try:
                wait_until(lambda: runs.get(run.id).status != "running")
            finally:
                process.terminate()
    assert [(each.id, each.status) for each in stored_runs()] == [(run.id, "finished")]
    assert (run.folder / "step-1/log.txt").stat().st_mtime_ns == first_step
    assert len(model.requests) == 5


def test_doctor_names_the_fix(configure, tmp_path):
    configure(NISSL_DATA_ROOTS=tmp_path / "absent")
    status, text, _ = nissl("doctor")
    assert status == 1
    assert (
        "ok    Isolation" in text and "Correct NISSL_DATA_ROOTS" in text and "set ANTHROPIC_API_KEY" in text
    )


def test_the_front_doors_leave_the_numerical_stack_to_the_sandbox():
    probe = (
        "import sys, nissl.bot.cli.terminal; from nissl.recipes import catalog;"
        "[recipe.parameters for recipe in catalog.shipped().values()];"
        "print(sorted({'mne', 'pandas', 'scipy', 'matplotlib', 'anthropic'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "[]"


@pytest.mark.slow
def test_a_script_that_counts_cells_as_animals_is_called_spurious(tmp_path):
    draw = random.Random(0)
    mice = [(f"m{mouse}", ("ko", "wt")[mouse % 2], draw.gauss(0, 1)) for mouse in range(12)]
    rows = [
        f"{mouse},{genotype},{mean + draw.gauss(0, 0.2)}" for mouse, genotype, mean in mice for _ in range(60)
    ]
    (tmp_path / "cells.csv").write_text("\n".join(["mouse,genotype,rate", *rows]))
    (tmp_path / "mine.py").write_text(
        "import os, nissl, pandas, scipy.stats\n"
        "cells = pandas.read_csv(os.environ['NISSL_DATA'])\n"
        "test = scipy.stats.ttest_ind(*(rates for _, rates in cells.groupby('genotype').rate))\n"
        "nissl.record('t', test.statistic, p=test.pvalue)\n"
    )
    command = ("check", tmp_path / "mine.py", "--data", tmp_path / "cells.csv", "--json", "--target")
    status, out, _ = nissl(*command, "genotype")
    assert (status, out["verdict"]) == (0, "spurious") and out["reason"]
    status, out, _ = nissl(*command, "strain")
    assert status == 2 and "genotype" in out["answer"]


@pytest.mark.slow
def test_a_script_as_it_is_gets_its_flaw_named_and_a_command_that_runs(tmp_path):
    draw = random.Random(0)
    means = [draw.gauss(0, 1) for _ in range(12)]
    rows = [f"m{at % 12},{('ko', 'wt')[at % 2]},{draw.gauss(means[at % 12], 0.2)}" for at in range(360)]
    (data := tmp_path / "my data").mkdir()
    (data / "cells.csv").write_text("\n".join(["mouse,genotype,rate", *rows]))
    (script := tmp_path / "mine.py").write_text(
        "import pandas, scipy.stats\n"
        "cells = pandas.read_csv('my data/cells.csv')\n"
        "print(scipy.stats.ttest_ind(*(rates for _, rates in cells.groupby('genotype').rate)))\n"
        f"cells.to_csv({str(data / 'copy.csv')!r})\n"
    )
    command = ("check", script, "--data", data, "--json", "--target", "genotype")
    status, out, _ = nissl(*command)
    assert (status, out["verdict"], out["flaw"]["line"]) == (0, "spurious", 3)
    assert "independent within each mouse" in out["reason"] and not (data / "copy.csv").exists()
    status, out, _ = nissl(*shlex.split(out["sound_analysis"])[1:], "--json")
    assert (status, out["findings"][0]["n"]) == (0, 12)
    script.write_text("import pandas\nimport imblearn")
    status, out, _ = nissl(*command)
    assert status == 2 and "Line 2" in out["answer"] and "pip install imbalanced-learn" in out["answer"]


def test_numbers_alone_lead_to_a_plan_and_edit_it(tmp_path):
    rows = (f"{'ab'[at % 2]},{'xy'[at // 12]},{20 + at * 7 % 11 / 3}" for at in range(24))
    (tmp_path / "voles.csv").write_text("\n".join(["chow,coat,mass", *rows]))
    _, out, _ = nissl("ask", "what can you do with this data?", "--data", tmp_path / "voles.csv", "--json")
    status, out, _ = nissl("ask", "1", "--after", out["run"], "--json")
    assert (status, out["status"]) == (2, "needs_input")
    assert "Which measure?\n1. mass" in out["answer"] and "Compare by what?\n5. chow" in out["answer"]
    assert out["choices"][4] == "chow"
    _, _, shown = nissl("ask", "1 5", "--after", out["run"], typed="e\n4\n2\nn\n")
    assert "Measure: mass · Compare: chow" in shown and "Changed: Compare: chow → coat" in shown
