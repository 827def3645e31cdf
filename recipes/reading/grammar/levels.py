"""Finds the levels that a question gives as numbers, as flags, or with their column's name."""

import re

from nissl.recipes.reading.grammar.draft import Draft
from nissl.recipes.reading.grammar.mentions import NUMBER, OPERATORS, PLACES
from nissl.recipes.reading.linking.sentence import KNOWN, Item, Sentence
from nissl.recipes.reading.linking.things import Thing, flag_of
from nissl.recipes.reading.scope import DataColumn

_NUMBERS = f"{NUMBER} (?:(?:,? AND|,|VS|PLUS) (?:at|on|in)? {NUMBER})*"
_BOUNDING = OPERATORS - {"EQ", "NE"} | {"over", "under", "to", "UPWARD", "DOWNWARD"}


def join_levels(draft: Draft) -> None:
    sentence = draft.sentence
    for match in sentence.find(
        "(?:FIRST|LAST|NTH) (?:(?:AND|VS|to) (?:FIRST|LAST|NTH))? (?P<of>COL|ROWS|PERIOD|w)"
    ):
        columns = [each.column for each in match["of"][0].things("column") if each.column]
        if len(columns) == 1 and (values := _in_order(columns[0])):
            for each in match.of("FIRST", "LAST", "NTH"):
                place = {"FIRST": 0, "LAST": -1}.get(each.symbol, _ORDINALS.get(each.keys[0], 0))
                each.become(Thing("level", values[min(place, len(values) - 1)], columns[0]))
            match["of"][0].take_as("column")
    _read_numbers(draft)
    for pattern in ("COL (?:EQ|NE|is NO?|of)? LEVEL", "LEVEL of? COL"):
        for match in sentence.find(pattern):
            (name,), (level,) = match.of("COL"), match.of("LEVEL")
            if name.column == level.column:
                level.is_negated = bool(match.of("NE", "NO"))
                sentence.absorb(level, match.items)
    for item in sentence.free("COL"):
        (yes, no), before = flag_of(item.column), sentence.beside(item, -1)
        if yes and before.symbol == "NO" and sentence.beside(item, 1).symbol not in ("COVARIATE", "FACTOR"):
            item.become(Thing("level", no, item.column))
            sentence.absorb(item, [before])
        elif yes and _picks_rows(sentence, item):
            item.become(Thing("level", yes, item.column))


_ORDINALS = {"second": 1, "third": 2, "fourth": 3, "fifth": 4}


def _picks_rows(sentence: Sentence, item: Item) -> bool:
    """Return whether a yes-or-no column stands for its yes, as in "smokers only" and not in "a difference in relapse"."""
    before, after = sentence.beside(item, -1), sentence.beside(item, 1)
    if sum(each.column == item.column for each in sentence.free("COL", "LEVEL")) > 1:
        return any(each.symbol == "NO" for each in sentence.items) or bool(sentence.free("LEVEL"))
    if sentence.beside(item, -1, ["in", "of"]).symbol in (
        "COMPARE",
        "MORE",
        "AFFECT",
        "SHARE",
        "BOTH",
        "by",
        "EFFECT",
    ):
        return False
    is_described = after.symbol == "ROWS" and after.keys[0] not in ("group", "condit")
    is_described |= before.symbol == "with" and sentence.beside(before, -1).symbol == "ROWS"
    is_kept = before.symbol in PLACES - {"on", "from", "with", "for"} | {"WITHOUT"}
    return is_kept or is_described or sentence.beside(item, 1, ["ROWS", KNOWN]).symbol == "ONLY"


def _read_numbers(draft: Draft) -> None:
    sentence = draft.sentence
    after_name = f"(?P<name>COL|LEVEL) (?:ROWS|w)? (?P<sign>EQ|NE|is|of|,|VS|AND)? (?P<n>{_NUMBERS}) (?!to {NUMBER}|UPWARD|DOWNWARD|ROWS)"
    for match in (
        each
        for pattern in (after_name, f"(?P<n>{_NUMBERS}) (?P<name>COL)")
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
        if not is_count and all(levels := [_level(name.column, each, is_loose) for each in found]):
            for each, level in zip(found, levels, strict=True):
                each.become(Thing("level", level, name.column))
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
        before, after = sentence.beside(found[0], -1), sentence.beside(found[-1], 1)
        is_bound = (
            before.symbol in _BOUNDING | {"ROWS", "VS", "from"}
            or after.plain in _BOUNDING | {"ROWS"}
            or after.symbol == "COL"
        )
        is_level = (
            match.of("VS") or found[-1].unit or before.symbol in ("at", "between") or (draft.before and named)
        )
        if is_level and not is_bound and len(columns := named or fitting) == 1:
            for each in found:
                each.become(Thing("level", _level(columns[0], each, True), columns[0]))


def _level(column: DataColumn, item: Item, must_be_listed: bool) -> str:
    """Return the value that a number stands for: a level that holds it and no other number, or else the number."""
    fitting = [value for value in column.levels if _numbers_in(value) == [item.number]]
    if not fitting and item.unit == "share":
        fitting = [value for value in column.levels if _numbers_in(value) == [item.amount]]
    if fitting or column.levels:
        return fitting[0] if len(fitting) == 1 else ""
    is_inside = column.range and column.range[0] <= item.number <= column.range[1]
    if (is_inside and (column.is_grouping or not must_be_listed)) or (column.is_id and not must_be_listed):
        return item.words[0].text if column.range else item.typed
    return ""


def _numbers_in(value: str) -> list[float]:
    return [float(each) for each in re.findall(r"(?:^-)?\d*\.?\d+", value)]


def _in_order(column: DataColumn) -> list[str]:
    if not column.levels:
        return [f"{each:g}" for each in column.range] if column.range and column.is_grouping else []
    is_numbered = all(len(_numbers_in(each)) == 1 for each in column.levels)
    return sorted(column.levels, key=_numbers_in) if is_numbered else []
