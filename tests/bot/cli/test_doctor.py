"""Each step of docs/setup.md, done wrong. The checks that start a sandbox are tried in test_cli.py."""

import json
import sys
from types import SimpleNamespace

import pytest

from nissl.agents.operations import model_check
from nissl.bot.cli import doctor
from nissl.bot.slack import installation
from tests.bot.slack.conftest import APPROVER, ASKER, workspace
from tests.bot.slack.test_installation import turn_socket_mode_off
from tests.standins.messages import Failure, Reply

ASKED = {"question": model_check.ANSWER}
CALL = Reply(tools=[(model_check.TOOL, {})])


@pytest.fixture
def slack(tmp_path):
    with workspace(tmp_path / "home", [tmp_path], scopes=installation.scopes(), page_size=1) as slack:
        slack.add_user(APPROVER)
        yield slack


@pytest.fixture
def examine(slack, capsys, monkeypatch):
    """Gives the exit status, and each check's mark and text by its name."""
    for check in ("_libraries", "_gpu"):
        monkeypatch.setattr(doctor, check, lambda: "not examined")

    def examined():
        status, text = doctor.examine(), capsys.readouterr().out
        assert "-standin" not in text
        lines = ((line[:6].strip(), *line[6:].split(": ", 1)) for line in text.splitlines())
        return status, {name: f"{mark} {said}" for mark, name, said in lines}

    return examined


def failures(examine):
    status, lines = examine()
    failed = {name: said for name, said in lines.items() if said.startswith("FAIL")}
    assert status == bool(failed)
    return failed


def test_a_finished_set_up_passes_without_opening_a_socket(slack, examine):
    for channel in ("C1", "G2", "D3"):
        slack.say(ASKER, channel, "hello", deliver=False)
    status, lines = examine()
    assert status == 0
    assert lines["Bot token"] == "ok @nissl in Lab"
    assert lines["Channels"] == "ok #C1 and #G2"
    assert lines["Approvers"] == "ok @upi"
    assert "Start `nissl serve`" in lines["Bot"]
    assert not slack.socket.connections


def test_an_app_that_is_in_no_channel_is_told_to_be_invited(examine):
    status, lines = examine()
    assert status == 0
    assert lines["Channels"].startswith("off") and "/invite @Nissl" in lines["Channels"]


@pytest.mark.parametrize(
    ("settings", "check", "fix"),
    [
        ({"NISSL_PARALLEL_RUNS": "many"}, "Settings", "NISSL_PARALLEL_RUNS"),
        ({"NISSL_DATABASE_URL": "no url"}, "Run store", "NISSL_DATABASE_URL"),
        ({"NISSL_DATA_ROOTS": "absent"}, "Data roots", "Correct NISSL_DATA_ROOTS"),
        ({"SLACK_BOT_TOKEN": "xapp-standin", "SLACK_APP_TOKEN": "xoxb-standin"}, "Slack tokens", "swapped"),
        ({"SLACK_APP_TOKEN": ""}, "Slack tokens", "SLACK_APP_TOKEN is not set"),
        ({"SLACK_BOT_TOKEN": "xoxp-standin"}, "Slack tokens", "must begin with xoxb-"),
        ({"SLACK_BOT_TOKEN": "xoxb-revoked"}, "Bot token", "OAuth & Permissions"),
        ({"SLACK_APP_TOKEN": "xapp-revoked"}, "App token and Socket Mode", "connections:write"),
        ({"NISSL_QUEUES": "gpu", "NISSL_GPU": "false"}, "Queues", "no GPU to use"),
        ({"NISSL_DIGESTS": "C9 09:00 UTC"}, "Channels", "not in C9"),
        ({"NISSL_APPROVERS": f"{APPROVER},@ana"}, "Approvers", "no active person as @ana"),
    ],
)
def test_one_wrong_setting_fails_one_check(examine, configure, settings, check, fix):
    configure(**settings)
    failed = failures(examine)
    assert list(failed) == [check] and fix in failed[check]


