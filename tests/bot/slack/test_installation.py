import pytest
import yaml

from nissl.bot.slack import installation
from nissl.errors import SetupError
from tests.bot.slack.conftest import workspace


@pytest.fixture
def slack(tmp_path):
    with workspace(tmp_path, scopes=installation.scopes()) as slack:
        yield slack


def test_the_manifests_scopes_are_enough(slack):
    bot = installation.verified()
    assert (bot.name, bot.workspace, bot.is_agent) == ("nissl", "Lab", False)


def test_an_app_made_from_the_agents_manifest_is_known_as_one(slack):
    slack.api.scopes[:] = installation.scopes(as_agent=True)
    assert installation.verified().is_agent
    app = yaml.safe_load(installation.manifest(as_agent=True))
    assert "agent_session_stopped" in app["settings"]["event_subscriptions"]["bot_events"]
    assert 0 < len(app["features"]["agent_view"]["agent_description"]) <= 300


@pytest.mark.parametrize(
    ("name", "token", "problem"),
    [
        ("SLACK_BOT_TOKEN", "", "SLACK_BOT_TOKEN is not set"),
        ("SLACK_BOT_TOKEN", "xapp-standin", "must begin with xoxb-"),
        ("SLACK_APP_TOKEN", "xoxb-standin", "must begin with xapp-"),
        ("SLACK_BOT_TOKEN", "xoxb-one\ntwo", "characters that no token has"),
        ("SLACK_BOT_TOKEN", "xoxb-revoked", r"refuses SLACK_BOT_TOKEN \(invalid_auth\).*OAuth"),
        ("SLACK_APP_TOKEN", "xapp-revoked", "refuses SLACK_APP_TOKEN.*connections:write"),
    ],
)
def test_a_bad_token_is_named_with_its_fix_and_never_quoted(slack, configure, name, token, problem):
    configure(**{name: token})
    with pytest.raises(SetupError, match=problem) as caught:
        installation.verified()
    assert not token or token not in str(caught.value)


def test_a_missing_scope_is_named(slack):
    slack.api.scopes.remove("files:write")
    with pytest.raises(SetupError, match=r"lacks files:write.*reinstall"):
        installation.verified()


def test_an_outage_is_not_blamed_on_the_token(slack):
    slack.fail_next("auth.test", status=503)
    with pytest.raises(SetupError, match="Slack does not answer"):
        installation.verified()


def test_the_bot_does_not_start_deaf(slack):
    turn_socket_mode_off(slack)
    with pytest.raises(SetupError, match="Socket Mode is off"):
        installation.verified()


def turn_socket_mode_off(slack):
    warning = {"response_metadata": {"messages": ["[WARN] Socket Mode is not turned on."]}}
    slack.methods.apps_connections_open = lambda _: {"url": slack.socket.url} | warning
