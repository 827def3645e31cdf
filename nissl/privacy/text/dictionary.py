"""Tells words from names by an English dictionary that keeps capitals: SCOWL's, as spylls ships it."""

import re
from bisect import bisect
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from nissl.privacy.text import dates
from nissl.privacy.text.words import ORDINARY, fold

Standing = Literal["word", "either", "proper", "unknown"]
"""`rest` is only a word, `miller` is either, `jones` is only a proper noun, and many surnames are unknown."""

_ENDINGS = ("s", "es", "d", "ed", "ing", "ly", "r", "er", "est", "ion", "ions", "ment", "ness", "able")
# The dictionary's flags for the prefixes that a stem takes.
_PREFIXES = {"A": "re", "I": "in", "U": "un", "C": "de", "E": "dis", "F": "con", "K": "pro"}
_BEGINNINGS = ("un", "pre", "post", "non", "sub", "hyper", "hypo", "down", "up")


@lru_cache(maxsize=65536)
def standing(spelled: str) -> Standing:
    """Look a word up, whatever its case and accents.

    >>> [standing(word) for word in ("Resting", "miller", "JONES", "Plantedname")]
    ['word', 'either', 'proper', 'unknown']
    >>> [standing(word) for word in ("Phenotypic", "Cytological", "Peric")]
    ['word', 'word', 'unknown']
    """
    word = fold(spelled)
    common, proper = _entries()
    if word in dates.MONTHS:
        return "word"
    if word in proper:
        return "either" if word in common or word in ORDINARY else "proper"
    is_compound = any(word[:at] in ORDINARY and word[at:] in ORDINARY for at in range(3, len(word) - 2))
    return "word" if word in ORDINARY or is_compound or not common.isdisjoint(_stems(word)) else "unknown"


def is_capitalised(spelled: str) -> bool:
    """Say whether a word is written as names are. Scripts without capitals always are."""
    return spelled.istitle() or spelled.lower() == spelled.upper()


def weight(spelled: str) -> int:
    """Rate a word that stands alone: 2 is likely a name, 1 could be one, 0 is a word or an abbreviation."""
    kind = standing(spelled)
    if kind == "word" or not spelled.isalpha() or fold(spelled) in ORDINARY:
        return 0
    if kind == "unknown" and _is_abbreviation(spelled):
        return 0
    if is_capitalised(spelled):
        shortest = 2 if spelled.lower() == spelled.upper() else 4 if kind == "unknown" else 3
        return 0 if len(spelled) < shortest else 1 if kind == "either" else 2
    if len(spelled) < (6 if spelled.isupper() and kind == "unknown" else 4):
        return 0
    return 2 if kind == "proper" else 1


def _is_abbreviation(spelled: str) -> bool:
    """Say whether a word has no vowel, or is the beginning of a common one in lower case, as "filt" is."""
    if spelled.isascii() and not re.search("[aeiouy]", spelled, re.I):
        return True
    at = bisect(_in_order(), spelled)
    return spelled.islower() and any(word.startswith(spelled) for word in _in_order()[at : at + 1])


def _stems(word: str) -> set[str]:
    """List what the word could be an inflection of. The dictionary holds only stems."""
    stems = {word}
    for ending in _ENDINGS:
        if word.endswith(ending) and len(stem := word.removesuffix(ending)) > 2:
            undoubled = stem[:-1] if stem[-1] == stem[-2] else stem
            stems |= {stem, undoubled, f"{stem}e", f"{stem[:-1]}y" if stem.endswith("i") else stem}
    # Only a long word counts, or the surnames Babic and Peric would be adjectives.
    if derived := re.fullmatch(r"(.{7,}?)(ics?|ical)", word):
        stems |= {derived[1], f"{derived[1]}e", f"{derived[1]}y"}
    bare = {stem.removeprefix(beginning) for stem in stems for beginning in _BEGINNINGS}
    return stems | {stem for stem in bare if len(stem) > 3}


@cache
def _entries() -> tuple[frozenset[str], frozenset[str]]:
    """Read the common words and the proper nouns. Loading spylls itself would take twenty times as long."""
    package = find_spec("spylls")
    assert package and package.origin
    lines = (Path(package.origin).parent / "hunspell/data/en/en_US.dic").read_text(encoding="utf-8").split()
    entries = [line.partition("/") for line in lines]
    common = {stem for stem, _, _ in entries if stem.islower()}
    common |= {_PREFIXES[flag] + stem for stem, _, flags in entries for flag in flags if flag in _PREFIXES}
    return frozenset(common), frozenset(stem.lower() for stem, _, _ in entries if stem.istitle())


@cache
def _in_order() -> list[str]:
    return sorted(_entries()[0])