def test_a_missing_scope_is_named(slack, examine):
    slack.api.scopes.remove("files:write")
    assert "lacks files:write" in failures(examine)["Scopes"]


def test_socket_mode_must_be_on(slack, examine):
    turn_socket_mode_off(slack)
    assert "Socket Mode is off" in failures(examine)["App token and Socket Mode"]


def test_each_model_calls_a_tool_and_fills_in_the_largest_form(examine, model):
    model.script(CALL, ASKED, CALL, ASKED)
    assert examine()[1]["Language model"].startswith("ok claude-opus-5-6 and claude-sonnet-5-6 called")
    assert not model.rejected
    assert [each["model"] for each in model.requests[::2]] == ["claude-opus-5-6", "claude-sonnet-5-6"]
    for request in model.requests:
        assert request["output_config"]["format"]["schema"]["title"] == "Proposal"
        assert request["max_tokens"] <= 2000 and len(json.dumps(request)) < 15_000


@pytest.mark.parametrize(
    ("account", "settings", "fixes"),
    [
        ({}, {"ANTHROPIC_API_KEY": "sk-ant-revoked"}, ["ANTHROPIC_API_KEY"]),
        ({"key_has_workspace": False}, {}, ["Set ANTHROPIC_WORKSPACE_ID"]),
        ({}, {"ANTHROPIC_WORKSPACE_ID": "wrkspc_other"}, ["that ANTHROPIC_WORKSPACE_ID names"]),
        ({"has_retention": False}, {}, ["NISSL_MODELS__CODER", "claude-opus-5-5", "sonnet-5-6 answered"]),
        ({}, {"NISSL_MODELS__CODER": "claude-unpriced"}, ["NISSL_PRICES"]),
        (
            {},
            {"NISSL_MODELS__CODER": "typo", "NISSL_PRICES": '{"typo": [0, 0]}'},
            ["Check NISSL_MODELS__CODER,"],
        ),
    ],
)
def test_a_model_that_cannot_be_called_is_told_with_its_fix(
    examine, configure, model, account, settings, fixes
):
    vars(model).update(account)
    model.script(CALL, ASKED, CALL, ASKED)
    configure(**settings)
    said = failures(examine)["Language model"]
    assert [said.count(fix) for fix in fixes] == [1] * len(fixes) and "'type'" not in said


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        ("Which data set?", "not in the form"),
        (Reply("", stop_reason="refusal"), "ended with refusal"),
        (Reply(ASKED, dropped_after=3), "broke off"),
        (Failure(402), "no credit"),
        (Failure(529), "overloaded"),
    ],
)
def test_a_trial_call_that_goes_wrong_fails_the_check(examine, model, reply, told):
    model.script(CALL, reply, CALL, ASKED)
    assert told in failures(examine)["Language model"]


def test_a_server_with_no_models_api_that_drops_the_schema_passes(examine, model):
    model.reads_format = False
    model.script(*[CALL, f"```json\n{json.dumps(ASKED)}\n```"] * 2)
    assert not failures(examine)


def test_a_gpu_that_torch_has_no_kernels_for_is_named(monkeypatch, capsys):
    def run_here(job):
        exec(job.script, {})
        return SimpleNamespace(status="ok", output=capsys.readouterr().out)

    cuda = SimpleNamespace(
        is_available=lambda: True,
        get_device_capability=lambda: (7, 0),
        get_arch_list=lambda: ["sm_75", "sm_90"],
        get_device_name=lambda: "Tesla V100",
    )
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
    monkeypatch.setattr(doctor.gpu, "is_present", lambda: True)
    monkeypatch.setattr(doctor.sandbox, "run", run_here)
    with pytest.raises(doctor.Absent, match=r"no kernels.*V100.*NISSL_GPU=false"):
        doctor._gpu()
