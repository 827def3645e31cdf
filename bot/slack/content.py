"""What Nissl can put into a thread."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

Block = dict[str, Any]


class Message(BaseModel, frozen=True):
    """`text` is for notifications. A `routine` change may wait, and be overtaken by the next."""

    kind: Literal["message"] = "message"
    text: str
    blocks: list[Block]
    only_for: str = ""
    routine: bool = False


class Figure(BaseModel, frozen=True):
    """`path` is relative to NISSL_HOME."""

    kind: Literal["figure"] = "figure"
    path: Path
    title: str
    alt_text: str
    removed: bool = False


class Document(BaseModel, frozen=True):
    """A file of a run. `path` is relative to NISSL_HOME, and `name` is what people download."""

    kind: Literal["document"] = "document"
    path: Path
    name: str
    title: str
    removed: bool = False


class Activity(BaseModel, frozen=True):
    """Whether Slack's own status shows Nissl at work in the thread."""

    kind: Literal["activity"] = "activity"
    is_working: bool


Upload = Figure | Document
Content = Message | Upload | Activity
