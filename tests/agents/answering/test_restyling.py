"""Replies about figures and tables, through the desk, a worker and the sandbox."""

import hashlib
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nissl.agents import desk
from nissl.agents.settings import settings
from nissl.agents.store import lab_style
from nissl.styles import Style, outline_of, stored_files
from tests.agents.conftest import ASKER, approved, settled

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("working")]
RED = "#ff0000"


@pytest.fixture(scope="module")
def mice(tmp_path_factory):
    rng, file = np.random.default_rng(0), tmp_path_factory.mktemp("data") / "mice.csv"
    table = {"mouse": [f"m{at}" for at in range(24)], "genotype": ["KO", "WT"] * 12, "sex": list("FFMM") * 6}
    pd.DataFrame(table | {"latency": rng.normal(30, 4, 24), "weight": rng.normal(25, 2, 24)}).to_csv(
        file, index=False
    )
    return str(file)


@pytest.fixture
def result(mice):
    yield approved(desk.ask("compare latency by genotype", ASKER, mice))
    lab_style.forget()


def say(run, text):
    return settled(desk.reply(run.id, text, ASKER))


def svg(run):
    (figure,) = [each.location for each in run.answer.drawn] or run.answer.figures
    return figure.with_suffix(".svg").read_text(encoding="utf-8")


def checksums(run):
    return {
        file: hashlib.sha256(file.read_bytes()).digest() for file in run.folder.rglob("*") if file.is_file()
    }


def test_changes_add_up_can_be_undone_and_leave_the_result_alone(result):
    before = checksums(result)
    # The second reply does not wait for the answer to the first.
    desk.reply(result.id, "make KO red", ASKER)
    titled = say(result, "title: Cost in $ <b>, font Nosuchfont, make it sparkle")
    assert RED in svg(titled) and "Cost in $ &lt;b&gt;" in svg(titled) and RED not in svg(result)
    changed, *_ = titled.answer.text().split("”.")
    assert changed == "Changed: title “Cost in $ <b>"
    assert "Nosuchfont" in titled.answer.text() and "“make it sparkle”" in titled.answer.text()
    assert not (titled.plan or titled.approved_at or titled.findings)

    (file,) = say(result, "as svg").answer.files
    assert (settings().home / file).read_text(encoding="utf-8") == svg(titled)
    assert svg(say(titled, "reset")) == svg(result)
    assert svg(say(result, "undo")) == svg(titled)
    once_more = svg(say(result, "undo"))
    assert RED in once_more and "Cost" not in once_more
    assert svg(say(result, "undo")) == svg(result)
    assert "nothing to undo" in say(result, "undo").failure
    assert checksums(result) == before

    say(result, "KO in red")
    followed = approved(desk.reply(result.id, "control for weight", ASKER))
    assert "try 2 at this hypothesis" in " ".join(
        [followed.answer.text(), *followed.answer.caveats, *followed.answer.notes]
    )
    assert RED in svg(followed)


def test_a_group_keeps_the_labs_colour_in_other_threads_until_it_is_forgotten(result, mice):
    say(result, "rename KO to Mutant")
    assert "KO in red" in say(result, "Mutant in red, and save this style").answer.text()
    assert lab_style.read() == Style(colours={"KO": "red"})
    other = replace(ASKER, asker="colleague")
    assert RED in svg(approved(desk.ask("compare weight by genotype", other, mice)))
    assert "KO in red" in settled(desk.ask("forget the lab style", other)).answer.text()
    assert RED not in svg(approved(desk.ask("compare weight by genotype", other, mice)))


def test_figures_of_two_runs_are_set_as_one_and_go_into_the_bundle_so(result):
    assert "nothing to set together" in say(result, "combine the figures").failure
    second = approved(desk.reply(result.id, "compare weight by genotype", ASKER))
    assert "1. " in say(second, "combine figures 1 and 7").failure
    joint = say(second, "combine the figures, double column")
    found = outline_of(joint.answer.drawn[0].location)
    assert [each.letter for each in found.panels] == ["a", "b"] and found.width_mm == pytest.approx(
        183, abs=0.5
    )
    titled = say(second, "title Body weight in panel b")
    with zipfile.ZipFile(settings().home / say(second, "for the paper").answer.files[0]) as bundle:
        figures = [bundle.read(name).decode() for name in bundle.namelist() if name.endswith(".svg")]
    assert svg(titled) in figures and svg(result) not in figures


def test_a_figure_without_stored_data_gets_it_by_running_again(result):
    for file in stored_files(result.answer.figures[0]):
        file.unlink()
    told = say(result, "make the bars blue")
    assert "Reply “again”" in told.answer.text() and told.answer.files[0].suffix == ".svg"
    assert RED in svg(say(approved(desk.reply(result.id, "again", ASKER)), "make KO red"))


def test_a_clause_may_name_the_groups_that_the_one_before_brings_in(result):
    coloured = say(result, "colour by sex, F in red")
    assert RED in svg(coloured) and "not understand" not in coloured.answer.text()


def test_a_table_is_handed_over_by_name_or_the_choice_is_given(result):
    assert [file.name for file in say(result, "the means as csv").answer.files] == ["means.csv"]
    assert "means.csv has" in say(result, "the spindles as csv").failure
