"""Cuts a message about a figure into terms, each with all that it may mean there."""

import math
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

from nissl.recipes.reading.language import vocabulary
from nissl.recipes.reading.language.vocabulary import Phrasebook, phrases
from nissl.recipes.reading.language.words import Word, cleaned, keys, name_words, words_of
from nissl.recipes.reading.linking.likeness import SURE, likeness
from nissl.styles import Outline, PanelOutline

VOCABULARY = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text(encoding="utf-8"))
SLIGHT = ("FILLER", "COURTESY", "VERB", "AND", "FIGURE", "STYLE")
"""A term with one of these meanings may be left unread."""
# Only talk of a figure has these. "Split by sex" and "on a log scale" may as well be about the analysis.
OF_FIGURES = (
    "FIGURE", "WHICH", "EVERY_FIGURE", "PANEL", "AXIS", "XY", "TITLE", "LABEL", "RENAME", "TEXT", "FONT",
    "POINTS", "KIND", "COLOUR", "PALETTE", "SPAN", "STRETCH", "WIDTH", "HEIGHT", "STYLE", "FIRST", "LAST",
    "ALPHABET", "PICTORIAL", "LETTER",
)  # fmt: skip
OF_LOOKS = (*OF_FIGURES, "HUE", "LIGHT", "DARK", "BEYOND", "SWAP", "ORDER")
_TABLES = {
    "XY": "axes", "KIND": "kinds", "STRETCH": "stretches", "SPAN": "spans", "LENGTH": "millimetres",
    "TIME": "seconds", "ORDINAL": "ordinals", "PALETTE": "palettes", "FONT": "fonts", "BEYOND": "beyond",
    "FORMAT": "formats", "SIDE": "sides",
}  # fmt: skip
_LITERALS = {
    "QUOTE": r"[\"“”`]([^\"“”`]*)[\"“”`]|(?<!\w)['\u2018](.+?)'(?!\w)",
    "HUE": r"(#(?:[\da-fA-F]{6}|[\da-fA-F]{3}))\b",
    "NUMBER": r"(?<![\w.])(-?\d+(?:\.\d+)?e-?\d{1,2})\b",
    "RENAME": r"(->|=>|→)",
    "EITHER_SIGN": r"(±|\+/-)",
    "": r"([+-]/[+-])",
    "STOP": r"([;\n!?•]|\.(?=\s|$))",
    "AND": r"(,)(?!\d{3}\b)",
}
_MEASURES = ("TIME", "POINTS", "MEASURE")
_AFTER_A_LETTER = (
    "AND",
    "STOP",
    "LETTER",
    "LINK",
    "ONLY",
    "FIRST",
    "LAST",
    "BEFORE",
    "AFTER",
    "RENAME",
    "NO_NOUN",
)
# A word with one of these meanings may yet be part of a name, as in "high dose".
_WEAK = ("HEIGHT", "LIGHT", "DARK", "JOURNAL", "SIDE")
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
    own |= {word.text for panel in figure.panels for word in name_words(_wording(panel))}
    words = words_of(plain, own | proper | _known_words(), has_cues=False)
    found = [*_literals(plain), *_listed(words), *_hues(words), *_letters(words, figure)]
    found += [(each.start, each.end, "NUMBER", each.number) for each in words if _is_number(each)]
    firm = [range(start, end) for start, end, symbol, _ in found if symbol not in _WEAK]
    taken = {each.start for each in words if any(each.start in span for span in firm)}
    for symbol, names in (("NAME", figure.groups), ("COLUMN", columns)):
        found += [*_spelt_out(plain, symbol, names), *_linked(words, taken, symbol, names)]
    found += [*_by_role(words, figure.groups), *_by_levels(words, columns), *_quoted_labels(plain, figure)]
    slight = {start for start, _, symbol, _ in found if symbol in ("FILLER", "AND")}
    found += _of_labels([each for each in words if each.start not in slight], figure)
    found += [(each.start, each.end, "", None) for each in words]
    terms: list[Term] = []
    for (start, end), same in groupby(
        sorted(found, key=lambda each: (each[0], -each[1])), lambda each: each[:2]
    ):
        if not terms or start >= terms[-1].end:
            meanings = {symbol: value for *_, symbol, value in reversed(list(same)) if symbol}
            terms.append(Term(text[start:end], start, end, meanings))
    return _with_the_rest(_numbered(terms, figure), figure.groups)


def general_meanings(text: str, words: Sequence[Word]) -> list[list[str]]:
    """Return for each word the symbols that it has whatever the figure."""
    found = [each for each in (*_listed(words), *_hues(words)) if each[2] not in ("FILLER", "AND")]
    found += [each for each in _literals(text) if each[2] in ("QUOTE", "HUE", "RENAME")]
    found += [(each.start, each.end, "LETTER", "") for each in words if each.text in ("b", "c", "d")]
    return [
        sorted({symbol for start, end, symbol, _ in found if start <= each.start < end}) for each in words
    ]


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
            and letter.text not in {*letters, "x", "y"}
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
    parts = name_words(name)
    if len(said) == 1 < len(parts) and likeness(parts, said[0]) >= SURE:
        return True  # As "HC" is short for "Healthy control".
    return len(said) <= len(parts) and all(
        any(likeness([word], part) >= SURE for part in parts) for word in said
    )


def _by_role(words: Sequence[Word], groups: Sequence[str]) -> Iterator[_Meaning]:
    """Find "controls" if just one group is a control, and "patients" or "mutants" if just one other is beside it."""
    roles = {role: keys(vocabulary.VOCABULARY["data"][role]) for role in ("controls", "cases")}
    controls = [each for each in groups if keys(each) & roles["controls"]]
    others = [each for each in groups if each not in controls]
    for word in words if len(controls) == 1 else []:
        fitting = controls if word.key in keys("control") else others if word.key in roles["cases"] else []
        if len(fitting) == 1:
            yield word.start, word.end, "NAME", fitting[0]


