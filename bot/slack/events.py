"""What people do in Slack, reduced to what Nissl needs of it."""

import re
from typing import Any, Literal

from pydantic import BaseModel

Payload = dict[str, Any]
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


class Attachment(BaseModel, frozen=True):
    id: str
    name: str | None = None
    size: int = 0
    mimetype: str = ""
    file_access: str = ""
    url_private_download: str = ""


class Act(BaseModel, frozen=True):
    """`key` is the same in every delivery of one act."""

    key: str
    user: str
    channel: str
    thread: str


class Said(Act, frozen=True):
    kind: Literal["said"] = "said"
    ts: str
    text: str
    addressed: bool
    files: list[Attachment] = []


class Clicked(Act, frozen=True):
    """`number` is the button's step or choice, or 1 for right and 0 for wrong. `picked` are choices in menus."""

    kind: Literal["clicked"] = "clicked"
    action: str
    run_id: str
    version: int
    number: int
    picked: list[int] = []


class Edited(Act, frozen=True):
    kind: Literal["edited"] = "edited"
    run_id: str
    version: int
    words: str
    typed: dict[int, dict[str, str]]
    facts: list[str] = []


class Stopped(Act, frozen=True):
    """A press of the stop button in Slack's own status, which names no run."""

    kind: Literal["stopped"] = "stopped"
    action: Literal["cancel"] = "cancel"


Event = Said | Clicked | Edited | Stopped


def said(event: Payload, bot_user: str) -> Said | None:
    """Return a person's new message, unless it is plainly meant for somebody else."""
    if event.get("type") not in ("message", "app_mention") or not event.get("user"):
        return None
    if event.get("subtype") not in (None, "file_share", "thread_broadcast") or event.get("edited"):
        return None
    if event.get("bot_id") or event["user"] in (bot_user, "USLACKBOT"):
        return None
    text, channel, ts = event.get("text") or "", event["channel"], event["ts"]
    named = {match[1] for match in _MARKUP.finditer(text) if match[1][0] in "@!"}
    addressed = is_direct(channel) or f"@{bot_user}" in named
    if not addressed and (named or not event.get("thread_ts")):
        return None
    return Said(
        key=f"{channel}/{ts}",
        user=event["user"],
        channel=channel,
        thread=event.get("thread_ts") or ts,
        ts=ts,
        text=as_typed(text, bot_user),
        addressed=addressed,
        files=event.get("files") or [],
    )


def stopped(event: Payload) -> Stopped | None:
    if event.get("type") != "agent_session_stopped":
        return None
    user, channel, thread = event["user"], event["channel"], event["thread_ts"]
    return Stopped(key=f"stop/{user}/{event['event_ts']}", user=user, channel=channel, thread=thread)


def is_button(body: Payload) -> bool:
    """Return whether the action is a press. Slack also reports each pick from a menu."""
    return body["actions"][0]["type"] in ("button", "feedback_buttons")


def clicked(body: Payload) -> Clicked:
    action, user, container = body["actions"][0], body["user"]["id"], body["container"]
    run_id, version, number = action["value"].split("/")
    menus = [state for block in body.get("state", {}).get("values", {}).values() for state in block.values()]
    return Clicked(
        key=f"click/{user}/{action['action_ts']}",
        user=user,
        channel=container["channel_id"],
        thread=container.get("thread_ts") or body["message"]["thread_ts"],
        action=action["action_id"].partition("/")[0],
        run_id=run_id,
        version=version,
        number=number,
        picked=[each["selected_option"]["value"] for each in menus if each.get("selected_option")],
    )


def is_direct(channel: str) -> bool:
    return channel.startswith("D")


def as_typed(text: str, bot_user: str) -> str:
    """Return a message without Slack's markup and without the mention of Nissl.

    >>> as_typed("<@U1>: age &gt; 60 in <http://pilot.zip|pilot.zip>", "U1")
    'age > 60 in pilot.zip'
    """
    text = re.sub(rf"<@{bot_user}(\|[^<>]*)?>[:,]?[ \xa0]*", "", text)
    text = _MARKUP.sub(lambda match: _unwrapped(match[1], match[2] or ""), text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def _unwrapped(target: str, label: str) -> str:
    if target[0] in "@#!":
        return ("#" if target[0] == "#" else "@") + (label.lstrip("@#") or target[1:])
    # Slack links whatever looks like a host or an address, "pilot.zip" included.
    made_by_slack = target in (f"http://{label}", f"https://{label}") or target.startswith(
        ("mailto:", "tel:")
    )
    return label if label and made_by_slack else target
