"""Tells the code of a group from a value to test against, as in "patients (Dx 1) than controls (2)"."""

from collections.abc import Iterator

from nissl.recipes.reading.designs.choices import label_of, resolve
from nissl.recipes.reading.designs.contrasts import names_controls
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.language.words import keys
from nissl.recipes.reading.linking.sentence import Item, Match, Sentence
from nissl.recipes.reading.linking.tagger import Role
from nissl.recipes.reading.linking.things import CONTROLS, Thing, control_of, flag_of
from nissl.recipes.reading.scope import DataColumn

_GLOSSED = "(?P<noun>(?:w|W|ROWS){1,3}) , (?P<n>NUM) ,"


def stated_values(draft: Draft) -> Iterator[Match]:
    """Yield the phrases whose last item may be a number to test a mean against."""
    pattern = (
        "(?:VS|COMPARE (?:from|to|with)|GT|LT|over|under|EQ) (?:w|W|ROWS|of|is|,|SHARE){0,5} "
        "(?:NUM|SEC|HZ) (?!ROWS|CROSS|COL|_)"
    )
    sentence = draft.sentence
    if draft.has("against") and draft.design in ("compare", "equivalence", "power", "describe"):
        for match in sentence.find(pattern):
            is_threshold = {"p", "alpha"} & set(sentence.beside(match.items[0], -1).keys)
            if not is_threshold and (draft.is_table or match.items[-1].symbol == "NUM"):
                yield match


def read_codes(draft: Draft) -> None:
    _read_both_sides(draft)
    _read_other_side(draft)
    _read_common_control(draft)
    _read_controls(draft)


def _read_common_control(draft: Draft) -> None:
    """Read the side that names no level in "A and B than controls", lest A be compared with B."""
    sentence = draft.sentence
    several = "(?P<levels>LEVEL ROWS? (?:(?:,? AND|,) in? LEVEL ROWS?)+)"
    other, between = "(?P<other>(?:w|W|ROWS)+)", "(?:w|W|is|in|MORE|COMPARE|TRACE|OPTION|COL){0,5}"
    link = "(?P<link>VS|with|to|from) (?P<place>in)?"
    leading = f"{other} (?:w|W|is|MORE|COMPARE|TRACE|OPTION|COL){{0,5}} {link} {several}"
    for pattern in (f"{several} {between} ,? {link} {other}", leading):
        for match in sentence.find(pattern, with_used=True) if draft.has("groups") else ():
            levels, said = match.of("LEVEL"), match["other"]
            column, controls = levels[0].column, [each for each in said if names_controls(each)]
            named = [each for each in sentence.items if each.symbol == "LEVEL" and each.column == column]
            rest = [each for each in column.levels if all(each not in own.values for own in named)]
            is_place = match["link"][0].text == "than" and match["place"] and match.items[0] is levels[0]
            is_side = controls or (is_place and not any(each.links for each in said))
            if not (is_side and rest) or named != levels or any(each.is_used for each in (*levels, *said)):
                continue
            item, things = (controls or said)[0], [Thing("level", each, column) for each in rest]
            sentence.absorb(item, controls or said)
            if "control" in item.typed.casefold() and (control := control_of(column)) in rest:
                item.become(Thing("level", control, column))
            else:
                options = {label_of(each): [each] for each in things}
                resolve(draft, item, f"Which rows are {quoted(item)}?", options)


def _read_controls(draft: Draft) -> None:
    """Read "controls" as a code of the column that the other side names, where no value is called so."""
    for match in draft.sentence.find("(?:LEVEL|ROWS) ,? VS (?:w|W|LEVEL)"):
        first, other = match.items[0], match.items[-1]
        is_named = other.symbol == "LEVEL" and not (other.column.is_id or other.column.name == "recording")
        if is_named or not (other.keys and set(other.keys) <= CONTROLS and draft.has("groups")):
            continue
        flags = [
            each for each in draft.scope.columns if all(flag_of(each)) and keys(each.name) == set(first.keys)
        ]
        if flags:
            for item, value in zip((first, other), flag_of(flags[0]), strict=True):
                item.become(Thing("level", value, flags[0]))
        elif first.symbol == "LEVEL" and other.symbol == "w" and len(first.column.levels) > 2:
            levels = [
                Thing("level", each, first.column) for each in first.column.levels if each not in first.values
            ]
            resolve(
                draft, other, f"Which rows are {quoted(other)}?", {label_of(each): [each] for each in levels}
            )


