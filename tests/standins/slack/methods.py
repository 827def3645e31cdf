"""The Web API's methods, each under its own name with `_` for the dot."""

import json
import threading
import time

from .blocks import Refused, check_home, check_message
from .workspace import BOT_ID, BOT_USER, CHANNEL_TYPES, TEAM


def need(args, *names):
    if missing := [name for name in names if not args.get(name)]:
        raise Refused("invalid_arguments", f"missing required field: {missing[0]}")
    return [args[name] for name in names]


def decoded(args, name):
    """Forms carry nested values as JSON text. Always a copy, so that `calls` stays as sent."""
    value = args.get(name)
    try:
        return json.loads(value if value and isinstance(value, str) else json.dumps(value or None))
    except ValueError:
        raise Refused("invalid_arguments", f"{name} is not JSON") from None


def flag(args, name):
    return str(args.get(name)).lower() in ("1", "true")


def lookup(table, key, error):
    if key not in table:
        raise Refused(error, repr(key))
    return table[key]


class Methods:
    def __init__(self, workspace, uploads, upload_delay, page_size, new_features):
        self.workspace, self.new_features = workspace, new_features
        self.uploads, self.upload_delay, self.page_size = uploads, upload_delay, page_size
        self.lengths, self.timers = {}, []

    def channel(self, args, key="channel"):
        channel = args.get(key) or ""
        if channel in self.workspace.users:
            return self.direct_channel(channel)
        lookup(CHANNEL_TYPES, channel[:1], "channel_not_found")
        return channel

    def direct_channel(self, user):
        spoken = (m.channel for m in self.workspace.messages.values() if m.user == user)
        return next((channel for channel in spoken if channel[0] == "D"), f"D{user[1:]}")

    def message(self, args, key="ts"):
        return lookup(self.workspace.messages, (self.channel(args), args.get(key)), "message_not_found")

    def content(self, args):
        text, blocks = args.get("text") or "", decoded(args, "blocks") or []
        if not text and not blocks:
            raise Refused("no_text")
        if blocks:
            check_message(blocks, self.new_features)
        fields = {"text": text[:40_000], "blocks": self.workspace.with_ids(blocks)}
        metadata = decoded(args, "metadata") or {}
        if "event_payload" in metadata and "." not in metadata.get("event_type", "."):
            fields["metadata"] = metadata
        return fields

    def auth_test(self, args):
        identity = {"team": "Lab", "team_id": TEAM, "user": "nissl", "user_id": BOT_USER, "bot_id": BOT_ID}
        return identity | {"url": f"{self.workspace.url}/", "is_enterprise_install": False}

    def apps_connections_open(self, args):
        return {"url": self.workspace.socket.url}

    def chat_postMessage(self, args):
        fields = self.content(args)
        message = self.workspace.post(self.channel(args), BOT_USER, args.get("thread_ts"), **fields)
        return {"channel": message.channel, "ts": message.ts, "message": message.wire()}

    def chat_update(self, args):
        message = self.message(args)
        if not message.from_bot:
            raise Refused("cant_update_message")
        if (size := len((args.get("text") or "").encode())) > 4000:
            raise Refused("msg_too_long", f"text: at most 4000 bytes, got {size}")
        message = self.workspace.edit(message, **self.content(args))
        return {"channel": message.channel, "ts": message.ts, "text": message.text, "message": message.wire()}

    def chat_postEphemeral(self, args):
        lookup(self.workspace.users, args.get("user"), "user_not_in_channel")
        fields = self.content(args) | {"thread_ts": args.get("thread_ts")}
        return {"message_ts": self.workspace.post_ephemeral(self.channel(args), args["user"], **fields).ts}

    def chat_getPermalink(self, args):
        message = self.message(args, "message_ts")
        link = f"{self.workspace.url}/archives/{message.channel}/p{message.ts.replace('.', '')}"
        return {"channel": message.channel, "permalink": link}

    def agents_sessions_setStatus(self, args):
        if not self.new_features:
            raise Refused("feature_disabled")
        _, status = need(args, "channel_id", "status")
        if status not in ("active", "processing", "suspended", "closed"):
            raise Refused("invalid_arguments", f"status must be a valid enum value, got {status!r}")
        if not (ts := args.get("thread_ts")):
            raise Refused("thread_ts_required")
        parent = lookup(self.workspace.messages, (self.channel(args, "channel_id"), ts), "invalid_thread_ts")
        if parent.thread_ts:
            raise Refused("invalid_thread_ts", "that is a reply, not its thread")
        self.workspace.statuses[parent.channel, ts] = status
        return {"status": status, "agent_status": status}

    def reactions_add(self, args):
        message = self.message(args, "timestamp")
        if (reaction := (message.channel, message.ts, *need(args, "name"))) in self.workspace.reactions:
            raise Refused("already_reacted")
        self.workspace.reactions.append(reaction)
        return {}

    def conversations_replies(self, args):
        if not (thread := self.workspace.thread(self.channel(args), *need(args, "ts"))):
            raise Refused("thread_not_found")
        # The parent comes back whatever the time range.
        return self.page(thread[:1] + self.in_range(thread[1:], args), args, 1000)

    def conversations_history(self, args):
        channel = self.channel(args)
        top = [m for m in self.workspace.messages.values() if m.channel == channel and not m.thread_ts]
        return self.page(self.in_range(top[::-1], args), args, 100)

    def in_range(self, messages, args):
        oldest, latest = float(args.get("oldest") or 0), float(args.get("latest") or time.time() + 1)
        edges = (oldest, latest) if flag(args, "inclusive") else ()
        return [m for m in messages if oldest < float(m.ts) < latest or float(m.ts) in edges]

    def page(self, messages, args, default):
        cursors = {f"at:{message.ts}": index for index, message in enumerate(messages)}
        start = lookup(cursors, args["cursor"], "invalid_cursor") if args.get("cursor") else 0
        end = start + min(int(args.get("limit") or default), self.page_size)
        rows = []
        for message in messages[start:end]:
            rows.append(message.wire(metadata=flag(args, "include_all_metadata")))
            if replies := self.workspace.thread(message.channel, message.ts)[1:]:
                rows[-1].update(thread_ts=message.ts, reply_count=len(replies), latest_reply=replies[-1].ts)
                rows[-1]["reply_users"] = list(dict.fromkeys(reply.user for reply in replies))[:5]
        cursor = f"at:{messages[end].ts}" if end < len(messages) else ""
        return {"messages": rows, "has_more": bool(cursor), "response_metadata": {"next_cursor": cursor}}

    def conversations_info(self, args):
        id = self.channel(args)
        info = {"id": id, "is_im": id[0] == "D", "is_ext_shared": self.workspace.is_shared(id)}
        if id[0] != "D":  # A DM's record has no `is_private`.
            info |= {"name": id.lower(), "is_channel": True, "is_private": id[0] == "G", "is_member": True}
        info |= self.workspace.channel_changes.get(id, {})
        return {"channel": info}

    def conversations_open(self, args):
        user = lookup(self.workspace.users, args.get("users"), "user_not_found")
        return {"channel": {"id": self.direct_channel(user["id"])}}

    def users_conversations(self, args):
        """The app is in every conversation in which something has been said."""
        kinds = {"C": "public_channel", "G": "private_channel", "D": "im"}
        wanted = (args.get("types") or "public_channel").split(",")
        ids = sorted({channel for channel, _ in self.workspace.messages if kinds[channel[0]] in wanted})
        start = int(args.get("cursor") or 0)
        end = start + min(int(args.get("limit") or 100), self.page_size)
        cursor = str(end) if end < len(ids) else ""
        return {
            "channels": [{"id": id} for id in ids[start:end]],
            "response_metadata": {"next_cursor": cursor},
        }

    def users_info(self, args):
        return {"user": lookup(self.workspace.users, args.get("user"), "user_not_found")}

    def views_open(self, args):
        user = self.workspace.spend_trigger(args.get("trigger_id"))
        return {"view": self.workspace.show(user, decoded(args, "view")).payload}

    def views_publish(self, args):
        user, view = lookup(self.workspace.users, args.get("user_id"), "not_found"), decoded(args, "view")
        check_home(view)
        self.workspace.homes[user["id"]] = view
        return {"view": view}

    def views_update(self, args):
        view = lookup(self.workspace.views, args.get("view_id"), "not_found")
        if not view.open:
            raise Refused("not_found", "the modal was closed")
        if args.get("hash") not in (None, view.payload["hash"]):
            raise Refused("hash_conflict")
        return {"view": self.workspace.show(view.user, decoded(args, "view"), view.id).payload}

    def files_getUploadURLExternal(self, args):
        if not self.uploads:
            raise Refused("file_uploads_disabled")
        name, length = need(args, "filename", "length")
        if int(length) < 1:
            raise Refused("missing_argument", "length must be at least 1")
        if (size := len(args.get("alt_txt", ""))) > 1000:
            raise Refused("alt_txt_too_large", f"at most 1000 characters, got {size}")
        file = self.workspace.new_file(name, BOT_USER, alt_text=args.get("alt_txt", ""))
        self.lengths[file.id] = int(length)
        return {"file_id": file.id, "upload_url": f"{self.workspace.url}/upload/{file.id}"}

    def files_completeUploadExternal(self, args):
        need(args, "files")
        entries = decoded(args, "files")
        files = [lookup(self.workspace.files, entry.get("id"), "file_not_found") for entry in entries]
        if any(file.completed or file.content is None for file in files):
            raise Refused("file_not_found", "complete an upload once, after sending its bytes")
        if args.get("channel_id"):
            self.share(self.channel(args, "channel_id"), files, args)
        for file, entry in zip(files, entries, strict=True):
            file.completed, file.title = True, entry.get("title") or ""
        return {"files": [file.wire() | {"shares": {}} for file in files]}

    def share(self, channel, files, args):
        """Slack shares a file some time after the call has returned."""
        fields = {"text": args.get("initial_comment") or "", "files": files}
        if args.get("blocks") and not fields["text"]:
            fields |= self.content(args)
        where = (channel, BOT_USER, args.get("thread_ts"))
        self.timers.append(threading.Timer(self.upload_delay, self.workspace.post, where, fields))
        self.timers[-1].start()

    def files_delete(self, args):
        file = lookup(self.workspace.files, args.get("file"), "file_not_found")
        del self.workspace.files[args["file"]]
        for message in self.workspace.messages.values():
            message.files[:] = [each for each in message.files if each is not file]
        return {}

    def files_info(self, args):
        file = lookup(self.workspace.files, args.get("file"), "file_not_found")
        if not file.completed:
            raise Refused("file_not_found", "the upload is not complete")
        shares = {}
        for message in self.workspace.messages.values():
            if file in message.files:
                group = shares.setdefault("public" if message.channel[0] == "C" else "private", {})
                share = {"ts": message.ts} | ({"thread_ts": message.thread_ts} if message.thread_ts else {})
                group.setdefault(message.channel, []).append(share)
        return {"file": file.wire() | {"shares": shares}}
