import json
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from pypdf import PdfReader

from nissl.agents import report
from nissl.agents.inputs import run_folder
from nissl.agents.store import workspace
from nissl.agents.store.database import writing
from nissl.agents.store.records import Audience, Run
from nissl.agents.values.answers import Answer, Part
from nissl.agents.values.plans import Brief, Plan
from nissl.findings import Finding, Reported
from nissl.profile import Profile

SCORE = Finding(name="balanced_accuracy", value=0.78, interval=(0.67, 0.87), chance=0.5, p=0.001, n=65)


@pytest.fixture(autouse=True)
def fresh_home(home):
    pass


def begun(*steps, question="Is there an effect?", plan=None, **fields):
    """A run as it is when its steps start."""
    usual = {"asker": "ana", "audience": Audience.TERMINAL, "profile": Profile(kind="eeg", name="pilot")}
    run = Run(question=question, brief=Brief(), plan=Plan(steps=steps, **plan or {}), **usual | fields)
    with writing() as session:
        session.add(run)
    run_folder.begin(run, {"people.csv": "0" * 64}, [])
    return run


def ended(run, number, code="pass", result=None, **fields):
    """A step's folder and its part."""
    step = run.plan.steps[number - 1]
    place = Path("runs", run.id, f"step-{number}")
    result = result or Reported(findings=[SCORE])
    part = Part(number=number, title=step.title, recipe=step.recipe, folder=place, result=result, **fields)
    part.has_methods = fields.get("has_methods", bool(result.methods))
    workspace.write(part.location / "analysis.py", code)
    workspace.write(part.location / "parameters.json", json.dumps(step.parameters))
    (part.location / "output").mkdir()
    curves = [part.location / "output" / result.robustness.figure] if result.robustness else []
    for file in part.figures + curves:
        figure = Figure(figsize=(4, 2))
        figure.subplots().plot([0, 1, 3])
        figure.savefig(file)
    return part


def pages(run, parts, **fields):
    report.write(run, Answer(parts=parts, **fields))
    return PdfReader(run.folder / report.REPORT).pages


def squeezed(text):
    return "".join(text.split())


def printed(run, parts, **fields):
    """The report's text, without white space and footers."""
    texts = [page.extract_text().rpartition(f"Run {run.id}")[0] for page in pages(run, parts, **fields)]
    return squeezed("".join(texts))
