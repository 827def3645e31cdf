"""The test's side of the workspace: what people do and what they see."""

import html
import re
import time
from contextlib import ExitStack
from dataclasses import replace
from itertools import zip_longest

from ..loopback import serving
from .blocks import Refused
from .forms import entry, state_of
from .methods import Methods
from .socket_mode import SocketMode
from .webapi import APP_TOKEN, BOT_TOKEN, RATE_LIMITS, SCOPES, Call, Fault, WebApi
from .workspace import APP, BOT_USER, TEAM, Thread, Workspace

TOKEN = re.compile(r"(<[@#]\w+(?:\|[^<>]*)?>|<https?://[^<>]+>|https?://[^\s<>]*[^\s<>.,;:!?)])")


def as_sent(text):
    """Escape typed text and link its URLs. Mentions and links already in brackets pass through."""
    parts = TOKEN.split(text)
    parts[::2] = [html.escape(part, quote=False) for part in parts[::2]]
    parts[1::2] = [f"<{html.escape(part.strip('<>'), quote=False)}>" for part in parts[1::2]]
    return "".join(parts)


def within(timeout, predicate):
    deadline = time.monotonic() + timeout
    while not (result := predicate()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return result


class Slack:
    """Use as a context manager. Channels need no setting up: C… is public, G… private, D… a DM.

    `rate_limits` maps methods to `(burst, seconds)` over the defaults; False turns them all off.
    Without `new_features` there are no tables, feedback buttons or statuses.
    """

    bot_token, app_token, bot_user, team = BOT_TOKEN, APP_TOKEN, BOT_USER, TEAM
    mention = f"<@{BOT_USER}>"

    def __init__(
        self,
        *,
        scopes=SCOPES,
        rate_limits=None,
        uploads=True,
        new_features=True,
        upload_delay=0.05,
        page_size=1000,
        ack_timeout=3,
        trigger_life=3,
        retry_delays=(0, 60, 300),
    ):
        self.trigger_life = trigger_life
        self.socket = SocketMode(ack_timeout, retry_delays)
        self.workspace = Workspace(self.socket)
        self.methods = Methods(self.workspace, uploads, upload_delay, page_size, new_features)
        limits = {} if rate_limits is False else RATE_LIMITS | (rate_limits or {})
        self.api = WebApi(self.methods, scopes, limits)
        self.calls, self.rejected = self.api.calls, self.api.rejected
        self.ephemerals, self.reactions = self.workspace.ephemerals, self.workspace.reactions
        self.envelopes = self.socket.envelopes
        self.add_user(BOT_USER, bot=True)

    def __enter__(self):
        self.stack = ExitStack()
        self.stack.enter_context(self.socket.running())
        self.workspace.url = self.stack.enter_context(serving(self.api.handle))
        self.api_url = f"{self.workspace.url}/api/"
        return self

    def __exit__(self, *exception):
        self.stack.close()
        for timer in self.methods.timers:
            timer.cancel()

    def add_user(self, id, guest=False, team=None, bot=False, admin=False, grid_teams=None):
        """Anyone who acts without having been added is a full member.

        `grid_teams` are a person's workspaces on Enterprise Grid. They have a `team_id` only if `team` is given.
        """
        name = id.lower()
        self.workspace.users[id] = {
            "id": id,
            "team_id": team or TEAM,
            "name": name,
            "real_name": name,
            "profile": {"display_name": name, "real_name": name},
            "tz": "UTC",
            "deleted": False,
            "is_bot": bot,
            "is_admin": admin,
            "is_restricted": guest,
            "is_ultra_restricted": False,
        }
        if grid_teams is not None:
            person = self.workspace.users[id]
            person["enterprise_user"] = {"id": id, "enterprise_id": "EGRID", "teams": grid_teams}
            if not team:
                del person["team_id"]
        return id

    def user(self, id):
        return self.workspace.users.get(id) or self.workspace.users[self.add_user(id)]

    def say(self, user, channel, text, thread=None, files=None, deliver=True):
        """Post and return the ts. `files` maps names to bytes; `deliver=False` loses the events."""
        self.user(user)
        new_file = self.workspace.new_file
        shared = [new_file(name, user, content=data, completed=True) for name, data in (files or {}).items()]
        return self.workspace.post(channel, user, thread, deliver, text=as_sent(text), files=shared).ts

    def edit(self, channel, ts, text):
        self.workspace.edit(self.workspace.messages[channel, ts], text=as_sent(text))

    def change_channel(self, channel, **fields):
        """What `conversations.info` says of it from now on, such as `is_private=True`."""
        self.workspace.channel_changes.setdefault(channel, {}).update(fields)

    def open_home(self, user):
        """Open the app's Home tab, and return the view that the app then publishes."""
        self.workspace.homes.pop(self.user(user)["id"], None)
        event = {"type": "app_home_opened", "user": user, "tab": "home", "ts": self.workspace.new_ts()}
        self.workspace.send(self.methods.direct_channel(user), event)
        return self.wait_for(lambda: self.workspace.homes.get(user))

    def stop(self, user, channel, ts):
        """Press the stop button of a thread's status."""
        assert self.is_working(channel, ts), "the thread has no stop button"
        event = {"type": "agent_session_stopped", "user": self.user(user)["id"], "thread_ts": ts}
        self.workspace.send(channel, event | {"streaming_message_ts": [], "ts": self.workspace.new_ts()})

    def redeliver(self, channel, ts):
        """Send a message's events again under the same event ids, acknowledged or not."""
        latest = {}
        for envelope in list(self.envelopes):
            event = envelope.payload.get("event", {})
            if (event.get("channel"), event.get("ts")) == (channel, ts):
                latest[envelope.payload["event_id"]] = envelope
        assert latest, f"no event was sent for {channel} {ts}"
        return [self.socket.send(old.type, old.payload, old.retry_attempt + 1) for old in latest.values()]

    def click(self, user, message, button, wait=True, picks=()):
        """Press a button, by action id or label, as `message` shows it. Returns the envelope.

        `picks` are picked from the message's menus first, in order, and None leaves one alone.
        """
        found = [
            (block, action)
            for block, action in message.presses()
            if button in (action["action_id"], action["text"]["text"])
        ]
        assert found, f"no button {button!r}; the message has {list(message.buttons)}"
        block, action = found[0]
        container = {"type": "message", "message_ts": message.ts, "channel_id": message.channel}
        container["is_ephemeral"] = bool(message.only_for)
        if message.thread_ts:
            container["thread_ts"] = message.thread_ts
        response = self.workspace.new_id("R")
        self.workspace.responses[response] = user, message, []
        payload = {
            "type": "block_actions",
            "container": container,
            "channel": {"id": message.channel, "name": message.channel.lower()},
            "response_url": f"{self.workspace.url}/respond/{response}",
            "state": {"values": {}},
            "actions": [action | {"block_id": block["block_id"], "action_ts": self.workspace.new_ts()}],
        }
        if not message.only_for:  # Slack does not keep ephemeral messages, so cannot send one back.
            payload["message"] = message.wire()
        menus = [
            (block["block_id"], element)
            for block in message.blocks
            for element in block.get("elements", [])
            if element["type"] == "static_select"
        ]
        for (id, menu), pick in zip_longest(menus, picks):
            state = {"type": menu["type"], "selected_option": entry(menu, pick)[1]}
            payload["state"]["values"][id] = {menu["action_id"]: state}
            if pick is not None:
                picked = state | {"block_id": id, "action_id": menu["action_id"]}
                self.interact(user, payload | {"actions": [picked | {"action_ts": self.workspace.new_ts()}]})
        return self.interact(user, payload, wait)

    def pick(self, user, view, values):
        """Fill in a modal, of which the last field dispatches an action. Returns the modal once it is updated."""
        view = self.workspace.views[view.id]
        id, state = list(values)[-1], state_of(view, values)
        assert view.inputs[id].get("dispatch_action"), f"{id!r} tells the app nothing"
        ((action, picked),) = state["values"][id].items()
        payload = {
            "type": "block_actions",
            "container": {"type": "view", "view_id": view.id},
            "view": view.payload | {"state": state},
            "actions": [picked | {"block_id": id, "action_id": action, "action_ts": self.workspace.new_ts()}],
        }
        self.interact(user, payload)
        return self.wait_for(lambda: (now := self.workspace.views[view.id]) is not view and now)

    def submit(self, user, view, values=None):
        """Submit a modal as it now stands, with `{block_id: value}`. Returns the ack's payload or None."""
        view = self.workspace.views[view.id]
        assert view.open and "submit" in view.payload, f"this modal cannot be submitted: {view}"
        filled = view.payload | {"state": state_of(view, values or {})}
        response = self.interact(
            user, {"type": "view_submission", "view": filled, "response_urls": []}
        ).response
        action = (response or {}).get("response_action")
        with self.workspace.lock:
            if action == "errors":
                assert response["errors"].keys() <= view.inputs.keys(), f"errors for no input: {response}"
            elif action in ("update", "push"):
                try:
                    self.workspace.show(user, response["view"], view.id if action == "update" else None)
                except Refused as refusal:
                    self.rejected.append(Call("response_action", response, refusal.error, refusal.detail))
            else:
                self.workspace.views[view.id] = replace(self.workspace.views[view.id], open=False)
        return response

    def interact(self, user, payload, wait=True):
        if wait:
            self.wait_for(lambda: self.connected, self.socket.ack_timeout)
        person, trigger = self.user(user), self.workspace.new_id("trigger.")
        self.workspace.triggers[trigger] = user, time.monotonic() + self.trigger_life
        payload |= {
            "user": {"id": user, "username": person["name"], "team_id": person.get("team_id", TEAM)},
            "team": {"id": TEAM, "domain": "lab"},
            "api_app_id": APP,
            "trigger_id": trigger,
        }
        envelope = self.socket.send("interactive", payload)
        if wait:
            timeout = self.socket.ack_timeout
            assert within(timeout, lambda: envelope.acked), f"{payload['type']} got no ack in {timeout} s"
        return envelope

    def fail_next(self, method, status=None, error=None, drop=False, times=1, retry_after=1):
        """Fail with an HTTP status or an `ok: false` error; `drop` does the work, then hangs up.

        File transfers go by "upload" and "download". These failures show in `calls`, not `rejected`.
        """
        status = status or (200 if error else 500)
        self.api.faults += [Fault(method, status, error, drop, retry_after) for _ in range(times)]

    def disconnect(self, reason="refresh_requested"):
        self.socket.disconnect(reason)

    def hang_up(self):
        """Cut the socket with no notice, as a failing network does."""
        self.socket.hang_up()

    @property
    def connected(self):
        return len(self.socket.connections)

    @property
    def acks(self):
        return [envelope for envelope in self.envelopes if envelope.acked]

    @property
    def views(self):
        with self.workspace.lock:
            return list(self.workspace.views.values())

    def thread(self, channel, ts):
        return self.workspace.thread(channel, ts)

    def is_working(self, channel, ts):
        """Whether the thread shows the app at work. Neither a post nor a stop changes that: only the app does."""
        return self.workspace.statuses.get((channel, ts)) == "processing"

    def messages(self, channel=None):
        with self.workspace.lock:
            return Thread(m for m in self.workspace.messages.values() if channel in (None, m.channel))

    def wait_for(self, predicate, timeout=10):
        """The predicate's first true result."""
        if result := within(timeout, predicate):
            return result
        raise AssertionError(f"still waiting after {timeout} s\n{self.describe()}")

    def describe(self):
        lines = []
        for m in sorted(self.messages(), key=lambda m: (m.channel, m.thread_ts or m.ts)):
            place = "   " if m.thread_ts else f"{m.channel} {m.ts}"
            lines.append(f"{place} {m.user} ({m.edits} edits): {m.visible_text!r}")
        lines += [f"only for {m.only_for}: {m.visible_text!r}" for m in self.ephemerals]
        lines += [f"modal for {view.user}: {view.visible_text!r}" for view in self.views if view.open]
        lines += [f"rejected {call.method}: {call.error} {call.detail}" for call in self.rejected]
        lines.append(
            f"{self.connected} connections, {len(self.acks)} of {len(self.envelopes)} envelopes acked"
        )
        return "\n".join(lines)
