"""A home that commit 438a6ab made opens whole. `make_home.py` says what is in it."""

import json
import re
import tarfile
import textwrap

import nbformat
import pandas as pd
import pytest
from scipy import stats

from nissl.agents import desk, worker
from nissl.agents.store import runs
from nissl.bot.cli import printing
from nissl.bot.slack.views import cards, form
from nissl.phrases import number
from nissl.recipes import catalog
from nissl.recipes.imports.documented import undocumented
from tests.agents.conftest import ASKER, approved, settled, stored_runs
from tests.agents.report.test_notebook import executed
from tests.bot.cli.test_commands import nissl
from tests.conftest import forget_settings
from tests.standins.slack.blocks import check_message, check_view, texts
from tests.upgrade.relocating import ARCHIVE, PLACEHOLDER, relocate

FINISHED = ("table", "traces", "code", "follow_up")
WHY = "nissl.stats.compare_groups now gives Welch's own p"


class Old:
    """The unpacked archive. `printed` is what each command printed then, and `old[name]` its run as it is now."""

    def __init__(self, root):
        with tarfile.open(ARCHIVE) as tar:
            tar.extractall(root, filter="data")
        relocate(root, PLACEHOLDER, str(root))
        self.root, self.mice = root, str(root / "data" / "mice.csv")
        self.printed = json.loads((root / "printed.json").read_text())

    def __getitem__(self, name):
        return runs.get(self.printed[name]["run"])


