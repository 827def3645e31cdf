"""Cuts a message about a figure into terms, each with all that it may mean there."""

import math
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

from nissl.recipes.reading.language.vocabulary import Phrasebook, phrases
from nissl.recipes.reading.language.words import Word, cleaned, name_words, words_of
from nissl.recipes.reading.linking.likeness import SURE, likeness
from nissl.styles import Outline

VOCABULARY = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text(encoding="utf-8"))
SLIGHT = ("FILLER", "COURTESY", "VERB", "AND", "FIGURE", "STYLE")
"""A term with one of these meanings may be left unread."""
_TABLES = {
    "XY": "axes", "KIND": "kinds", "STRETCH": "stretches", "SPAN": "spans", "LENGTH": "millimetres",
    "TIME": "seconds", "ORDINAL": "ordinals", "PALETTE": "palettes", "FONT": "fonts", "BEYOND": "beyond",
    "FORMAT": "formats",
}  # fmt: skip
_LITERALS = {
    "QUOTE": r"[\"“”`]([^\"“”`]*)[\"“”`]|(?<!\w)['\u2018](.+?)'(?!\w)",
    "HUE": r"(#(?:[\da-fA-F]{6}|[\da-fA-F]{3}))\b",
    "NUMBER": r"(?<![\w.])(-?\d+(?:\.\d+)?e-?\d{1,2})\b",
    "RENAME": r"(->|=>|→)",
    "STOP": r"([;\n!?•]|\.(?=\s|$))",
    "AND": r"(,)(?!\d{3}\b)",
}
_MEASURES = ("TIME", "POINTS", "MEASURE")
_AFTER_A_LETTER = ("AND", "STOP", "LETTER", "LINK", "ONLY", "FIRST", "LAST", "BEFORE", "AFTER")
# Where a term begins and ends, a symbol of the grammar, and the value that goes with it.
_Meaning = tuple[int, int, str, Any]


@dataclass(eq=False)
class Term:
    """Words and their `meanings` by symbol. A word that is not known has none."""

    text: str
    start: int
    end: int
    meanings: dict[str, Any]

    def means(self, *symbols: str) -> bool:
        return any(each in self.meanings for each in symbols)


NOTHING = Term("", 0, 0, {})


def terms_of(text: str, figure: Outline) -> list[Term]:
    """Return the terms in order. Of those that begin at one place the longest wins."""
    # Character by character, so that a label can be cut from the text as it was typed: "mm³" is not "mm3".
    plain = "".join(new if len(new := cleaned(each)) == 1 else each for each in text)
    columns = list(dict.fromkeys(each for panel in figure.panels for each in panel.columns))
    own = {word.text for name in (*figure.groups, *columns) for word in name_words(name)}
    # A word with a capital may be a font's name, and is no slip: "Futura" is not "future".
    proper = {each.casefold() for each in re.findall(r"(?<=\s)[A-Z][a-z]+", plain)}
    words = words_of(plain, own | proper | _known_words(), has_cues=False)
    found = [*_literals(plain), *_listed(words), *_hues(words), *_letters(words, figure)]
    found += [(each.start, each.end, "NUMBER", each.number) for each in words if _is_number(each)]
    taken = {each.start for each in words for start, end, *_ in found if start <= each.start < end}
    for symbol, names in (("NAME", figure.groups), ("COLUMN", columns)):
        found += [*_spelt_out(plain, symbol, names), *_linked(words, taken, symbol, names)]
    found += [*_of_labels(words, figure), *((each.start, each.end, "", None) for each in words)]
    terms: list[Term] = []
    for (start, end), same in groupby(
        sorted(found, key=lambda each: (each[0], -each[1])), lambda each: each[:2]
    ):
        if not terms or start >= terms[-1].end:
            meanings = {symbol: value for *_, symbol, value in reversed(list(same)) if symbol}
            terms.append(Term(text[start:end], start, end, meanings))
    return _numbered(terms, figure)


def telling(terms: Sequence[Term]) -> list[Term]:
    return [each for each in terms if not each.means(*SLIGHT) or each.means("NAME", "LETTER")]


@cache
def _phrasebooks() -> list[tuple[str, Phrasebook[str]]]:
    tables = {cue: {cue: said} for cue, said in VOCABULARY["cues"].items()}
    tables |= {symbol: VOCABULARY[name] for symbol, name in _TABLES.items()}
    tables["JOURNAL"] = {name: each["said"] for name, each in VOCABULARY["journals"].items()}
    return [
        (symbol, Phrasebook((each, value) for value, said in table.items() for each in phrases(said)))
        for symbol, table in tables.items()
    ]


@cache
def _known_words() -> set[str]:
    return {word for _, book in _phrasebooks() for word in book.words} | set(_colours())


@cache
def _colours() -> dict[str, str]:
    """Return the colours of CSS by name."""
    from PIL import ImageColor

    return {
        name: "#{:02x}{:02x}{:02x}".format(*ImageColor.getrgb(name)) for name in list(ImageColor.colormap)
    }


def _is_number(word: Word) -> bool:
    return word.number is not None and math.isfinite(word.number)


def _literals(text: str) -> Iterator[_Meaning]:
    for symbol, pattern in _LITERALS.items():
        for match in re.finditer(pattern, text):
            said = match[match.lastindex or 0]
            yield *match.span(), symbol, float(said) if symbol == "NUMBER" else said


