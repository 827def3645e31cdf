import os
import subprocess

import pytest

from nissl.agents.llm import sending
from nissl.agents.llm.tools import Shown, Tool
from nissl.agents.operations import model_check
from nissl.errors import SetupError
from tests.agents.llm.test_local_servers import png
from tests.bot.cli.test_commands import nissl
from tests.emulators.conftest import free_port
from tests.local.conftest import OLLAMA, QUESTION, STUMP, Look, running, send

WITH_TOOLS = """{{ range .Tools }}<|im_start|>system
{{ .Function }}<|im_end|>
{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}</tool_call>
{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
MODELS = {
    "plain": "PARAMETER num_ctx 32768",
    "tooled": f'PARAMETER num_ctx 2048\nTEMPLATE """{WITH_TOOLS}"""',
    "short": "PARAMETER num_ctx 256",
}
# The replies end at their first space, line or e.
COMMON = ("num_thread 1", "temperature 0", 'stop " "', 'stop """\n"""', "stop e")
LOOK = Tool("look", Look, lambda _: Shown(text=""))


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder, host = tmp_path_factory.mktemp("ollama"), f"127.0.0.1:{free_port()}"
    variables = {
        "HOME": str(folder),
        "OLLAMA_MODELS": str(folder),
        "OLLAMA_HOST": host,
        "OLLAMA_NO_CLOUD": "1",
    }
    with running([OLLAMA, "serve"], f"http://{host}", **variables):
        for name, own in MODELS.items():
            lines = [f"FROM {STUMP}", own, *(f"PARAMETER {each}" for each in COMMON)]
            (folder / name).write_text("\n".join(lines))
            command = [OLLAMA, "create", name, "--file", folder / name]
            subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
        yield f"http://{host}"


@pytest.fixture(autouse=True)
def server(home, configure, address):
    configure(ANTHROPIC_BASE_URL=address, NISSL_MODEL="plain")


def test_a_question_ends_in_a_question_or_a_clear_message(mice):
    status, out, _ = nissl("ask", QUESTION, "--data", mice, "--yes", "--json")
    assert status and (out["findings"], out["cost_usd"]) == ([], 0)
    assert out["status"] == "needs_input" or "language model's" in out["answer"]


def test_tools_and_images_that_the_model_cannot_take_are_left_out():
    ending = send("plain", tools=[LOOK.declared()], images=[png()])
    assert ending.left_out == {"tools", "images"} and ending.stop_reason in ("end_turn", "max_tokens")


def test_the_fields_inside_a_tools_arguments_reach_the_model():
    declared, longer = LOOK.declared(), LOOK.declared()
    longer["input_schema"]["$defs"]["Place"]["properties"]["city"]["description"] = "word " * 50
    few, many = (send("tooled", tools=[each]).tokens.read_in_all for each in (declared, longer))
    assert many >= few + 50


@pytest.mark.parametrize("turns", [0, 1], ids=["the middle is cut", "the question is dropped"])
def test_a_request_that_is_cut_short_in_silence_is_noticed(turns):
    later = [{"role": role, "content": [{"type": "text", "text": "And?"}]} for role in ("assistant", "user")]
    assert send("short", "word " * 150, turns=later * turns).stop_reason == sending.READ_IN_PART
    assert send("short", turns=later * turns).stop_reason != sending.READ_IN_PART


@pytest.mark.parametrize(
    ("model", "told"),
    [("tooled", r"holds 2,048 tokens.*did not call the tool"), ("absent", "Check NISSL_MODEL,")],
)
def test_the_doctor_says_what_is_wrong(configure, model, told):
    configure(NISSL_MODEL=model)
    with pytest.raises(SetupError, match=told):
        model_check.check_setup()
