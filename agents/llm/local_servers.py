"""Where llama.cpp, Ollama and vLLM differ from Anthropic's service, and what a request to them needs."""

import json
import re
from collections.abc import Iterator
from typing import Any

from nissl.agents.settings import settings

Request = dict[str, Any]

MORE_CONTEXT = (
    "Give the server a larger one: --ctx-size for llama.cpp, OLLAMA_CONTEXT_LENGTH for Ollama, "
    "--max-model-len for vLLM."
)
_NO_IMAGE = {"type": "text", "text": "[An image was left out: you cannot see images. Do not judge it.]"}
_NO_TOOLS = {
    "type": "text",
    "text": "No tool can be called here. Reply in the form, from what you were given.",
}
# Every tokenizer in use starts a new token at each of these.
_WORD = re.compile(r"[A-Za-z]+|[0-9]+")
_USUAL_BYTES_PER_TOKEN = 3
_LOOK_UP_SECONDS = 10


def adapted(request: Request) -> Request:
    """Return the request in a shape that all three servers pass on to their model whole."""
    request = request | {"messages": [each for message in request["messages"] for each in _split(message)]}
    if "tools" not in request:
        return _with_images_if_seen(request)
    if request["tool_choice"]["type"] == "none":
        # llama.cpp and Ollama ignore that choice.
        return _with_images_if_seen(_without(request, "tools", "tool_choice"))
    # vLLM holds the whole reply to the schema, which would leave no way to call a tool.
    tools = [tool | {"input_schema": _inlined(tool["input_schema"])} for tool in request["tools"]]
    return _with_images_if_seen(_without(request, "output_config") | {"tools": tools})


def without_tools(request: Request) -> Request:
    *earlier, last = request["messages"]
    messages = [*earlier, last | {"content": [*last["content"], _NO_TOOLS]}]
    return _without(request, "tools", "tool_choice") | {"messages": messages}


def without_images(request: Request) -> Request:
    def replaced(block: dict[str, Any]) -> dict[str, Any]:
        if "content" in block:
            return block | {"content": [replaced(each) for each in block["content"]]}
        return _NO_IMAGE if block["type"] == "image" else block

    return request | {"messages": [replaced(each) for each in request["messages"]]}


def has_images(request: Request) -> bool:
    return any(block["type"] == "image" for block in _blocks(request["messages"]))


def was_read_in_part(request: Request, tokens_read: int, tokens_written: int) -> bool:
    """Return whether the server may have dropped a part of the request, as Ollama does without a word.

    It drops the first messages, and with them the question, and then the middle of what is left.
    """
    blocks = [*request["system"], *_blocks(request["messages"])]
    text = " ".join(block["text"] for block in blocks if block["type"] == "text")
    if 0 < tokens_read < len(_WORD.findall(text)):
        return True
    if not (context := _ollama_context(request["model"])):
        return False
    calls = [block["input"] for block in blocks if block["type"] == "tool_use"]
    size = len(text.encode()) + len(json.dumps([*request.get("tools", []), *calls]))
    return max(tokens_read + tokens_written, size // _USUAL_BYTES_PER_TOKEN) >= context


def context_size(model: str) -> int | None:
    """Return the tokens that a request and its reply may hold, if the server tells. The model must be loaded."""
    if context := _ollama_context(model):
        return context
    served = _listed("/v1/models", "data")
    # llama.cpp answers to any name with its one model.
    for each in served if len(served) == 1 else [each for each in served if each.get("id") == model]:
        match each:
            case {"max_model_len": int(size)} | {"meta": {"n_ctx": int(size)}}:
                return size
    return None


def _ollama_context(model: str) -> int | None:
    for each in _listed("/api/ps", "models"):
        match each:
            case {"name": str(name), "context_length": int(size)}:
                if model.casefold() in (name.casefold(), name.casefold().removesuffix(":latest")):
                    return size
    return None


def _with_images_if_seen(request: Request) -> Request:
    """Ollama takes images for a model that has no vision, which would then review a figure that it never saw."""
    if has_images(request):
        match _looked_up("/api/show", {"model": request["model"]}):
            case {"capabilities": list(abilities)} if "vision" not in abilities:
                return without_images(request)
    return request


def _listed(path: str, key: str) -> list[dict[str, Any]]:
    found = _looked_up(path).get(key)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def _looked_up(path: str, body: dict[str, str] | None = None) -> dict[str, Any]:
    """Return what the server says of itself at this path, or nothing if it is of another kind."""
    import httpx2

    url, key = f"{settings().other_server}{path}", settings().anthropic_api_key
    headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
    try:
        method = "POST" if body else "GET"
        found = httpx2.request(method, url, json=body, headers=headers, timeout=_LOOK_UP_SECONDS).json()
    except (httpx2.HTTPError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def _split(message: dict[str, Any]) -> list[dict[str, Any]]:
    """Return tool results in a message of their own, and their images and any other text in the next.

    llama.cpp would drop those images, and put that text between a call and its result.
    """
    results, rest = [], []
    for block in message["content"]:
        if block["type"] == "tool_result":
            results.append(
                block | {"content": [each for each in block["content"] if each["type"] != "image"]}
            )
            rest += [each for each in block["content"] if each["type"] == "image"]
        else:
            rest.append(block)
    return [message | {"content": part} for part in (results, rest) if part]


def _inlined(schema: dict[str, Any]) -> Any:
    """Return the schema with each definition where it is used, since Ollama drops `$ref`."""

    def filled(node: Any) -> Any:
        if isinstance(node, list):
            return [filled(each) for each in node]
        if not isinstance(node, dict):
            return node
        named = schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
        return {key: filled(value) for key, value in _without(named | node, "$ref", "$defs").items()}

    return filled(schema)


def _blocks(holders: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for each in holders:
        yield from _blocks(each["content"]) if "content" in each else [each]


def _without(mapping: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key not in keys}
