"""Reading a table of questions."""

import re
from pathlib import Path
from typing import NamedTuple


class Expected(NamedTuple):
    """One step, or else `recipe` is "asks", "refuses" or "tells"."""

    recipe: str
    settings: dict[str, str]


class Case(NamedTuple):
    data: str
    earlier: "Case | None"
    question: str
    accepted: list[list[Expected]]


def read_cases(table: Path) -> list[Case]:
    cases: list[Case] = []
    data, first = "", None
    for line in map(str.strip, table.read_text(encoding="utf-8").splitlines()):
        if heading := re.fullmatch(r"\[(.+)\]", line):
            data = heading[1]
        elif line and not line.startswith("#"):
            question, _, outcomes = line.rpartition(" => ")
            accepted = [list(map(_step, each.split(" & "))) for each in outcomes.split(" || ")]
            if question.startswith("> "):
                follows_last = first and cases[-1] is not first and _builds_on(accepted, cases[-1], first)
                cases.append(Case(data, cases[-1] if follows_last else first, question[2:], accepted))
            else:
                cases.append(first := Case(data, None, question, accepted))
    return cases


def _step(text: str) -> Expected:
    recipe, _, settings = text.strip().partition(" ")
    if recipe == "tells":
        return Expected(recipe, {"text": settings})
    pairs = [each.partition("=") for each in settings.split(";") if each.strip()]
    return Expected(recipe, {name.strip(): value.strip() for name, _, value in pairs})


def _builds_on(accepted: list[list[Expected]], last: Case, first: Case) -> bool:
    """Return whether a follow-up's label keeps what the follow-up before it changed."""
    own, previous, original = (
        set(each[0][0].settings.items()) for each in (accepted, last.accepted, first.accepted)
    )
    changed = previous - original
    return bool(changed) and all(
        any(name == key and value in text for key, text in own) for name, value in changed
    )
