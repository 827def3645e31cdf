"""Settles what each mention stands for, by the words around it. What stays in doubt is asked."""

import re
from collections.abc import Iterable

from rapidfuzz import fuzz

from nissl.recipes.reading.grammar.draft import IGNORE, Draft, quoted
from nissl.recipes.reading.language.words import keys
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, Sentence, use
from nissl.recipes.reading.linking.things import Thing, flag_of
from nissl.recipes.reading.scope import DataColumn

OPERATORS = {"GT", "LT", "GE", "LE", "EQ", "NE"}
NUMBER = "(?:NUM|SEC|HZ)"
PLACES = {"in", "for", "among", "within", "at", "on", "with", "from", "DURING", "AFTER", "under", "ONLY"}
"""After one of these, a level says which rows are meant."""
_BEFORE_A_COLUMN = {
    "by",
    "between",
    "over",
    "per",
    "DEPEND",
    "CROSS",
    "ADJUST",
    "EACH",
    "PREDICT",
    "REGRESS",
    "UNIT",
}
_AFTER_A_COLUMN = {"CROSS", "EFFECT", "as", "COVARIATE", "MAIN", *OPERATORS}
_BEFORE_AN_EVENT = {"AFTER", "BEFORE", "DURING", "AROUND", "UNTIL", "at"}


def settle_kinds(sentence: Sentence, context: Iterable[str] = ()) -> None:
    """Settle each mention's kind and narrow its things. `context` are names that an earlier request used."""
    _choose_kinds(sentence)
    sentence.items = [each for each in sentence.items if each.symbol]
    said = {key for each in sentence.items for key in each.keys}
    for item in (each for each in sentence.items if len(each.links) > 1):
        _narrow(sentence, item, said, keys(" ".join(context)))
    for match in sentence.find("COL COL"):
        # In "left hippocampus volume" the last word is half the name of other columns, and names none.
        half, whole = sorted(match.items, key=lambda each: each.links[0].score)
        is_same = {each.thing for each in half.links} & {each.thing for each in whole.links}
        if is_same or (half.links[0].missing and not whole.links[0].missing):
            sentence.absorb(whole, [half])


def _choose_kinds(sentence: Sentence) -> None:
    linked = [each for each in sentence.items if each.links]
    for item in linked:
        before, after = (sentence.beside(item, step, [""]) for step in (-1, 1))
        lead = sentence.beside(item, -1, ["", "of", "ALL", "NUM"])
        is_weak, is_cue = item.symbol == item.plain, item.plain not in (KNOWN, UNKNOWN)
        columns = {each.column for each in item.things("level")}
        has_sibling = any(
            thing.column in columns and thing not in item.things("level")
            for other in linked
            for thing in other.things("level")
            if not is_cue or abs(sentence.items.index(other) - sentence.items.index(item)) < 5
        )
        beside_own = any(
            thing.column in columns for each in (before, after) for thing in each.things("column")
        )
        if before.symbol in ("EQ", "NE", "is"):
            beside_own = any(each.column in columns for each in sentence.beside(before, -1).things("column"))
        is_placed = before.plain in PLACES | {"WITHOUT", "VS", "NO"} or after.plain in ("ONLY", "ROWS", "VS")
        is_timed = (
            before.plain in _BEFORE_AN_EVENT
            or after.plain in ("PERIOD", "ONSET", "END")
            or lead.plain in ("ONSET", "END")
        )
        if (
            item.things("event")
            and is_timed
            and after.plain != "ROWS"
            and item.plain in (KNOWN, UNKNOWN, "AFFECT")
        ):
            item.take_as("event")
        elif item.things("marker") and not is_weak and not item.things("option"):
            item.take_as("marker")
        elif item.things("marker") and any(other is not item and other.things("marker") for other in linked):
            item.take_as("marker")
        elif columns and (
            has_sibling or beside_own or (is_placed and not is_cue and item.links[0].thing.kind == "level")
        ):
            item.take_as("level" if item.symbol != "OPTION" or has_sibling else "option")
        elif is_weak and item.things("column") and _is_placed_as_column(sentence, item, lead, after):
            item.take_as("column")
        elif is_weak and item.things("task") and (is_placed or before.plain == "AND"):
            item.take_as("task")
        elif not is_weak:
            kinds = [each.thing.kind for each in item.links]
            item.take_as(
                "column" if kinds[0] == "event" and "column" in kinds and lead.plain != "to" else kinds[0]
            )


