"""What a failed request to the language model means: wait and ask again, or tell someone what to mend."""

import random
import re
from typing import TYPE_CHECKING, Literal

from nissl.agents.llm import local_servers
from nissl.agents.settings import settings
from nissl.errors import NisslError, SetupError
from nissl.phrases import listed
from nissl.retries import GIVE_UP, retry_after

if TYPE_CHECKING:
    import anthropic

Feature = Literal["schema", "tools", "images", "length"]

UNREACHABLE = "The language model cannot be reached. Check the network and ANTHROPIC_BASE_URL."
TOO_LONG = (
    "The request is too long for the language model. Ask about a part of the data, or attach fewer documents."
)
FIRST_WAIT, LONGEST_WAIT, LONGEST_RETRY_AFTER = 0.5, 60.0, 900.0
# A tier's or a contract's limit comes as a 429, and one that the lab set itself as a 400.
_SPENT = re.compile(r"spend_limit_reached|billing_error|API usage limits|credit balance")
_SCHEMA = re.compile(r"schema|grammar|output_config", re.I)
_TOO_LONG = re.compile(r"context.(size|length|limit|window)|max_model_len|prompt is too long", re.I)
_NO_TOOLS = re.compile(r"support tools|\btools?\b.*\brequires\b", re.I)
_NO_IMAGES = re.compile(r"image|multimodal", re.I)
_WITHOUT_RETENTION = "claude-opus-5-5"
_LASTING = {"invalid_request_error", "authentication_error", "permission_error", "not_found_error"}


class TemporaryError(NisslError):
    """Worth up to `retries` more requests. `state` completes "The language model is …"."""

    def __init__(self, message: str, state: str, retries: int, retry_after: float = 0) -> None:
        super().__init__(message)
        self.state, self.retries, self.retry_after = state, retries, retry_after


class Unsupported(NisslError):
    """The server refused a `feature` of the request, and may take the request without it."""

    def __init__(self, message: str, feature: Feature) -> None:
        super().__init__(message)
        self.feature = feature


def settings_naming(model: str) -> str:
    """Return the settings that choose this model, as words."""
    if model == settings().model:
        return "NISSL_MODEL"
    roles = [role for role, chosen in settings().models.model_dump().items() if chosen == model]
    return listed([f"NISSL_MODELS__{role.upper()}" for role in roles], most=len(roles))


def too_slow(seconds: float) -> SetupError:
    return SetupError(
        f"The language model had not begun its reply after {seconds / 60:.0f} minutes. Its server is too busy, "
        "or too slow for this model."
    )


def unreachable() -> TemporaryError:
    # A wrong address looks the same as an outage, and should not take minutes to show.
    return TemporaryError(UNREACHABLE, "out of reach", retries=4)


def backoff(failures: int) -> float:
    """Return the seconds to wait, spread so that steps that failed together do not return together."""
    return min(FIRST_WAIT * 2.0**failures, LONGEST_WAIT) * random.uniform(0.75, 1)


def pause(fault: TemporaryError, failures: int) -> float:
    """Return the seconds before the next request: those that the service asked for, if it did."""
    return GIVE_UP if failures > fault.retries else fault.retry_after or backoff(failures - 1)


def is_a_break(error: "anthropic.APIStatusError") -> bool:
    """Return whether the stream broke off. An error inside a stream has status 200, so its type decides."""
    return error.status_code == 200 and error.type not in _LASTING and not _is_spent(error)


def explained(error: "anthropic.APIStatusError", model: str) -> NisslError:
    status, said = error.status_code, _said(error)
    if _is_spent(error):
        return SetupError(
            "The language model's account has reached its spending limit or has no credit. Whoever runs "
            "Nissl can change that in the provider's console. A recipe can still be run by name."
        )
    if status == 400 and "retention" in said.lower():
        return SetupError(
            f"The provider serves {model} only to organisations that let it keep requests for 30 days. Turn "
            f"data retention on in its console, or set {settings_naming(model)} to a model without that "
            f"rule, such as {_WITHOUT_RETENTION}."
        )
    if status in (400, 403, 404) and "workspace" in said.lower():
        return SetupError(_workspace_advice(said))
    # llama.cpp and vLLM give some of their refusals as 500.
    if settings().is_local(model) and status in (400, 422, 500) and (refusal := _local_refusal(said)):
        return refusal
    if status == 400 and _TOO_LONG.search(said):
        return NisslError(f"{TOO_LONG} The service said: {said}")
    if status in (400, 422) and _SCHEMA.search(said):
        return Unsupported(f"The language model rejected the form of its reply: {said}", "schema")
    if status in (401, 403):
        if settings().anthropic_api_key is None:
            return SetupError("The language model's server wants a key. Set ANTHROPIC_API_KEY.")
        return SetupError("The language model refused the key. Check ANTHROPIC_API_KEY.")
    if status == 404:
        return SetupError(
            f"The service has no model {model}. Check {settings_naming(model)}, and that "
            "ANTHROPIC_BASE_URL, if it is set, does not end in /v1."
        )
    if status not in (408, 409, 429) and status < 500:
        return NisslError(f"The language model rejected the request: {said}")
    if settings().is_local(model) and status == 500:
        # No overload, but a model that cannot be loaded or a reply that cannot be parsed.
        return TemporaryError(f"The language model's server failed: {said}", "failing", retries=2)
    state = {429: "rate-limited", 529: "overloaded"}.get(status, "unavailable")
    problem = f"The language model is {state} (HTTP {status})."
    asked = retry_after(error.response.headers.get("retry-after", ""))
    if asked > LONGEST_RETRY_AFTER:
        return NisslError(f"{problem} Ask again in {asked / 60:,.0f} minutes.")
    return TemporaryError(f"{problem} Ask again later.", state, retries=12, retry_after=asked)


def _local_refusal(said: str) -> Unsupported | None:
    if _TOO_LONG.search(said):
        return Unsupported(
            f"The request does not fit the language model's context. {local_servers.MORE_CONTEXT} "
            f"The server said: {said}",
            "length",
        )
    if _NO_TOOLS.search(said):
        return Unsupported(f"The language model takes no tools: {said}", "tools")
    if _NO_IMAGES.search(said):
        return Unsupported(f"The language model takes no images: {said}", "images")
    return None


def _said(error: "anthropic.APIStatusError") -> str:
    """Return the service's own sentence, without the JSON around it."""
    match error.body:
        case {"error": {"message": str(text)}} | {"error": str(text)} | {"message": str(text)}:
            return text[:500]
    return error.message[:500]


def _workspace_advice(said: str) -> str:
    where = "The provider's console has the id, which begins with wrkspc_, under Settings, Workspaces."
    if settings().anthropic_workspace_id:
        return (
            f"The key cannot be used in the workspace that ANTHROPIC_WORKSPACE_ID names ({said.rstrip('.')}). "
            f"Correct that setting, or remove it if the key belongs to one workspace. {where}"
        )
    return f"The service needs to know the key's workspace ({said.rstrip('.')}). Set ANTHROPIC_WORKSPACE_ID. {where}"


def _is_spent(error: "anthropic.APIStatusError") -> bool:
    return error.status_code == 402 or bool(_SPENT.search(str(error.body)))
