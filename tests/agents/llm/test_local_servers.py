import io
import json
from contextlib import ExitStack

import pytest
from PIL import Image
from pydantic import BaseModel

from nissl.agents import desk
from nissl.agents.llm import api_errors, budget, language_model, local_servers
from nissl.agents.llm.conversation import Conversation
from nissl.agents.llm.language_model import Prompt
from nissl.agents.llm.tools import Shown, Tool
from nissl.agents.operations import model_check
from nissl.agents.settings import settings
from nissl.agents.store import runs
from nissl.errors import NisslError, SetupError
from tests.agents.conftest import ASKER
from tests.standins.loopback import serving
from tests.standins.messages import Failure, Reply, replies
from tests.standins.messages.local import MODEL, LocalServer

each_server = pytest.mark.parametrize("kind", ["llama.cpp", "ollama", "vllm"])
FINE = {"text": "Fine."}
LOOK = Reply(tools=[("look", {"at": {"word": "a"}})])
TRIAL = [Reply(tools=[(model_check.TOOL, {})]), "", {"question": model_check.ANSWER}]


class Text(BaseModel):
    text: str


class Place(BaseModel):
    word: str


class Look(BaseModel):
    """Look something up."""

    at: Place


def png():
    Image.new("RGB", (64, 64)).save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()


@pytest.fixture
def serve(home, configure):
    with ExitStack() as stack:

        def start(kind, *script, **abilities):
            server = stack.enter_context(LocalServer(kind, **abilities))
            server.script(*script)
            configure(ANTHROPIC_BASE_URL=server.url, NISSL_MODEL=MODEL)
            return server

        yield start


@pytest.fixture
def talk(monkeypatch):
    """Gives the reply that ends a conversation with one tool."""
    monkeypatch.setattr(api_errors, "FIRST_WAIT", 1e-9)

    def talked(data="Data.", output="Seen.", images=(), most_calls=3):
        monkeypatch.setattr(language_model, "rendered", lambda *_: ("System.", data, "The question."))
        talked.run = desk.ask("a question", ASKER, "/data")
        tool = Tool("look", Look, lambda _: Shown(text=output, images=images))
        return Conversation(talked.run, "planner", "a", Text, [tool], most_calls, {}).reply().text

    return talked


@each_server
def test_the_loop_needs_no_key_price_or_budget_and_sends_no_credentials(serve, talk, configure, kind):
    configure(NISSL_RUN_BUDGET_USD=0, ANTHROPIC_AUTH_TOKEN="someone-elses")
    server = serve(kind, LOOK, FINE)
    assert talk() == "Fine."
    assert talk.run.uses_model and runs.get(talk.run.id).cost_usd == 0
    assert "Seen." in json.dumps(server.requests[1]) and "someone-elses" not in json.dumps(server.headers)
    first = server.requests[0]
    assert first["tools"][0]["input_schema"]["properties"]["at"]["required"] == ["word"]
    assert json.loads(first["system"][0]["text"].splitlines()[-1])["required"] == ["text"]


@pytest.mark.parametrize(
    ("variables", "has_model"),
    [
        ({"ANTHROPIC_BASE_URL": "http://localhost:1"}, False),
        ({"NISSL_MODEL": MODEL}, False),
        ({"ANTHROPIC_BASE_URL": "https://API.anthropic.com/", "NISSL_MODEL": MODEL}, False),
        ({"ANTHROPIC_BASE_URL": "http://localhost:1", "NISSL_MODEL": MODEL}, True),
    ],
)
def test_without_a_key_only_a_named_model_on_another_server_ends_recipe_mode(configure, variables, has_model):
    configure(**variables)
    assert settings().has_model == has_model


def test_an_address_without_a_scheme_is_named(configure):
    configure(ANTHROPIC_BASE_URL="localhost:8080")
    with pytest.raises(SetupError, match=r"ANTHROPIC_BASE_URL: .*http://"):
        settings()


def test_one_setting_names_the_model_of_each_role_that_has_none_of_its_own(configure):
    configure(NISSL_MODEL=MODEL, NISSL_MODELS__CODER="claude-opus-5-6")
    chosen = settings().models.model_dump()
    assert chosen.pop("coder") == "claude-opus-5-6" and set(chosen.values()) == {MODEL}


def test_a_gateway_keeps_claudes_prices_and_those_that_are_set(configure):
    configure(ANTHROPIC_BASE_URL="http://localhost:1", NISSL_PRICES='{"rented": [1, 2]}')
    assert [budget.cost(name, out=10**6) for name in ("claude-opus-5-6", "rented", MODEL)] == [20, 2, 0]
    with pytest.raises(SetupError, match="NISSL_PRICES"):
        budget.price("anthropic/Claude-opus-5-6")
    configure(ANTHROPIC_BASE_URL="")
    with pytest.raises(SetupError, match="NISSL_PRICES"):
        budget.price(MODEL)


def test_the_last_call_has_no_tools_and_its_text_follows_the_results(serve, talk):
    server = serve("llama.cpp", LOOK, FINE)
    talk(most_calls=1)
    last = server.requests[1]
    assert "tools" not in last
    assert [[block["type"] for block in each["content"]] for each in last["messages"][2:]] == [
        ["tool_result"],
        ["text"],
    ]


