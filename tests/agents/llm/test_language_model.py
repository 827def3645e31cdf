import json
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from nissl.agents import decisions, desk
from nissl.agents.llm import api_errors, budget, language_model, sending
from nissl.agents.roles.interpreter import Interpretation
from nissl.agents.settings import settings
from nissl.agents.store import runs
from nissl.agents.store.waiting import Stopped
from nissl.errors import NisslError, SetupError
from nissl.profile import Profile
from tests.agents.conftest import ASKER, wait_until
from tests.standins.loopback import serving
from tests.standins.messages import Failure, Reply

FINE = {"text": "Fine."}


@pytest.fixture
def call(home, model, monkeypatch):
    monkeypatch.setattr(api_errors, "FIRST_WAIT", 1e-9)
    monkeypatch.setattr("nissl.agents.store.waiting._POLL", 0.005)
    run = desk.ask("a question", ASKER, "/data")
    run.profile = Profile(kind="tables", name="t", description="A long description. " * 300)

    def make(key="a"):
        variables = {"question": "q", "branches": [], "steps": [], "findings": {}, "rejected": []}
        return language_model.call(
            run, "interpreter", key, Interpretation, thread="", remarks=[], **variables
        ).text

    make.run = run
    make.cost = lambda: runs.get(run.id).cost_usd
    return make


def test_a_finished_call_is_not_made_again(call, model):
    model.script(FINE)
    assert [call(), call()] == ["Fine.", "Fine."]
    assert len(model.requests) == 1


def test_the_cost_follows_the_usage_and_the_second_call_reads_the_cache(call, model):
    model.script(FINE, FINE)
    call("a"), call("b")
    first, second = (response["usage"] for response in model.responses)
    assert second["cache_read_input_tokens"] == first["cache_creation_input_tokens"] > 0
    cached = first["cache_creation_input_tokens"] * (1.25 + 0.1)
    plain = sum(2 * usage["input_tokens"] + 10 * usage["output_tokens"] for usage in (first, second))
    assert call.cost() == pytest.approx((2 * cached + plain) / 1e6)
    assert model.rejected == []


def test_spending_never_passes_the_cap(call, model, configure):
    configure(NISSL_RUN_BUDGET_USD=0.06)
    model.script(*[Reply("word " * 100_000)] * 3)
    with pytest.raises(NisslError, match="could pass this run's budget"):
        call()
    assert 0.04 < call.cost() <= 0.06


@pytest.mark.parametrize(
    "fault",
    [
        Failure(529, retry_after=0.01),
        Failure(429),
        Failure(500, retry_after=None),
        Failure(503, retry_after="soon"),
        Failure(529, mid_stream=True),
        Reply({"text": "Lost."}, dropped_after=7),
        Reply('{"text": "Cut o', stop_reason="max_tokens"),
        Reply('{"text": "Void."}', stop_reason="schema_enforcement_failed"),
        '{"other": 1}',
    ],
)
def test_a_passing_fault_is_retried(call, model, fault):
    model.script(fault, FINE)
    assert call() == "Fine."


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        (Failure(429, error_code="enforced_spend_limit_reached", retry_after=None), "spending limit"),
        (Failure(400, message="You have reached your specified API usage limits."), "spending limit"),
        (Failure(402), "no credit"),
        (Failure(429, retry_after=7200), "Ask again in 120 minutes"),
        (Failure(400, mid_stream=True), "rejected the request"),
        (Reply("", stop_reason="model_context_window_exceeded"), "too long"),
    ],
)
def test_a_lasting_fault_is_explained_and_not_retried(call, model, fault, told):
    model.script(fault, FINE)
    with pytest.raises(NisslError, match=told):
        call()
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("fault", "requests", "told"),
    [(Failure(529), 13, "overloaded"), (Failure(529, mid_stream=True), 5, "broke off"), ("{}", 3, "form")],
)
def test_retries_come_to_an_end(call, model, fault, requests, told):
    model.script(*[fault] * 20)
    with pytest.raises(NisslError, match=told):
        call()
    assert len(model.requests) == requests


@pytest.mark.parametrize("as_date", [False, True])
def test_a_wait_is_as_long_as_asked_shows_in_the_activity_and_ends_on_cancel(call, model, as_date):
    model.script(Failure(429, retry_after=formatdate(time.time() + 600, usegmt=True) if as_date else 600))
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(call)
        try:
            shown = wait_until(lambda: "rate-limited" in (now := runs.get(call.run.id).activity) and now)
        finally:
            decisions.cancel(call.run.id, ASKER.asker)
    assert 500 < int(shown.split()[1]) <= 600
    assert isinstance(waiting.exception(), Stopped) and len(model.requests) == 1


def test_a_service_that_hangs_up_is_tried_a_few_times(call, configure):
    heard = []
    with serving(heard.append) as url, pytest.raises(NisslError, match="cannot be reached"):
        configure(ANTHROPIC_BASE_URL=url)
        call()
    assert len(heard) == 5


def test_cancel_closes_a_stream(call, model, monkeypatch):
    monkeypatch.setattr(sending, "_CANCEL_CHECK", -1)
    model.script(lambda _: decisions.cancel(call.run.id, ASKER.asker) and FINE, FINE)
    with pytest.raises(Stopped):
        call()
    assert len(model.requests) == 1


def test_after_a_wait_the_activity_is_as_before(call, model):
    model.script(Failure(529, retry_after=0.1), FINE)
    call()
    assert runs.get(call.run.id).activity == call.run.activity


