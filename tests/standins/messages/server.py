"""The routes, and the order in which a request is checked, answered and streamed."""

import json
import threading
import time
from collections import deque
from contextlib import ExitStack
from urllib.parse import urlsplit

from ..loopback import serving
from .prompt import Cache
from .relay import Relay, as_reply
from .replies import Failure, Reply, complete, events, opening
from .rules import MAX_INPUT, MAX_OUTPUT, Invalid, check

MODELS = ("claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5", "claude-fable-5-2")
MODELS += ("claude-opus-5-5", "claude-sonnet-5-5")
NEED_RETENTION = ("claude-opus-5-6", "claude-fable-5-2")
MAX_BYTES = 32 * 2**20


class Messages:
    """Use as a context manager. A reply is a str, dict, Reply, Failure, or a function of the body."""

    api_key = "sk-ant-standin"
    workspace = "wrkspc_standin"
    # Whether the key belongs to that workspace alone, and whether its organisation keeps requests for 30 days.
    key_has_workspace = has_retention = True
    # False for Ollama and llama.cpp, whose model never sees `output_config.format`. No Models API goes with it.
    reads_format = True

    def __init__(self, replies=(), *, relay=None, port=0, models=MODELS, cache_minimum=1024, settle=0.5):
        self.replies, self.port, self.models = deque(replies), port, models
        self.relay = relay and Relay(relay, settle)
        self.cache = Cache(cache_minimum)
        self.requests, self.responses, self.rejected = [], [], []
        self.lock, self.stopping = threading.Lock(), threading.Event()

    def __enter__(self):
        self.stack = ExitStack()
        self.url = self.stack.enter_context(serving(self.handle, self.port))
        return self

    def __exit__(self, *exception):
        self.stopping.set()
        self.stack.close()

    def script(self, *replies):
        self.replies.extend(replies)

    def handle(self, exchange):
        path, headers = urlsplit(exchange.path).path, exchange.headers
        if self.api_key != headers.get("x-api-key", headers.get("Authorization", "").removeprefix("Bearer ")):
            self.reject(exchange, 401, "invalid x-api-key")
        elif refusal := self.workspace_refusal(headers.get("anthropic-workspace-id")):
            self.reject(exchange, *refusal)
        elif len(exchange.body) > MAX_BYTES:
            self.reject(exchange, 413, "Request exceeds the maximum size")
        elif (exchange.command, path) == ("POST", "/v1/messages"):
            self.create(exchange)
        elif (
            exchange.command == "GET"
            and self.reads_format
            and (id := path.removeprefix("/v1/models/")) in self.models
        ):
            model = {"type": "model", "id": id, "display_name": id, "lifecycle": "active"}
            limits = {"max_input_tokens": MAX_INPUT, "max_tokens": MAX_OUTPUT}
            exchange.answer(model | limits | {"created_at": "2026-01-01T00:00:00Z"})
        else:
            self.reject(exchange, 404, f"not found: {path}")

    def workspace_refusal(self, named):
        if named is None:
            missing = "anthropic-workspace-id is required when authenticating with an identity-linked API key"
            return None if self.key_has_workspace else (400, missing)
        if not named.startswith("wrkspc_"):
            return 400, "anthropic-workspace-id header must be a valid workspace ID."
        return None if named == self.workspace else (404, f"Workspace {named} not found.")

    def reject(self, exchange, status, message):
        self.rejected.append(Failure(status, message=message))
        exchange.answer(Failure(status, message=message).wire(), status)

    def create(self, exchange):
        try:
            body = json.loads(exchange.body)
            if not self.reads_format:
                body.pop("output_config", None)
            self.requests.append(body)
            check(body)
            if body["model"] not in self.models:
                return self.reject(exchange, 404, f"model: {body['model']}")
            if body["model"] in NEED_RETENTION and not self.has_retention:
                raise Invalid(
                    "In order to access this model, your organization or workspace must have data retention enabled."
                )
        except Invalid as invalid:
            return self.reject(exchange, 400, str(invalid))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            return self.reject(exchange, 400, f"malformed request: {error!r}")
        try:
            reply = self.next_reply(body)
        except Invalid as invalid:
            return self.reject(exchange, 400, str(invalid))
        if isinstance(reply, Failure) and not (reply.mid_stream and body.get("stream")):
            headers = {} if reply.retry_after is None else {"retry-after": reply.retry_after}
            return exchange.answer(reply.wire(), reply.status, headers)
        self.deliver(exchange, body, reply)

    def next_reply(self, body):
        """A Reply, a Failure, or the relay's function to poll for text."""
        with self.lock:
            if self.replies:
                reply = self.replies.popleft()
            elif self.relay:
                return self.relay.ask(body)
            else:
                last = json.dumps(body["messages"][-1]["content"])[:300]
                raise Invalid(f"the script ran out at request {len(self.requests)}, which ends with {last}")
        if callable(reply):
            try:
                reply = reply(body)
            except Exception as error:  # Raised here, it would reach the test only as a lost connection.
                raise Invalid(f"the script's function raised {error!r}") from error
        return reply if isinstance(reply, Reply | Failure) else Reply(reply)

    def deliver(self, exchange, body, reply):
        def emit(event):
            if body.get("stream"):
                exchange.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

        with self.lock:
            start = opening(body, self.cache.usage(body))
        if body.get("stream"):
            exchange.begin(200, {"Content-Type": "text/event-stream"})
        emit({"type": "message_start", "message": start})
        if isinstance(reply, Failure):
            for event in [*list(events(complete(start, body, Reply("This breaks off"))))[:-4], reply.wire()]:
                emit(event)
            return
        if isinstance(reply, Reply):
            due = time.monotonic() + reply.delay
            self.wait(lambda: time.monotonic() >= due, emit)
        else:
            reply = as_reply(self.wait(reply, emit))
        message = complete(start, body, reply)
        self.responses.append(message)
        if not body.get("stream"):
            exchange.answer(message)
        for event in list(events(message))[: reply.dropped_after]:
            emit(event)

    def wait(self, poll, emit):
        pinged = 0
        while not (result := poll()):
            if self.stopping.wait(0.02):
                raise ConnectionAbortedError
            if time.monotonic() - pinged > 1:
                emit({"type": "ping"})
                pinged = time.monotonic()
        return result
