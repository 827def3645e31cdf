"""Checking the tokens, and the installed app against the manifest."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from pydantic import SecretStr
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.web import SlackResponse

from nissl.agents.settings import settings
from nissl.bot.slack.api import Bot, Rejected, SlackFailure, calling, header
from nissl.errors import SetupError
from nissl.phrases import listed

_FIXES = {
    "SLACK_BOT_TOKEN": "Copy the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page.",
    "SLACK_APP_TOKEN": "Generate an app-level token (xapp-…) with the scope connections:write on the app's "
    "Basic Information page, and leave Socket Mode on.",
}
# Slack gives this scope to an app that is declared as an agent.
_AGENT_SCOPE = "assistant:write"


def check_setup() -> dict[str, Callable[[], str]]:
    """Return the steps of installing the app. Each says what it found, or raises SetupError with the fix."""
    return {
        "Slack tokens": _check_kinds,
        "Bot token": _check_bot_token,
        "Scopes": _check_scopes,
        "App token and Socket Mode": _check_socket_mode,
    }


def verified() -> Bot:
    _check_kinds()
    identity = _identity()
    is_agent = _AGENT_SCOPE in _require_scopes(identity)
    _check_socket_mode()
    return Bot(
        _client(), identity["user_id"], identity["user"], identity["team_id"], identity["team"], is_agent
    )


def channels() -> dict[str, str]:
    """Return the names of the channels that the app has been invited to, by id."""
    with trying("SLACK_BOT_TOKEN"):
        kinds = "public_channel,private_channel"
        pages = _client().users_conversations(types=kinds, exclude_archived=True, limit=200)
        return {each["id"]: each.get("name", each["id"]) for page in pages for each in page["channels"]}


def member(user: str) -> str | None:
    """Return the name of the person with this id, if they have an active account."""
    with trying("SLACK_BOT_TOKEN"):
        try:
            person = _client().users_info(user=user)["user"]
        except SlackApiError as error:
            if error.response.get("error") == "user_not_found":
                return None
            raise
    return None if person.get("deleted") or person.get("is_bot") else str(person["name"])


def app_token() -> str:
    return _token("SLACK_APP_TOKEN", settings().slack_app_token, "xapp-")


def manifest(as_agent: bool = False) -> str:
    """Return the app's manifest. As an agent it shows a status with a stop button, but Slack shuts guests out."""
    text = (Path(__file__).parent / "manifest.yaml").read_text(encoding="utf-8")
    if not as_agent:
        return text
    app = yaml.safe_load(text)
    app["features"]["agent_view"] = {"agent_description": app["display_information"]["description"]}
    app["oauth_config"]["scopes"]["bot"].append(_AGENT_SCOPE)
    app["settings"]["event_subscriptions"]["bot_events"].append("agent_session_stopped")
    return yaml.safe_dump(app, sort_keys=False, width=200)


def scopes(as_agent: bool = False) -> list[str]:
    return list(yaml.safe_load(manifest(as_agent))["oauth_config"]["scopes"]["bot"])


def _check_kinds() -> str:
    bot, app = settings().slack_bot_token, settings().slack_app_token
    if bot and app and "xapp-" in bot.get_secret_value() and "xoxb-" in app.get_secret_value():
        raise SetupError(
            "The tokens are swapped. SLACK_BOT_TOKEN begins with xoxb-, and SLACK_APP_TOKEN with xapp-."
        )
    _client()
    app_token()
    return "both are set, and of the right kinds"


def _check_bot_token() -> str:
    identity = _identity()
    return f"@{identity['user']} in {identity['team']}"


def _check_scopes() -> str:
    return "all those of the manifest" if _require_scopes(_identity()) else "Slack does not list them"


def _check_socket_mode() -> str:
    # The socket stays unopened: Slack would give it a share of a running bot's messages.
    with trying("SLACK_APP_TOKEN"):
        offer = _client().apps_connections_open(app_token=app_token())
    # With Socket Mode off, Slack still offers a socket, and then sends nothing on it.
    if "Socket Mode is not turned on" in str(offer):
        raise SetupError("Socket Mode is off. Turn it on at the app's Socket Mode page.")
    return "Slack offers a socket"


def _client() -> WebClient:
    token = _token("SLACK_BOT_TOKEN", settings().slack_bot_token, "xoxb-")
    # No retry handlers: the SDK's default would post a message again after a dropped connection.
    return WebClient(token, base_url=settings().slack_api_url, timeout=15, retry_handlers=[])


def _identity() -> SlackResponse:
    with trying("SLACK_BOT_TOKEN"):
        return _client().auth_test()


def _require_scopes(identity: SlackResponse) -> set[str]:
    granted = set(header(identity.headers, "x-oauth-scopes").replace(",", " ").split())
    if granted and (missing := [scope for scope in scopes() if scope not in granted]):
        raise SetupError(
            f"The Slack app lacks {listed(missing, most=20)}. Paste `nissl manifest` into its App Manifest "
            "page, then reinstall it to the workspace."
        )
    return granted


def _token(name: str, secret: SecretStr | None, prefix: str) -> str:
    if secret is None:
        raise SetupError(f"{name} is not set. Create the app from `nissl manifest`. {_FIXES[name]}")
    token = secret.get_secret_value().strip()
    if not token.startswith(prefix):
        raise SetupError(f"{name} is the wrong kind of token: it must begin with {prefix}. {_FIXES[name]}")
    # The HTTP library would refuse such a header, and quote it in its error.
    if not (token.isascii() and token.isprintable()):
        raise SetupError(f"{name} has characters that no token has. {_FIXES[name]}")
    return token


@contextmanager
def trying(name: str) -> Iterator[None]:
    """Report a failed call with this token as a fault of the set-up."""
    try:
        with calling():
            yield
    except Rejected as error:
        raise SetupError(f"Slack refuses {name} ({error}). {_FIXES[name]}") from None
    except SlackFailure as error:
        raise SetupError(
            f"Slack does not answer at {settings().slack_api_url} ({error}). Check the network, HTTPS_PROXY "
            "and NISSL_SLACK_API_URL, then try again."
        ) from None
