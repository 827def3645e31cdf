"""Loads vocabulary.toml, and looks phrases up in any inflection."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Generic, TypeVar

import snowballstemmer

T = TypeVar("T")
VOCABULARY = tomllib.loads((Path(__file__).parent / "vocabulary.toml").read_text(encoding="utf-8"))
# Letters and digits are parted, as are the humps of camelCase, so that "Day3", "day_3" and "day 3" are alike.
TOKEN = re.compile(
    r"(?:(?<![\w.)%\]/+-])-)?(?:\d{1,3}(?:,\d{3})+(?![\d,])|\d+\.\d+|(?<![\w.])\.\d+|\d+)"
    r"|(?<=\w)'s\b|(?i:non)(?=[a-z]{4})|(?<![A-Za-z])[a-z][A-Z]+(?![a-z])|[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+(?:'t\b)?|[<>!=]=|[^\w\s]"
)
_JOINERS = {*"-_/.'\"`“”\u2018[]", "'s"}


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    """Return a word in lower case without its ending. Short words keep theirs, since they may be codes."""
    word = word.casefold().replace("'", "")
    # A stemmer holds state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word)) if len(word) > 3 else word


def plain(phrase: str) -> tuple[str, ...]:
    """Return a phrase's words in lower case, without what joins them."""
    return tuple(each.casefold().replace("'", "") for each in TOKEN.findall(phrase) if each not in _JOINERS)


def phrases(text: str) -> list[str]:
    """Return the phrases of one of the vocabulary's lists."""
    return [" ".join(each.split()) for each in text.split(",")]


def stems(text: str) -> frozenset[str]:
    """Return the stems of a text's words."""
    return frozenset(map(stem, plain(text)))


class Phrasebook(Generic[T]):
    """Phrases with their meanings. An exact phrase beats another inflection, and else the first entry wins.

    A phrase that ends in "!" is not inflected.
    """

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self._exact: dict[tuple[str, ...], T] = {}
        self._stemmed: dict[tuple[str, ...], T] = {}
        for phrase, meaning in entries:
            self._exact.setdefault(plain(phrase.removesuffix("!")), meaning)
            if not phrase.endswith("!"):
                self._stemmed.setdefault(tuple(map(stem, plain(phrase))), meaning)
        self._longest = max(map(len, self._exact), default=0)
        self.words = {word for phrase in self._exact for word in phrase}

    def longest(self, words: Sequence[str]) -> tuple[int, T | None]:
        """Return how many of these words, from the first, make the longest phrase, and its meaning."""
        for length in range(min(self._longest, len(words)), 0, -1):
            said = tuple(words[:length])
            if (meaning := self._exact.get(said, self._stemmed.get(tuple(map(stem, said))))) is not None:
                return length, meaning
        return 0, None