def _is_placed_as_column(sentence: Sentence, item: Item, lead: Item, after: Item) -> bool:
    is_whole = any(
        not each.missing and each.score > 1.2 for each in item.links if each.thing.kind == "column"
    )
    if item.plain not in (KNOWN, UNKNOWN) and not is_whole:
        return False
    is_noun = item.plain in (KNOWN, UNKNOWN, "ROWS", "PERIOD")
    partner = sentence.beside(lead, -1) if lead.plain in ("AND", ",", "VS", "with") and lead.typed else None
    return (
        (lead.plain in _BEFORE_A_COLUMN | {"EFFECT", "MAIN"} and after.symbol not in ("COL", "LEVEL"))
        or (
            after.plain in _AFTER_A_COLUMN | {"NUM", "AFFECT"}
            and is_whole
            and (is_noun or after.plain in OPERATORS)
        )
        or (is_noun and is_whole and partner is not None and partner.symbol == "COL")
        or (
            is_noun
            and is_whole
            and after.plain in ("AND", "by")
            and sentence.beside(after, 1).symbol == "COL"
        )
    )


def _narrow(sentence: Sentence, item: Item, said: set[str], earlier: frozenset[str]) -> None:
    """Keep the things whose other words are elsewhere in the question, or whose column is named or has a sibling."""
    others = [each for each in sentence.items if each is not item and each.symbol in ("COL", "LEVEL")]
    near = {
        thing.column
        for step in (-1, 1)
        for thing in sentence.beside(item, step, ["EQ", "NE", "is", ","]).things("column")
    }
    named = {
        link.thing.column for each in others for link in each.links if link.thing not in item.things("level")
    }

    def support(at: int) -> tuple[object, ...]:
        link = item.links[at]
        is_level = link.thing.kind == "level"
        column = link.thing.column
        fit = len(link.missing & said), len(link.missing & earlier)
        is_measure = bool(column and not column.is_id)
        return (
            is_level and column in near,
            is_level and column in named,
            fit,
            is_measure,
            not link.missing - said,
        )

    best = max(map(support, range(len(item.links))))
    item.links = [each for at, each in enumerate(item.links) if support(at) == best]
    if item.symbol == "LEVEL" and len({each.thing.column for each in item.links}) == 1:
        if len(item.links) == len(item.column.levels):
            # A word that all levels have stands for their column, or for nothing.
            item.become(Thing("column", item.column.name, item.column))
            item.symbol = item.plain = KNOWN


def ask_about_doubts(draft: Draft) -> None:
    """Ask which column is meant where several fit, or where a half that fits follows a word that does not."""
    sentence = draft.sentence
    for item in sentence.free("COL", "LEVEL"):
        before = sentence.beside(item, -1)
        is_half = (
            item.symbol == "COL"
            and item.links[0].lacks_beginning
            and before.symbol == UNKNOWN
            and not before.links
        )
        columns = list(dict.fromkeys(each.thing.column for each in item.links))
        is_plural = item.symbol == "COL" and (before.plain in ("ALL", "EACH") or item.text.endswith("s"))
        if is_half or (
            len(columns) > 1 and not (is_plural and all(each and each.is_numeric for each in columns))
        ):
            sentence.absorb(item, [before] if is_half else [])
            fitting = {
                label(own[0]): own
                for column in columns
                if (own := [each.thing for each in item.links if each.thing.column == column])
            }
            others = columns_like(draft, item) if item.symbol == "COL" else {}
            resolve(draft, item, f"Which do you mean by {quoted(item)}?", fitting | others)


def resolve(draft: Draft, item: Item, question: str, options: dict[str, list[Thing]]) -> None:
    """Make an item what the asker says that it is. Until then it holds its place, as an open slot."""
    chosen = draft.ask(question, dict(list(options.items())[:99]) | {IGNORE: []})
    if chosen:
        item.become(*chosen)
    else:
        item.symbol, item.is_used = "OPEN" if chosen is None else KNOWN, True
        draft.ignored += [] if chosen is None else [item.typed]


def label(thing: Thing) -> str:
    if thing.column and thing.kind == "level":
        return f"{thing.column.shown}: {thing.column.level(thing.name)}"
    return thing.column.shown if thing.column else thing.name


def columns_like(
    draft: Draft, item: Item | None, among: Iterable[DataColumn] | None = None
) -> dict[str, list[Thing]]:
    """Return columns as choices, those most like an item's words first."""
    columns = list(draft.scope.columns if among is None else among)
    columns.sort(
        key=lambda each: -fuzz.WRatio(item.text, f"{each.name} {each.label}".casefold()) if item else 0
    )
    return {each.shown: [Thing("column", each.name, each)] for each in columns}


