import json
from contextlib import ExitStack
from pathlib import Path

import httpx2
import pytest

from nissl.agents import desk
from nissl.agents.llm import budget, language_model, local_servers, sending
from nissl.agents.llm.conversation import Conversation
from nissl.agents.llm.tools import Shown, Tool
from nissl.agents.operations import model_check
from nissl.errors import NisslError, SetupError
from tests.agents.conftest import ASKER
from tests.agents.llm.test_local_servers import png
from tests.bot.cli.test_commands import nissl
from tests.emulators.conftest import free_port
from tests.local.conftest import LLAMA_SERVER, QUESTION, SMOL, STUMP, Look, Text, running, send

WITH_TOOLS = ("--chat-template-file", Path(__file__).with_name("tools.jinja"))


@pytest.fixture
def serve(home, configure):
    with ExitStack() as stack:

        def start(weights, context, *options):
            url = f"http://127.0.0.1:{(port := free_port())}"
            command = [LLAMA_SERVER, "--model", weights, "--port", port, "--ctx-size", context]
            command += ["--jinja", "--parallel", 1, "--threads", 1, "--temp", 0, "--no-warmup", *options]
            # conda-forge's build has no instructions for float16.
            command += ["--flash-attn", "on", "--cache-type-k", "f32", "--cache-type-v", "f32"]
            stack.enter_context(running(command, f"{url}/health"))
            configure(ANTHROPIC_BASE_URL=url, NISSL_MODEL="smol")
            return url

        yield start


def test_the_converted_model_makes_sense(serve):
    request = {"max_tokens": 8, "messages": [{"role": "user", "content": "What is the capital of France?"}]}
    assert "Paris" in httpx2.post(f"{serve(SMOL, 256)}/v1/messages", json=request, timeout=120).text


def test_a_tool_call_and_its_result_pass_through_the_server(serve, monkeypatch):
    def recorded(request, *rest, send=sending._stream):
        ending = send(request if "tools" in request else request | {"max_tokens": 1}, *rest)
        sent.append((request, ending))
        return ending

    sent = []
    serve(SMOL, 2048, *WITH_TOOLS)
    monkeypatch.setattr(sending, "_stream", recorded)
    monkeypatch.setattr(budget, "MAX_TOKENS", 100)
    monkeypatch.setattr(
        language_model,
        "rendered",
        lambda *_: ("Be brief.", "No data.", "Reply with a ```json code block: is it sunny in Rome?"),
    )
    tool = Tool("look", Look, lambda _: Shown(text="sunny " * 100, images=[png()]))
    talk = Conversation(desk.ask("a question", ASKER, "/data"), "planner", "a", Text, [tool], 1, {})
    with pytest.raises(NisslError, match=r"reply"):
        talk.reply()
    assert talk.uses[0].arguments["at"]["city"] in ("Paris", "Rome") and not talk.uses[0].shown.is_error
    request, ending = sent[1]
    assert not local_servers.has_images(request) and "cannot see images" in json.dumps(request)
    assert ending.tokens.read_in_all > send("smol").tokens.read_in_all + 100


def test_the_doctor_names_a_small_context_and_a_template_without_tools(serve):
    serve(STUMP, 2048, "--grammar", 'root ::= "No."')
    with pytest.raises(SetupError, match=r"holds 2,048 tokens.*gives it no tools"):
        model_check.check_setup()


def test_a_request_or_a_reply_that_overflows_the_context_is_named(serve):
    serve(STUMP, 256, "--grammar", "root ::= [a-z]{2000}")
    with pytest.raises(NisslError, match=r"does not fit.*--ctx-size.*256 tokens"):
        send("smol", "word " * 300, 32_000)
    assert send("smol", "word " * 100, 32_000).stop_reason == sending.CONTEXT_FULL


def test_a_question_that_the_whole_model_has_no_room_for_ends_in_a_clear_message(serve, mice):
    serve(SMOL, 4096)
    status, out, _ = nissl("ask", QUESTION, "--data", mice, "--yes", "--json")
    assert (status, out["status"], out["findings"]) == (1, "failed", [])
    assert "--ctx-size" in out["answer"]


def test_a_plan_that_fits_the_data_but_not_the_question_is_not_run(serve, mice):
    """The server's grammar gives the model a choice among well-formed plans, none of which is right."""
    plan = '{"steps": [{"recipe": "compare_groups", "settings": [{"name": "measures", "value": "speed"}, '
    plan += '{"name": "target", "value": "@"}]}]}'
    before, after = map(json.dumps, plan.split("@"))
    serve(STUMP, 32_768, "--grammar", f'root ::= {before} ("sex" | "genotype") {after}')
    status, out, _ = nissl("ask", QUESTION, "--data", mice, "--yes", "--json")
    assert (status, out["status"], out["findings"], out["cost_usd"]) == (2, "needs_input", [], 0)
    assert "I read the question as: Compare weight" in out["answer"]
