"""How alike a question's words are to the words of a name."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from rapidfuzz import fuzz

from nissl.privacy.text.dictionary import standing
from nissl.recipes.reading.language.vocabulary import VOCABULARY, phrases, stem
from nissl.recipes.reading.language.words import SILENT, Word, is_english, name_words, synonyms

SURE = 0.75
"""A word that is at least this alike names a thing by itself. One that is less so needs support from its place."""
_SHORTENED, _RELATED = 0.8, 0.6
_UNITS = {word for own in VOCABULARY["units"].values() for said in own for word in phrases(said)}
_MINOR = set(map(stem, {*_UNITS, *VOCABULARY["data"]["minor"].split()}))
_IN_ABBREVIATIONS = {"", "ALL", "BEFORE", "AFTER", "FIRST", "LAST", "SHARE", "AFFECT", "PERIOD"}


@lru_cache(maxsize=16384)
def parts_of(name: str, shared: frozenset[str]) -> tuple[tuple[Word, float], ...]:
    """Return a name's words, each with how much it tells. A unit tells little, as does what its siblings share."""
    words = [part for word in name_words(name) for part in _parted(word)]
    is_minor = [
        each.key in _MINOR | shared or (len(each.text) == 1 and each.text.isalpha()) for each in words
    ]
    return tuple(
        (word, 0.1 if own and not all(is_minor) else 1) for word, own in zip(words, is_minor, strict=True)
    )


def likeness(said: Sequence[Word], word: Word) -> float:
    """Return 1 for the same word, less for a shortened or related one, and 0 for another."""
    first = said[0]
    if len(said) == 1 and first.key == word.key:
        return 1
    if not (first.text[0].isalpha() and word.text[0].isalpha() and first.is_content):
        return 0
    if len(said) > 1 or " " in first.text:
        return _abbreviation(word.text, said) or (
            _SHORTENED if len(said) == 1 and word.text in first.text.split() and not first.cue else 0
        )
    if len(word.text) == 1:
        return (
            _RELATED
            if first.text[0] == word.text and first.cue in _IN_ABBREVIATIONS and len(first.text) > 3
            else 0
        )
    short, long = sorted((first.text, word.text), key=len)
    if not first.cue or first.cue == "ROWS":
        is_cut = len(short) > 2 and long.startswith(short)
        is_derived = min(len(first.key), len(word.key)) > 3 and _differ_in_ending(first.key, word.key)
        is_misspelt = len(short) > 5 and not is_english(word.text) and fuzz.ratio(first.key, word.key) >= 85
        if (is_cut and not is_english(short)) or is_derived or is_misspelt or short in long.split():
            return _SHORTENED
        if (is_cut and short == word.text and (len(short) > 3 or len(long) > 8)) or (
            len(word.text) < 7 and _abbreviation(word.text, said)
        ):
            return _RELATED
    return _RELATED if word.key in _alike().get(first.key, ()) else 0


def _abbreviation(short: str, said: Sequence[Word]) -> float:
    """Rate letters as taken from each word in turn. Beginnings ("prevresp") are surer than others ("bwt")."""
    texts = [part for each in said if each.is_content for part in each.text.split()]
    if (
        not short.isalpha()
        or len(short) < max(len(texts), 2)
        or any(each.cue not in _IN_ABBREVIATIONS for each in said)
    ):
        return 0
    is_word = len(short) > 2 and standing(short) in ("word", "either")
    if short[0] != texts[0][0]:
        # As "brain volume" is the end of "nWBV".
        return (
            0.4
            if len(texts) > 1
            and 3 < len(short) < 6
            and short.endswith("".join(each[0] for each in texts))
            and not is_word
            else 0
        )
    beginnings = "".join(
        text[0] + "".join(f"(?:{letter}" for letter in text[1:12]) + ")?" * len(text[1:12])
        for text in map(_letters, texts)
    )
    if len(texts) > 1 and re.fullmatch(beginnings, short):
        return _RELATED if is_word else _SHORTENED
    skeleton = "".join(
        text[0] + "".join(f"{letter}?" for letter in text[1:16]) for text in map(_letters, texts)
    )
    is_loose = len(texts) == 1 and (is_word or len(short) == 2 or texts[0].endswith(("ed", "ing")))
    return _RELATED if not is_loose and re.fullmatch(skeleton, short) else 0


def _letters(text: str) -> str:
    return re.sub(r"\W", "_", text)


def squeezed(words: Sequence[Word]) -> tuple[str, str]:
    """Return words run together as they are typed and by their keys, so that spacing and case make no difference."""
    kept = [
        each for each in words if each.text not in SILENT - {"a"} and each.text not in ("(", ")")
    ] or words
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
    """Return the halves of a word such as "prewt" or "bodyweight"."""
    if (
        len(word.text) < 5
        or not word.text.isalpha()
        or is_english(word.text)
        or word.text in synonyms().words
    ):
        return (word,)
    for at in range(len(word.text) - 2, 1, -1):
        halves = word.text[:at], word.text[at:]
        if all(
            half in synonyms().words or (len(half) > 3 and standing(half) in ("word", "either"))
            for half in halves
        ):
            return name_words(" ".join(halves))
    return (word,)


@cache
def _alike() -> dict[str, set[str]]:
    def keys_of(text: str) -> set[str]:
        return {word.key for each in text.split() for word in name_words(each)}

    found: dict[str, set[str]] = {}
    for group in VOCABULARY["alike"]["groups"]:
        names, _, adjectives = group.partition("|")
        for key in keys_of(names) | keys_of(adjectives):
            found.setdefault(key, set()).update(keys_of(names))
    return found
