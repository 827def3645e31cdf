"""How alike a question's words are to the words of a name."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from rapidfuzz import fuzz

from nissl.recipes.reading.language.vocabulary import VOCABULARY, phrases, stem
from nissl.recipes.reading.language.words import SILENT, Word, is_english, name_words, synonyms

SURE = 0.75
"""A word that is at least this alike names a thing by itself. One that is less so needs support from its place."""
_SHORTENED, _RELATED = 0.8, 0.6
_UNITS = {word for own in VOCABULARY["units"].values() for said in own for word in phrases(said)}
_MINOR = _UNITS | {
    "id",
    "time",
    "t",
    "n",
    "no",
    "number",
    "value",
    "score",
    "group",
    "has",
    "was",
    "total",
    "mean",
}


@lru_cache(maxsize=16384)
def parts_of(name: str) -> tuple[tuple[Word, float], ...]:
    """Return a name's words, run-together ones parted, each with how much it tells. A unit tells little."""
    words = [part for word in name_words(name) for part in _parted(word)]
    return tuple((word, 0.1 if word.text in _MINOR and len(words) > 1 else 1) for word in words)


def likeness(said: Word, word: Word) -> float:
    """Return 1 for the same word, less for a shortened or related one, and 0 for another."""
    if said.key == word.key:
        return 1
    if not (said.text[0].isalpha() and word.text[0].isalpha()) or not said.is_content:
        return 0
    if not said.cue:
        short, long = sorted((said.text, word.text), key=len)
        is_cut = len(short) > 2 and long.startswith(short) and not is_english(short)
        is_derived = min(len(said.key), len(word.key)) > 3 and _differ_in_ending(said.key, word.key)
        is_misspelt = len(short) > 5 and not is_english(word.text) and fuzz.ratio(said.key, word.key) >= 85
        if is_cut or is_derived or is_misspelt or short in long.split():
            return _SHORTENED
        if (
            len(word.text) < 6
            and word.text[-1] in (said.text[-1], said.key[-1])
            and abbreviates(word.text, [said])
        ):
            return _RELATED
    return _RELATED if word.key in _alike().get(said.key, ()) else 0


def abbreviates(short: str, words: Sequence[Word]) -> bool:
    """Return whether letters are taken from each word in turn, beginning with its first: "bwt" from "birth weight"."""
    texts = [part for each in words for part in each.text.split()]
    if not short.isalnum() or short[0] != texts[0][0] or len(short) < len(texts):
        return False
    if len(texts) == 1 and len(short) > 2 and is_english(short) and not texts[0].startswith(short):
        return False
    pattern = "".join(
        re.escape(text[0]) + "".join(f"{re.escape(letter)}?" for letter in text[1:16]) for text in texts
    )
    return bool(re.fullmatch(pattern, short))


def squeezed(words: Sequence[Word]) -> tuple[str, str]:
    """Return words run together as they are typed and by their keys, so that spacing and case make no difference."""
    kept = [each for each in words if each.text not in SILENT and each.text not in "()"] or words
    return "".join(each.text for each in kept).replace(" ", ""), "".join(each.key for each in kept).replace(
        "_", ""
    )


def _differ_in_ending(one: str, other: str) -> bool:
    """Return whether the stems are as "smoke" and "smoker", which the stemmer leaves apart."""
    short, long = sorted((one.removesuffix("e"), other.removesuffix("e")), key=len)
    return long.startswith(short) and long[len(short) :] in (
        "er",
        "or",
        "al",
        "ic",
        "ion",
        "at",
        "ment",
        "i",
        "u",
    )


def _parted(word: Word) -> tuple[Word, ...]:
    if (
        len(word.text) < 5
        or not word.text.isalpha()
        or is_english(word.text)
        or word.text in synonyms().words
    ):
        return (word,)
    for at in range(len(word.text) - 2, 1, -1):
        halves = word.text[:at], word.text[at:]
        if all(half in synonyms().words or (len(half) > 2 and is_english(half)) for half in halves):
            return name_words(" ".join(halves))
    return (word,)


@cache
def _alike() -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for group in VOCABULARY["alike"]["groups"]:
        for word in group.split():
            found.setdefault(stem(word), set()).update(map(stem, group.split()))
    return found
