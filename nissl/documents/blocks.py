"""The blocks that a report or a manuscript is made of. No text in them is ever read as markup."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

# Control characters, those that reverse the text after them, and those that XML forbids.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class Heading(BaseModel, frozen=True):
    kind: Literal["heading"] = "heading"
    text: str
    level: int = 1


class Paragraph(BaseModel, frozen=True):
    """`lead` is set in bold."""

    kind: Literal["paragraph"] = "paragraph"
    text: str
    lead: str = ""


class Alert(BaseModel, frozen=True):
    """What a reader must not miss."""

    kind: Literal["alert"] = "alert"
    lead: str
    text: str


class Items(BaseModel, frozen=True):
    kind: Literal["items"] = "items"
    items: list[str]
    numbered: bool = False


class ReportTable(BaseModel, frozen=True):
    """`widths` are the columns' shares of the page."""

    kind: Literal["table"] = "table"
    header: list[str] = []
    rows: list[list[str]]
    widths: list[float]


class Picture(BaseModel, frozen=True):
    """A PNG file. `aspect` is its width over its height, and stays 0 for one that cannot be shown."""

    kind: Literal["picture"] = "picture"
    file: Path
    lead: str
    caption: str
    aspect: float = 0


Block = Heading | Paragraph | Alert | Items | ReportTable | Picture


class ReportDocument(BaseModel, frozen=True):
    title: str
    byline: str
    footer: str
    blocks: list[Block]


def under_headings(sections: Mapping[str, list[Block]]) -> list[Block]:
    """Return the sections that are not empty, each after its name."""
    return [each for name, own in sections.items() if own for each in (Heading(text=name), *own)]


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text)


def with_aside(text: str, aside: str) -> str:
    """Return a sentence that ends with an aside in brackets, which joins brackets that are already there.

    >>> with_aside("It rose.", "Figure 1"), with_aside("It rose (p = 0.01).", "Figure 1")
    ('It rose (Figure 1).', 'It rose (p = 0.01; Figure 1).')
    """
    body = " ".join(text.split()).removesuffix(".")
    if not aside:
        return f"{body}." if body else ""
    return (
        f"{body[:-1]}; {aside})."
        if re.search(r" \([^()]*( |\([^()]*\))[^()]*\)$", body)
        else f"{body} ({aside})."
    )


def shortened(text: str, limit: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else re.sub(r" \S{0,20}$", "", line[: limit - 1]) + "…"