@pytest.fixture
def old(home, configure):
    configure(LOGNAME=ASKER.asker)
    return Old(home.parent)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One old home with a worker, which takes up the run in flight as it starts."""
    old = Old(tmp_path_factory.mktemp("old"))
    old.first_step = old.root / "home/runs" / old.printed["in_flight"]["run"] / "step-1/result.json"
    old.written = old.first_step.stat().st_mtime_ns
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NISSL_HOME", str(old.root / "home"))
        forget_settings()
        with worker.working(shared=True):
            yield old
        forget_settings()


def command(*arguments):
    status, printed, errors = nissl(*arguments)
    assert status == 0, errors
    return printed


def require_whole(old):
    assert {run.id for run in stored_runs()} == {each["run"] for each in old.printed.values()}
    for name in FINISHED:
        run, printed = old[name], old.printed[name]
        assert (run.status, run.answer.text()) == ("finished", printed["answer"])
        assert [*run.answer.caveats, *run.answer.notes] == printed["warnings"]
        assert run.answer.reported() == printed["findings"]
        assert run.answer.figures[0].read_bytes().startswith(b"\x89PNG")
        assert (run.folder / "report.pdf").read_bytes().startswith(b"%PDF")
    assert (old["waiting"].status, old["in_flight"].status) == ("awaiting_approval", "running")
    history = command("recipes", "history")
    assert "trimmed_gap" in history and "covariates: weight" in history


def test_the_waiting_plan_has_its_card_and_its_form(old):
    run = old["waiting"]
    assert "Adjust for: nothing" in printing.plan_text(run)
    check_message(cards.plan(run)[0].blocks)
    view = form.modal(run)
    check_view(view)
    assert {"grip", "latency"} <= set(texts(view["blocks"]))


def test_the_history_answers_and_reports_are_there(old):
    require_whole(old)
    listing = command("runs")
    assert all(each["run"] in listing for each in old.printed.values())


def test_the_backup_restores(old, configure):
    forget_settings()
    configure(NISSL_HOME=old.root / "restored")
    command("restore", old.root / "backup.tar")
    require_whole(old)
    assert "from nissl import select" in catalog.find("trimmed_gap").source


def test_the_labs_recipe_imports_documented_names_and_its_file_is_kept(old):
    stored = (file := catalog.find("trimmed_gap").folder / "analysis.py").read_text()
    assert "nissl.selection.select" in undocumented(stored)
    assert undocumented(catalog.find("trimmed_gap").source) == [] and file.read_text() == stored


@pytest.mark.slow
def test_a_rerun_of_model_written_code_says_that_only_p_moved_and_why(old):
    script = old["code"].answer.parts[0].location / "analysis.py"
    script.write_text("from nissl.selection import Selection\n" + script.read_text())
    again = command("rerun", old["code"].id, "--json")
    (before,), (now,) = old.printed["code"]["findings"], again["findings"]
    assert now | {"p": before["p"]} == before and before["p"] == pytest.approx(1 / 1001)
    latencies = pd.read_csv(old.mice).query("latency < 60").groupby("strain").latency
    welch = stats.ttest_ind(*(each for _, each in latencies), equal_var=False)
    assert now["p"] == pytest.approx(welch.pvalue, rel=1e-6, abs=0)
    assert "latency gap " in again["warnings"][0] and WHY in again["warnings"][0]
    assert "Every number is the same" in command("rerun", again["run"], "--json")["answer"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["table", "traces", "follow_up"])
def test_a_rerun_of_a_shipped_recipe_needs_no_stored_code(old, name):
    """Methods may have changed, so each headline is either the same or said to have moved."""
    (old[name].answer.parts[0].location / "analysis.py").unlink()
    again = command("rerun", old[name].id, "--json")
    before, now = old.printed[name]["findings"][0], again["findings"][0]
    assert (now["name"], now.get("n")) == (before["name"], before.get("n"))
    moved = f"{before['name'].replace('_', ' ')} went from"
    assert now["value"] == pytest.approx(before["value"]) or moved in again["warnings"][0]


@pytest.mark.slow
def test_a_rerun_says_which_number_moved(old):
    value = old.printed["table"]["findings"][0]["value"]
    relocate(old.root / "home", repr(value), "123.5")
    warning = command("rerun", old["table"].id, "--json")["warnings"][0]
    assert re.search(rf"difference went from 124 \(.*?\) to {number(value)} \(", warning), warning


def test_stored_code_that_uses_a_name_that_is_gone_is_refused_by_that_name(old):
    script = old["code"].answer.parts[0].location / "analysis.py"
    script.write_text("from nissl.tabular.rows import unheard\nunheard()")
    status, printed, _ = nissl("rerun", old["code"].id, "--json")
    assert status == 2 and "uses nissl.tabular.rows.unheard, which" in printed["answer"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["table", "code"])
def test_an_old_notebook_runs_after_the_changelogs_step(old, name, tmp_path):
    notebook = nbformat.read(old[name].folder / "notebook.ipynb", 4)
    (cell,) = [each for each in notebook.cells if "class Replay" in each.source]
    cell.source = "import shutil; from pathlib import Path; from nissl import Replay, unzip"
    if name == "table":
        notebook.cells[-1].source = "print(replay.results[1].findings[0].value)"
    else:
        comparison = textwrap.indent(notebook.cells[-1].source, "    ")
        notebook.cells[-1].source = f"try:\n{comparison}\nexcept AssertionError as error:\n    print(error)"
    last = executed(notebook, tmp_path)[-1].text
    if name == "table":
        assert float(last) == pytest.approx(old.printed[name]["findings"][0]["value"])
    else:
        assert last.startswith("The numbers differ") and "latency_gap" in last and WHY in last


@pytest.mark.slow
class TestWithAWorker:
    def test_the_run_in_flight_goes_on_from_its_second_step(self, served):
        run = settled(served["in_flight"])
        assert run.status == "finished", run.failure
        assert [part.recipe for part in run.answer.parts] == ["compare_groups", "association"]
        assert served.first_step.stat().st_mtime_ns == served.written
        assert run.findings[0].value == pytest.approx(-served.printed["table"]["findings"][0]["value"])

    def test_the_waiting_plan_can_be_approved(self, served):
        run = approved(served["waiting"])
        assert run.status == "finished", run.failure
        mice = pd.read_csv(served.mice)
        assert run.findings[0].value == pytest.approx(mice.grip.corr(mice.latency))
        assert any("kept no checksums" in note for note in run.answer.notes)

    def test_a_follow_up_builds_on_an_old_run(self, served):
        run = approved(desk.reply(served["follow_up"].id, "only weight > 23", ASKER))
        assert run.status == "finished", run.failure
        assert run.plan.is_covered and run.plan.steps[0].parameters["covariates"] == ["weight"]
        assert run.findings[0].n < 24 and "went from" in run.answer.text() and not run.answer.data_change

    def test_an_old_frame_rate_holds_in_another_recipe(self, served):
        run = settled(desk.reply(served["traces"].id, "find functional connectivity", ASKER))
        assert (run.plan.steps[0].recipe, run.plan.steps[0].parameters["rate"]) == ("functional_states", 10)

    @pytest.mark.parametrize(
        ("words", "told"),
        [
            ("report", "report.pdf"),
            ("methods para", "without a record"),
            ("why did the number change", "nothing → weight"),
        ],
    )
    def test_errands_are_answered_from_old_runs(self, served, words, told):
        run = settled(desk.reply(served["table" if "methods" in words else "follow_up"].id, words, ASKER))
        assert told in run.answer.text()

    def test_the_labs_default_is_applied(self, served):
        (step,) = settled(desk.ask("compare latency between strains", ASKER, served.mice)).plan.steps
        assert step.parameters["covariates"] == ["weight"] and "The lab's default" in step.details[-1]

    def test_the_labs_recipe_runs(self, served):
        run = approved(desk.ask("trimmed gap of latency by strain", ASKER, served.mice))
        assert run.status == "finished", run.failure
        assert run.answer.parts[0].recipe == "trimmed_gap" and run.findings[0].n == 22
        assert run.findings[0].value == pytest.approx(served.printed["code"]["findings"][0]["value"])

    def test_a_hand_written_recipe_that_imports_internals_runs_until_one_is_gone(self, served):
        file = catalog.find("trimmed_gap").folder / "analysis.py"
        stored, question = file.read_text(), "trimmed gap of latency by strain"
        try:
            file.write_text(
                stored + "from nissl import phrases, spectra\nphrases.listed([spectra.__name__])\n"
            )
            assert approved(desk.ask(question, ASKER, served.mice)).findings[0].n == 22
            file.write_text(stored + "from nissl import spectra\nspectra.unheard()\n")
            failure = settled(desk.ask(question, ASKER, served.mice)).failure
            assert "Version 1 of the lab's recipe trimmed_gap uses nissl.spectra.unheard" in failure
        finally:
            file.write_text(stored)
