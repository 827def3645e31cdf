"""Finds the levels that a question gives as numbers, as flags, or with their column's name."""

import re

from nissl.errors import InputError
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.grammar.mentions import NUMBER, OPERATORS
from nissl.recipes.reading.language.words import keys
from nissl.recipes.reading.linking.sentence import Item
from nissl.recipes.reading.linking.things import Thing, flag_of
from nissl.recipes.reading.scope import DataColumn
from nissl.study.hints import Hint, hint_of

_NUMBERS = f"{NUMBER} (?:(?:,? AND|,|VS|PLUS) (?:at|on|in)? {NUMBER})*"
_BOUNDING = OPERATORS - {"EQ", "NE"} | {"over", "under", "to", "UPWARD", "DOWNWARD"}


def join_levels(draft: Draft) -> None:
    sentence = draft.sentence
    for match in sentence.find(
        "(?:FIRST|LAST|NTH) (?:(?:AND|VS|to) (?:FIRST|LAST|NTH))? (?P<of>COL|ROWS|PERIOD|w)"
        " (?:(?:AND|VS|to|with) (?:at|in|on)? (?:LAST|NTH|FIRST) (?=,|;|$|in|for|by|ADJUST))?"
    ):
        columns = [each.column for each in match["of"][0].things("column") if each.column]
        if len(columns) == 1 and in_order(columns[0]):
            for each in match.of("FIRST", "LAST", "NTH"):
                each.become(Thing("level", _at_place(columns[0], each), columns[0]))
            match["of"][0].take_as("column")
    _read_numbers(draft)
    times = [each for each in draft.scope.columns if each.is_numeric and "time" in keys(each.name)]
    for item in (each for each in sentence.free("COURSE") if "time" in each.text and draft.is_table):
        if len(times := [each for each in times if keys(each.name) == {"time"}] or times) == 1:
            item.become(Thing("column", times[0].name, times[0]))
    for pattern in ("COL (?:EQ|NE|is NO?|of)? LEVEL", "LEVEL of? COL"):
        for match in sentence.find(pattern):
            (name,), (level,) = match.of("COL"), match.of("LEVEL")
            if name.column == level.column:
                level.is_negated = bool(match.of("NE", "NO"))
                sentence.absorb(level, match.items)
    for item in sentence.free("COL"):
        (yes, no), before, after = (
            flag_of(item.column),
            sentence.beside(item, -1),
            sentence.beside(item, 1, ["is"]),
        )
        state = {"on": yes, "yes": yes, "off": no, "no": no}.get(after.text, "")
        is_closed = sentence.beside(after, 1).symbol not in ("COL", "w", "W", "LEVEL")
        is_picked = before.symbol in ("NO", "WITHOUT", "ONLY", "ADD") or after.symbol == "ONLY"
        if yes and is_picked and _may_be_the_opposite(item):
            levels = {item.column.level(each): each for each in (yes, no)}
            chosen = draft.ask(f"Which value of {item.column.shown} do {quoted(item)} have?", levels)
            item.become(Thing("level", chosen or yes, item.column))
        elif yes and before.symbol == "NO" and after.symbol not in ("COVARIATE", "FACTOR"):
            item.become(Thing("level", no, item.column))
            sentence.absorb(item, [before])
        elif before.symbol == "NO" and item.column.range and item.column.range[0] == 0:
            item.become(Thing("level", "0", item.column))
            sentence.absorb(item, [before])
        elif state and is_closed:
            item.become(Thing("level", state, item.column))
            sentence.absorb(item, [after])
            for match in sentence.find("LEVEL (?:VS|AND) (?:on|W|w)"):
                if match.items[0] is item and match.items[-1].text in ("on", "off"):
                    match.items[-1].become(Thing("level", no if state == yes else yes, item.column))


def _may_be_the_opposite(item: Item) -> bool:
    """Return whether a yes-or-no column was named from a description that has both sides, as "good or bad" has."""
    name, description = keys(item.column.name), keys(item.column.description)
    return bool(name & description) and set(item.keys) <= description and not name & set(item.keys)


_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905


def _at_place(column: DataColumn, ordinal: Item) -> str:
    """Return the value that an ordinal names. Of a column with only a range, just a count from 1 has a fifth."""
    values = in_order(column)
    if ordinal.symbol != "NTH":
        return values[0 if ordinal.symbol == "FIRST" else -1]
    place = _ORDINALS.index(ordinal.keys[0]) if ordinal.keys[0] in _ORDINALS else len(_ORDINALS)
    if not column.levels and column.range:
        low, high = column.range
        values = [f"{low + at:g}" for at in range(len(_ORDINALS)) if low == 1 and low + at <= high]
    if place >= len(values):
        raise InputError(
            f"I cannot tell which value of {column.shown} is the {ordinal.typed}. Name the value."
        )
    return values[place]


