"""Whole projects on real data, with no language model: question, approval, answer, a restyle, and the paper's bundle.

Each leaves its thread's text and files in its temporary folder, to be read with `--basetemp`.
"""

import io
import re
import zipfile
from dataclasses import dataclass
from pathlib import PurePath

import docx
import openpyxl
import pytest
from PIL import Image

from nissl.agents import worker
from nissl.agents.store.records import ACTIVE, Status
from nissl.bot.slack import connected
from nissl.bot.slack.views.blocks import classic
from nissl.phrases import number
from tests.bot.slack.conftest import ASKER, Talk, settle, workspace
from tests.standins.slack.blocks import texts

pytestmark = pytest.mark.slow
TITLE = "Our main result"
RESTYLE = f'set the title to "{TITLE}" and make it single column width'


@dataclass(frozen=True)
class Project:
    """`reference` is the range in which the data's SOURCE.md, or a plain script, puts the headline."""

    data: str
    question: str
    n: int
    reference: tuple[float, float]


PROJECTS = {
    "factorial": Project(
        "tables/waskom2017-networks/network_coefs.csv",
        "does cope depend on roi and param?",
        15,
        (0.55, 0.565),
    ),
    "resting": Project(
        "eeg/ds004504-excerpt",
        "is relative alpha power at O1 and O2 lower in Alzheimer's than in controls?",
        65,
        (0.2, 0.28),
    ),
    "erp": Project(
        "eeg/muse-p300", "amplitude at TP9 and TP10 from 300 to 350 ms, marker 2 vs 1", 932, (2.5, 4.1)
    ),
    "spikes": Project(
        "spikes/dandi-000006/sub-anm372904/sub-anm372904_ses-20170619.nwb",
        "decode lick left vs right during the delay",
        229,
        (0.85, 1),
    ),
}


@pytest.fixture(scope="module")
def slack(tmp_path_factory, shared_data):
    with (
        workspace(tmp_path_factory.mktemp("home"), [shared_data]) as slack,
        connected(),
        worker.working(shared=True),
    ):
        yield slack


@pytest.fixture
def talk(slack, name, tmp_path):
    talk = Talk(slack, f"{PROJECTS[name].question} `{PROJECTS[name].data}`")
    yield talk
    lines = []
    for at, message in enumerate(slack.thread(talk.channel, talk.ts)):
        lines += [f"\n--- {message.user}", *(texts(classic(message.blocks)) or [message.text])]
        for file in message.files:
            (tmp_path / f"{at}-{file.name}").write_bytes(file.content)
            lines.append(f"[{at}-{file.name}] {file.alt_text}")
    (tmp_path / "thread.txt").write_text("\n".join(lines), encoding="utf-8")


def comes_to(talk, status, count):
    """Wait until the thread's `count`th run rests, in this state, and Slack shows all of it."""

    def rests():
        return [run for run in talk.runs[count - 1 :] if run.status not in ACTIVE and not talk.is_working]

    (run,) = talk.slack.wait_for(rests, 240)
    settle(talk.slack)
    assert run.status == status, talk.messages.visible_text
    return run


def shared(talk, name, after=0):
    return talk.slack.wait_for(
        lambda: [each for each in talk.messages.files[after:] if re.search(name, each.name)]
    )[0]


@pytest.mark.parametrize("name", PROJECTS)
def test_a_project_goes_from_its_first_question_to_the_papers_bundle(slack, talk, name):
    project = PROJECTS[name]
    comes_to(talk, Status.AWAITING_APPROVAL, 1)
    card = talk.card()
    assert "Checked afterwards" in card.visible_text
    slack.click(ASKER, card, "Approve all")
    talk.sees("Approved by")

    (part,) = comes_to(talk, Status.FINISHED, 1).answer.parts
    result, headline = part.result, part.result.findings[0]
    first = shared(talk, result.figures[0])
    talk.say(f"{slack.mention} {RESTYLE}")
    restyle = comes_to(talk, Status.FINISHED, 2)
    redrawn = shared(talk, restyle.answer.drawn[0].path.name, after=1)
    talk.say(f"{slack.mention} for the paper")
    comes_to(talk, Status.FINISHED, 3)
    bundle = zipfile.ZipFile(io.BytesIO(shared(talk, r"\.zip$").content))

    assert headline.n == project.n and project.reference[0] <= abs(headline.value) <= project.reference[1]
    assert talk.sees(result.robustness.sentence[:20]).buttons.keys() >= {"Right", "Wrong"}
    assert first.alt_text[:80] == result.legends[first.name][:80] and redrawn.alt_text
    assert (
        restyle.plan is None
        and Image.open(io.BytesIO(redrawn.content)).size != Image.open(io.BytesIO(first.content)).size
    )

    def inside(ending):
        return [bundle.read(each) for each in bundle.namelist() if PurePath(each).suffix == ending]

    text = "\n".join(each.text for each in docx.Document(io.BytesIO(*inside(".docx"))).paragraphs)
    assert number(abs(headline.value)) in text and result.robustness.sentence[1:-1] in text
    assert all(step.text.rstrip(".")[:60] in text for step in result.methods) and len(result.methods) > 2
    assert any(TITLE.encode() in each for each in inside(".svg"))
    assert {
        f"figures/Figure_{each}.{ending}" for each in ("1", "S1") for ending in ("pdf", "svg", "tiff")
    } <= set(bundle.namelist())
    assert b"@" in inside(".bib")[0]
    cells = [
        cell
        for each in inside(".xlsx")
        for sheet in openpyxl.load_workbook(io.BytesIO(each))
        for row in sheet.values
        for cell in row
    ]
    assert pytest.approx(headline.value) in [cell for cell in cells if isinstance(cell, float)]
