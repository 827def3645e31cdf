import re
import subprocess
import sys
import zipfile

import nbformat
import numpy as np
import pytest

from nissl.agents import report
from nissl.agents.execution.replay import Replay
from nissl.agents.values.answers import Answer
from nissl.agents.values.plans import Step
from nissl.findings import Finding, Reported
from nissl.profile import Origin, Profile
from tests.agents.report.conftest import begun, ended
from tests.standins.archives import OpenNeuro

pytestmark = pytest.mark.slow

HOSTILE = 'x\'"""\n```\n<script>alert(1)</script>\n# Heading $x$\nraise SystemExit\n%%bash'
FIRST = '''\
"""Reads the data.

>>> 1 + 1
2
"""
import os
from pathlib import Path
import numpy as np
from PIL import Image
import nissl

def main():
    nissl.record("age", float(Path(os.environ["NISSL_DATA"], "people.csv").read_text().split()[1]))
    nissl.record("noise", np.random.rand() + int(os.environ["NISSL_SEED"]))
    Path("kept.txt").write_text("3")
    Image.new("RGB", (4, 4)).save("plot.png")

if __name__ == "__main__":
    main()
'''
SECOND = """\
import os, nissl
assert "main" not in globals()
with open(os.environ["NISSL_STEP_1"] + "/kept.txt") as kept:
    nissl.record("kept", int(kept.read()))
"""
RECIPE = """\
import nissl
from pydantic import BaseModel
from nissl.findings import Statement

class Parameters(BaseModel):
    word: str

def run(data, parameters):
    nissl.record("letters", len(parameters.word))
    return Statement(verdict="Yes.", text="Counted.")
"""
# In a process of its own, since a kernel's client leaves sockets and warnings behind.
EXECUTE = """\
import nbclient, nbformat
notebook = nbformat.read("notebook.ipynb", 4)
nbformat.write(nbclient.NotebookClient(notebook, timeout=120).execute(), "notebook.ipynb")
"""


def found(**values):
    return Reported(findings=[Finding(name=name, value=value) for name, value in values.items()])


def written(run, *parts):
    report.write(run, Answer(parts=parts))
    notebook = nbformat.read(run.folder / report.NOTEBOOK, 4)
    nbformat.validate(notebook)
    return notebook


def executed(notebook, folder):
    nbformat.write(notebook, folder / "notebook.ipynb")
    done = subprocess.run([sys.executable, "-c", EXECUTE], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [
        output
        for cell in nbformat.read(folder / "notebook.ipynb", 4).cells
        for output in cell.get("outputs", [])
    ]


def test_it_runs_by_itself_and_gives_the_same_numbers(tmp_path):
    source = tmp_path / 'it\'s "data".zip'
    with zipfile.ZipFile(source, "w") as archive:
        archive.writestr("people.csv", "age\n61\n62\n")
    steps = [Step(title=HOSTILE), Step(), Step(needs=[1]), Step(recipe="count", parameters={"word": HOSTILE})]
    run = begun(*steps, question=HOSTILE, source=str(source), seed=5)
    notebook = written(
        run,
        ended(run, 1, FIRST, found(age=61, noise=np.random.RandomState(5).rand() + 5)),
        ended(run, 2, "raise SystemExit(1)", failure=HOSTILE),
        ended(run, 3, SECOND, found(kept=3), objections=[HOSTILE]),
        ended(run, 4, RECIPE, found(letters=len(HOSTILE))),
    )
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    unfenced = re.sub(r"(?ms)^(`{3,})text\n.*?^\1`*$", "", prose)
    assert "<script>" in prose and "<script>" not in unfenced and "Heading" not in unfenced
    assert "runs in Nissl's sandbox" in unfenced and "This result is unverified" in unfenced

    outputs = executed(notebook, tmp_path)
    assert outputs[-1].text == "Every number is the same as recorded. Findings compared: 4.\n"
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 1


def test_it_fetches_only_the_needed_files_of_the_pinned_version(tmp_path, configure):
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "dataset_description.json").write_text('{"Name": "Set"}')
    for name in ("needed", "other"):
        (tmp_path / "set" / f"{name}.edf").write_bytes(name.encode() * 100)
    origin = Origin(reference="ds000001@1.0.0", title="Set", files=3, bytes=1)
    run = begun(Step(files=["needed.edf"]), profile=Profile(kind="eeg", name="Set", origin=origin))
    code = "import os, nissl\nnissl.record('size', os.path.getsize(os.environ['NISSL_DATA'] + '/needed.edf'))"
    with OpenNeuro() as service:
        configure(NISSL_OPENNEURO_URL=service.url)
        service.publish("ds000001", tmp_path / "set", version="1.0.0")
        outputs = executed(written(run, ended(run, 1, code, found(size=600))), tmp_path)
        assert not any(size for path, size in service.bytes_served.items() if path.endswith("other.edf"))
    assert outputs[-1].text.startswith("Every number is the same")


@pytest.mark.parametrize("recorded", [{"value": 2}, {"p": 0.01}, {"name": "other"}])
def test_a_number_that_differs_is_an_error(tmp_path, recorded):
    replay = Replay(tmp_path, 0, tmp_path)
    replay.results[1] = found(score=1)
    with pytest.raises(AssertionError, match="differ"):
        replay.compare({1: [{"name": "score", "value": 1} | recorded]})