def levels_like(draft: Draft, item: Item) -> dict[str, list[Thing]]:
    """Return every level as a choice: first those of columns that the words hint at, then of those with few."""
    hinted = {each.thing.column for each in item.links}
    columns = sorted(draft.scope.columns, key=lambda each: (each not in hinted, each.is_id, len(each.levels)))
    levels = [Thing("level", value, column) for column in columns for value in column.levels]
    return {label(each): [each] for each in levels}


def join_levels(draft: Draft) -> None:
    """Make one item of a level and its column's name, and levels of the numbers and flags that stand for some."""
    sentence = draft.sentence
    _numbers_as_levels(draft)
    for pattern in ("COL (?P<sign>EQ|NE|is NO?|of)? LEVEL", "LEVEL COL"):
        for match in sentence.find(pattern):
            (name,), (level,) = match.of("COL"), match.of("LEVEL")
            if name.column == level.column:
                level.is_negated = bool(match.of("NE", "NO"))
                sentence.absorb(level, match.items)
    for item in sentence.free("COL"):
        yes, no = flag_of(item.column)
        before, after = sentence.beside(item, -1), sentence.beside(item, 1)
        twice = sum(each.column == item.column for each in sentence.free("COL", "LEVEL")) > 1
        is_kept = (
            before.symbol in PLACES - {"on", "from", "with", "for"} | {"WITHOUT"} or after.symbol == "ONLY"
        )
        is_described = after.symbol == "ROWS" and after.text not in (
            "group",
            "groups",
            "condition",
            "conditions",
        )
        is_described |= before.symbol == "with" and sentence.beside(before, -1).symbol == "ROWS"
        if yes and before.symbol == "NO" and not _is_subject(sentence, item):
            item.become(Thing("level", no, item.column))
            sentence.absorb(item, [before])
        elif (
            yes
            and before.symbol != "BOTH"
            and (twice or is_kept or is_described)
            and not _is_compared(sentence, item, twice)
        ):
            item.become(Thing("level", yes, item.column))


def _is_subject(sentence: Sentence, item: Item) -> bool:
    return sentence.beside(item, 1).symbol in ("COVARIATE", "FACTOR")


def _is_compared(sentence: Sentence, item: Item, twice: bool) -> bool:
    """Return whether a flag is what differs, as in "a difference in relapse" and "the share of bursty cells"."""
    lead = sentence.beside(item, -1, ["in", "of"])
    return not twice and (lead.symbol in ("COMPARE", "MORE", "AFFECT") or lead.symbol == "SHARE")


def _numbers_as_levels(draft: Draft) -> None:
    sentence, numbers = draft.sentence, f"{NUMBER} (?:(?:,? AND|,|VS|PLUS) (?:at|on|in)? {NUMBER})*"
    for match in sentence.find("(?:FIRST|LAST) (?:AND (?:FIRST|LAST))? COL"):
        if (values := _in_order(match.items[-1].column)) and not match.items[-1].column.is_id:
            for each in match.of("FIRST", "LAST"):
                each.become(
                    Thing("level", values[0 if each.symbol == "FIRST" else -1], match.items[-1].column)
                )
    patterns = (
        f"(?P<name>COL|LEVEL) ROWS? (?:EQ|NE|is|of|,|VS|AND)? (?P<n>{numbers}) (?!to {NUMBER}|UPWARD|DOWNWARD|ROWS)",
        f"(?P<n>{numbers}) (?P<name>COL)",
    )
    for match in (each for pattern in patterns for each in sentence.find(pattern)):
        (name,), found = match["name"], [each for each in match["n"] if each.is_number]
        is_loose = (
            name.symbol == "LEVEL"
            or match.items[1].symbol in (",", "VS", "AND")
            or match.items[0] is not name
        )
        levels = [_level(name.column, each, is_loose) for each in found]
        is_bound = sentence.beside(found[0], -1).symbol in OPERATORS - {"EQ", "NE"} | {
            "over",
            "under",
            "to",
            "VS",
        }
        if all(levels) and not (is_bound and match.items[0] is not name):
            for each, level in zip(found, levels, strict=True):
                each.become(Thing("level", level, name.column))
    for match in sentence.find(numbers):
        found = match.of("NUM", "SEC", "HZ")
        fitting = [
            own
            for own in draft.scope.columns
            if not own.is_id and all(_level(own, each, True) for each in found)
        ]
        named = [own for own in fitting if any(each.column == own for each in sentence.free("COL", "LEVEL"))]
        before, after = sentence.beside(found[0], -1), sentence.beside(found[-1], 1)
        is_bound = before.symbol in OPERATORS | {"over", "under", "to", "ROWS"} or after.symbol in (
            "to",
            "UPWARD",
            "DOWNWARD",
        )
        is_level = (
            match.of("VS")
            or found[-1].unit
            or (before.symbol in ("at", "between") and after.symbol != "ROWS")
        )
        if (
            is_level
            and not is_bound
            and len(named or fitting) == 1
            and not (before.symbol in ("VS", "from") and len(found) == 1 and not sentence.free("LEVEL"))
        ):
            for each in found:
                each.become(Thing("level", _level((named or fitting)[0], each, True), (named or fitting)[0]))