def test_a_reply_that_was_cut_off_gets_more_room(call, model):
    long = {"text": "word " * budget.MAX_TOKENS}
    model.script(long, long)
    assert call() == long["text"]
    assert [request["max_tokens"] for request in model.requests] == [budget.MAX_TOKENS, 2 * budget.MAX_TOKENS]


def test_a_reply_that_was_cut_off_is_not_asked_for_with_less_room(call, model, configure):
    configure(NISSL_RUN_BUDGET_USD=0.5)
    model.script(*[Reply("word " * 100_000)] * 3)
    with pytest.raises(NisslError, match="budget"):
        call()
    assert len(model.requests) == 1


def test_what_arrived_of_a_broken_stream_is_paid_for(call, model):
    model.script(Reply({"text": "word " * 6000}, dropped_after=-3), FINE)
    call()
    assert call.cost() > budget.cost("claude-sonnet-5-6", out=7500)


def test_a_refusal_is_reported_and_not_retried(call, model):
    model.script(Reply("", stop_reason="refusal"), FINE)
    with pytest.raises(NisslError, match="declined"):
        call()
    assert len(model.requests) == 1


def test_a_wrong_key_names_the_setting(call, configure):
    configure(ANTHROPIC_API_KEY="wrong")
    with pytest.raises(SetupError, match="ANTHROPIC_API_KEY"):
        call()


def test_a_model_without_a_price_is_not_called(call, model, configure):
    configure(NISSL_MODELS__INTERPRETER="claude-unknown")
    with pytest.raises(SetupError, match="NISSL_PRICES"):
        call()
    assert model.requests == []


def test_calls_made_side_by_side_share_the_cap(call, model, configure):
    configure(NISSL_RUN_BUDGET_USD=0.5)
    model.script(*[Reply("word " * 100_000, delay=0.2)] * 12)
    with ThreadPoolExecutor(4) as pool:
        failures = [pool.submit(call, key) for key in "abcd"]
    assert all(isinstance(each.exception(), NisslError) for each in failures)
    assert 0.4 < call.cost() <= 0.5


def test_a_key_of_several_workspaces_works_once_one_is_named(call, model, configure):
    model.key_has_workspace = False
    model.script(FINE)
    with pytest.raises(SetupError, match="Set ANTHROPIC_WORKSPACE_ID"):
        call()
    configure(ANTHROPIC_WORKSPACE_ID=f" {model.workspace} ")
    assert call() == "Fine."


@pytest.mark.parametrize("blank", ["", "  "])
def test_a_blank_workspace_is_not_sent(call, model, configure, blank):
    configure(ANTHROPIC_WORKSPACE_ID=blank)
    model.script(FINE)
    assert call() == "Fine."


def test_a_workspace_that_no_header_could_hold_is_named(configure):
    configure(ANTHROPIC_WORKSPACE_ID="our lab’s")
    with pytest.raises(SetupError, match=r"valid\. ANTHROPIC_WORKSPACE_ID"):
        settings()


def test_without_data_retention_the_model_that_is_suggested_works(call, model, configure):
    model.has_retention = False
    model.script(FINE)
    configure(NISSL_MODELS__INTERPRETER="claude-opus-5-6")
    with pytest.raises(SetupError, match=r"30 days.*NISSL_MODELS__INTERPRETER") as refusal:
        call()
    configure(NISSL_MODELS__INTERPRETER=str(refusal.value).split()[-1].rstrip("."))
    assert call() == "Fine." and call.cost() > 0


def test_the_form_reaches_the_model_of_a_server_that_drops_the_schema(call, model):
    def from_the_prompt_alone(request):
        fields = json.loads(request["system"][0]["text"].splitlines()[-1])["properties"]
        reply = {name: "Fine." if field["type"] == "string" else [] for name, field in fields.items()}
        return f"Here it is:\n```json\n{json.dumps(reply)}\n```"

    model.reads_format = False
    model.script(from_the_prompt_alone)
    assert call() == "Fine."


def test_a_reply_out_of_form_is_asked_for_again_with_its_fault(call, model):
    model.script({"text": "Void.", "conclusion": "Lost."}, FINE)
    assert call() == "Fine."
    assert "conclusion Extra inputs" in model.requests[1]["messages"][0]["content"][-1]["text"]


def test_a_schema_that_the_service_refuses_goes_in_the_prompt_alone(call, model):
    model.script(Failure(400, message="The compiled grammar is too large."), FINE)
    assert call() == "Fine."
    assert ["output_config" in request for request in model.requests] == [True, False]


@pytest.mark.parametrize(
    ("name", "tokens", "dollars"),
    [
        ("claude-opus-5-6", {"read": 10**6}, 0.20),
        ("claude-opus-5-5", {"fresh": 10**6, "written": 10**6, "read": 10**6, "out": 10**6}, 29.20),
        ("claude-haiku-5-5", {"fresh": 100_000, "out": 2000}, 0.011),
        ("claude-haiku-5-5", {"fresh": 20_000, "read": 100_000, "out": 2000}, 0.02),
    ],
)
def test_costs_follow_the_published_prices(name, tokens, dollars):
    assert budget.cost(name, **tokens) == pytest.approx(dollars)


def test_the_cap_holds_where_a_long_prompt_costs_more(call, model, configure):
    configure(NISSL_MODELS__INTERPRETER="claude-haiku-5-5", NISSL_RUN_BUDGET_USD=0.1)
    with budget.reserved(call.run, "claude-haiku-5-5", 120_000) as most:
        assert most == pytest.approx((0.1 - 0.12 * 0.625) / 2.5e-6, abs=1)
