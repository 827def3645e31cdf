import time
from collections import defaultdict
from contextlib import contextmanager

import pytest
from sqlmodel import col, select

from nissl.agents import decisions, desk, worker
from nissl.agents.literature import services
from nissl.agents.store import runs
from nissl.agents.store.database import reading
from nissl.agents.store.records import ACTIVE, Audience, Run
from tests.conftest import forget_settings, nissl_process
from tests.standins.literature import Literature

ASKER = desk.Requester("asker", Audience.TERMINAL)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return found


def stored_runs():
    """The newest first."""
    with reading() as session:
        return list(session.exec(select(Run).order_by(col(Run.created_at).desc())))


@contextmanager
def started(*arguments, **options):
    """The command line, which is killed outright at the end if it still runs."""
    with nissl_process(*arguments, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def settled(run, seconds=300):
    """The run once it waits for a person or has ended."""
    return wait_until(lambda: (now := runs.get(run.id)).status not in ACTIVE and now, seconds)


def approved(run, seconds=300):
    run = settled(run, seconds)
    if run.plan and run.plan.is_covered:
        return run
    assert run.status == "awaiting_approval", run.failure or run.clarification
    return settled(decisions.approve(run.id, run.version, run.asker), seconds)


@pytest.fixture(scope="module")
def working(tmp_path_factory):
    """One home and one worker for a module, so that its tests share warm interpreters."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NISSL_HOME", str(tmp_path_factory.mktemp("home")))
        forget_settings()
        with worker.working(shared=True):
            yield
        forget_settings()


@pytest.fixture
def library(request, configure, monkeypatch):
    """The literature services, which start with the RECORDS of the test's module, if it has any."""
    monkeypatch.setattr(services, "ARXIV_PAUSE_S", 0)
    with Literature(getattr(request.module, "RECORDS", [])) as service:
        configure(**service.variables)
        yield service


def proposal(*steps, **fields):
    return {"steps": list(steps), **fields}


def recipe_step(recipe, branch=0, **settings):
    given = [{"name": name, "value": value} for name, value in settings.items()]
    return {"recipe": recipe, "settings": given, "branch": branch}


def script(code, **fields):
    return {"code": code, **fields}


METHOD = {"inputs": "The participants.", "steps": ["Compute it."], "outputs": "One finding and a figure."}


def last_told(request):
    """The newest text of a request: the task, an objection, or what the tools gave."""
    blocks = request["messages"][-1]["content"]
    results = [each["content"][0]["text"] for each in blocks if each["type"] == "tool_result"]
    return "\n".join(results) or blocks[-1]["text"]


class Team:
    """Scripts the model by the form of reply that is asked for, so that calls may come in any order.

    Each form gets its replies in turn, and the last one from then on. A reply may be a function of the
    request's text.
    """

    def __init__(self, model, **replies):
        self.replies = {"Method": [METHOD], "Assessment": [{"objections": []}]} | replies
        self.asked = defaultdict(list)
        model.script(*[self._answer] * 100)

    def _answer(self, request):
        form = request["output_config"]["format"]["schema"]["title"]
        text = last_told(request)
        self.asked[form].append(text)
        reply = self.replies[form][min(len(self.asked[form]), len(self.replies[form])) - 1]
        return reply(text) if callable(reply) else reply