def _read_numbers(draft: Draft) -> None:
    sentence = draft.sentence
    after_name = (
        "(?P<name>COL|LEVEL) (?:ROWS|w)? (?P<sign>EQ|NE|is|of|,|VS|AND)? "
        f"(?P<n>{_NUMBERS}) (?!to {NUMBER}|UPWARD|DOWNWARD|ROWS)"
    )
    for match in (
        each
        for pattern in (
            after_name,
            f"(?P<name>COL) EQ (?P<n>{NUMBER}) (?=ROWS)",
            f"(?P<n>{_NUMBERS}) (?P<name>COL)",
        )
        for each in sentence.find(pattern)
    ):
        (name,), found = match["name"], [each for each in match["n"] if each.is_number]
        is_first = match.items[0] is name
        is_loose = (
            name.symbol == "LEVEL" or not is_first or bool(match.of(",", "VS", "AND")[:1] == match.items[1:2])
        )
        is_count = not is_first and (
            sentence.beside(found[0], -1).symbol in _BOUNDING | {"VS"}
            or (found[0].typed.isalpha() and found[0].number > 0)
        )
        # In "controls one at a time" the number is no second level.
        is_count |= name.symbol == "LEVEL" and match.items[1].typed.isalpha() and match.items[1].is_number
        is_count |= sentence.beside(match.items[0], -1).symbol in _BOUNDING - {"to"} | {
            "UNTIL"
        } or sentence.beside(match.items[0], -1).text in ("out to", "up to")
        if not is_count and all(levels := [_level(name.column, each, is_loose) for each in found]):
            for each, level in zip(found, levels, strict=True):
                each.become(Thing("level", level, name.column))
    for match in sentence.find("(?P<name>COL|LEVEL) (?P<n>NUM)"):
        # In "DBS03" the letters are no name.
        (name,), (number,) = match["name"], match["n"]
        if name.words[-1].end == number.words[0].start:
            name.links, name.symbol, name.plain = [], "CODE", "CODE"
            sentence.absorb(name, [number])
            name.typed = name.typed.replace(" ", "")
    for match in sentence.find(_NUMBERS):
        found = [each for each in match.items if each.is_number]
        fitting = [
            own
            for own in draft.scope.columns
            if not own.is_id and all(_level(own, each, True) for each in found)
        ]
        earlier = " ".join([*draft.before.get("where", []), draft.before.get("target", "")])
        named = [
            own
            for own in fitting
            if own.name in earlier or any(each.column == own for each in sentence.free("COL", "LEVEL"))
        ]
        if found[-1].unit == "s" and not draft.is_table:
            fitting = named = []  # Of recordings, a time is a window or a setting.
        before, after = sentence.beside(found[0], -1), sentence.beside(found[-1], 1)
        is_bound = (
            before.symbol in _BOUNDING | {"VS", "from"}
            or (before.symbol == "ROWS" and (not draft.before or hint_of(before.keys[0]) == Hint.INDIVIDUAL))
            or after.plain in _BOUNDING | {"ROWS"}
            or after.symbol == "COL"
        )
        is_level = (
            match.of("VS") or found[-1].unit or before.symbol in ("at", "between") or (draft.before and named)
        )
        if (
            is_level
            and not is_bound
            and not (found[0].typed.isalpha() and len(found) == 1)
            and len(columns := named or fitting) == 1
        ):
            for each in found:
                each.become(Thing("level", _level(columns[0], each, True), columns[0]))


def _level(column: DataColumn, item: Item, must_be_listed: bool) -> str:
    """Return the value that a number stands for: a level that holds it and no other number, or else the number."""
    fitting = [value for value in column.levels if _numbers_in(value) == [item.number]]
    if not fitting and item.unit == "share":
        fitting = [value for value in column.levels if _numbers_in(value) == [item.amount]]
    if fitting or column.levels:
        return fitting[0] if len(fitting) == 1 else ""
    if item.text == "one":
        return ""  # As in "the right one".
    is_inside = column.range and column.range[0] <= item.number <= column.range[1]
    if (is_inside and (column.is_grouping or not must_be_listed)) or (column.is_id and not must_be_listed):
        return (
            f"{item.number:g}" if item.typed.isalpha() else item.words[0].text if column.range else item.typed
        )
    return ""


def _numbers_in(value: str) -> list[float]:
    return [float(each) for each in re.findall(r"(?:^-)?\d*\.?\d+", value)]


def in_order(column: DataColumn) -> list[str]:
    if not column.levels:
        return [f"{each:g}" for each in column.range] if column.range and column.is_grouping else []
    is_numbered = all(len(_numbers_in(each)) == 1 for each in column.levels)
    return sorted(column.levels, key=_numbers_in) if is_numbered else []
