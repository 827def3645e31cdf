"""The Messages API as llama.cpp, Ollama and vLLM serve it.

The first two follow what the real servers of `tests/local` do, and vLLM follows its source.
"""

import json

from .prompt import blocks_of, sequence, tokens
from .replies import Failure, Reply
from .server import Messages

MODEL = "lab-model"


class LocalServer(Messages):
    def __init__(self, kind, context=65_536, has_tools=True, has_vision=True):
        super().__init__(cache_minimum=10**9)
        self.kind, self.context, self.has_tools, self.has_vision = kind, context, has_tools, has_vision
        self.headers = []

    def handle(self, exchange):
        self.headers.append(dict(exchange.headers))
        if exchange.path == "/v1/messages":
            self.create(exchange)
        elif found := self.about_itself().get(exchange.path):
            exchange.answer(found)
        else:
            exchange.answer(b"404 page not found", 404, kind="text/plain")

    def about_itself(self):
        if self.kind == "ollama":
            return {
                "/v1/models": {"data": [{"id": f"{MODEL}:latest"}]},
                "/api/ps": {"models": [{"name": f"{MODEL}:latest", "context_length": self.context}]},
                "/api/show": {"capabilities": ["completion", *(["vision"] if self.has_vision else [])]},
            }
        size = {"max_model_len": self.context} if self.kind == "vllm" else {"meta": {"n_ctx": self.context}}
        return {"/v1/models": {"data": [{"id": MODEL} | size]}}

    def create(self, exchange):
        body = json.loads(exchange.body)
        if self.kind == "llama.cpp":
            body["model"] = MODEL
            if not self.has_tools:
                body.pop("tools", None)
        if refusal := self.refusal(body):
            self.rejected.append(refusal)
            return exchange.answer(refusal.wire(), refusal.status)
        while self.kind == "ollama" and size_of(body) > self.context and len(body["messages"]) > 1:
            del body["messages"][0]
        self.requests.append(body)
        reply = self.next_reply(body)
        if isinstance(reply, Failure):
            return exchange.answer(reply.wire(), reply.status)
        if self.kind == "vllm" and "output_config" in body and reply.tools:
            reply = Reply("{}")
        room = min(body["max_tokens"], self.context - size_of(body))
        self.deliver(exchange, body | ({"max_tokens": room} if self.kind == "llama.cpp" else {}), reply)

    def refusal(self, body):
        size, most, context = size_of(body), body["max_tokens"], self.context
        blocks = [inner for _, block in sequence(body) for inner in blocks_of(block.get("content", [block]))]
        has_image = any(block.get("type") == "image" for block in blocks)
        is_blind, lacks_tools = has_image and not self.has_vision, "tools" in body and not self.has_tools
        faults = {
            "llama.cpp": [
                (is_blind, 500, "image input is not supported - hint: you may need to provide the mmproj"),
                (
                    size >= context,
                    400,
                    f"request ({size} tokens) exceeds the available context size ({context} tokens)",
                ),
            ],
            "ollama": [
                (body["model"] != MODEL, 404, f"model '{body['model']}' not found"),
                (lacks_tools, 400, f"registry.ollama.ai/library/{MODEL}:latest does not support tools"),
            ],
            "vllm": [
                (lacks_tools, 400, '"auto" tool choice requires --enable-auto-tool-choice to be set'),
                (is_blind, 500, f"{MODEL} is not a multimodal model"),
                (most > context, 400, f"max_tokens={most} cannot be greater than max_model_len={context}."),
                (size + most > context, 500, f"This model's maximum context length is {context} tokens."),
            ],
        }
        found = [Failure(status, message=text) for holds, status, text in faults[self.kind] if holds]
        return found[0] if found else None


def size_of(body):
    return sum(tokens(block) for _, block in sequence(body))
