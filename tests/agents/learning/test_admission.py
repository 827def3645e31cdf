import io
import zipfile

import pytest
from typer.testing import CliRunner

from nissl.agents import desk
from nissl.agents.learning import earlier_results
from nissl.agents.learning.candidates import Candidate
from nissl.agents.values.lessons import Teaching
from nissl.bot.cli import printing
from nissl.bot.cli.commands import app
from nissl.recipes import catalog, lab
from tests.agents.conftest import ASKER, Team, approved, proposal, script, settled
from tests.agents.learning.candidates import CODE, DISTILLED, SCRIPT, SIMULATION, STEP, WRITTEN, latencies
from tests.standins.literature import Literature
from tests.standins.loopback import serving

pytestmark = pytest.mark.usefixtures("nothing_learned")

BUILT_IN = CODE.replace("rows.groupby(parameters.target)", "rows.groupby('kind')")
PEEKING = CODE.replace("p=test.pvalue", "p=test.pvalue / 1e6")


def importing(folder, **changes):
    folder.mkdir(exist_ok=True)
    for name, text in Candidate(**WRITTEN | changes, origin="a thread").files(7).items():
        (folder / name).write_text(text)
    return settled(desk.teach(Teaching(kind="import", place=str(folder)), "import", ASKER))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"name": "band_power"}, "name of a shipped recipe"),
        ({"name": "../up"}, "lower-case words"),
        ({"data": ["pictures"]}, "kinds of data"),
        ({"code": "def run(:"}, "not valid Python"),
        ({"code": CODE.replace("data.table().frame", "pandas.read_csv(data.path)")}, "reads files itself"),
        ({"code": CODE.replace("first.mean() - second.mean()", "5.0")}, "typed in"),
        ({"code": CODE + "nissl.output.state"}, "uses nissl.output.state. Only the documented"),
        ({"simulation": SIMULATION + "import nissl.simulate"}, "uses nissl.simulate. Only the documented"),
        *(
            pytest.param(*each, marks=pytest.mark.slow)
            for each in [
                ({"simulation": SIMULATION.replace("5 * effect", "5")}, "planted effect from none"),
                ({"code": BUILT_IN}, "columns are renamed"),
                (
                    {"code": PEEKING, "check": WRITTEN["check"] | {"target": "kind"}},
                    "did not pass the placebo",
                ),
            ]
        ),
    ],
)
def test_a_faulty_candidate_is_refused_with_the_check_that_it_fails(tmp_path, changes, reason):
    assert reason in importing(tmp_path, **changes).failure and not lab.names()


@pytest.mark.slow
def test_versions_are_approved_recorded_exported_and_rolled_back(tmp_path):
    first = importing(tmp_path / "first")
    assert not catalog.learned() and "+name: trimmed_gap" in first.plan.lesson.difference
    shown = printing.plan_text(first).splitlines()
    assert shown[0] == "Add the recipe trimmed_gap" and shown[0] in shown[-20:]
    approved(first)
    twin = {"name": "gap_again", "code": CODE.replace("60.0", "50.0")}
    second, stale = importing(tmp_path / "second", **twin), importing(tmp_path / "second", **twin)
    assert second.plan.steps[0].title == "Update trimmed_gap from version 1 to 2"
    assert "-    cutoff" in second.plan.lesson.difference
    approved(second)
    assert "has changed since" in approved(stale).failure
    assert [each.run for each in lab.history("trimmed_gap").values()] == [first.id, second.id]
    assert catalog.find("trimmed_gap").parameters.model_fields["cutoff"].default == 50

    assert CliRunner().invoke(app, ["recipes", "export", "trimmed_gap", str(tmp_path / "out")]).exit_code == 0
    assert {file.name for file in (tmp_path / "out").iterdir()} == set(lab.SHARED_FILES)
    again = desk.teach(Teaching(kind="import", place=str(tmp_path / "out")), "import", ASKER)
    assert "as it already stands" in settled(again).failure

    approved(desk.ask("roll back trimmed_gap", ASKER))
    assert catalog.find("trimmed_gap").version == 1
    assert "version 1, in use" in CliRunner().invoke(app, ["recipes", "history"]).stdout
    approved(desk.ask("roll back trimmed_gap", ASKER))
    assert not catalog.learned() and len(lab.history("trimmed_gap")) == 2


@pytest.mark.slow
def test_the_distiller_is_sent_back_until_it_reproduces_the_run_and_names_no_data(tmp_path, model):
    team = Team(
        model,
        Proposal=[proposal(STEP)],
        Script=[script(SCRIPT.format(cutoff=60))],
        Reading=[{"text": "{latency_gap}"}],
        Distilled=[
            DISTILLED | {"manual": "## Method\n\nAs for maze-2026.csv."},
            DISTILLED | {"code": CODE.replace("60.0", "61.0")},
            DISTILLED,
        ],
    )
    run = approved(desk.ask("compare", ASKER, str(latencies(tmp_path / "maze-2026.csv"))))
    lesson = settled(desk.reply(run.id, "save as recipe", ASKER))
    assert (
        "names the data set" in team.asked["Distilled"][1]
        and "does not reproduce" in team.asked["Distilled"][2]
    )
    assert "It reproduces the run that it came from (1 finding)" in lesson.plan.lesson.checks
    approved(lesson)
    # A repair would have to give that run's result again.
    (kept,) = earlier_results.of("trimmed_gap", 1)
    assert (kept.run.id, kept.findings) == (run.id, run.findings) and kept.settings[0].value == "strain"


@pytest.mark.slow
def test_a_paper_and_its_repository_become_a_recipe_with_source_and_licence(tmp_path, model, configure):
    archive, ran = io.BytesIO(), tmp_path / "ran"
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr(
            "lab-gaps-1a2b/LICENSE", "MIT License\n\nPermission is hereby granted, free of charge, to"
        )
        files.writestr("lab-gaps-1a2b/src/gaps.py", f"open({str(ran)!r}, 'w')\ndef drop_timeouts(): pass")

    def github(exchange):
        if exchange.path == "/repos/lab/gaps/zipball":
            return exchange.answer(b"", 302, {"Location": "/codeload/lab/gaps"})
        exchange.answer(archive.getvalue(), 200 if exchange.path == "/codeload/lab/gaps" else 404)

    step = {"step": "Drop time-outs.", "file": "src/gaps.py", "symbol": "drop_timeouts"}
    team = Team(
        model, Alignment=[{"steps": [step | {"symbol": "invented"}]}, {"steps": [step]}], Written=[WRITTEN]
    )
    paper = {
        "title": "A test record",
        "doi": "10.0000/gap",
        "abstract": "Short.",
        "text": "Time-outs were dropped.",
    }
    with Literature([paper]) as literature, serving(github) as url:
        configure(**literature.variables, NISSL_GITHUB_URL=url)
        words = "learn the trimmed comparison from doi:10.0000/gap and https://github.com/lab/"
        assert "no public repository" in settled(desk.ask(words + "absent", ASKER)).failure
        approved(desk.ask(words + "gaps", ASKER))
    assert "Time-outs were dropped." in model.requests[0]["messages"][0]["content"][0]["text"]
    assert "There is no invented in src/gaps.py" in team.asked["Alignment"][1] and not ran.exists()
    text = (catalog.find("trimmed_gap").folder / "RECIPE.md").read_text()
    assert all(
        each in text
        for each in ("licence: MIT", "doi:10.0000/gap", "github.com/lab/gaps", "`drop_timeouts` in")
    )
