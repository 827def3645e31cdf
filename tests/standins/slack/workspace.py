"""What the workspace holds, and the events that changes to it send."""

import itertools
import mimetypes
import threading
import time
from dataclasses import dataclass, field, replace

from .blocks import CONTROLS, FEEDBACK_SIDES, INPUTS, Refused, check_view, texts, walk

TEAM, BOT_USER, BOT_ID, APP = "T0LAB", "U0NISSL", "B0NISSL", "A0NISSL"
CHANNEL_TYPES = {"C": "channel", "G": "group", "D": "im"}


@dataclass
class File:
    id: str
    name: str
    user: str
    url: str
    content: bytes | None = field(default=None, repr=False)
    title: str = ""
    alt_text: str = ""
    completed: bool = False

    def wire(self):
        return {
            "id": self.id,
            "name": self.name,
            "title": self.title or self.name,
            "user": self.user,
            "size": len(self.content),
            "mimetype": mimetypes.guess_type(self.name)[0] or "application/octet-stream",
            "filetype": self.name.rpartition(".")[2],
            "mode": "hosted",
            "file_access": "visible",
            "url_private": self.url,
            "url_private_download": self.url,
            "permalink": f"{self.url}/view",
        }


@dataclass(frozen=True)
class Message:
    """A snapshot: an edit makes a new one, and this one joins its `earlier`."""

    channel: str
    ts: str
    user: str
    text: str = ""
    thread_ts: str | None = None
    blocks: list = field(default_factory=list)
    files: list = field(default_factory=list)
    metadata: dict | None = None
    only_for: str | None = None
    bot_id: str | None = None
    posted_at: float = field(default_factory=time.monotonic)
    updated_at: float | None = None
    earlier: tuple = field(default=(), repr=False)

    @property
    def edits(self):
        return len(self.earlier)

    @property
    def from_bot(self):
        return self.user == BOT_USER

    @property
    def buttons(self):
        """By label, as the action that a press sends."""
        return {action["text"]["text"]: action for _, action in self.presses()}

    def presses(self):
        for block in self.blocks:
            for node in walk(block):
                if node.get("type") == "button":
                    yield block, {key: value for key, value in node.items() if key != "confirm"}
                elif node.get("type") == "feedback_buttons":
                    names = {"type": node["type"], "action_id": node["action_id"]}
                    for side in FEEDBACK_SIDES:
                        yield block, names | {"text": node[side]["text"], "value": node[side]["value"]}

    @property
    def visible_text(self):
        # Beside blocks, `text` is only the notification's.
        shown = texts(self.blocks) if self.blocks else [self.text]
        return "\n".join(filter(None, shown + [file.title or file.name for file in self.files]))

    def wire(self, metadata=True):
        optional = {
            "thread_ts": self.thread_ts,
            "blocks": self.blocks,
            "files": [file.wire() for file in self.files],
            "subtype": self.files and "file_share",
            "metadata": metadata and self.metadata,
            "bot_id": BOT_ID if self.from_bot else self.bot_id,
            "app_id": self.from_bot and APP,
            "edited": self.earlier and {"user": self.user, "ts": self.ts},
        }
        always = {"type": "message", "user": self.user, "ts": self.ts, "text": self.text}
        return always | {key: value for key, value in optional.items() if value}


class Thread(list):
    """Messages in order, the parent first."""

    @property
    def from_bot(self):
        return Thread(message for message in self if message.from_bot)

    @property
    def files(self):
        return [file for message in self for file in message.files]

    @property
    def visible_text(self):
        return "\n".join(message.visible_text for message in self)


@dataclass(frozen=True)
class View:
    id: str
    user: str
    payload: dict
    open: bool = True

    @property
    def blocks(self):
        return self.payload["blocks"]

    @property
    def inputs(self):
        return {block["block_id"]: block for block in self.blocks if block["type"] == "input"}

    @property
    def visible_text(self):
        return "\n".join(texts([self.payload["title"], self.blocks]))


