"""What Nissl asks back, and how the answers return."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate, count
from typing import Any, TypeVar

from pydantic import BaseModel

from nissl.errors import InputError
from nissl.recipes.reading.language.words import SILENT, SMALL, keys

MAX_CHOICES, MOST_LISTED = 100, 8
_ONLY_NUMBERS = re.compile(r"\W*\d+(?:(?:[\s,;.#&+]|and)+\d+)*[\s,;.)]*")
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
    takes_several: bool = False
    unlisted: int = 0
    """How many of the last choices are not shown, and are picked by their names. Only the last question has any."""

    @property
    def all_choices(self) -> list[OfferedChoice]:
        """The choices of all open questions. They are numbered through, so that a number means one thing."""
        return [choice for each in (self, *self.further) for choice in each.choices]

    def numbered(self) -> list[tuple[str, dict[int, str]]]:
        """Return each open question with its choices' labels, by their place in `all_choices`."""
        places, found = count(), []
        for each in (self, *self.further):
            shown = each.choices[: len(each.choices) - each.unlisted]
            rest = " If it is not listed, type its name."
            question = each.question + rest if each.unlisted else each.question
            found.append((question, {next(places): choice.label for choice in shown}))
        return found

    @property
    def listed(self) -> int:
        """How many choices have a number."""
        return sum(len(each.choices) - each.unlisted for each in (self, *self.further))

    def match(self, reply: str) -> int | None:
        """Return the choice that a typed reply picks: by its number, or by words that only it has."""
        choices, number = self.all_choices, reply.strip(" .)#")
        if number.isdecimal() and len(number) < 4:
            return int(number) - 1 if 0 < int(number) <= self.listed else None
        said = keys(reply)
        if len(choices) == 1 and said in ({"yes"}, {"y"}, {"ok"}):
            return 0
        # In "the delay one" the last word is no number, as it is in "session one".
        telling = keys(re.sub(r"(?i)^\W*(the .+) one\W*$", r"\1", reply)) - SMALL - SILENT
        labels = [keys(choice.label) for choice in choices]
        exact = [at for at, label in enumerate(labels) if label == said]
        fitting = exact or [at for at, label in enumerate(labels) if telling and telling <= label]
        return fitting[0] if len(fitting) == 1 else None

    def picks(self, reply: str) -> list[int]:
        """Return the choices that a reply picks, as in "2 7" or "weight, diet". None unless all of it is an answer.

        Raises InputError, which asks again, for a reply of only numbers that cannot be taken.
        """
        picked = self._named(reply)
        if picked and self.can_take(picked):
            return picked
        if not (self.all_choices and _ONLY_NUMBERS.fullmatch(reply)):
            return []
        fault = f"The choices are numbered from 1 to {self.listed}."
        if crowded := self._answered_twice(picked):
            fault = f"“{crowded[0]}” takes only one choice."
        raise InputError(f"I could not take “{reply.strip()}”. {fault} Please answer again.\n{self.text()}")

    def _named(self, reply: str) -> list[int]:
        """Return the choices that the parts of a reply name, or none if a part names none."""
        if (whole := self.match(reply)) is not None:
            return [whole]
        picked: list[int] = []
        for part in filter(str.strip, re.split(r"[,;&+\n]|\band\b|(?<=\d) +(?=\d)", reply)):
            at = self.match(part)
            # Words that several questions offer answer the first that is still open.
            left = [labels for _, labels in self.numbered() if not labels.keys() & set(picked)]
            if at is None and left:
                at = next((place for place, label in left[0].items() if keys(label) == keys(part)), None)
            if at is None:
                return []
            picked.append(at)
        return list(dict.fromkeys(picked))

    def can_take(self, picked: Sequence[int]) -> bool:
        """Return whether these are choices, and no two answer a question that takes only one."""
        return set(picked) <= set(range(len(self.all_choices))) and not self._answered_twice(picked)

    def _answered_twice(self, picked: Sequence[int]) -> list[str]:
        """Return the questions that take one choice and got several."""
        return [
            question
            for each, (question, labels) in zip((self, *self.further), self.numbered(), strict=True)
            if not each.takes_several and sum(at in labels for at in picked) > 1
        ]

    def text(self) -> str:
        lines = []
        for question, labels in self.numbered():
            lines += [question, *(f"{at + 1}. {label}" for at, label in labels.items())]
        return "\n".join(lines)


def one_turn(asked: Sequence[Clarification]) -> Clarification:
    """Return the open questions that fit into one short turn. The others come back unless these settle them.

    Of too many, those with no real choice go first: they call for other words, which may settle everything.
    """
    if sum(len(each.choices) for each in asked) > MOST_LISTED:
        stops = [each for each in asked if len(each.choices) < 2][:2]
        menus = [each for each in asked if len(each.choices) > 1]
        room = MOST_LISTED - len(stops)
        fitting = sum(total <= room for total in accumulate(len(each.choices) for each in menus))
        asked = [*stops, *(menus[:fitting] or [_shortened(each, room) for each in menus[:1]])]
    return asked[0].model_copy(update={"further": list(asked[1:])})


def _shortened(asked: Clarification, room: int) -> Clarification:
    """List the likeliest choices, which come first, and the last, which is mostly the way out."""
    *others, last = asked.choices
    choices = [*others[: room - 1], last, *others[room - 1 :]]
    return asked.model_copy(update={"choices": choices, "unlisted": len(choices) - room})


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


def choose_several(question: str, options: Mapping[str, T], pinned: Mapping[str, Any]) -> list[T]:
    """Return the options that were pinned for this question, in the order given. Raises Unclear until one is."""
    pins = {label: f"{question} {label}" for label in options}
    labels = [
        label for key, label in pinned.items() if key in (question, *pins.values()) and label in options
    ]
    if labels:
        return [options[label] for label in dict.fromkeys(labels)]
    choices = [OfferedChoice(label=label, pins={key: label}) for label, key in pins.items()]
    raise Unclear(Clarification(question=question, choices=choices[:MAX_CHOICES], takes_several=True))
