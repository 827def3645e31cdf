"""The Web API's front door: tokens, scopes, rate limits, injected faults and file transfer."""

import json
import math
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from .blocks import Refused
from .methods import lookup
from .workspace import BOT_USER

BOT_TOKEN, APP_TOKEN = "xoxb-standin", "xapp-standin"
SCOPES = (
    *("app_mentions:read", "chat:write", "channels:history", "groups:history", "im:history", "im:write"),
    *("files:read", "files:write", "users:read", "channels:read", "groups:read", "reactions:write"),
    *("im:read", "assistant:write"),
)
# "{}" stands for the kind of channel.
NEEDS = {
    "auth.test": None,
    "apps.connections.open": None,
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    "chat.postEphemeral": "chat:write",
    "chat.getPermalink": None,
    "agents.sessions.setStatus": "chat:write",
    "reactions.add": "reactions:write",
    "conversations.replies": "{}:history",
    "conversations.history": "{}:history",
    "conversations.info": "{}:read",
    "conversations.open": "im:write",
    "users.conversations": "im:read",
    "users.info": "users:read",
    "views.open": None,
    "views.update": None,
    "views.publish": None,
    "files.getUploadURLExternal": "files:write",
    "files.completeUploadExternal": "files:write",
    "files.info": "files:read",
    "files.delete": "files:write",
}
# (burst, seconds to earn the burst back)
RATE_LIMITS = {
    "chat.postMessage": (5, 5),
    "chat.update": (50, 60),
    "agents.sessions.setStatus": (50, 60),
    "conversations.history": (50, 60),
    "conversations.replies": (50, 60),
}


@dataclass
class Call:
    method: str
    args: dict
    error: str | None = None
    detail: str = ""
    at: float = field(default_factory=time.monotonic)


@dataclass
class Fault:
    method: str
    status: int
    error: str | None
    drop: bool
    retry_after: int


class WebApi:
    def __init__(self, methods, scopes, rate_limits):
        self.methods, self.workspace = methods, methods.workspace
        self.scopes, self.rate_limits = list(scopes), rate_limits
        self.calls, self.rejected, self.faults = [], [], []
        self.buckets = {}

    def handle(self, exchange):
        url = urlsplit(exchange.path)
        route, _, name = url.path[1:].partition("/")
        token = exchange.headers.get("Authorization", "").removeprefix("Bearer ")
        args = dict(parse_qsl(url.query))
        if route in ("api", "respond"):
            is_json = "json" in exchange.headers.get("Content-Type", "")
            args |= json.loads(exchange.body or "{}") if is_json else dict(parse_qsl(exchange.body.decode()))
        else:
            args["file"] = name
        call = Call(name if route == "api" else {"files": "download"}.get(route, route), args)
        with self.workspace.lock:
            self.calls.append(call)
            if fault := next((fault for fault in self.faults if fault.method == call.method), None):
                self.faults.remove(fault)
            if fault and not fault.drop:
                call.error = fault.error or ("ratelimited" if fault.status == 429 else "internal_error")
                headers = {"Retry-After": fault.retry_after} if fault.status == 429 else {}
                answer = {"ok": False, "error": call.error}, fault.status, headers
            else:
                answer = self.perform(route, name, call, token or args.get("token"), exchange.body)
        if not (fault and fault.drop):
            exchange.answer(*answer)

    def perform(self, route, name, call, token, body):
        headers = {"x-oauth-scopes": ",".join(self.scopes)}
        try:
            if route == "upload":
                return self.upload(name, body)
            if route == "files":
                return self.download(name, token)
            if route == "respond":
                return self.respond(name, call.args)
            self.admit(call, token)
            method = getattr(self.methods, call.method.replace(".", "_"))
            return {"ok": True} | method(call.args), 200, headers
        except Refused as refusal:
            call.error, call.detail = refusal.error, refusal.detail
            self.rejected.append(call)
            if call.error == "login_required":
                return b"<!DOCTYPE html><html><title>Slack</title>Sign in</html>", 200, {}, "text/html"
            if call.error == "ratelimited":
                return {"ok": False, "error": call.error}, 429, {"Retry-After": refusal.extra["wait"]}
            content = {"ok": False, "error": call.error, **refusal.extra}
            if call.detail:
                content["response_metadata"] = {"messages": [f"[ERROR] {call.detail}"]}
            return content, 200 if route == "api" else 400, headers

    def admit(self, call, token):
        scope = lookup(NEEDS, call.method, "unknown_method")
        if token not in (BOT_TOKEN, APP_TOKEN):
            raise Refused("invalid_auth" if token else "not_authed")
        if (token == APP_TOKEN) != (call.method == "apps.connections.open"):
            raise Refused("not_allowed_token_type")
        channel = call.args.get("channel") or ""
        scope = scope and scope.format({"G": "groups", "D": "im"}.get(channel[:1], "channels"))
        if scope and scope not in self.scopes:
            raise Refused("missing_scope", scope, needed=scope, provided=",".join(self.scopes))
        if call.method.startswith("agents.") and "assistant:write" not in self.scopes:
            raise Refused("not_authorized", "the app is not declared as an agent")
        if limit := self.rate_limits.get(call.method):
            self.spend((call.method, channel if call.method == "chat.postMessage" else ""), *limit)

    def spend(self, key, burst, seconds):
        now, rate = time.monotonic(), burst / seconds
        left, then = self.buckets.get(key, (burst, now))
        left = min(burst, left + (now - then) * rate)
        if left < 1:
            raise Refused("ratelimited", f"{burst} in {seconds} s", wait=math.ceil((1 - left) / rate))
        self.buckets[key] = left - 1, now

    def upload(self, id, body):
        if len(body) != (length := lookup(self.methods.lengths, id, "file_not_found")):
            raise Refused("wrong_length", f"announced {length} bytes, sent {len(body)}")
        self.workspace.files[id].content = body
        return f"OK - {length}".encode(), 200, {}, "text/plain"

    def download(self, id, token):
        if token != BOT_TOKEN or "files:read" not in self.scopes:
            raise Refused("login_required", "a download needs the bot token and files:read")
        file = lookup(self.workspace.files, id, "file_not_found")
        return file.content, 200, {}, file.wire()["mimetype"]

    def respond(self, id, args):
        user, message, uses = lookup(self.workspace.responses, id, "invalid_url")
        uses.append(args)
        if len(uses) > 5:
            raise Refused("used_url", "a response_url works five times")
        fields, thread = self.methods.content(args), args.get("thread_ts")
        # After a click, replacing the clicked message is the default.
        if args.get("replace_original", True) and not message.only_for:
            self.workspace.edit(self.workspace.messages[message.channel, message.ts], **fields)
        elif args.get("response_type") == "in_channel":
            self.workspace.post(message.channel, BOT_USER, thread, **fields)
        else:
            self.workspace.post_ephemeral(message.channel, user, thread_ts=thread, **fields)
        return ({"ok": True},)
