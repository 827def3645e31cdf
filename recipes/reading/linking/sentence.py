"""A question as a row of symbols, over which the grammar's patterns run."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache

from nissl.recipes.reading.language.vocabulary import VOCABULARY, Phrasebook, phrases
from nissl.recipes.reading.language.words import SILENT, SMALL, Word
from nissl.recipes.reading.linking.linker import Link
from nissl.recipes.reading.linking.tagger import Role
from nissl.recipes.reading.linking.things import FILES, Thing
from nissl.recipes.reading.scope import DataColumn

KNOWN, UNKNOWN = "w", "W"
"""The symbols of words that have no part in the grammar: those that questions commonly have, and the rest."""
_MARKS = {",": ",", "(": ",", ")": ",", ":": ",", ";": ";", "?": ";", "!": ";"}
_SYMBOLS = {"column": "COL", "marker": "MARKER", **dict.fromkeys((*FILES, "intervals"), "FILE")}
_VERBS = ("RELATE", "REGRESS", "PREDICT", "COMPARE", "AFFECT", "MORE")
_NUMBERS = {"s": "SEC", "Hz": "HZ"}


@dataclass(eq=False)
class Item:
    """A word, a number with its unit, or a stretch that names something.

    `plain` is its symbol as English, which is its `symbol` too while its links are weak.
    """

    symbol: str
    plain: str
    typed: str
    words: Sequence[Word]
    links: list[Link] = field(default_factory=list)
    number: float = 0
    unit: str = ""
    scale: float = 1
    is_used: bool = False
    is_negated: bool = False
    is_several: bool = False
    is_doubtful: bool = False
    role: Role = Role.NONE
    absorbed: list["Item"] = field(default_factory=list)
    """The neighbours that were made part of it."""

    @property
    def text(self) -> str:
        return " ".join(each.text for each in self.words)

    @property
    def keys(self) -> list[str]:
        return [each.key for each in self.words]

    @property
    def is_number(self) -> bool:
        return self.plain in ("NUM", "SEC", "HZ")

    @property
    def amount(self) -> float:
        """The number in seconds, in Hz or as a share."""
        return round(self.number * self.scale, 9)

    @property
    def column(self) -> DataColumn:
        assert self.links[0].thing.column
        return self.links[0].thing.column

    @property
    def values(self) -> list[str]:
        """The names of the things that it stands for. Several levels of one column are pooled."""
        return [each.thing.name for each in self.links]

    def things(self, kind: str) -> list[Thing]:
        return [each.thing for each in self.links if each.thing.kind == kind]

    def take_as(self, kind: str) -> None:
        """Settle that it names a thing of this kind."""
        self.links = [each for each in self.links if each.thing.kind == kind]
        self.symbol = symbol_of(kind)

    def become(self, *things: Thing) -> None:
        self.links = [Link(range(0), each) for each in things]
        self.symbol = symbol_of(things[0].kind)


class Match:
    """The items that a pattern matched. Indexing gives those of a named group, without commas and conjunctions."""

    def __init__(self, items: list[Item], groups: dict[str, list[Item]]) -> None:
        self.items, self._groups = items, groups

    def __getitem__(self, name: str) -> list[Item]:
        return [each for each in self._groups[name] if each.symbol not in (",", "AND")]

    def __contains__(self, name: str) -> bool:
        return name in self._groups

    def of(self, *symbols: str) -> list[Item]:
        return [each for each in self.items if each.symbol in symbols]

    def use(self) -> None:
        use(self.items)


class Sentence:
    def __init__(self, items: list[Item], text: str = "") -> None:
        self.items, self.text = items, text

    def find(self, pattern: str, with_used: bool = False) -> Iterator[Match]:
        """Yield the matches of a regular expression over symbols. An item that is used shows as `_`."""
        symbols = ["_" if each.is_used and not with_used else each.symbol for each in self.items]
        text, items = "".join(f"{each} " for each in symbols), list(self.items)
        for match in _compiled(pattern).finditer(text):
            spans = {name: match.span(name) for name in ("all", *match.groupdict())}
            groups = {
                name: items[text.count(" ", 0, start) : text.count(" ", 0, end)] if start >= 0 else []
                for name, (start, end) in spans.items()
            }
            if groups["all"]:
                yield Match(groups["all"], groups)

    def take(self, pattern: str) -> list[Match]:
        """Return the matches, and mark their items as used."""
        found = list(self.find(pattern))
        use(item for each in found for item in each.items)
        return found

    def free(self, *symbols: str) -> list[Item]:
        """Return the unused items with these symbols."""
        return [each for each in self.items if not each.is_used and each.symbol in symbols]

    def has(self, *symbols: str) -> bool:
        return any(each.symbol in symbols for each in self.items)

    def beside(self, item: Item, step: int, skipping: Collection[str] = ()) -> Item:
        """Return the next item to the right (1) or left (-1) with none of these symbols. Past the end is a stop."""
        return next((each for each in self.onward(item, step) if each.symbol not in skipping), _STOP)

    def onward(self, item: Item, step: int) -> list[Item]:
        if item is _STOP:
            return []
        at = self.items.index(item)
        return self.items[at + 1 :] if step > 0 else self.items[:at][::-1]

    def between(self, one: Item, other: Item) -> list[Item]:
        return self.items[self.items.index(one) + 1 : self.items.index(other)]

    def clause(self, item: Item) -> list[Item]:
        """Return the items around one, up to the punctuation on each side."""
        at = self.items.index(item)
        stops = [place for place, each in enumerate(self.items) if each.symbol in (",", ";")]
        start = max((place for place in stops if place < at), default=-1)
        return self.items[start + 1 : min((place for place in stops if place > at), default=len(self.items))]

    def absorb(self, item: Item, others: Iterable[Item]) -> None:
        """Make neighbours part of an item."""
        together = [each for each in self.items if each is item or each in others]
        item.typed = " ".join(each.typed for each in together)
        item.absorbed += [each for each in together if each is not item]
        self.items = [each for each in self.items if each is item or each not in together]


_STOP = Item(";", ";", "", ())


def use(items: Iterable[Item]) -> None:
    for each in items:
        each.is_used = each is not _STOP


def listing(symbols: str) -> str:
    """Return the pattern of one or more such items, with or without commas and conjunctions between them."""
    return f"(?:{symbols}) (?:,? AND? (?:{symbols}))*"


def symbol_of(kind: str) -> str:
    return _SYMBOLS.get(kind, kind.upper())


def sentence_of(
    text: str, words: Sequence[Word], mentions: list[list[Link]], known: Collection[str]
) -> Sentence:
    """Return the items of a question. `known` are the keys of the words that need no place in the data."""
    starts = {own[0].span.start: own for own in mentions}
    items, at = [], 0
    while at < len(words):
        links, first = starts.get(at, []), words[at]
        if links and all(
            each.is_weak and getattr(each.thing.column, "name", "") == "recording" for each in links
        ):
            links = []  # "Runs 1 to 6" only resembles a file's name.
        stop = links[0].span.stop if links else at + 1
        item = Item(
            "", _plain(words[at:stop], known), "", (), [each for each in links if not each.is_weak] or links
        )
        # The data's own word comes before a method of that name, but not its abbreviation of several words.
        item.links = [
            each for each in item.links if (each.thing.kind == "method") == (stop > at + 1)
        ] or item.links
        is_named = bool(links) and not item.links[0].is_weak
        if first.number is not None and not is_named:
            length, unit = _units().longest([each.text for each in words[at + 1 : at + 4]])
            if not unit or any(len(own[0].span) > length for own in mentions if own[0].span.start == at + 1):
                length, unit = 0, ("", 1)
            item.number, (item.unit, item.scale), stop = first.number, unit, at + 1 + length
            item.plain = _NUMBERS.get(item.unit, "NUM")
        elif (
            not is_named and text[first.start].isalpha() and _is_glued(words, at + 1) and first.cue != "ROWS"
        ):
            stop, item.plain = at + 1, "CODE"
            while _is_glued(words, stop):
                stop += 1
        item.words, item.typed = words[at:stop], text[first.start : words[stop - 1].end]
        if is_named and item.links[0].thing.kind == "term":
            item.plain = next((each.cue for each in item.words if each.cue in _VERBS), KNOWN)
            hidden = ("term", "level") if len(item.words) > 1 else ("term",)
            item.links, is_named = (
                [replace(each, is_weak=True) for each in item.links if each.thing.kind not in hidden],
                False,
            )
        item.symbol = symbol_of(item.links[0].thing.kind) if is_named else item.plain
        if item.symbol or item.links:
            items.append(item)
        at = stop
    return Sentence(items, text)


def _plain(words: Sequence[Word], known: Collection[str]) -> str:
    """Return the symbol of words that name nothing. It is empty for those that are dropped."""
    first = words[0]
    if len(words) > 1:
        return KNOWN if all(each.cue or each.key in known for each in words) else UNKNOWN
    if first.cue or first.text in SMALL:
        return KNOWN if first.cue == "IDLE" else first.cue or first.text
    if first.text.isdecimal():
        return "NUM"
    if first.text in SILENT or not first.key[0].isalnum():
        return _MARKS.get(first.text, "")
    return KNOWN if first.key in known else UNKNOWN


def _is_glued(words: Sequence[Word], at: int) -> bool:
    """Return whether a word goes on from the one before it as the parts of a code do, such as "M12b"."""
    if at >= len(words) or words[at].start != words[at - 1].end:
        return False
    return words[at].text.isalnum() and (words[at].text.isdecimal() or words[at - 1].text.isdecimal())


@cache
def _units() -> Phrasebook[tuple[str, float]]:
    units = VOCABULARY["units"].items()
    return Phrasebook(
        (each, (dimension, scale))
        for dimension, own in units
        for said, scale in own.items()
        for each in phrases(said)
    )


@lru_cache(maxsize=512)
def _compiled(pattern: str) -> re.Pattern[str]:
    def symbol(match: re.Match[str]) -> str:
        return match[1] or (f"(?:{match[0]} )" if match[0].strip() else "")

    body = re.sub(r"(\(\?P<\w+>|\{[\d,]+\})|[A-Za-z_]+|[,;]|\s", symbol, pattern).replace(".", r"(?:\S+ )")
    return re.compile(rf"(?<![^ ])(?P<all>{body})")
