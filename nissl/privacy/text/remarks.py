"""Takes out of free text whatever could be a name, though no other part of the data says that it is one."""

import hashlib
import re
from collections.abc import Iterator

from nissl.privacy.text import dictionary
from nissl.privacy.text.dates import DATE
from nissl.privacy.text.scrubber import MARK, Scrubber, Span, replaced
from nissl.privacy.text.words import fold

CONTACT = re.compile(
    r"(?<![\w.+-])[\w.+-]+@[\w-]+(\.[\w-]+)+|\b\d{3}-\d\d-\d{4}\b|\+\d{1,3}[ -]\d[\d -]{7,}\d|\(\d{3}\) ?\d{3}-\d{4}"
)
_WORD = re.compile(r"[^\W\d_]+")
_TITLED = re.compile(r"(?<![^\W_])(?:Mrs?|Ms|Miss|Dr|Prof|Frau|Herr|Mme|mrs)\.?[ _]([^\W\d_]{2,})")
_LONG_NUMBER = re.compile(r"(?<![\d.])\d{3}[ -]?\d{3,}(?:[ -]\d{3,})*(?!\.?\d)")
_BORN = re.compile(rf"(?i:born|dob|birth)\W(?:\w+\W){{0,2}}?\W*({DATE.pattern})")

STRICT, CAPITALISED, TITLED = 1, 2, 3
"""How little it takes to be masked: any word that no dictionary has, such a word with a capital, or only Mr or Dr."""


def masked(text: str, level: int, ordinary: frozenset[str] = frozenset()) -> str:
    """Mask what could identify someone, but not the `ordinary` words.

    A name becomes `[name 3fa]`. The three characters follow from the word, so that two labels stay two.

    >>> masked("Mrs Plantedname felt dizzy", TITLED)[:9]
    'Mrs [name'
    """
    return replaced(text, spans(text, level, ordinary))


def spans(text: str, level: int, ordinary: frozenset[str] = frozenset()) -> list[Span]:
    """Find what `masked` replaces."""
    found = [(*each.span(1), _mask(each[1])) for each in _TITLED.finditer(text) if _is_titled(each[1])]
    found += [(*each.span(), MARK) for each in CONTACT.finditer(text)]
    found += [(*each.span(1), MARK) for each in _BORN.finditer(text)]
    if level == STRICT:
        found += [(*each.span(), MARK) for each in _LONG_NUMBER.finditer(text)]
    if level < TITLED:
        found += [(*word.span(), _mask(word[0])) for word in _suspects(text, level, ordinary)]
    return found


def event(label: str, scrubber: Scrubber) -> str:
    """Give an event's label without identifiers. Technicians type notes among the events."""
    known = scrubber.text(label)
    return replaced(known, event_spans(known))


def event_spans(label: str) -> list[Span]:
    """Find the names in an event's label. A single word that the dictionary lacks is a code, such as a task's."""
    is_note = " " in label.strip() or dictionary.standing(label) == "proper"
    return spans(label, CAPITALISED if is_note else TITLED)


def is_sentence(text: str) -> bool:
    """Say whether a cell reads like a remark: four or more words, of which half are common ones in lower case."""
    said = _WORD.findall(text) if text.count(" ") >= 3 else []
    common = [word for word in said if word.islower() and dictionary.standing(word) in ("word", "either")]
    return len(said) >= 4 and len(common) >= len(said) / 2


def _is_titled(spelled: str) -> bool:
    return not spelled.islower() or dictionary.standing(spelled) != "word"


def _suspects(text: str, level: int, ordinary: frozenset[str]) -> Iterator[re.Match[str]]:
    said = [word for word in _WORD.finditer(text) if not _is_mask(word)]
    weights = [0 if fold(word[0]) in ordinary else _weight(word[0]) for word in said]
    for at, word in enumerate(said):
        beside = [*weights[max(at - 1, 0) : at], *weights[at + 1 : at + 2]]
        could_be = dictionary.is_capitalised(word[0]) and dictionary.standing(word[0]) != "word"
        # Beside a name, "Brown" is one too.
        if weights[at] >= level or (could_be and any(beside) and fold(word[0]) not in ordinary):
            yield word


def _weight(spelled: str) -> int:
    """In a sentence, "mark" and "bill" are words. Two names may be run together."""
    if spelled.islower() and dictionary.standing(spelled) == "either":
        return 0
    return max(map(dictionary.weight, re.split(r"(?<=[a-z])(?=[A-Z][a-z])", spelled)))


def _is_mask(word: re.Match[str]) -> bool:
    return bool(re.search(r"\[name [0-9a-f]{0,2}$", word.string[max(word.start() - 8, 0) : word.start()]))


def _mask(spelled: str) -> str:
    return f"[name {hashlib.sha256(fold(spelled).encode()).hexdigest()[:3]}]"
