"""Learns from marked examples which part each phrase of a question plays, whether or not the data has its name."""

import random
import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from nissl.recipes.reading.language.classifier import Classifier
from nissl.recipes.reading.language.words import SILENT, SMALL, Word, cleaned, words_of

_MARK = re.compile(r"\{(\w)([MFBIL])(\d?) ([^{}]+)\}")
_MARKS = {",": ",", "(": "(", ")": ")", ":": ",", ";": ";", "?": ";", "!": ";"}
_PLAIN, _REACH = "w", 3
_LISTING = {_PLAIN, "AND", ",", "of", "ROWS", "NUM", "ALL", *"MFBIL"}


class Role(StrEnum):
    """The letters are those of wordings/roles.txt."""

    NONE = "x"
    OUTCOME = "o"
    FACTOR = "f"
    COVARIATE = "c"
    UNIT = "u"
    SPLIT = "s"
    BOUNDED = "b"
    COMPARED = "g"
    KEPT = "k"
    DROPPED = "d"


class Token(NamedTuple):
    """A word, or a name from the data as its kind: M for amounts, F for a factor, B for yes or no, I for ids and L
    for a level. Levels of one column have the same `column`."""

    kind: str
    key: str = ""
    column: str = ""


def token_of(word: Word) -> Token | None:
    """Return an unlinked word as the tagger sees it, or None if it carries nothing."""
    if word.text in SILENT or not (
        word.cue or word.key[0].isalnum() or word.text in _MARKS or word.number is not None
    ):
        return None
    if word.number is not None:
        return Token("NUM")
    return Token(word.cue or (word.text if word.text in SMALL else _MARKS.get(word.text, _PLAIN)), word.key)


def roles_of(tokens: Sequence[Token], is_follow_up: bool) -> list[dict[Role, float]]:
    """Return each token's margin for each role, the best first."""
    scored = [_classifier().scores_of(_features(tokens, at, is_follow_up)) for at in range(len(tokens))]
    return [{Role(role): margin for role, margin in each.items()} for each in scored]


@cache
def _classifier() -> Classifier:
    text = (Path(__file__).parents[1] / "wordings" / "roles.txt").read_text(encoding="utf-8")
    return Classifier(
        text + Path(__file__).read_text(encoding="utf-8"), lambda: _examples(text), least=3, C=1
    )


def _examples(text: str) -> Iterator[tuple[list[str], str]]:
    """Yield each example's tokens thrice: with all its names linked, and twice with some that the linker missed."""
    chance = random.Random(0)
    for line in (each for each in text.splitlines() if each and not each.startswith("#")):
        for missed in (0, 0.35, 0.7) if "{" in line else (0,):
            tagged = list(_tagged(line.removeprefix("> "), missed, chance))
            tokens = [token for token, _ in tagged]
            for at, (token, role) in enumerate(tagged):
                if role != Role.NONE or token.kind in (_PLAIN, "ROWS", *"MFBIL"):
                    yield _features(tokens, at, line.startswith(">")), role


@cache
def _tokens_in(text: str) -> list[Token]:
    return [token for word in words_of(cleaned(text)) if (token := token_of(word))]


def _tagged(line: str, missed: float, chance: random.Random) -> Iterator[tuple[Token, str]]:
    def plain(text: str, role: str) -> list[tuple[Token, str]]:
        return [(token, role) for token in _tokens_in(text)]

    parts = _MARK.split(line)
    for before, role, kind, column, words in zip(*(parts[at::5] for at in range(5)), strict=False):
        yield from plain(before, Role.NONE)
        said = plain(words, role)
        if chance.random() < missed:
            yield from said
            continue
        # A link may cover only the end of a phrase, and a column may be of another kind than its words suggest.
        yield from (
            said[:1] if len(said) > 1 and said[0][0].kind == _PLAIN and chance.random() < missed else ()
        )
        kind = {"L": "B", "M": "F", "F": "M"}.get(kind, "F") if chance.random() < missed / 10 else kind
        yield Token(kind, column=column), role
    yield from plain(parts[-1], Role.NONE)


def _features(tokens: Sequence[Token], at: int, is_follow_up: bool) -> list[str]:
    """Return what tells a token's role: its neighbours, the cues that govern it, and what else is named."""
    own = tokens[at]
    sides = {
        "<": [*tokens[:at][::-1], *[Token("^")] * _REACH],
        ">": [*tokens[at + 1 :], *[Token("$")] * _REACH],
    }
    found = ["bias", f"follows {is_follow_up}"]
    governing = []
    for side, others in sides.items():
        kinds = [each.kind for each in others]
        cues = [each for each in others if each.kind not in _LISTING][:2]
        governing.append(cues[0].kind)
        found += [f"{side}{step} {kinds[step]}" for step in range(_REACH)]
        found += [f"{side}{step} ={others[step].key}" for step in range(2) if others[step].key]
        found += [
            f"{side} {kinds[:2]}",
            f"{side} {kinds[:3]}",
            f"{side}cue {cues[0].kind}",
            f"{side}cue ={cues[0].key}",
        ]
        found += [f"{side}cues {[each.kind for each in cues]}"]
        found += [f"{side}has {kind}" for kind in set(kinds) if kind.isupper()]
        found += [
            f"{side}clause {each.key}" for each in others[: min(kinds.index(cues[0].kind), 4)] if each.key
        ]
    found += [
        f"around {sides['<'][0].kind} {sides['>'][0].kind}",
        f"cues {governing}",
        f"{is_follow_up} {governing[0]}",
    ]
    if own.kind == "L":
        columns = [each.column for each in tokens if each.kind == "L"]
        is_other_pair = any(columns.count(each) > 1 for each in columns if each != own.column)
        found += [
            f"pair {columns.count(own.column) > 1}",
            f"pairs {columns.count(own.column) > 1} {is_other_pair}",
        ]
    names = [each.kind for each in tokens[:at] if each.kind in "MFBIL"]
    found += [f"after {names[-2:]}", f"first {not names}", f"place {min(at, 4)}"]
    group = "name" if own.kind in "MFBI" else own.kind if own.kind == "L" else "word"
    return [
        *found,
        *(f"{group}: {each}" for each in found),
        own.kind,
        f"={own.key}",
        *(f"{own.kind}; {each}" for each in found if group == "name"),
    ]
