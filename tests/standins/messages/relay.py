"""Requests written to a folder, for a person or another program to answer."""

import base64
import json
import time
from pathlib import Path

from .prompt import blocks_of
from .replies import Reply

CALLING = (
    'To call tools, reply with only {"tool_calls": [{"name": "…", "input": {…}}]}. '
    "Their results come in the next request."
)


def write_whole(path, text):
    draft = path.with_name(f".{path.name}.part")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def is_json(text):
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def as_reply(text):
    """The tool calls that the text spells out, or else the text."""
    match json.loads(text) if is_json(text) else None:
        case {"tool_calls": list(calls)}:
            return Reply(tools=[(each.get("name"), each.get("input", {})) for each in calls])
    return Reply(text)


class Relay:
    def __init__(self, folder, settle):
        self.folder, self.settle = Path(folder), settle
        self.folder.mkdir(parents=True, exist_ok=True)
        # Numbering goes on from an earlier run's, whose replies would otherwise be taken for ours.
        stems = [path.name.partition(".")[0] for path in self.folder.iterdir()]
        self.count = max((int(stem) for stem in stems if stem.isdigit()), default=0)

    def ask(self, body):
        """Write the request; return a function that gives the reply's text, or None so far."""
        self.count += 1
        stem = f"{self.count:03d}"
        schema = ((body.get("output_config") or {}).get("format") or {}).get("schema")
        write_whole(self.folder / f"{stem}.request.json", json.dumps(body, indent=2))
        write_whole(self.folder / f"{stem}.request.md", self.readable(stem, body, schema))
        return self.watch(self.folder / f"{stem}.reply.txt", wants_json=bool(schema))

    def watch(self, path, wants_json):
        seen, since = b"", 0

        def poll():
            nonlocal seen, since
            try:
                data = path.read_bytes()
            except FileNotFoundError:
                return None
            if data != seen:
                seen, since = data, time.monotonic()
            text = data.decode(errors="replace").strip()
            # Broken JSON is most likely still being written, but must not hang the client for ever.
            patience = self.settle * (20 if wants_json and not is_json(text) else 1)
            return text if text and time.monotonic() - since >= patience else None

        return poll

    def readable(self, stem, body, schema):
        parts = [f"# Request {stem} to {body['model']}", f"Write the reply to {stem}.reply.txt."]
        turns = [{"role": "system", "content": body["system"]}] if body.get("system") else []
        for turn, message in enumerate(turns + body["messages"]):
            parts.append(f"## {message['role'].title()}")
            for index, block in enumerate(blocks_of(message["content"])):
                parts.append(self.shown(block, f"{stem}.attachment-{turn}-{index}"))
        if body.get("tools"):
            parts += ["## Tools", *(json.dumps(tool, ensure_ascii=False) for tool in body["tools"])]
            is_open = (body.get("tool_choice") or {}).get("type") != "none"
            parts.append(CALLING if is_open else "No tool can be called in this turn.")
        if schema:
            parts += ["## Schema", "The reply is bare JSON that fits:", json.dumps(schema, indent=2)]
        return "\n\n".join(filter(None, parts)) + "\n"

    def shown(self, block, name):
        if block["type"] in ("text", "thinking"):
            return block.get("text")
        if (source := block.get("source", {})).get("type") == "base64":
            name += "." + source["media_type"].rpartition("/")[2]
            (self.folder / name).write_bytes(base64.b64decode(source["data"]))
            return f"![{block['type']}]({name})"
        if block["type"] == "tool_result":
            inner = (self.shown(each, f"{name}-{at}") for at, each in enumerate(blocks_of(block["content"])))
            return "\n".join(["Tool error:" if block.get("is_error") else "Tool result:", *inner])
        return json.dumps(block, indent=2)
