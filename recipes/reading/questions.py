"""What Nissl asks back, and how the answers return."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

from nissl.errors import InputError
from nissl.recipes.reading.language.words import SILENT, SMALL, keys

MAX_CHOICES = 100
T = TypeVar("T")


class OfferedChoice(BaseModel, frozen=True):
    """`pins` settles the question. A choice without any is added to the request in words."""

    label: str
    pins: dict[str, Any] = {}


class Clarification(BaseModel, frozen=True):
    """A question with its choices. `further` are the other questions that are open, and are asked with it."""

    question: str
    choices: list[OfferedChoice] = []
    further: list["Clarification"] = []

    def match(self, reply: str) -> int | None:
        """The choice that a typed reply picks: by its number, or by words that only it has."""
        number = reply.strip(" .)#")
        if number.isdecimal() and len(number) < 3:
            return int(number) - 1 if 0 < int(number) <= len(self.choices) else None
        said = keys(reply)
        if len(self.choices) == 1 and said in ({"yes"}, {"y"}, {"ok"}):
            return 0
        telling = said - SMALL - SILENT
        labels = [keys(choice.label) for choice in self.choices]
        exact = [at for at, label in enumerate(labels) if label == said]
        fitting = exact or [at for at, label in enumerate(labels) if telling and telling <= label]
        return fitting[0] if len(fitting) == 1 else None

    def text(self) -> str:
        numbered = [f"{number}. {choice.label}" for number, choice in enumerate(self.choices, 1)]
        return "\n".join([self.question, *numbered])


class Unclear(InputError):
    """The request can be read in several ways, or lacks something."""

    def __init__(self, clarification: Clarification) -> None:
        super().__init__(clarification.text())
        self.clarification = clarification


class Unable(Unclear):
    """Nissl cannot do what was asked. The choices are the nearest things that it can do."""


def choose(question: str, options: Mapping[str, T], pinned: Mapping[str, Any]) -> T:
    """The option whose label was pinned for this question. Raises Unclear until one is.

    An answer is looked up only where its question would be asked. So no question comes twice, and an
    old answer cannot overrule words that are clear.
    """
    for label, option in options.items():
        if pinned.get(question) == label:
            return option
    choices = [OfferedChoice(label=label, pins={question: label}) for label in options]
    raise Unclear(Clarification(question=question, choices=choices[:MAX_CHOICES]))