class Workspace:
    def __init__(self, socket):
        self.socket = socket
        self.lock = threading.RLock()
        self.users, self.messages, self.files, self.views = {}, {}, {}, {}
        self.triggers, self.responses = {}, {}
        self.homes, self.channel_changes, self.statuses = {}, {}, {}
        self.ephemerals, self.reactions = [], []
        self.url = None
        self.serial = itertools.count(1)
        self.microseconds = 0

    def new_id(self, prefix):
        return f"{prefix}{next(self.serial):08d}"

    def new_ts(self):
        with self.lock:
            self.microseconds = max(self.microseconds + 1, time.time_ns() // 1000)
            return "{}.{:06d}".format(*divmod(self.microseconds, 10**6))

    def new_file(self, name, user, **fields):
        id = self.new_id("F")
        self.files[id] = File(id, name, user, f"{self.url}/files/{id}", **fields)
        return self.files[id]

    def with_ids(self, blocks):
        """Slack names the blocks and controls that the app left unnamed."""
        for block in blocks:
            block.setdefault("block_id", self.new_id("b"))
        for node in walk(blocks):
            if node.get("type") in CONTROLS | INPUTS | {"feedback_buttons"}:
                node.setdefault("action_id", self.new_id("a"))
        return blocks

    def thread(self, channel, ts):
        with self.lock:
            return Thread(
                m for m in self.messages.values() if m.channel == channel and ts in (m.ts, m.thread_ts)
            )

    def post(self, channel, user, thread_ts=None, deliver=True, **fields):
        with self.lock:
            if parent := self.messages.get((channel, thread_ts)):
                thread_ts = parent.thread_ts or parent.ts
            if self.users[user]["is_bot"]:
                fields["bot_id"] = f"B{user[1:]}"
            message = Message(channel, self.new_ts(), user, thread_ts=thread_ts, **fields)
            self.messages[channel, message.ts] = message
            if deliver:
                self.announce(message)
            return message

    def post_ephemeral(self, channel, user, **fields):
        self.ephemerals.append(Message(channel, self.new_ts(), BOT_USER, only_for=user, **fields))
        return self.ephemerals[-1]

    def edit(self, old, **fields):
        with self.lock:
            new = replace(old, **fields, earlier=(*old.earlier, old), updated_at=time.monotonic())
            self.messages[old.channel, old.ts] = new
            event = {"type": "message", "subtype": "message_changed", "hidden": True, "ts": self.new_ts()}
            event |= {"message": new.wire(), "previous_message": old.wire()}
            self.send(old.channel, event | {"channel_type": CHANNEL_TYPES[old.channel[0]]})
            return new

    def announce(self, message):
        kind, team = CHANNEL_TYPES[message.channel[0]], self.users[message.user].get("team_id", TEAM)
        event = message.wire() | {"team": team}
        if team != TEAM:
            event |= {"user_team": team, "source_team": team}
            if message.files:
                event["files"] = [{"id": f.id, "file_access": "check_file_info"} for f in message.files]
        if kind != "im" and f"<@{BOT_USER}>" in message.text and not message.from_bot:
            mention = {key: value for key, value in event.items() if key != "subtype"}
            self.send(message.channel, mention | {"type": "app_mention"})
        self.send(message.channel, event | {"channel_type": kind})

    def send(self, channel, event):
        payload = {
            "type": "event_callback",
            "team_id": TEAM,
            "api_app_id": APP,
            "event_id": self.new_id("Ev"),
            "event_time": int(time.time()),
            "event": event | {"channel": channel, "event_ts": event["ts"]},
            "authorizations": [{"enterprise_id": None, "team_id": TEAM, "user_id": BOT_USER, "is_bot": True}],
            "is_ext_shared_channel": self.is_shared(channel),
        }
        self.socket.send("events_api", payload)

    def is_shared(self, channel):
        speakers = {message.user for message in self.messages.values() if message.channel == channel}
        return any(self.users[user].get("team_id", TEAM) != TEAM for user in speakers)

    def show(self, user, view, id=None):
        check_view(view)
        id = id or self.new_id("V")
        self.with_ids(view["blocks"])
        assigned = {"id": id, "team_id": TEAM, "app_id": APP, "hash": self.new_id("h")}
        self.views[id] = View(id, user, {"private_metadata": "", "callback_id": ""} | view | assigned)
        return self.views[id]

    def spend_trigger(self, id):
        """The user whose click this was."""
        if id not in self.triggers:
            raise Refused("invalid_trigger_id")
        if self.triggers[id] is None:
            raise Refused("exchanged_trigger_id", "a trigger_id works once")
        user, expiry = self.triggers[id]
        if time.monotonic() > expiry:
            raise Refused("expired_trigger_id")
        self.triggers[id] = None
        return user
