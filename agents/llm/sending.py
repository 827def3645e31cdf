"""One request to the Messages API, without whatever the server turns out not to take."""

import json
import time
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from nissl.agents.llm import api_errors, budget, local_servers
from nissl.agents.llm.api_errors import Feature
from nissl.agents.llm.local_servers import Request
from nissl.agents.settings import ANTHROPIC_URL, settings
from nissl.errors import SetupError

if TYPE_CHECKING:
    import anthropic

# Stop reasons of Nissl's own, for a server that does not say that its context was too small.
READ_IN_PART, CONTEXT_FULL = "read_in_part", "context_full"
_CANCEL_CHECK = 0.5
_SENT_BACK = {"type", "text", "thinking", "signature", "data", "id", "name", "input"}


class CallEnding(NamedTuple):
    """Why a reply ended, and as much of it as arrived. `left_out` is what the server would not take.

    The `text` of a turn that calls tools is its blocks as JSON, since they go back to the service unchanged.
    """

    stop_reason: str
    text: str
    tokens: budget.Tokens
    served_by: str = ""
    left_out: frozenset[Feature] = frozenset()


def send(request: Request, cancelled: Callable[[], bool], timeout: float) -> CallEnding:
    is_local = settings().is_local(request["model"])
    sent = local_servers.adapted(request) if is_local else request
    left_out: set[Feature] = set()
    while True:
        try:
            ending = _stream(sent, cancelled, timeout)
            break
        except api_errors.Unsupported as refusal:
            if (simpler := _simplified(sent, refusal.feature)) == sent:
                raise
            sent = simpler
            left_out.add(refusal.feature)
    if local_servers.has_images(request) and not local_servers.has_images(sent):
        left_out.add("images")
    ending = ending._replace(left_out=frozenset(left_out))
    if not is_local or ending.stop_reason == "broken":
        return ending
    if local_servers.was_read_in_part(sent, ending.tokens.read_in_all, ending.tokens.out):
        return ending._replace(stop_reason=READ_IN_PART)
    if ending.stop_reason == "max_tokens" and 0 < ending.tokens.out < request["max_tokens"]:
        return ending._replace(stop_reason=CONTEXT_FULL)
    return ending


def _simplified(request: Request, feature: Feature) -> Request:
    """Return the request without what was refused, or as it is if nothing more can be left out."""
    match feature:
        case "schema":
            # The prompt holds the form too, and the reply is checked against it either way.
            return {key: value for key, value in request.items() if key != "output_config"}
        case "images":
            return local_servers.without_images(request)
        case "tools":
            return local_servers.without_tools(request) if "tools" in request else request
        case "length":
            # vLLM wants room for the longest reply that is allowed.
            half = request["max_tokens"] // 2
            return request | {"max_tokens": half} if half >= budget.MIN_TOKENS else request


def _client(timeout: float) -> "anthropic.Anthropic":
    import anthropic  # Seconds to import, and recipe mode never needs it.

    key, workspace = settings().anthropic_api_key, settings().anthropic_workspace_id
    if not settings().has_model:
        raise SetupError(
            "This run was planned with a language model, and none is set now. Set ANTHROPIC_API_KEY, or "
            "ANTHROPIC_BASE_URL with NISSL_MODEL."
        )
    return anthropic.Anthropic(
        # Given none, the SDK would send a local server whatever credentials it finds on this machine.
        api_key=key.get_secret_value() if key else "none",
        # Given none, the SDK would take an empty ANTHROPIC_BASE_URL for the address.
        base_url=settings().anthropic_base_url or ANTHROPIC_URL,
        # The service refuses this header when it is blank.
        default_headers={"anthropic-workspace-id": workspace} if workspace else {},
        timeout=anthropic.Timeout(timeout, connect=5),
        # The SDK's own retries could be neither seen nor cancelled.
        max_retries=0,
    )


def _stream(request: Request, cancelled: Callable[[], bool], timeout: float) -> CallEnding:
    import anthropic
    import httpx2

    message, checked = None, time.monotonic()
    try:
        with _client(timeout) as api, api.messages.stream(**request) as stream:
            for _ in stream:
                message = stream.current_message_snapshot
                if time.monotonic() - checked > _CANCEL_CHECK:
                    checked = time.monotonic()
                    if cancelled():
                        break
    except anthropic.APIStatusError as error:
        if not api_errors.is_a_break(error):
            raise api_errors.explained(error, request["model"]) from None
    except (anthropic.APIConnectionError, httpx2.TransportError) as error:
        if message is None:
            was_slow = any(isinstance(each, httpx2.ReadTimeout) for each in (error, error.__cause__))
            if was_slow and settings().is_local(request["model"]):
                raise api_errors.too_slow(timeout) from None
            raise api_errors.unreachable() from None
    except (ValueError, IndexError):
        # The SDK could not put the reply together: a tool's arguments are no JSON, or a block was never begun.
        if message is None:
            raise
    return _ending(message)


def _ending(message: "anthropic.types.Message | None") -> CallEnding:
    if message is None:
        return CallEnding("broken", "", budget.Tokens())
    text, usage = "".join(block.text for block in message.content if block.type == "text"), message.usage
    # The count of output tokens comes last, so a stream that breaks off loses it with the rest.
    out = max(usage.output_tokens or 0, 0 if message.stop_reason else len(text.encode()) // 3)
    tokens = budget.Tokens(
        usage.input_tokens or 0,
        usage.cache_creation_input_tokens or 0,
        usage.cache_read_input_tokens or 0,
        out,
    )
    stop_reason: str = message.stop_reason or "broken"
    if stop_reason in ("end_turn", "tool_use"):
        # The blocks decide, since some servers give either reason for either turn.
        calls_tools = any(block.type == "tool_use" for block in message.content)
        stop_reason = "tool_use" if calls_tools else "end_turn"
    if stop_reason == "tool_use":
        blocks = [block.model_dump(include=_SENT_BACK, exclude_none=True) for block in message.content]
        kept = [each for each in blocks if each["type"] != "text" or each["text"].strip()]
        text = json.dumps([_whole_call(each) if each["type"] == "tool_use" else each for each in kept])
    return CallEnding(stop_reason, text, tokens, message.model or "")


def _whole_call(block: dict[str, Any]) -> dict[str, Any]:
    """Return a tool call with an id and arguments, which local servers may leave out."""
    return {"input": {}} | block | {"id": block.get("id") or f"toolu_{uuid.uuid4().hex}"}