def _read_both_sides(draft: Draft) -> None:
    """Read "patients (1) than controls (2)", and ask of which column those are codes."""
    sentence = draft.sentence
    side = "(?:w|W|ROWS) , NUM ,"
    for match in sentence.find(f"{side} (?:w|W|is|MORE|TRACE|COL){{0,5}} VS in? {_GLOSSED}"):
        numbers = match.of("NUM")
        columns = [each for each in draft.scope.columns if all(_code(each, own) for own in numbers)]
        is_pair = numbers[0].number != numbers[1].number and all(
            _is_bracketed(sentence, each) for each in numbers
        )
        if not (is_pair and columns and draft.has("groups")) or sentence.free("LEVEL"):
            continue
        options = {each.shown: each for each in sorted(columns, key=lambda own: len(own.levels))[:20]}
        question = f"Which column has the codes {numbers[0].typed} and {numbers[1].typed} of these groups?"
        column = draft.ask(question, options) or columns[0]
        at = match.items.index(match["noun"][0])
        for number, said in zip(numbers, (match.items[:4], match.items[at:]), strict=True):
            number.become(Thing("level", _code(column, number), column))
            sentence.absorb(number, said)


def _read_other_side(draft: Draft) -> None:
    """Read "controls (2)" as a level, where it is set against another level of a column that has that code."""
    sentence = draft.sentence
    for match in sentence.find(f"(?:VS|AND|from|to|with) in? {_GLOSSED}"):
        (number,), lead = match["n"], match.items[0]
        if not _is_bracketed(sentence, number) or (lead.symbol == "AND" and not sentence.has("between")):
            continue
        levels = sentence.free("LEVEL")
        sides = [
            each
            for each in levels
            if each in sentence.onward(lead, -1)
            and _code(each.column, number) not in ("", *each.values)
            and [own.column for own in levels].count(each.column) == 1
        ]
        noun = match["noun"][-1]
        is_group = noun.symbol == "ROWS" or noun.keys == ["control"]
        if len(sides) == 1 and (is_group or _is_bracketed(sentence, sides[0])):
            number.become(Thing("level", _code(sides[0].column, number), sides[0].column))
            sentence.absorb(number, match.items[match.items.index(match["noun"][0]) :])


def ask_about_codes(draft: Draft) -> None:
    """Ask about a value that is also a code of a column in the question, or that stands in brackets after a noun."""
    sentence = draft.sentence
    for match in stated_values(draft):
        number, noun = match.items[-1], sentence.beside(match.items[-1], -1, [","])
        named = [
            each.column
            for each in sentence.items
            if each.symbol in ("COL", "LEVEL") and each.role not in (Role.OUTCOME, Role.COVARIATE)
        ]
        columns = [each for each in named if _code(each, number)]
        is_glossed = _is_bracketed(sentence, number) and noun.symbol in ("w", "W", "ROWS")
        # Chance is a value, and never a group.
        if any(each.text == "chance" for each in match.items) or not (columns or is_glossed):
            continue
        columns = columns or [each for each in draft.scope.columns if _code(each, number)]
        levels = [Thing("level", _code(each, number), each) for each in columns[:20]]
        options = {label_of(each): [each] for each in levels}
        options["A value to test against"] = []
        said = f"“{noun.typed} ({number.typed})”" if is_glossed else quoted(number)
        question = f"Is {said} a group, or a value to test the mean against?"
        advice = "" if levels else " If it is a group, ask again with its column and code."
        chosen = draft.ask(question + advice, options)
        if chosen is None:
            number.symbol, number.is_used = "OPEN", True
        elif chosen:
            number.become(*chosen)
            for each in (own for own in sentence.free("LEVEL") if own.column == number.column):
                each.role = Role.COMPARED


def _code(column: DataColumn, number: Item) -> str:
    """Return the level of a grouping column that is this number, if there is one."""
    spellings = (number.typed, f"{number.number:g}", str(float(number.number)))
    is_possible = column.is_grouping and not (column.is_id or number.unit)
    return next((each for each in spellings if is_possible and each in column.levels), "")


def _is_bracketed(sentence: Sentence, item: Item) -> bool:
    return sentence.beside(item, -1).text == "("
