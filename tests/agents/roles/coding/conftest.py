import numpy as np
import pandas as pd
import pytest

from nissl import sandbox
from nissl.agents.inputs import deidentification
from nissl.agents.store.database import writing
from nissl.agents.store.records import Audience, Run, Status
from nissl.agents.values.plans import Brief, Step
from nissl.profile import Profile
from tests.agents.conftest import Team
from tests.standins.messages.replies import Reply

COMPARE = Step(title="Compare", task="Compare rates.", unit="row", target="genotype")
DESCRIBE = Step(title="Describe", task="Average rates.", unit="row")
GIVING_UP = {"impossible": "Seen enough."}
READ = """import os, nissl, pandas, scipy.stats
mice = pandas.read_csv(os.environ["NISSL_DATA"] + "/mice.csv")
gap = mice.groupby("genotype").rate.mean().diff().iloc[1]
"""
DRAW = """figure, (axes,) = nissl.figures.panels()
axes.plot(mice.rate, ".")
nissl.save_figure(figure, "rates")
"""
MEAN = READ + DRAW + 'nissl.record("mean", mice.rate.mean(), n=len(mice))\n'
# The real effect. No shuffle of these 40 mice comes near it.
GAP = 700


@pytest.fixture
def study(tmp_path, home):
    if problem := sandbox.isolation_problem():
        pytest.skip(problem)
    random = np.random.default_rng(0)
    is_wild = random.permutation(40) % 2
    mice = {
        "mouse": [f"m{each}" for each in range(40)],
        "genotype": np.where(is_wild, "wt", "ko"),
        "rate": 1000.125 + GAP * is_wild + random.normal(0, 200, 40).round(),
    }
    (folder := tmp_path / "lab/study").mkdir(parents=True)
    pd.DataFrame(mice).to_csv(folder / "mice.csv", index=False)
    return folder


def started(source, audience=Audience.TERMINAL):
    """A run whose one step is under way, and its data as code sees it."""
    run = Run(question="?", source=str(source), asker="", audience=audience, brief=Brief(), seed=1)
    run.profile, run.decisions, run.status = Profile(kind="tables", name="study"), {1: True}, Status.RUNNING
    with writing() as session:
        session.add(Run.model_validate(run))
    return run, deidentification.blanked_view(run)


def using(*calls):
    return Reply(tools=list(calls))


def coding(model, *replies, **others):
    return Team(model, Script=list(replies), **others)


def results(model):
    """The tools' results in the longest conversation."""
    messages = max((each["messages"] for each in model.requests), key=len)
    return [block for each in messages for block in each["content"] if block["type"] == "tool_result"]


def shown(model):
    return [each["content"][0]["text"] for each in results(model)]