def _by_levels(words: Sequence[Word], columns: Sequence[str]) -> Iterator[_Meaning]:
    """Find a column by its two levels, as sex is by "males and females"."""
    for name, levels in vocabulary.VOCABULARY["data"]["pairs"]:
        for column in (each for each in columns if keys(name) <= keys(each)):
            for one, other in zip(words, words[2:], strict=False):
                if {one.key, other.key} == keys(levels):
                    yield one.start, other.end, "COLUMN", column


def _quoted_labels(text: str, figure: Outline) -> Iterator[_Meaning]:
    for start, end, symbol, said in _literals(text):
        for axis in "xy" if symbol == "QUOTE" and said else "":
            if own := {
                each.letter for each in figure.panels if cleaned(getattr(each, f"{axis}_label")) == said
            }:
                yield from ((start, end, "QUANTITY", axis), (start, end, "TOPIC", own))


def _wording(panel: PanelOutline) -> str:
    return f"{panel.title} {panel.x_label} {panel.y_label}"


def _of_labels(words: Sequence[Word], figure: Outline) -> Iterator[_Meaning]:
    """Find the words by which people name an axis or a panel: those of its labels, or what such a plot is called."""
    for word in words:
        if not word.is_content or word.number is not None:
            continue
        axes = [
            axis
            for axis in "xy"
            if any(word.key in keys(getattr(panel, f"{axis}_label")) for panel in figure.panels)
        ]
        if len(axes) == 1:
            yield word.start, word.end, "QUANTITY", axes[0]
        own = {panel.letter for panel in figure.panels if word.key in keys(_wording(panel))}
        if own:
            yield word.start, word.end, "TOPIC", own
        plots = [each for each in VOCABULARY["plots"] if word.key in keys(each["said"])]
        letters = [
            panel.letter
            for panel in figure.panels
            for each in plots
            if panel.letter in own or (not own and _is_such(panel, each))
        ]
        if len(letters) == 1:
            yield from ((word.start, word.end, symbol, letters[0]) for symbol in ("LETTER", "PLOT"))


def _is_such(panel: PanelOutline, plot: dict[str, str]) -> bool:
    return all(keys(plot[axis]) & keys(getattr(panel, f"{axis}_label")) for axis in "xy" if axis in plot)


def _numbered(terms: list[Term], figure: Outline) -> list[Term]:
    """Join "figures 1 and 3", "the second panel", "the weight panel" and "panel b" into one term each."""
    letters, joined = [panel.letter for panel in figure.panels], list[Term]()
    for term, after in pairwise([*terms, NOTHING]):
        if term.text == "a" and after is not NOTHING and not after.means(*_AFTER_A_LETTER):
            term.meanings = (
                term.meanings if joined and joined[-1].text.startswith("panel") else {"FILLER": ""}
            )
        earlier, before = [NOTHING, NOTHING, *joined][-2:]
        noun, place = before, None if after.means(*_MEASURES) else term.meanings.get("NUMBER")
        if before.means("ORDINAL"):
            noun, place = term, int(before.meanings["ORDINAL"])
        if (
            is_topic(before)
            and is_topic(term)
            and (both := before.meanings["TOPIC"] & term.meanings["TOPIC"])
        ):
            _join(joined, 1, term, term.meanings | before.meanings | {"TOPIC": both})
        elif described := _described(before, term, letters):
            _join(joined, 1, term, {"LETTER": described, "PANEL": ""})
        elif (
            before.means("NAME") and term.means("MEMBERS") and term.text.islower() and not term.means("NAME")
        ):
            _join(joined, 1, term, {"NAME": before.meanings["NAME"]})
        elif before.text in ("my", "our", "your") and not term.meanings:
            _join(joined, 1, term, {"FILLER": ""})  # As in "on my laptop".
        elif noun.means("PANEL") and not noun.means("LETTER") and (place or term.means("LETTER")):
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


def _with_the_rest(terms: list[Term], groups: Sequence[str]) -> list[Term]:
    """Put the groups that are not named in place of "the rest", where those are given a colour."""
    named = {each.meanings["NAME"] for each in terms if each.means("NAME")}
    found: list[Term] = []
    for at, term in enumerate(terms):
        is_rest = named and term.means("REST") and [*telling(terms[at + 1 :]), NOTHING][0].means("HUE")
        rest = [replace(term, meanings={"NAME": each}) for each in groups if is_rest and each not in named]
        found += rest or [term]
    return found


def is_topic(term: Term) -> bool:
    """Return whether a term means nothing but words that stand on a panel."""
    return term.means("TOPIC") and term.meanings.keys() <= {"TOPIC", "QUANTITY", "QUOTE"}


def _described(word: Term, noun: Term, letters: Sequence[str]) -> str:
    """Return the letter of "the weight plot" or "the left panel". More than three panels may stand in any grid."""
    if len(letters) < 2 or not (noun.means("PANEL") or noun.text in ("plot", "graph", "one")):
        return ""
    if word.means("SIDE") and len(letters) < 4 and (noun.means("PANEL") or not word.means("NAME")):
        at = int(word.meanings["SIDE"])
        return letters[at] if at < 1 or len(letters) == 3 else ""
    own = word.meanings.get("PLOT") or word.meanings.get("TOPIC", ())
    return str(min(own)) if len(own) == 1 else ""


def _join(terms: list[Term], count: int, last: Term, meanings: dict[str, Any]) -> None:
    text = " ".join(each.text for each in (*terms[-count:], last))
    terms[-count:] = [Term(text, terms[-count].start, last.end, meanings)]