def _listed(words: Sequence[Word]) -> Iterator[_Meaning]:
    for at, first in enumerate(words):
        said = [each.text for each in words[at : at + 5]]
        for symbol, book in _phrasebooks():
            length, value = book.longest(said)
            if length:
                yield first.start, words[at + length - 1].end, symbol, value


def _hues(words: Sequence[Word]) -> Iterator[_Meaning]:
    for at, first in enumerate(words):
        for length in range(1, min(3, len(words) - at) + 1):
            said = [each.text for each in words[at : at + length]]
            if hue := "".join(said) if "".join(said) in _colours() else _shaded(*said) if length == 2 else "":
                yield first.start, words[at + length - 1].end, "HUE", hue


def _shaded(shade: str, hue: str) -> str:
    """Return a colour such as "light purple", which CSS has no name for."""
    ends = [end for cue, end in (("LIGHT", 255), ("DARK", 0)) if shade in phrases(VOCABULARY["cues"][cue])]
    if not ends or hue not in _colours():
        return ""
    return (
        "#" + bytes(round(0.55 * each + 0.45 * ends[0]) for each in bytes.fromhex(_colours()[hue][1:])).hex()
    )


def _letters(words: Sequence[Word], figure: Outline) -> Iterator[_Meaning]:
    letters = {panel.letter for panel in figure.panels}
    yield from ((each.start, each.end, "LETTER", each.text) for each in words if each.text in letters)
    for noun, letter in pairwise(words):
        if (
            noun.key == "panel"
            and len(letter.text) == 1
            and letter.text.isalpha()
            and letter.text not in letters
        ):
            yield noun.start, letter.end, "NO_SUCH_PANEL", ""


def _spelt_out(text: str, symbol: str, names: Sequence[str]) -> Iterator[_Meaning]:
    """Find names letter for letter, which alone tells "Cre+" from "Cre-". One in the same case comes first."""
    for flags in (re.NOFLAG, re.IGNORECASE):
        for name in filter(str.strip, names):
            spelt = re.escape(cleaned(name))
            for match in re.finditer(rf"(?<!\w){spelt}(?!\w)|[\"“`']{spelt}[\"”`']", text, flags):
                yield *match.span(), symbol, name


def _linked(words: Sequence[Word], taken: set[int], symbol: str, names: Sequence[str]) -> Iterator[_Meaning]:
    """Find names by synonyms and inflections, or by a part that only one has and that means nothing else."""
    for at, first in enumerate(words):
        for length in range(1, min(6, len(words) - at) + 1):
            said = words[at : at + length]
            fitting = [name for name in names if [w.key for w in name_words(name)] == [w.key for w in said]]
            if not fitting and first.start not in taken:
                fitting = [name for name in names if _is_part(said, name)]
            if len(fitting) == 1:
                yield first.start, said[-1].end, symbol, fitting[0]


def _is_part(said: Sequence[Word], name: str) -> bool:
    return all(any(likeness([word], part) >= SURE for part in name_words(name)) for word in said)


def _of_labels(words: Sequence[Word], figure: Outline) -> Iterator[_Meaning]:
    """Find the words of one axis's label, by which people name that axis."""
    keys = {
        axis: {word.key for panel in figure.panels for word in name_words(getattr(panel, f"{axis}_label"))}
        for axis in "xy"
    }
    for word in words:
        if word.is_content and len(axes := [axis for axis in keys if word.key in keys[axis]]) == 1:
            yield word.start, word.end, "QUANTITY", axes[0]


def _numbered(terms: list[Term], figure: Outline) -> list[Term]:
    """Join "figures 1 and 3", "the second panel" and "panel b" into one term each."""
    letters, joined = [panel.letter for panel in figure.panels], list[Term]()
    for term, after in pairwise([*terms, NOTHING]):
        if term.text == "a" and after is not NOTHING and not after.means(*_AFTER_A_LETTER):
            term.meanings = term.meanings if joined and joined[-1].means("PANEL") else {"FILLER": ""}
        earlier, before = [NOTHING, NOTHING, *joined][-2:]
        noun, place = before, None if after.means(*_MEASURES) else term.meanings.get("NUMBER")
        if before.means("ORDINAL"):
            noun, place = term, int(before.meanings["ORDINAL"])
        if noun.means("PANEL") and (place or term.means("LETTER")):
            at = len(letters) if place == -1 else int(place or 0)
            letter = term.meanings.get("LETTER") or dict(enumerate(letters, 1)).get(at)
            _join(joined, 1, term, {"LETTER": letter, "PANEL": ""} if letter else {"NO_SUCH_PANEL": ""})
        elif noun.means("FIGURE") and place:
            _join(joined, 1, term, {"WHICH": [int(place)]})
        elif earlier.means("WHICH") and before.means("AND") and place:
            _join(joined, 2, term, {"WHICH": [*earlier.meanings["WHICH"], int(place)]})
        else:
            joined.append(term)
    return joined


def _join(terms: list[Term], count: int, last: Term, meanings: dict[str, Any]) -> None:
    text = " ".join(each.text for each in (*terms[-count:], last))
    terms[-count:] = [Term(text, terms[-count].start, last.end, meanings)]