@each_server
def test_a_model_without_vision_is_told_of_each_image_that_it_misses(serve, talk, kind):
    server = serve(kind, LOOK, FINE, FINE, has_vision=False)
    assert talk(images=[png()]) == "Fine."
    review = language_model.send(MODEL, Prompt(Text, "System.", "Data.", "Review.", [png()]), 2000)
    assert (review.stop_reason, review.left_out) == ("end_turn", {"images"})
    for request in server.requests[1:]:
        assert not local_servers.has_images(request) and "cannot see images" in json.dumps(request)


@each_server
def test_a_model_with_vision_gets_a_tools_image_outside_its_result(serve, talk, kind):
    server = serve(kind, LOOK, FINE)
    talk(images=[png()])
    assert [block["type"] for block in server.requests[1]["messages"][-1]["content"]] == ["image"]


@each_server
def test_a_model_without_tools_still_replies(serve, talk, kind):
    serve(kind, FINE, has_tools=False)
    assert talk() == "Fine."


def test_the_limit_on_a_reply_is_lowered_until_it_fits_the_context(serve, talk):
    server = serve("vllm", FINE, context=16_384)
    assert talk(data="word " * 4000) == "Fine."
    assert server.requests[0]["max_tokens"] == 8000


@each_server
@pytest.mark.parametrize(
    ("script", "sizes"),
    [
        ([FINE], {"data": "word " * 8000}),
        ([LOOK, LOOK, FINE], {"data": "word " * 2000, "output": "word " * 2300}),
        ([Reply("word " * 50_000)], {}),
    ],
    ids=["at once", "after tools", "in the reply"],
)
def test_a_context_that_overflows_is_named_with_its_fix(serve, talk, kind, script, sizes):
    serve(kind, *script, context=6000)
    with pytest.raises(NisslError, match=r"context.*--ctx-size.*OLLAMA_CONTEXT_LENGTH.*--max-model-len"):
        talk(**sizes)


def test_a_request_cut_short_is_noticed_though_the_server_hides_its_context(serve, talk):
    server = serve("ollama", LOOK, FINE, context=3000)
    server.about_itself = dict
    with pytest.raises(NisslError, match="cuts such a request short"):
        talk(data="word " * 2000, output="word " * 500)


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda event: event | {"delta": event["delta"] | {"partial_json": "}{"}}, "Fine."),
        (lambda event: event | {"index": 7}, "Fine."),
        (lambda event: event | {"delta": event["delta"] | {"partial_json": ""}}, "do not fit"),
    ],
    ids=["arguments that are no JSON", "a block that never began", "no arguments"],
)
def test_a_damaged_tool_call_is_no_crash(serve, talk, monkeypatch, change, told):
    def damaged(index, block, whole=replies.block_events):
        start, *deltas, stop = whole(index, block)
        if block["type"] == "tool_use":
            start, deltas = (
                start | {"content_block": {"type": "tool_use", "name": "look"}},
                map(change, deltas),
            )
        return [start, *deltas, stop]

    monkeypatch.setattr(replies, "block_events", damaged)
    monkeypatch.setattr("nissl.agents.store.waiting._POLL", 0.005)
    server = serve("llama.cpp", LOOK, FINE)
    assert told in talk() + json.dumps(server.requests[-1])


def test_a_server_that_fails_is_soon_quoted(serve, talk, monkeypatch):
    monkeypatch.setattr("nissl.agents.store.waiting._POLL", 0.005)
    server = serve("ollama", *[Failure(500, message="out of memory")] * 13)
    with pytest.raises(NisslError, match="server failed: out of memory"):
        talk()
    assert len(server.requests) == 3


def test_a_server_that_is_slow_to_begin_is_not_called_unreachable(configure):
    with serving(lambda exchange: exchange.rfile.read(1)) as url:
        configure(ANTHROPIC_BASE_URL=url, NISSL_MODEL=MODEL)
        with pytest.raises(SetupError, match="too slow"):
            language_model.send(MODEL, Prompt(Text, "System.", "Data.", "Go."), 2000, timeout=0.1)


@each_server
@pytest.mark.parametrize("has_vision", [True, False])
def test_the_doctor_passes_a_server_that_works_and_says_what_limits_it(serve, kind, has_vision):
    serve(kind, *TRIAL, has_vision=has_vision)
    said = model_check.check_setup()
    assert "65,536 tokens" in said and "called a tool" in said and ("no images" in said) != has_vision


@each_server
@pytest.mark.parametrize(
    ("abilities", "script", "told"),
    [
        ({"context": 8192}, TRIAL, "holds 8,192 tokens.*--ctx-size"),
        ({"has_tools": False}, ["No.", "", ""], "gives it no tools.*--jinja"),
        ({"has_tools": False, "context": 8192}, ["No.", "", ""], "holds 8,192 tokens.*gives it no tools"),
        ({}, ["No.", "", ""], "did not call the tool.*more capable model in NISSL_MODEL"),
        ({}, [*TRIAL[:2], {"question": "Made up?"}], "did not pass on"),
    ],
)
def test_the_doctor_says_what_is_wrong(serve, kind, abilities, script, told):
    serve(kind, *script, **abilities)
    with pytest.raises(SetupError, match=told):
        model_check.check_setup()


def test_the_doctor_notices_a_local_model_that_is_taken_for_claude(serve, configure):
    serve("llama.cpp", *TRIAL)
    configure(NISSL_MODEL="", ANTHROPIC_API_KEY="any")
    with pytest.raises(SetupError, match=f"answers with {MODEL}.*NISSL_MODEL"):
        model_check.check_setup()