def _level(column: DataColumn, item: Item, must_be_listed: bool) -> str:
    """Return the value that a number stands for: a level that holds it and no other number, or else the number."""
    fitting = [value for value in column.levels if _numbers_in(value) == [item.number]]
    if len(fitting) == 1:
        return fitting[0]
    is_inside = column.range and column.range[0] <= item.number <= column.range[1]
    is_counted = column.kind in ("time", "ordered", "category", "id") or not must_be_listed
    if column.levels or not (is_inside or (column.is_id and not must_be_listed)) or not is_counted:
        return ""
    return item.words[0].text if column.range else item.typed


def _numbers_in(value: str) -> list[float]:
    return [float(each) for each in re.findall(r"(?:^-)?\d*\.?\d+", value)]


def _in_order(column: DataColumn) -> list[str]:
    if not column.levels:
        return [f"{each:g}" for each in column.range] if column.range and column.kind == "time" else []
    is_numbered = all(len(_numbers_in(each)) == 1 for each in column.levels)
    return sorted(column.levels, key=_numbers_in) if is_numbered else []


def negation(sentence: Sentence, item: Item) -> list[Item]:
    """Return the words that leave an item out, which are none, one or, as in "drop trials without opto", two."""
    found, is_listed, has_noun = [], False, False
    onward = sentence.onward(item, -1)
    for at, each in enumerate(onward):
        if each.symbol in ("WITHOUT", "INSTEAD") or (
            each.symbol == "NO" and (not is_listed or _by_or(onward[:at]))
        ):
            found.append(each)
            if is_listed or len(found) == 2 or sentence.beside(each, -1).symbol not in ("ROWS", KNOWN):
                break
        elif each.links and each.symbol != each.plain or each.symbol in ("NUM", "CODE"):
            if found or has_noun:
                break
            is_listed = True
        elif each.symbol == ",":
            continues = at + 1 < len(onward) and onward[at + 1].symbol == item.symbol
            if found or not continues or not _ends_as_list(sentence, item, onward[:at]):
                break
        elif each.symbol in PLACES - {"ONLY"} | {"of", "is", "where"}:
            has_noun = True
        elif each.symbol not in ("AND", "ROWS", "ALL", KNOWN, UNKNOWN, "FIRST", "LAST", *OPERATORS):
            break
    trailing = sentence.beside(item, 1, ["ROWS", KNOWN, UNKNOWN, "is", "AND", item.symbol, ","])
    is_passive = trailing.symbol == "WITHOUT" and trailing.text != "without"
    if (
        not found
        and is_passive
        and sentence.beside(trailing, 1, ["it", KNOWN]).symbol in (",", ";", "from", "AND")
    ):
        is_near = not any(each.symbol == "," for each in sentence.between(item, trailing)[:-1])
        found = [trailing] if is_near else []
    return [] if sentence.beside(item, 1, ["ROWS"]).symbol == "ONLY" and is_listed else found


def is_left_out(sentence: Sentence, item: Item) -> bool:
    """Return whether an item is unwanted, and mark the words that say so as used."""
    use(words := negation(sentence, item))
    return (len(words) + item.is_negated) % 2 == 1


def _by_or(between: list[Item]) -> bool:
    return any(each.text in ("or", "nor") for each in between)


def _ends_as_list(sentence: Sentence, item: Item, between: list[Item]) -> bool:
    """Return whether a comma is that of a list, as in "without A, B and C", and not the end of a clause."""
    following = sentence.beside(item, 1, [item.symbol, ",", "ROWS"])
    return following.symbol in ("AND", ";") or any(each.symbol == "AND" for each in between)
