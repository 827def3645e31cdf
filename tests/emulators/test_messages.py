import json

import pytest

from nissl.agents import desk
from nissl.agents.llm import api_errors, budget, language_model
from nissl.agents.roles.interpreter import Interpretation
from nissl.agents.store import runs
from nissl.errors import NisslError, SetupError
from nissl.profile import Profile
from tests.agents.conftest import ASKER
from tests.emulators.conftest import free_port, running

FINE = {"content": json.dumps({"text": "Fine."})}


def error(status, kind, **fields):
    return {"response": {"error": {"message": "scripted", "type": kind}, "status": status, **fields}}


# Each is the first reply to the question of its name, and every later one is fine.
PASSING = {
    "overload": error(529, "overloaded_error"),
    "rate-limit": error(429, "rate_limit_error", retryAfter=1),
    "truncation": {"response": {"content": '{"text": "Cut o', "finishReason": "length"}},
    "broken-stream": {"response": {"content": '{"text": "Lost."}'}, "truncateAfterChunks": 3, "latency": 20},
}
FIRST = PASSING | {
    "refusal": {"response": {"content": "No.", "finishReason": "refusal"}},
    "no-credit": error(402, "billing_error"),
    "thinking": {
        "response": {
            "content": json.dumps({"text": "Considered."}),
            "reasoning": "Working it out.",
            "usage": {"input_tokens": 1000, "output_tokens": 200},
        }
    },
}


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    folder = tmp_path_factory.mktemp("messages")
    fixtures = [
        {"match": {"userMessage": f"case:{name}", "sequenceIndex": turn}} | reply
        for name, first in FIRST.items()
        for turn, reply in enumerate([first, {"response": FINE}])
    ]
    (folder / "fixtures.json").write_text(json.dumps({"fixtures": fixtures}))
    with running(folder, free_port(), "llmock", "--fixtures", "fixtures.json") as url:
        yield url


@pytest.fixture
def run(home, mock, configure, monkeypatch):
    configure(ANTHROPIC_API_KEY="sk-ant-emulated", ANTHROPIC_BASE_URL=mock)
    monkeypatch.setattr(api_errors, "FIRST_WAIT", 0.01)
    run = desk.ask("a question", ASKER, "/data")
    run.profile = Profile(kind="tables", name="t")
    return run


def ask(run, case, images=()):
    empty = {"branches": [], "steps": [], "findings": {}, "rejected": [], "thread": "", "remarks": []}
    return language_model.call(
        run, "interpreter", "a", Interpretation, images, question=f"case:{case}", **empty
    ).text


def test_a_reply_with_thinking_is_read_paid_for_and_kept(run):
    assert [ask(run, "thinking", [b"\x89PNG"]) for _ in range(2)] == ["Considered."] * 2
    assert runs.get(run.id).cost_usd == pytest.approx(budget.cost("claude-sonnet-5-6", 1000, out=200))


@pytest.mark.parametrize("case", PASSING)
def test_a_passing_fault_is_retried(run, case):
    assert ask(run, case) == "Fine."


@pytest.mark.parametrize(
    ("case", "kind", "told"), [("refusal", NisslError, "declined"), ("no-credit", SetupError, "no credit")]
)
def test_a_lasting_fault_is_explained_and_not_retried(run, case, kind, told):
    with pytest.raises(kind, match=told):
        ask(run, case)
